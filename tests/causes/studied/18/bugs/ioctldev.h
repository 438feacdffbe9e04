/* SPDX-License-Identifier: GPL-2.0 */
/* The misc device through which each of these drivers is used. */
#ifndef IOCTLDEV_H
#define IOCTLDEV_H

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define IOCTLDEV_FIRST	100

typedef long (*ioctldev_handler)(unsigned long arg);

static __always_inline long ioctldev_call(const ioctldev_handler *handlers, unsigned int count,
					  unsigned int cmd, unsigned long arg)
{
	cmd -= IOCTLDEV_FIRST;
	if (cmd >= count)
		return -ENOTTY;
	return handlers[array_index_nospec(cmd, count)](arg);
}

/* Registers /dev/MODULE with the given file operations. */
#define module_ioctldev(...)						\
	static const struct file_operations ioctldev_fops = {		\
		.owner = THIS_MODULE,					\
		__VA_ARGS__						\
	};								\
	static struct miscdevice ioctldev_misc = {			\
		.minor = MISC_DYNAMIC_MINOR,				\
		.name = KBUILD_MODNAME,					\
		.fops = &ioctldev_fops,					\
	};								\
	module_misc_device(ioctldev_misc)

#endif
