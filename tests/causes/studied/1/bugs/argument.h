/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARGUMENT_H
#define ARGUMENT_H

#include <linux/kstrtox.h>
#include <linux/uaccess.h>

/* The argument of each ioctl points to a number as text. An empty text is 0. */
static inline int get_argument(unsigned long arg, unsigned int *number)
{
	char text[16] = "";
	long length = strncpy_from_user(text, (const char __user *)arg, sizeof(text) - 1);

	*number = 0;
	return length > 0 ? kstrtouint(text, 0, number) : length;
}

#endif
