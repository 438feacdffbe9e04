// SPDX-License-Identifier: GPL-2.0
/* An ISDN controller that is shared by applications. */
#include <linux/workqueue.h>
#include "capicore.h"
#include "ctldev.h"

struct capicore_req {
	struct list_head node;
	unsigned int appl;
	void (*confirm)(int info);
};

static DEFINE_MUTEX(capicore_mutex);
static struct capicore_appl *capicore_appls[CTLDEV_IDS];
static LIST_HEAD(capicore_inbox);
static LIST_HEAD(capicore_requests);
static unsigned int capicore_buffers[CTLDEV_IDS];
static int capicore_info;

int capicore_register(struct capicore_appl *appl)
{
	guard(mutex)(&capicore_mutex);
	if (capicore_appls[appl->id] || !appl->profile->channels)
		return -EINVAL;
	capicore_appls[appl->id] = appl;
	return 0;
}
EXPORT_SYMBOL_GPL(capicore_register);

void capicore_unregister(struct capicore_appl *appl)
{
	guard(mutex)(&capicore_mutex);
	capicore_appls[appl->id] = NULL;
}
EXPORT_SYMBOL_GPL(capicore_unregister);

int capicore_request(unsigned int id, void (*confirm)(int info))
{
	struct capicore_req *req = kmalloc(sizeof(*req), GFP_KERNEL);

	if (!req)
		return -ENOMEM;
	req->appl = id;
	req->confirm = confirm;
	list_add_tail(&req->node, &capicore_requests);
	return 0;
}
EXPORT_SYMBOL_GPL(capicore_request);

void capicore_cancel(unsigned int id)
{
	struct capicore_req *req, *next;

	guard(mutex)(&capicore_mutex);
	list_for_each_entry_safe(req, next, &capicore_requests, node) {
		if (req->appl == id) {
			list_del(&req->node);
			kfree(req);
		}
	}
}
EXPORT_SYMBOL_GPL(capicore_cancel);

static void capicore_deliver(struct work_struct *work)
{
	struct capicore_msg *msg, *next;
	struct capicore_appl *appl;

	guard(mutex)(&capicore_mutex);
	list_for_each_entry_safe(msg, next, &capicore_inbox, node) {
		list_del(&msg->node);
		appl = capicore_appls[msg->appl];
		if (!appl || appl->recv(msg))
			kfree(msg);
	}
}

static DECLARE_WORK(capicore_deliver_work, capicore_deliver);

static void capicore_confirm(struct work_struct *work)
{
	struct capicore_req *req, *next;

	guard(mutex)(&capicore_mutex);
	list_for_each_entry_safe(req, next, &capicore_requests, node) {
		list_del(&req->node);
		req->confirm(capicore_info);
		kfree(req);
	}
}

static DECLARE_WORK(capicore_confirm_work, capicore_confirm);

static int capicore_answer(unsigned int id, unsigned long info)
{
	capicore_info = info;
	schedule_work(&capicore_confirm_work);
	return 0;
}

/* After a reset, the controller has to be told of each application again. */
static int capicore_reset(unsigned int id, unsigned long unused)
{
	const struct capicore_profile *profile;

	for (id = 0; id < CTLDEV_IDS; id++) {
		if (!capicore_appls[id])
			continue;
		profile = capicore_appls[id]->profile;
		capicore_buffers[id] = profile->channels * profile->window * profile->block_size;
	}
	return 0;
}

static int capicore_get_buffers(unsigned int id, unsigned long unused)
{
	return capicore_buffers[id];
}

static ssize_t capicore_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct capicore_msg *msg;

	if (len < 2 || len > 2048)
		return -EMSGSIZE;
	msg = kmalloc(struct_size(msg, data, len), GFP_KERNEL);
	if (!msg)
		return -ENOMEM;
	if (copy_from_user(msg->data, buf, len)) {
		kfree(msg);
		return -EFAULT;
	}
	msg->len = len;
	msg->appl = msg->data[0] % CTLDEV_IDS;
	scoped_guard(mutex, &capicore_mutex)
		list_add_tail(&msg->node, &capicore_inbox);
	schedule_work(&capicore_deliver_work);
	return len;
}

static const ctldev_op capicore_ops[] = { capicore_answer, capicore_reset, capicore_get_buffers };

DEFINE_CTLDEV(capicore, &capicore_mutex, .write = capicore_write);

static int __init capicore_init(void)
{
	return misc_register(&capicore_misc);
}
module_init(capicore_init);

MODULE_DESCRIPTION("An ISDN controller that is shared by applications");
MODULE_LICENSE("GPL");
