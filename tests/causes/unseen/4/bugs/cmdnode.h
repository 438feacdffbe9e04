/* SPDX-License-Identifier: GPL-2.0 */
/* The front of these drivers: a misc device with a table of ioctls, and a backlog of writes. */
#ifndef CMDNODE_H
#define CMDNODE_H

#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define CMDNODE_FIRST	100
#define CMDNODE_BACKLOG	256

struct cmdnode_backlog {
	atomic_t head;
	void *data[CMDNODE_BACKLOG];
};

/* Keeps a copy of a write. The oldest gives way. */
static inline ssize_t cmdnode_keep(struct cmdnode_backlog *log, const char __user *from, size_t len)
{
	unsigned int slot;
	void *copy;

	if (!len || len > PAGE_SIZE)
		return -EMSGSIZE;
	copy = memdup_user(from, len);
	if (IS_ERR(copy))
		return PTR_ERR(copy);
	slot = atomic_fetch_inc(&log->head);
	kfree(xchg(&log->data[slot % CMDNODE_BACKLOG], copy));
	return len;
}

/* Defines NAME_misc, which is /dev/NAME. The handlers are numbered from CMDNODE_FIRST. */
#define DEFINE_CMDNODE(dev, ...)							\
static long (*const dev##_handlers[])(unsigned long) = { __VA_ARGS__ };			\
static struct cmdnode_backlog dev##_backlog;						\
											\
static long dev##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)		\
{											\
	cmd -= CMDNODE_FIRST;								\
	return cmd < ARRAY_SIZE(dev##_handlers) ? dev##_handlers[cmd](arg) : -ENOTTY;	\
}											\
											\
static ssize_t dev##_write(struct file *file, const char __user *from, size_t len,	\
			   loff_t *pos)							\
{											\
	return cmdnode_keep(&dev##_backlog, from, len);					\
}											\
											\
static const struct file_operations dev##_fops = {					\
	.owner = THIS_MODULE,								\
	.unlocked_ioctl = dev##_ioctl,							\
	.write = dev##_write,								\
};											\
											\
static struct miscdevice dev##_misc = {							\
	.minor = MISC_DYNAMIC_MINOR,							\
	.name = #dev,									\
	.fops = &dev##_fops,								\
}

#endif
