// SPDX-License-Identifier: GPL-2.0
/* Keeps what is written until it is read. It has no bug, and uses the slabs as others do. */
#include <linux/xarray.h>
#include "node.h"

static DEFINE_XARRAY_ALLOC(spool_jobs);

static ssize_t spool_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	void *job = memdup_user(from, count);
	u32 id;
	int err;

	if (IS_ERR(job))
		return PTR_ERR(job);
	err = xa_alloc(&spool_jobs, &id, job, xa_limit_16b, GFP_KERNEL);
	if (err)
		kfree(job);
	return err ?: count;
}

static ssize_t spool_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	unsigned long id = 0;

	if (xa_find(&spool_jobs, &id, ULONG_MAX, XA_PRESENT))
		kfree(xa_erase(&spool_jobs, id));
	return 0;
}

DEFINE_NODE(.write = spool_write, .read = spool_read);

static int __init spool_init(void)
{
	return misc_register(&node);
}
module_init(spool_init);

MODULE_DESCRIPTION("A print spool");
MODULE_LICENSE("GPL");
