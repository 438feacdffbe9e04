/* SPDX-License-Identifier: GPL-2.0 */
/* The control device that each driver has. An ioctl's argument is an object's id and a value. */
#ifndef CTLDEV_H
#define CTLDEV_H

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define CTLDEV_FIRST	100
#define CTLDEV_IDS	16

typedef int (*ctldev_op)(unsigned int id, unsigned long value);

/* Runs the operation under @lock, if there is one. */
static inline long ctldev_call(const ctldev_op *ops, unsigned int count, struct mutex *lock,
			       unsigned int cmd, unsigned long arg)
{
	int ret;

	if (cmd - CTLDEV_FIRST >= count)
		return -ENOTTY;
	if (lock)
		mutex_lock(lock);
	ret = ops[cmd - CTLDEV_FIRST](arg % CTLDEV_IDS, arg / CTLDEV_IDS);
	if (lock)
		mutex_unlock(lock);
	return ret;
}

/* Defines drv_misc from the table drv_ops. Further arguments are file operations. */
#define DEFINE_CTLDEV(drv, lock, ...)							\
static long drv##_ioctl(struct file *file, unsigned int cmd, unsigned long arg)		\
{											\
	return ctldev_call(drv##_ops, ARRAY_SIZE(drv##_ops), lock, cmd, arg);		\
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
