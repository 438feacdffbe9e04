/* SPDX-License-Identifier: GPL-2.0 */
/* What the misc devices of these drivers have in common. */
#ifndef FRONTEND_H
#define FRONTEND_H

#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define FIRST_IOCTL	100

/* The argument of an ioctl holds the number of an object, a value and flags. */
#define ARG_ID(arg)	((u16)(arg))
#define ARG_VALUE(arg)	((u16)((arg) >> 16))
#define ARG_FLAGS(arg)	((u32)((arg) >> 32))

#endif
