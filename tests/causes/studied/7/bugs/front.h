/* SPDX-License-Identifier: GPL-2.0 */
/* The misc device through which these drivers are used. */
#ifndef FRONT_H
#define FRONT_H

#include <linux/cleanup.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define FIRST_COMMAND	100

/*
 * Makes /dev/@type, with one struct @type that @type_probe() sets up. Writes go to @store, which
 * may be NULL. The other arguments handle the ioctls, from FIRST_COMMAND on.
 */
#define module_front(type, store, ...)							\
static struct type *type##_device;							\
static long (*const type##_commands[])(struct type *, unsigned long) = {		\
	__VA_ARGS__									\
};											\
static long type##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)	\
{											\
	cmd -= FIRST_COMMAND;								\
	return cmd < ARRAY_SIZE(type##_commands) ?					\
	       type##_commands[cmd](file->private_data, arg) : -ENOTTY;			\
}											\
static int type##_open(struct inode *inode, struct file *file)				\
{											\
	file->private_data = type##_device;						\
	return 0;									\
}											\
static const struct file_operations type##_fops = {					\
	.owner = THIS_MODULE,								\
	.open = type##_open,								\
	.write = store,									\
	.unlocked_ioctl = type##_ioctl,							\
};											\
static struct miscdevice type##_misc = { MISC_DYNAMIC_MINOR, #type, &type##_fops };	\
static int __init type##_init(void)							\
{											\
	type##_device = kzalloc(sizeof(*type##_device), GFP_KERNEL);			\
	return type##_device ? type##_probe(type##_device) ?: misc_register(&type##_misc) :	\
			      -ENOMEM;							\
}											\
module_init(type##_init)

/* What was written to a device and is not sent yet. */
struct backlog {
	unsigned int count;
	void *data[256];
};

static inline ssize_t backlog_add(struct backlog *log, const char __user *buf, size_t len)
{
	void *data;

	if (len > PAGE_SIZE || log->count == ARRAY_SIZE(log->data))
		return -ENOSPC;
	data = kmalloc(len, GFP_KERNEL);
	if (!data)
		return -ENOMEM;
	if (copy_from_user(data, buf, len)) {
		kfree(data);
		return -EFAULT;
	}
	log->data[log->count++] = data;
	return len;
}

static inline void backlog_drop(struct backlog *log)
{
	while (log->count)
		kfree(log->data[--log->count]);
}

#endif
