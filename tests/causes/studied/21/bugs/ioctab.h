/* SPDX-License-Identifier: GPL-2.0 */
/* A misc device whose ioctls are a table of handlers, numbered from IOCTAB_FIRST. */
#ifndef IOCTAB_H
#define IOCTAB_H

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define IOCTAB_FIRST	100

/* An argument may hold two numbers. */
#define IOCTAB_LOW(arg)		((unsigned int)(arg) & 0xffff)
#define IOCTAB_HIGH(arg)	((unsigned int)(arg) >> 16)

typedef int (*ioctab_handler)(struct file *file, unsigned long arg);

/* Defines drv_ioctl() and drv_misc from drv_handlers[] and further file operations. */
#define DEFINE_IOCTAB(drv, ...)								\
static long drv##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)		\
{											\
	cmd -= IOCTAB_FIRST;								\
	return cmd < ARRAY_SIZE(drv##_handlers) ? drv##_handlers[cmd](file, arg) : -ENOTTY; \
}											\
static const struct file_operations drv##_fops = {					\
	.owner = THIS_MODULE,								\
	.unlocked_ioctl = drv##_ioctl,							\
	__VA_ARGS__									\
};											\
static struct miscdevice drv##_misc = {							\
	.minor = MISC_DYNAMIC_MINOR,							\
	.name = #drv,									\
	.fops = &drv##_fops,								\
}

#endif
