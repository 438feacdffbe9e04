/* SPDX-License-Identifier: GPL-2.0 */
/* The misc device through which each of these drivers is used. */
#ifndef MISCFRONT_H
#define MISCFRONT_H

#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define FIRST_IOCTL	100

/* Numbers in an ioctl's argument are packed a byte apiece, from the low end. */
#define ARG_BYTE(arg, n)	(((arg) >> (8 * (n))) & 0xff)

typedef long (*ioctl_handler_t)(unsigned long arg);

/* Defines PREFIX_misc, from the table PREFIX_ioctls and the function PREFIX_write(). */
#define DEFINE_MISC_FRONT(prefix)						\
static long prefix##_ioctl(struct file *file, unsigned int cmd,			\
			   unsigned long arg)					\
{										\
	cmd -= FIRST_IOCTL;							\
	if (cmd >= ARRAY_SIZE(prefix##_ioctls))					\
		return -ENOTTY;							\
	return prefix##_ioctls[cmd](arg);					\
}										\
static const struct file_operations prefix##_fops = {				\
	.owner = THIS_MODULE,							\
	.unlocked_ioctl = prefix##_ioctl,					\
	.write = prefix##_write,						\
};										\
static struct miscdevice prefix##_misc = {					\
	.minor = MISC_DYNAMIC_MINOR,						\
	.name = KBUILD_MODNAME,							\
	.fops = &prefix##_fops,							\
}

#endif
