// SPDX-License-Identifier: GPL-2.0
/* Connections over shared memory, carried by the links of a link group. */
#include <linux/kref.h>
#include <linux/timer.h>
#include <linux/wait.h>
#include "cmdnode.h"

#define SMCL_LINKS	2
#define SMCL_CONNS	4
#define SMCL_CREDITS	4

struct smcl_device {
	unsigned long posted;
};

struct smcl_link {
	struct kref ref;
	struct smcl_device *dev;
	struct timer_list test_timer;
	bool silent;
};

struct smcl_buffer {
	unsigned int head;
	u8 data[200];
};

struct smcl_conn {
	struct smcl_link *link;
	struct smcl_buffer *sndbuf;
	unsigned int credits;
};

static DEFINE_MUTEX(smcl_mutex);
static DECLARE_WAIT_QUEUE_HEAD(smcl_tx_wait);
static struct smcl_device smcl_devices[SMCL_LINKS];
static struct smcl_link *smcl_links[SMCL_LINKS];
static struct smcl_conn smcl_conns[SMCL_CONNS];

static void smcl_test_timeout(struct timer_list *t)
{
	struct smcl_link *link = from_timer(link, t, test_timer);

	link->silent = true;
}

static void smcl_link_release(struct kref *ref)
{
	struct smcl_link *link = container_of(ref, struct smcl_link, ref);

	timer_shutdown_sync(&link->test_timer);
	kfree(link);
}

static void smcl_link_init(struct smcl_link *link, unsigned int id)
{
	link->dev = &smcl_devices[id];
	link->silent = false;
	timer_setup(&link->test_timer, smcl_test_timeout, 0);
}

static long smcl_link_add(unsigned long id)
{
	struct smcl_link *link;

	guard(mutex)(&smcl_mutex);
	if (id >= SMCL_LINKS || smcl_links[id])
		return -EINVAL;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return -ENOMEM;
	kref_init(&link->ref);
	smcl_link_init(link, id);
	smcl_links[id] = link;
	return 0;
}

static long smcl_link_reset(unsigned long id)
{
	guard(mutex)(&smcl_mutex);
	if (id >= SMCL_LINKS || !smcl_links[id])
		return -ENOLINK;
	smcl_link_init(smcl_links[id], id);
	return 0;
}

/* The low byte names the link, and the rest is the time for an answer in milliseconds. */
static long smcl_link_test(unsigned long arg)
{
	struct smcl_link *link;

	guard(mutex)(&smcl_mutex);
	link = smcl_links[arg % SMCL_LINKS];
	if (!link)
		return -ENOLINK;
	link->dev->posted++;
	mod_timer(&link->test_timer, jiffies + msecs_to_jiffies(arg >> 8));
	return link->silent;
}

/* Here and below, the low byte names the connection and the next the link. */
static long smcl_conn_create(unsigned long arg)
{
	struct smcl_conn *conn = &smcl_conns[arg % SMCL_CONNS];
	struct smcl_link *link;

	guard(mutex)(&smcl_mutex);
	link = smcl_links[(arg >> 8) % SMCL_LINKS];
	if (!link || conn->link)
		return -EINVAL;
	conn->sndbuf = kzalloc(sizeof(*conn->sndbuf), GFP_KERNEL);
	if (!conn->sndbuf)
		return -ENOMEM;
	kref_get(&link->ref);
	conn->link = link;
	conn->credits = SMCL_CREDITS;
	return 0;
}

static long smcl_switch_link(unsigned long arg)
{
	struct smcl_conn *conn = &smcl_conns[arg % SMCL_CONNS];
	struct smcl_link *to;

	guard(mutex)(&smcl_mutex);
	to = smcl_links[(arg >> 8) % SMCL_LINKS];
	if (!to || !conn->link)
		return -ENOLINK;
	if (to != conn->link) {
		kref_put(&conn->link->ref, smcl_link_release);
		conn->link = to;
	}
	return 0;
}

static long smcl_conn_free(unsigned long id)
{
	struct smcl_conn *conn = &smcl_conns[id % SMCL_CONNS];

	guard(mutex)(&smcl_mutex);
	if (!conn->link)
		return -ENOTCONN;
	kref_put(&conn->link->ref, smcl_link_release);
	conn->link = NULL;
	kfree(conn->sndbuf);
	conn->sndbuf = NULL;
	return 0;
}

static long smcl_sendmsg(unsigned long arg)
{
	struct smcl_conn *conn = &smcl_conns[arg % SMCL_CONNS];
	struct smcl_buffer *buf;

	guard(mutex)(&smcl_mutex);
	if (!conn->link)
		return -ENOTCONN;
	while (!conn->credits) {
		int err;

		mutex_unlock(&smcl_mutex);
		err = wait_event_interruptible(smcl_tx_wait, READ_ONCE(conn->credits));
		mutex_lock(&smcl_mutex);
		if (err)
			return err;
	}
	conn->credits--;
	buf = conn->sndbuf;
	buf->data[buf->head++ % sizeof(buf->data)] = arg >> 8;
	conn->link->dev->posted++;
	return 0;
}

static long smcl_cursor_update(unsigned long id)
{
	guard(mutex)(&smcl_mutex);
	WRITE_ONCE(smcl_conns[id % SMCL_CONNS].credits, SMCL_CREDITS);
	wake_up(&smcl_tx_wait);
	return 0;
}

DEFINE_CMDNODE(smcl, smcl_link_add, smcl_link_reset, smcl_link_test, smcl_conn_create,
	       smcl_switch_link, smcl_conn_free, smcl_sendmsg, smcl_cursor_update);

static int __init smcl_init(void)
{
	return misc_register(&smcl_misc);
}
module_init(smcl_init);
MODULE_DESCRIPTION("Shared memory connections");
MODULE_LICENSE("GPL");
