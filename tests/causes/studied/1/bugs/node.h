/* SPDX-License-Identifier: GPL-2.0 */
/* The device node of a driver, which is named after its module. */
#ifndef NODE_H
#define NODE_H

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define FIRST_COMMAND	100

struct command {
	long (*run)(struct file *file, unsigned long arg);
};

static inline long node_dispatch(const struct command *commands, size_t count, struct file *file,
				 unsigned int number, unsigned long arg)
{
	number -= FIRST_COMMAND;
	return number < count ? commands[number].run(file, arg) : -ENOTTY;
}

#define DEFINE_NODE(...)								\
	static const struct file_operations node_fops = {				\
		.owner = THIS_MODULE, __VA_ARGS__					\
	};										\
	static struct miscdevice node = {						\
		.minor = MISC_DYNAMIC_MINOR, .name = KBUILD_MODNAME, .fops = &node_fops	\
	}

#endif
