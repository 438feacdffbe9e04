/* SPDX-License-Identifier: GPL-2.0 */
/* A misc device whose ioctls are the entries of a table, numbered from IOCTAB_FIRST. */
#ifndef IOCTAB_H
#define IOCTAB_H

#include <linux/cleanup.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define IOCTAB_FIRST	100

typedef long (*ioctab_fn)(unsigned long arg);

/* Defines drv_misc from the table drv_ioctls. Further arguments are file operations. */
#define IOCTAB_DEVICE(drv, ...)								\
static long drv##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)		\
{											\
	if (cmd - IOCTAB_FIRST >= ARRAY_SIZE(drv##_ioctls))				\
		return -ENOTTY;								\
	return drv##_ioctls[cmd - IOCTAB_FIRST](arg);					\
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
