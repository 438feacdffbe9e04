// SPDX-License-Identifier: GPL-2.0
/* A virtual USB host controller, whose devices are at the far end of a connection. */
#include <linux/sched.h>
#include <linux/workqueue.h>
#include "cmdnode.h"

#define UVH_PORTS	4
#define UVH_URBS	16

struct uvh_urb {
	struct list_head link;
	u32 seqnum;
	int status;
	bool sent;
};

struct uvh_port {
	struct list_head to_send;
	u32 frames;
	char busid[20];
};

struct uvh_waiter {
	struct list_head link;
	struct uvh_urb *urb;
	struct task_struct *task;
};

static DEFINE_MUTEX(uvh_mutex);
static LIST_HEAD(uvh_waiters);
static struct uvh_port *uvh_ports;
static struct uvh_urb *uvh_urbs[UVH_URBS];

static void uvh_tx_work(struct work_struct *work)
{
	struct uvh_urb *urb, *next;

	guard(mutex)(&uvh_mutex);
	for (int i = 0; i < UVH_PORTS; i++) {
		list_for_each_entry_safe(urb, next, &uvh_ports[i].to_send, link) {
			urb->sent = true;
			list_del_init(&urb->link);
			uvh_ports[i].frames++;
		}
	}
}

static DECLARE_DELAYED_WORK(uvh_tx, uvh_tx_work);

/* The argument is a port's digit, and then the bus id of the remote device. */
static long uvh_attach(unsigned long arg)
{
	char text[64];
	long len = strncpy_from_user(text, (char __user *)arg, sizeof(text));

	if (len < 2 || len == sizeof(text) || text[0] < '0' || text[0] >= '0' + UVH_PORTS)
		return -EINVAL;
	guard(mutex)(&uvh_mutex);
	memcpy(uvh_ports[text[0] - '0'].busid, text + 1, len);
	return 0;
}

static long uvh_submit(unsigned long seqnum)
{
	struct uvh_urb *urb;

	guard(mutex)(&uvh_mutex);
	if (uvh_urbs[seqnum % UVH_URBS])
		return -EBUSY;
	urb = kzalloc(sizeof(*urb), GFP_KERNEL);
	if (!urb)
		return -ENOMEM;
	urb->seqnum = seqnum;
	urb->status = -EINPROGRESS;
	uvh_urbs[seqnum % UVH_URBS] = urb;
	list_add_tail(&urb->link, &uvh_ports[seqnum % UVH_PORTS].to_send);
	schedule_delayed_work(&uvh_tx, msecs_to_jiffies(10));
	return 0;
}

static long uvh_unlink(unsigned long seqnum)
{
	struct uvh_urb *urb;

	guard(mutex)(&uvh_mutex);
	urb = uvh_urbs[seqnum % UVH_URBS];
	if (!urb || urb->status != -EINPROGRESS)
		return -EIDRM;
	urb->status = -ECONNRESET;
	if (!urb->sent)
		list_del(&urb->link);
	return 0;
}

static long uvh_giveback(unsigned long seqnum)
{
	struct uvh_waiter *waiter, *next;
	struct uvh_urb *urb;

	guard(mutex)(&uvh_mutex);
	urb = uvh_urbs[seqnum % UVH_URBS];
	if (!urb)
		return -ENOENT;
	list_for_each_entry_safe(waiter, next, &uvh_waiters, link) {
		if (waiter->urb->seqnum != urb->seqnum)
			continue;
		list_del(&waiter->link);
		waiter->urb = NULL;
		wake_up_process(waiter->task);
	}
	if (!list_empty(&urb->link))
		list_del(&urb->link);
	uvh_urbs[seqnum % UVH_URBS] = NULL;
	kfree(urb);
	return 0;
}

static long uvh_wait(unsigned long seqnum)
{
	struct uvh_waiter waiter = { .task = current };

	guard(mutex)(&uvh_mutex);
	waiter.urb = uvh_urbs[seqnum % UVH_URBS];
	if (!waiter.urb)
		return 0;
	list_add_tail(&waiter.link, &uvh_waiters);
	set_current_state(TASK_UNINTERRUPTIBLE);
	mutex_unlock(&uvh_mutex);
	schedule_timeout(msecs_to_jiffies(20));
	mutex_lock(&uvh_mutex);
	return waiter.urb ? -ETIMEDOUT : 0;
}

DEFINE_CMDNODE(usbipvh, uvh_attach, uvh_submit, uvh_unlink, uvh_giveback, uvh_wait);

static int __init uvh_init(void)
{
	int err;

	uvh_ports = kcalloc(UVH_PORTS, sizeof(*uvh_ports), GFP_KERNEL);
	if (!uvh_ports)
		return -ENOMEM;
	for (int i = 0; i < UVH_PORTS; i++)
		INIT_LIST_HEAD(&uvh_ports[i].to_send);
	err = misc_register(&usbipvh_misc);
	if (err)
		kfree(uvh_ports);
	return err;
}
module_init(uvh_init);
MODULE_DESCRIPTION("Virtual USB host controller");
MODULE_LICENSE("GPL");
