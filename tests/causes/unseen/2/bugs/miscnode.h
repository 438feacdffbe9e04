/* SPDX-License-Identifier: GPL-2.0 */
/* A misc device whose ioctls are numbered from 100, in the order of a table. */
#ifndef MISCNODE_H
#define MISCNODE_H

#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define MISCNODE_FIRST	100

typedef long (*miscnode_fn)(unsigned long arg);

#define MISCNODE_DEVICE(drv, write_fn)						\
static const struct file_operations drv##_fops = {				\
	.owner = THIS_MODULE,							\
	.unlocked_ioctl = drv##_ioctl,						\
	.write = write_fn,							\
};										\
static struct miscdevice drv##_misc = {						\
	.minor = MISC_DYNAMIC_MINOR,						\
	.name = #drv,								\
	.fops = &drv##_fops,							\
};										\
module_misc_device(drv##_misc)

#define MISCNODE(drv, write_fn, ...)						\
static const miscnode_fn drv##_cmds[] = { __VA_ARGS__ };			\
static long drv##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)	\
{										\
	cmd -= MISCNODE_FIRST;							\
	return cmd < ARRAY_SIZE(drv##_cmds) ? drv##_cmds[cmd](arg) : -ENOTTY;	\
}										\
MISCNODE_DEVICE(drv, write_fn)

/* The latest messages from user space. A new one replaces the oldest. */
struct miscnode_log {
	void *data[64];
	atomic_t count;
};

static inline ssize_t miscnode_keep(struct miscnode_log *log, const char __user *buf, size_t len)
{
	unsigned int slot;
	void *data;

	if (!len || len > PAGE_SIZE)
		return -EMSGSIZE;
	data = kmalloc(len, GFP_KERNEL);
	if (!data)
		return -ENOMEM;
	if (copy_from_user(data, buf, len)) {
		kfree(data);
		return -EFAULT;
	}
	slot = atomic_fetch_inc(&log->count);
	kfree(xchg(&log->data[slot % ARRAY_SIZE(log->data)], data));
	return len;
}

#endif
