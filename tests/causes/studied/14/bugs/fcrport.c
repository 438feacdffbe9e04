// SPDX-License-Identifier: GPL-2.0
/* The remote ports of a Fibre Channel host, and the exchanges that are open with them. */
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include "miscfront.h"

#define FCR_NAME_SERVER	0xfc
#define FCR_DEV_LOSS	msecs_to_jiffies(8)
#define FCR_PAYLOAD	256

struct fcr_rport;

struct fcr_class {
	int (*send)(struct fcr_rport *rport, unsigned int bytes);
};

struct fcr_rport {
	u64 wwpn, wwnn;
	refcount_t ref;
	u32 port_id;
	const struct fcr_class *class;
	struct list_head node;
	unsigned long frames, bytes;
	bool blocked;
	unsigned long deadline;
};

struct fcr_exchange {
	struct list_head node;
	struct fcr_rport *rport;
	u8 *payload;
	u16 xid;
	bool aborted;
};

struct fcr_els {
	struct list_head node;
	u8 data[];
};

static struct fcr_host {
	/* Guards all below. */
	struct mutex mutex;
	struct list_head rports, exchanges, els_queue;
	struct fcr_rport *name_server;
	u16 next_xid;
	struct delayed_work dev_loss;
	struct work_struct responses;
} fcr_host;

static int fcr_class3_send(struct fcr_rport *rport, unsigned int bytes)
{
	if (rport->blocked)
		return -EAGAIN;
	rport->frames++;
	rport->bytes += bytes;
	return 0;
}

static const struct fcr_class fcr_class3 = { .send = fcr_class3_send };

static inline void fcr_rport_put(struct fcr_rport *rport)
{
	if (refcount_dec_and_test(&rport->ref))
		kfree(rport);
}

static struct fcr_rport *fcr_rport_find(u32 port_id)
{
	struct fcr_rport *rport;

	list_for_each_entry(rport, &fcr_host.rports, node) {
		if (rport->port_id == port_id)
			return rport;
	}
	return NULL;
}

static struct fcr_exchange *fcr_exch_find(u16 xid)
{
	struct fcr_exchange *exch;

	list_for_each_entry(exch, &fcr_host.exchanges, node) {
		if (exch->xid == xid && !exch->aborted)
			return exch;
	}
	return NULL;
}

static struct fcr_exchange *fcr_exch_alloc(void)
{
	struct fcr_exchange *exch = kzalloc(sizeof(*exch), GFP_KERNEL);

	if (!exch)
		return NULL;
	exch->payload = kzalloc(FCR_PAYLOAD, GFP_KERNEL);
	if (!exch->payload) {
		kfree(exch);
		return NULL;
	}
	exch->xid = ++fcr_host.next_xid;
	list_add_tail(&exch->node, &fcr_host.exchanges);
	return exch;
}

static void fcr_response_work(struct work_struct *work)
{
	struct fcr_exchange *exch, *next;

	guard(mutex)(&fcr_host.mutex);
	list_for_each_entry_safe(exch, next, &fcr_host.exchanges, node) {
		list_del(&exch->node);
		fcr_rport_put(exch->rport);
		kfree(exch->payload);
		kfree(exch);
	}
}

static void fcr_dev_loss_work(struct work_struct *work)
{
	struct fcr_rport *rport, *next;

	guard(mutex)(&fcr_host.mutex);
	list_for_each_entry_safe(rport, next, &fcr_host.rports, node) {
		if (!rport->blocked)
			continue;
		if (time_before(jiffies, rport->deadline)) {
			schedule_delayed_work(&fcr_host.dev_loss, 1);
			continue;
		}
		list_del(&rport->node);
		fcr_rport_put(rport);
	}
}

static long fcr_login(unsigned long port_id)
{
	struct fcr_rport *rport;

	guard(mutex)(&fcr_host.mutex);
	rport = fcr_rport_find(port_id);
	if (rport) {
		rport->blocked = false;
		return 0;
	}
	rport = kzalloc(sizeof(*rport), GFP_KERNEL);
	if (!rport)
		return -ENOMEM;
	refcount_set(&rport->ref, 1);
	rport->port_id = port_id;
	rport->class = &fcr_class3;
	list_add_tail(&rport->node, &fcr_host.rports);
	if (port_id == FCR_NAME_SERVER)
		fcr_host.name_server = rport;
	return 0;
}

static long fcr_logout(unsigned long port_id)
{
	struct fcr_rport *rport;

	guard(mutex)(&fcr_host.mutex);
	rport = fcr_rport_find(port_id);
	if (!rport)
		return -ENOENT;
	if (rport == fcr_host.name_server)
		fcr_host.name_server = NULL;
	list_del(&rport->node);
	fcr_rport_put(rport);
	return 0;
}

static long fcr_block(unsigned long port_id)
{
	struct fcr_rport *rport;

	guard(mutex)(&fcr_host.mutex);
	rport = fcr_rport_find(port_id);
	if (!rport)
		return -ENOENT;
	rport->blocked = true;
	rport->deadline = jiffies + FCR_DEV_LOSS;
	schedule_delayed_work(&fcr_host.dev_loss, FCR_DEV_LOSS);
	return 0;
}

static long fcr_query_names(unsigned long arg)
{
	struct fcr_rport *rport;

	guard(mutex)(&fcr_host.mutex);
	rport = fcr_host.name_server;
	return rport ? rport->class->send(rport, 20) : -ENOTCONN;
}

static long fcr_exch_start(unsigned long port_id)
{
	struct fcr_exchange *exch;
	struct fcr_rport *rport;

	guard(mutex)(&fcr_host.mutex);
	rport = fcr_rport_find(port_id);
	if (!rport)
		return -ENOENT;
	exch = fcr_exch_alloc();
	if (!exch)
		return -ENOMEM;
	refcount_inc(&rport->ref);
	exch->rport = rport;
	return rport->class->send(rport, FCR_PAYLOAD);
}

static long fcr_exch_reissue(unsigned long xid)
{
	struct fcr_exchange *old, *exch;

	guard(mutex)(&fcr_host.mutex);
	old = fcr_exch_find(xid);
	if (!old)
		return -ENOENT;
	exch = fcr_exch_alloc();
	if (!exch)
		return -ENOMEM;
	memcpy(exch->payload, old->payload, FCR_PAYLOAD);
	exch->rport = old->rport;
	old->aborted = true;
	return exch->rport->class->send(exch->rport, FCR_PAYLOAD);
}

static long fcr_exch_abort(unsigned long xid)
{
	struct fcr_exchange *exch;

	guard(mutex)(&fcr_host.mutex);
	exch = fcr_exch_find(xid);
	if (!exch)
		return -ENOENT;
	exch->aborted = true;
	kfree(exch->payload);
	return exch->rport->class->send(exch->rport, 0);
}

static long fcr_kick(unsigned long arg)
{
	schedule_work(&fcr_host.responses);
	flush_work(&fcr_host.responses);
	return 0;
}

/* Queues an extended link service frame. */
static ssize_t fcr_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct fcr_els *els;

	if (len > FCR_PAYLOAD)
		return -EMSGSIZE;
	els = kmalloc(struct_size(els, data, len), GFP_KERNEL);
	if (!els)
		return -ENOMEM;
	if (copy_from_user(els->data, buf, len)) {
		kfree(els);
		return -EFAULT;
	}
	guard(mutex)(&fcr_host.mutex);
	list_add_tail(&els->node, &fcr_host.els_queue);
	return len;
}

static const ioctl_handler_t fcr_ioctls[] = {
	fcr_login, fcr_logout, fcr_block, fcr_query_names, fcr_exch_start, fcr_exch_reissue,
	fcr_exch_abort, fcr_kick,
};

DEFINE_MISC_FRONT(fcr);

static int __init fcr_init(void)
{
	mutex_init(&fcr_host.mutex);
	INIT_LIST_HEAD(&fcr_host.rports);
	INIT_LIST_HEAD(&fcr_host.exchanges);
	INIT_LIST_HEAD(&fcr_host.els_queue);
	INIT_DELAYED_WORK(&fcr_host.dev_loss, fcr_dev_loss_work);
	INIT_WORK(&fcr_host.responses, fcr_response_work);
	return misc_register(&fcr_misc);
}
module_init(fcr_init);

MODULE_DESCRIPTION("Fibre Channel remote ports");
MODULE_LICENSE("GPL");
