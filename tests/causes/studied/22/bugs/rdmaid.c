// SPDX-License-Identifier: GPL-2.0
/* A connection manager: ids that listen on a port, or connect and own a queue pair. */
#include <linux/delay.h>
#include "ctlnode.h"

#define RDM_IDS		16
#define RDM_DEPTH	32
#define RDM_MAX_ADDR	128

enum rdm_state { RDM_IDLE, RDM_LISTENING, RDM_CONNECTED };

struct rdm_qp {
	u32 head, credits;
	u64 ring[RDM_DEPTH];
};

struct rdm_device {
	const char *name;
	u32 mtu, max_backlog;
	atomic_t pairs;
};

struct rdm_id {
	enum rdm_state state;
	u16 port;
	u32 backlog, requests;
	struct list_head listen;
	u8 dst_addr[48];
	struct rdm_device *device;
	struct rdm_qp *qp;
	struct mutex send_mutex;	/* orders the senders */
	u8 private_data[196];
};

struct rdm_event {
	struct list_head link;
	u8 data[];
};

static struct rdm_device rdm_soft_device = { .name = "rxe0", .mtu = 1024, .max_backlog = 128 };
static DEFINE_MUTEX(rdm_mutex);
static LIST_HEAD(rdm_listeners);
static LIST_HEAD(rdm_events);
static struct rdm_id *rdm_ids[RDM_IDS];
static unsigned int rdm_selected;

static long rdm_create_id(unsigned int nr, unsigned long unused)
{
	struct rdm_id *id;

	guard(mutex)(&rdm_mutex);
	if (rdm_ids[nr])
		return -EEXIST;
	id = kzalloc(sizeof(*id), GFP_KERNEL);
	if (!id)
		return -ENOMEM;
	mutex_init(&id->send_mutex);
	id->device = &rdm_soft_device;
	rdm_ids[nr] = id;
	rdm_selected = nr;
	return 0;
}

static long rdm_destroy_id(unsigned int nr, unsigned long unused)
{
	struct rdm_id *id;

	guard(mutex)(&rdm_mutex);
	id = rdm_ids[nr];
	if (!id || id->state == RDM_CONNECTED)
		return -EINVAL;
	if (id->state == RDM_LISTENING)
		list_del(&id->listen);
	rdm_ids[nr] = NULL;
	kfree(id);
	return 0;
}

static struct rdm_id *rdm_find_listener(u16 port)
{
	struct rdm_id *id;

	list_for_each_entry(id, &rdm_listeners, listen)
		if (id->port == port)
			return id;
	return NULL;
}

static long rdm_listen(unsigned int nr, unsigned long value)
{
	struct rdm_id *id;

	guard(mutex)(&rdm_mutex);
	id = rdm_ids[nr];
	if (!id || id->state != RDM_IDLE)
		return -EINVAL;
	if (rdm_find_listener(value))
		return -EADDRINUSE;
	id->state = RDM_LISTENING;
	id->port = value;
	list_add_tail(&id->listen, &rdm_listeners);
	id->backlog = value >> 16 ?: 8;
	if (id->backlog > id->device->max_backlog) {
		id->backlog = 0;
		id->port = 0;
		id->state = RDM_IDLE;
		return -ERANGE;
	}
	return 0;
}

static long rdm_connect(unsigned int nr, unsigned long port)
{
	struct rdm_id *id, *listener;

	guard(mutex)(&rdm_mutex);
	id = rdm_ids[nr];
	if (!id || id->state != RDM_IDLE)
		return -EINVAL;
	listener = rdm_find_listener(port);
	if (!listener || listener->requests >= listener->backlog)
		return -ECONNREFUSED;
	id->qp = kzalloc(sizeof(*id->qp), GFP_KERNEL);
	if (!id->qp)
		return -ENOMEM;
	listener->requests++;
	id->qp->credits = id->device->mtu / 256;
	atomic_inc(&id->device->pairs);
	id->state = RDM_CONNECTED;
	return 0;
}

static long rdm_disconnect(unsigned int nr, unsigned long unused)
{
	struct rdm_id *id;

	guard(mutex)(&rdm_mutex);
	id = rdm_ids[nr];
	if (!id || id->state != RDM_CONNECTED)
		return -ENOTCONN;
	id->state = RDM_IDLE;
	kfree(id->qp);
	id->qp = NULL;
	atomic_dec(&id->device->pairs);
	return 0;
}

static long rdm_post_send(unsigned int nr, unsigned long cookie)
{
	struct rdm_id *id = READ_ONCE(rdm_ids[nr]);

	if (!id)
		return -ENOENT;
	guard(mutex)(&id->send_mutex);
	if (id->state != RDM_CONNECTED)
		return -ENOTCONN;
	if (!id->qp->credits) {
		/* The peer posts new receives within the retry time. */
		usleep_range(20000, 21000);
		id->qp->credits = id->device->mtu / 256;
	}
	id->qp->credits--;
	id->qp->ring[id->qp->head++ % RDM_DEPTH] = cookie;
	return 0;
}

static int rdm_set_address(const char __user *from)
{
	u8 addr[RDM_MAX_ADDR];
	struct rdm_id *id;
	long len;

	len = strncpy_from_user(addr, from, sizeof(addr));
	if (len <= 0 || len == sizeof(addr))
		return -EINVAL;
	guard(mutex)(&rdm_mutex);
	id = rdm_ids[rdm_selected];
	if (!id || id->state != RDM_IDLE)
		return -EINVAL;
	memset(id->dst_addr, 0, sizeof(id->dst_addr));
	memcpy(id->dst_addr, addr, len);
	return 0;
}

static ssize_t rdm_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct rdm_event *event;

	if (len > SZ_1K)
		return -EMSGSIZE;
	event = kmalloc(struct_size(event, data, len), GFP_KERNEL);
	if (!event)
		return -ENOMEM;
	if (copy_from_user(event->data, from, len)) {
		kfree(event);
		return -EFAULT;
	}
	guard(mutex)(&rdm_mutex);
	list_add_tail(&event->link, &rdm_events);
	return len;
}

static const ctl_handler rdm_handlers[] = {
	rdm_create_id, rdm_destroy_id, rdm_listen, rdm_connect, rdm_disconnect, rdm_post_send,
};

static long rdm_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd == CTL_FIRST + ARRAY_SIZE(rdm_handlers))
		return rdm_set_address((const char __user *)arg);
	if (CTL_ID(arg) >= RDM_IDS)
		return -EINVAL;
	return ctl_dispatch(rdm_handlers, ARRAY_SIZE(rdm_handlers), cmd, arg);
}

CTL_NODE(rdm_node, .write = rdm_write, .unlocked_ioctl = rdm_ioctl);
builtin_misc_device(rdm_node);
MODULE_DESCRIPTION("Connection manager");
MODULE_LICENSE("GPL");
