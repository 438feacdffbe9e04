// SPDX-License-Identifier: GPL-2.0
/* A message channel to a coprocessor. Other modules add endpoints that answer its messages. */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include "rpmchan.h"

#define RPMCHAN_SLOTS	16
#define RPMCHAN_ECHO	1

enum { RPMCHAN_CONNECT = 100, RPMCHAN_SYNC, RPMCHAN_RESTART };

struct rpmchan_ept {
	struct list_head node;
	rpmchan_rx_t rx;
	void *priv;
	u32 addr;
	unsigned long received, sent;
};

struct rpmchan_msg {
	struct list_head node;
	u32 addr;
	size_t len;
	u8 data[];
};

struct rpmchan_slot {
	u8 data[RPMCHAN_MTU];
	struct rpmchan_ept *owner;
	size_t len;
};

static DEFINE_MUTEX(rpmchan_lock);
static LIST_HEAD(rpmchan_epts);
static LIST_HEAD(rpmchan_inbox);
static struct rpmchan_slot *rpmchan_slots;
static unsigned int rpmchan_head, rpmchan_tail;
static u32 rpmchan_peer = RPMCHAN_ECHO;

struct rpmchan_ept *rpmchan_create_ept(u32 addr, rpmchan_rx_t rx, void *priv)
{
	struct rpmchan_ept *ept = kzalloc(sizeof(*ept), GFP_KERNEL);

	if (!ept)
		return NULL;
	ept->addr = addr;
	ept->rx = rx;
	ept->priv = priv;
	guard(mutex)(&rpmchan_lock);
	list_add_tail(&ept->node, &rpmchan_epts);
	return ept;
}
EXPORT_SYMBOL_GPL(rpmchan_create_ept);

void rpmchan_destroy_ept(struct rpmchan_ept *ept)
{
	guard(mutex)(&rpmchan_lock);
	for (int i = 0; i < RPMCHAN_SLOTS; i++) {
		if (rpmchan_slots[i].owner == ept)
			rpmchan_slots[i].owner = NULL;
	}
	list_del(&ept->node);
	kfree(ept);
}
EXPORT_SYMBOL_GPL(rpmchan_destroy_ept);

static void rpmchan_deliver(struct rpmchan_msg *msg)
{
	struct rpmchan_slot *slot = &rpmchan_slots[rpmchan_head % RPMCHAN_SLOTS];
	struct rpmchan_ept *ept;

	if (rpmchan_head - rpmchan_tail == RPMCHAN_SLOTS)
		return;
	list_for_each_entry(ept, &rpmchan_epts, node) {
		if (ept->addr != msg->addr)
			continue;
		ept->received++;
		slot->owner = ept;
		slot->len = ept->rx(ept->priv, msg->data, msg->len, slot->data);
		if (slot->len)
			rpmchan_head++;
		break;
	}
}

static void rpmchan_rx_work(struct work_struct *work)
{
	struct rpmchan_msg *msg, *next;

	mutex_lock(&rpmchan_lock);
	list_for_each_entry_safe(msg, next, &rpmchan_inbox, node) {
		list_del(&msg->node);
		rpmchan_deliver(msg);
		kfree(msg);
	}
	mutex_unlock(&rpmchan_lock);
}

static DECLARE_DELAYED_WORK(rpmchan_rx, rpmchan_rx_work);

static void rpmchan_restart(void)
{
	struct rpmchan_msg *msg, *next;

	mutex_lock(&rpmchan_lock);
	/* The coprocessor needs this long to halt. */
	msleep(30);
	cancel_delayed_work_sync(&rpmchan_rx);
	list_for_each_entry_safe(msg, next, &rpmchan_inbox, node) {
		list_del(&msg->node);
		kfree(msg);
	}
	rpmchan_tail = rpmchan_head;
	mutex_unlock(&rpmchan_lock);
}

static ssize_t rpmchan_write(struct file *file, const char __user *data, size_t len, loff_t *pos)
{
	struct rpmchan_msg *msg;

	if (!len || len > RPMCHAN_MTU)
		return -EMSGSIZE;
	msg = kmalloc(struct_size(msg, data, len), GFP_KERNEL);
	if (!msg)
		return -ENOMEM;
	if (copy_from_user(msg->data, data, len)) {
		kfree(msg);
		return -EFAULT;
	}
	msg->len = len;
	guard(mutex)(&rpmchan_lock);
	msg->addr = rpmchan_peer;
	list_add_tail(&msg->node, &rpmchan_inbox);
	schedule_delayed_work(&rpmchan_rx, msecs_to_jiffies(8));
	return len;
}

static ssize_t rpmchan_read(struct file *file, char __user *data, size_t len, loff_t *pos)
{
	struct rpmchan_slot *slot;

	guard(mutex)(&rpmchan_lock);
	if (rpmchan_head == rpmchan_tail)
		return -EAGAIN;
	slot = &rpmchan_slots[rpmchan_tail++ % RPMCHAN_SLOTS];
	len = min3(len, slot->len, sizeof(slot->data));
	if (copy_to_user(data, slot->data, len))
		return -EFAULT;
	if (slot->owner)
		slot->owner->sent++;
	return len;
}

static long rpmchan_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case RPMCHAN_CONNECT:
		scoped_guard(mutex, &rpmchan_lock)
			rpmchan_peer = arg;
		return 0;
	case RPMCHAN_SYNC:
		flush_delayed_work(&rpmchan_rx);
		return 0;
	case RPMCHAN_RESTART:
		rpmchan_restart();
		return 0;
	}
	return -ENOTTY;
}

static size_t rpmchan_echo(void *priv, const u8 *data, size_t len, u8 *reply)
{
	memcpy(reply, data, len);
	return len;
}

static const struct file_operations rpmchan_fops = {
	.owner = THIS_MODULE,
	.read = rpmchan_read,
	.write = rpmchan_write,
	.unlocked_ioctl = rpmchan_ioctl,
};

static struct miscdevice rpmchan_misc = { MISC_DYNAMIC_MINOR, "rpmchan", &rpmchan_fops };

static int __init rpmchan_init(void)
{
	struct rpmchan_ept *echo;
	int err;

	rpmchan_slots = kcalloc(RPMCHAN_SLOTS, sizeof(*rpmchan_slots), GFP_KERNEL);
	if (!rpmchan_slots)
		return -ENOMEM;
	echo = rpmchan_create_ept(RPMCHAN_ECHO, rpmchan_echo, NULL);
	err = echo ? misc_register(&rpmchan_misc) : -ENOMEM;
	if (err) {
		kfree(echo);
		kfree(rpmchan_slots);
	}
	return err;
}
module_init(rpmchan_init);

MODULE_DESCRIPTION("Coprocessor message channel");
MODULE_LICENSE("GPL");
