/* SPDX-License-Identifier: GPL-2.0 */
/* The device node of a driver. An ioctl's argument has an id in its low byte and a value above. */
#ifndef CTLNODE_H
#define CTLNODE_H

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define CTL_FIRST	100
#define CTL_ID(arg)	((unsigned int)(arg) & 0xff)
#define CTL_VALUE(arg)	((arg) >> 8)

typedef long (*ctl_handler)(unsigned int id, unsigned long value);

static inline long ctl_dispatch(const ctl_handler *table, size_t count, unsigned int cmd,
				unsigned long arg)
{
	if (cmd - CTL_FIRST >= count)
		return -ENOTTY;
	return table[cmd - CTL_FIRST](CTL_ID(arg), CTL_VALUE(arg));
}

#define CTL_NODE(node, ...)						\
	static const struct file_operations node##_fops = {		\
		.owner = THIS_MODULE, __VA_ARGS__			\
	};								\
	static struct miscdevice node = {				\
		.minor = MISC_DYNAMIC_MINOR,				\
		.name = KBUILD_MODNAME,					\
		.fops = &node##_fops,					\
	}

#endif
