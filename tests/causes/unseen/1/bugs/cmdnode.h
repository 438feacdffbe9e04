/* SPDX-License-Identifier: GPL-2.0 */
/* A misc device whose ioctls, numbered from CMDNODE_FIRST, are the entries of a table. */
#ifndef CMDNODE_H
#define CMDNODE_H

#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define CMDNODE_FIRST 100

typedef long (*cmdnode_fn)(struct file *file, unsigned long arg);

static inline long cmdnode_call(const cmdnode_fn *table, unsigned int count, struct file *file,
				unsigned int cmd, unsigned long arg)
{
	cmd -= CMDNODE_FIRST;
	return cmd < count ? table[cmd](file, arg) : -ENOTTY;
}

/* Defines NAME_misc from the table NAME_cmds and any further file operations. */
#define DEFINE_CMDNODE(id, ...)								\
static long id##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)		\
{											\
	return cmdnode_call(id##_cmds, ARRAY_SIZE(id##_cmds), file, cmd, arg);		\
}											\
static const struct file_operations id##_fops = {					\
	.owner = THIS_MODULE, .unlocked_ioctl = id##_ioctl, __VA_ARGS__			\
};											\
static struct miscdevice id##_misc = {							\
	.minor = MISC_DYNAMIC_MINOR, .name = #id, .fops = &id##_fops,			\
}

#endif
