// SPDX-License-Identifier: GPL-2.0
/* Connections and operations of a modular device bus. */
#include "miscnode.h"

#define GBCONN_MAX	8

struct gbconn_cport {
	u16 id;
	u16 protocol;
	u32 credits;
};

struct gbconn_link {
	struct timer_list keepalive;
	struct work_struct ping_work;
	unsigned int pings;
	bool enabled;
	u8 status[256];
};

struct gbconn_op {
	struct kref kref;
	struct gbconn_link *link;
	void (*callback)(struct gbconn_op *op);
	int result;
	bool active;
	u8 payload[640];
};

static DEFINE_MUTEX(gbconn_lock);
static struct gbconn_link *gbconn_links[GBCONN_MAX];
static struct gbconn_op *gbconn_ops[GBCONN_MAX];
static struct gbconn_cport *gbconn_cports;
static unsigned int gbconn_nr_cports;
static struct miscnode_log gbconn_firmware;

static long gbconn_parse_manifest(unsigned long count)
{
	struct gbconn_cport *cports;

	if (count > GBCONN_MAX)
		return -EINVAL;
	cports = kcalloc(count, sizeof(*cports), GFP_KERNEL);
	if (!cports)
		return -ENOMEM;
	for (int i = 0; i < count; i++)
		cports[i] = (struct gbconn_cport){ .id = i, .protocol = i + 1, .credits = 16 };
	guard(mutex)(&gbconn_lock);
	kfree(gbconn_cports);
	gbconn_cports = cports;
	gbconn_nr_cports = count;
	return 0;
}

static long gbconn_find_protocol(unsigned long protocol)
{
	guard(mutex)(&gbconn_lock);
	for (int i = 0; i < gbconn_nr_cports; i++) {
		if (gbconn_cports[i].protocol == protocol)
			return gbconn_cports[i].id;
	}
	return -ENOENT;
}

static long gbconn_grant_control(unsigned long credits)
{
	guard(mutex)(&gbconn_lock);
	if (!gbconn_cports)
		return -ENODEV;
	gbconn_cports[0].credits += credits;
	return 0;
}

static void gbconn_ping_work(struct work_struct *work)
{
	struct gbconn_link *link = container_of(work, struct gbconn_link, ping_work);

	link->status[link->pings++ % sizeof(link->status)] = link->enabled;
	mod_timer(&link->keepalive, jiffies + msecs_to_jiffies(40));
}

static void gbconn_keepalive(struct timer_list *timer)
{
	struct gbconn_link *link = from_timer(link, timer, keepalive);

	schedule_work(&link->ping_work);
}

static long gbconn_create(unsigned long id)
{
	struct gbconn_link *link;

	guard(mutex)(&gbconn_lock);
	if (id >= GBCONN_MAX || gbconn_links[id])
		return -EINVAL;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return -ENOMEM;
	timer_setup(&link->keepalive, gbconn_keepalive, 0);
	INIT_WORK(&link->ping_work, gbconn_ping_work);
	gbconn_links[id] = link;
	return 0;
}

static long gbconn_enable(unsigned long id)
{
	guard(mutex)(&gbconn_lock);
	if (id >= GBCONN_MAX || !gbconn_links[id])
		return -EINVAL;
	gbconn_links[id]->enabled = true;
	schedule_work(&gbconn_links[id]->ping_work);
	return 0;
}

static long gbconn_destroy(unsigned long id)
{
	struct gbconn_link *link;

	guard(mutex)(&gbconn_lock);
	if (id >= GBCONN_MAX || !gbconn_links[id] || gbconn_ops[id])
		return -EINVAL;
	link = gbconn_links[id];
	gbconn_links[id] = NULL;
	del_timer_sync(&link->keepalive);
	if (link->enabled) {
		/* Tell the peer that we are going. */
		link->enabled = false;
		schedule_work(&link->ping_work);
	}
	flush_work(&link->ping_work);
	kfree(link);
	return 0;
}

static void gbconn_op_release(struct kref *kref)
{
	kfree(container_of(kref, struct gbconn_op, kref));
}

static void gbconn_op_done(struct gbconn_op *op)
{
	op->result = op->payload[0];
}

static long gbconn_op_create(unsigned long id)
{
	struct gbconn_op *op;

	guard(mutex)(&gbconn_lock);
	if (id >= GBCONN_MAX || !gbconn_links[id] || gbconn_ops[id])
		return -EINVAL;
	op = kzalloc(sizeof(*op), GFP_KERNEL);
	if (!op)
		return -ENOMEM;
	kref_init(&op->kref);
	op->link = gbconn_links[id];
	op->callback = gbconn_op_done;
	gbconn_ops[id] = op;
	return 0;
}

static long gbconn_op_send(unsigned long id)
{
	struct gbconn_op *op;
	int err = -ENOTCONN;

	guard(mutex)(&gbconn_lock);
	op = gbconn_ops[id % GBCONN_MAX];
	if (!op || op->active)
		return -EINVAL;
	if (!op->link->enabled)
		goto err_put;
	kref_get(&op->kref);
	err = -EAGAIN;
	if (!gbconn_nr_cports || !gbconn_cports[0].credits)
		goto err_put;
	gbconn_cports[0].credits--;
	op->result = -EINPROGRESS;
	op->active = true;
	return 0;

err_put:
	kref_put(&op->kref, gbconn_op_release);
	return err;
}

static long gbconn_recv_responses(unsigned long status)
{
	guard(mutex)(&gbconn_lock);
	for (int i = 0; i < GBCONN_MAX; i++) {
		struct gbconn_op *op = gbconn_ops[i];

		if (!op || !op->active)
			continue;
		op->payload[0] = status;
		op->active = false;
		op->callback(op);
		kref_put(&op->kref, gbconn_op_release);
	}
	return 0;
}

static ssize_t gbconn_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	return miscnode_keep(&gbconn_firmware, buf, len);
}

MISCNODE(gbconn, gbconn_write, gbconn_parse_manifest, gbconn_find_protocol, gbconn_grant_control,
	 gbconn_create, gbconn_enable, gbconn_destroy, gbconn_op_create, gbconn_op_send,
	 gbconn_recv_responses);

MODULE_DESCRIPTION("Connections and operations of a modular device bus");
MODULE_LICENSE("GPL");
