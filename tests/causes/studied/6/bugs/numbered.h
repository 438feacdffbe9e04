/* SPDX-License-Identifier: GPL-2.0 */
/* The front of a misc device whose ioctls are a table of functions, numbered from 100. */
#ifndef NUMBERED_H
#define NUMBERED_H

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define FIRST_COMMAND	100

typedef int (*command_fn)(struct file *file, unsigned long arg);

static inline long run_command(const command_fn *table, size_t size, struct file *file,
			       unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	return cmd < size ? table[cmd](file, arg) : -ENOTTY;
}

#endif
