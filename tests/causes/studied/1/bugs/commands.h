/* SPDX-License-Identifier: GPL-2.0 */
/* Each driver here has a table of ioctls, whose numbers begin at 100. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

typedef long (*command_fn)(struct file *file, unsigned long arg);

static inline long run_numbered(const command_fn *table, size_t count, struct file *file,
				unsigned int cmd, unsigned long arg)
{
	cmd -= 100;
	return cmd < count ? table[cmd](file, arg) : -ENOTTY;
}

#endif
