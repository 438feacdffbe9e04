/* SPDX-License-Identifier: GPL-2.0 */
/* What the drivers share. Each has a misc device with the name of its module. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define FIRST_IOCTL 100

#define DEFINE_CHARDEV(node, ...)					\
	static const struct file_operations node##_fops = {		\
		.owner = THIS_MODULE, __VA_ARGS__			\
	};								\
	static struct miscdevice node = {				\
		.minor = MISC_DYNAMIC_MINOR, .name = KBUILD_MODNAME, .fops = &node##_fops \
	}
