/* SPDX-License-Identifier: GPL-2.0 */
/* A misc device whose ioctls are numbered from 100, and which keeps the last messages written. */
#ifndef CMDNODE_H
#define CMDNODE_H

#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define CMDNODE_FIRST	100
#define CMDNODE_BACKLOG	256

typedef long (*cmdnode_fn)(unsigned long arg);

#define DEFINE_CMDNODE(prefix, ...)							\
static long prefix##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)	\
{											\
	static const cmdnode_fn cmds[] = { __VA_ARGS__ };				\
											\
	cmd -= CMDNODE_FIRST;								\
	return cmd < ARRAY_SIZE(cmds) ? cmds[cmd](arg) : -ENOTTY;			\
}											\
											\
static ssize_t prefix##_write(struct file *file, const char __user *buf, size_t len,	\
			      loff_t *pos)						\
{											\
	static void *backlog[CMDNODE_BACKLOG];						\
	static atomic_t head;								\
	unsigned int slot;								\
	void *msg;									\
											\
	if (len > PAGE_SIZE)								\
		return -EMSGSIZE;							\
	msg = memdup_user(buf, len);							\
	if (IS_ERR(msg))								\
		return PTR_ERR(msg);							\
	slot = atomic_inc_return(&head);						\
	kfree(xchg(&backlog[slot % CMDNODE_BACKLOG], msg));				\
	return len;									\
}											\
											\
static const struct file_operations prefix##_fops = {					\
	.owner = THIS_MODULE,								\
	.unlocked_ioctl = prefix##_ioctl,						\
	.write = prefix##_write,							\
};											\
											\
static struct miscdevice prefix##_misc = {						\
	.minor = MISC_DYNAMIC_MINOR,							\
	.name = KBUILD_MODNAME,								\
	.fops = &prefix##_fops,								\
}

#endif
