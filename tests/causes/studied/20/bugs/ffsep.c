// SPDX-License-Identifier: GPL-2.0
/* Endpoints of a USB function that user space describes. */
#include <linux/delay.h>
#include <linux/workqueue.h>
#include "ctldev.h"

#define FFSEP_MAGIC	"FFS2"

struct ffsep_type {
	const char *name;
	unsigned int max_packet;
	bool can_halt;
};

struct ffsep_ep {
	unsigned long packets, bytes;
	const struct ffsep_type *type;
	bool halted;
	char name[48];
};

struct ffsep_request {
	struct list_head node;
	unsigned long length;
	void (*complete)(struct ffsep_request *req, int status);
	unsigned int ep;
	u8 immediate[48];
};

static const struct ffsep_type ffsep_types[] = {
	{ "bulk", 512, true }, { "int", 64, true }, { "iso", 1024, false },
};

static DEFINE_MUTEX(ffsep_mutex);
static struct ffsep_ep *ffsep_eps[CTLDEV_IDS];
static LIST_HEAD(ffsep_queue);
static void *ffsep_descs;
static bool ffsep_described, ffsep_suspended;

static void ffsep_io_complete(struct ffsep_request *req, int status)
{
	struct ffsep_ep *ep = ffsep_eps[req->ep];

	if (ep && !status) {
		ep->packets += DIV_ROUND_UP(req->length, ep->type->max_packet);
		ep->bytes += req->length;
	}
	kfree(req);
}

static void ffsep_giveback(struct work_struct *work)
{
	struct ffsep_request *req, *next;

	guard(mutex)(&ffsep_mutex);
	list_for_each_entry_safe(req, next, &ffsep_queue, node) {
		list_del(&req->node);
		req->complete(req, ffsep_suspended ? -ESHUTDOWN : 0);
	}
}

static DECLARE_DELAYED_WORK(ffsep_giveback_work, ffsep_giveback);

static int ffsep_enable(unsigned int id, unsigned long type)
{
	struct ffsep_ep *ep;

	guard(mutex)(&ffsep_mutex);
	if (ffsep_eps[id] || type >= ARRAY_SIZE(ffsep_types))
		return -EINVAL;
	ep = kzalloc(sizeof(*ep), GFP_KERNEL);
	if (!ep)
		return -ENOMEM;
	ep->type = &ffsep_types[type];
	snprintf(ep->name, sizeof(ep->name), "ep%u-%s", id, ep->type->name);
	ffsep_eps[id] = ep;
	return 0;
}

static int ffsep_disable(unsigned int id, unsigned long unused)
{
	guard(mutex)(&ffsep_mutex);
	kfree(ffsep_eps[id]);
	ffsep_eps[id] = NULL;
	return 0;
}

static int ffsep_submit(unsigned int id, unsigned long length)
{
	struct ffsep_request *req;

	guard(mutex)(&ffsep_mutex);
	if (!ffsep_eps[id] || ffsep_eps[id]->halted)
		return -EPIPE;
	req = kzalloc(sizeof(*req), GFP_KERNEL);
	if (!req)
		return -ENOMEM;
	req->ep = id;
	req->length = length;
	req->complete = ffsep_io_complete;
	list_add_tail(&req->node, &ffsep_queue);
	schedule_delayed_work(&ffsep_giveback_work, 10);
	return 0;
}

static int ffsep_halt(unsigned int id, unsigned long on)
{
	struct ffsep_ep *ep;

	scoped_guard(mutex, &ffsep_mutex)
		ep = ffsep_eps[id];
	if (!ep)
		return -ENODEV;
	/* Let the host drain the FIFO. */
	if (on)
		msleep(20);
	guard(mutex)(&ffsep_mutex);
	if (!ep->type->can_halt)
		return -EOPNOTSUPP;
	ep->halted = on;
	return 0;
}

static int ffsep_suspend(unsigned int id, unsigned long on)
{
	guard(mutex)(&ffsep_mutex);
	ffsep_suspended = on;
	if (on && !list_empty(&ffsep_queue))
		flush_delayed_work(&ffsep_giveback_work);
	return 0;
}

static int ffsep_reset(unsigned int id, unsigned long unused)
{
	guard(mutex)(&ffsep_mutex);
	kfree(ffsep_descs);
	ffsep_descs = NULL;
	ffsep_described = false;
	return 0;
}

static ssize_t ffsep_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *descs;

	guard(mutex)(&ffsep_mutex);
	if (ffsep_described || len < strlen(FFSEP_MAGIC) || len > PAGE_SIZE)
		return -EINVAL;
	descs = memdup_user(buf, len);
	if (IS_ERR(descs))
		return PTR_ERR(descs);
	ffsep_descs = descs;
	if (memcmp(descs, FFSEP_MAGIC, strlen(FFSEP_MAGIC))) {
		kfree(descs);
		return -EPROTO;
	}
	ffsep_described = true;
	return len;
}

static const ctldev_op ffsep_ops[] = {
	ffsep_enable, ffsep_disable, ffsep_submit, ffsep_halt, ffsep_suspend, ffsep_reset,
};

DEFINE_CTLDEV(ffsep, NULL, .write = ffsep_write);

static int __init ffsep_init(void)
{
	return misc_register(&ffsep_misc);
}
module_init(ffsep_init);

MODULE_DESCRIPTION("Endpoints of a USB function that user space describes");
MODULE_LICENSE("GPL");
