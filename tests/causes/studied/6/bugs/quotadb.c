// SPDX-License-Identifier: GPL-2.0
/* Disk quotas by user. */
#include <linux/rwsem.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include "numbered.h"

struct qdb_dquot {
	u32 id, users;
	u64 used, reserved, limit;
	time64_t written;
	u64 written_used, grace, flags;
};

static DEFINE_XARRAY(qdb_dquots);
static DECLARE_RWSEM(qdb_sem);
static struct kmem_cache *qdb_cache;
static struct qdb_dquot *qdb_current, *qdb_syncing;
static u64 qdb_reserved;

static struct qdb_dquot *qdb_get(u32 id)
{
	struct qdb_dquot *dq = xa_load(&qdb_dquots, id);

	if (!dq) {
		dq = kmem_cache_zalloc(qdb_cache, GFP_KERNEL);
		if (!dq)
			return NULL;
		dq->id = id;
		dq->limit = 1 << 20;
		if (xa_insert(&qdb_dquots, id, dq, GFP_KERNEL)) {
			kmem_cache_free(qdb_cache, dq);
			return NULL;
		}
	}
	dq->users++;
	return dq;
}

static void qdb_sync_work(struct work_struct *work)
{
	guard(rwsem_write)(&qdb_sem);
	if (!qdb_syncing)
		return;
	qdb_syncing->written = ktime_get_real_seconds();
	qdb_syncing->written_used = qdb_syncing->used;
	qdb_syncing = NULL;
}

static DECLARE_DELAYED_WORK(qdb_writeback, qdb_sync_work);

static int qdb_select(struct file *file, unsigned long id)
{
	struct qdb_dquot *dq;

	guard(rwsem_write)(&qdb_sem);
	dq = qdb_get(id);
	if (!dq)
		return -ENOMEM;
	if (qdb_current)
		qdb_current->users--;
	qdb_current = dq;
	return 0;
}

static int qdb_reserve(struct file *file, unsigned long blocks)
{
	struct qdb_dquot *dq;

	guard(rwsem_write)(&qdb_sem);
	dq = qdb_current;
	if (!dq || blocks > U32_MAX)
		return -EINVAL;
	dq->reserved += blocks;
	if (dq->used + dq->reserved > dq->limit)
		goto undo;
	qdb_reserved += blocks;
	return 0;
undo:
	dq->reserved -= blocks;
	qdb_reserved -= blocks;
	return -EDQUOT;
}

static int qdb_claim(struct file *file, unsigned long blocks)
{
	struct qdb_dquot *dq;

	guard(rwsem_write)(&qdb_sem);
	dq = qdb_current;
	if (!dq || blocks > dq->reserved)
		return -EINVAL;
	BUG_ON(blocks > qdb_reserved);
	qdb_reserved -= blocks;
	dq->reserved -= blocks;
	dq->used += blocks;
	return 0;
}

static int qdb_set_limit(struct file *file, unsigned long blocks)
{
	int err = 0;

	down_read(&qdb_sem);
	if (!qdb_current) {
		err = -ESRCH;
		goto out;
	}
	if (blocks < qdb_current->used)
		return -ERANGE;
	WRITE_ONCE(qdb_current->limit, blocks);
out:
	up_read(&qdb_sem);
	return err;
}

static int qdb_sync(struct file *file, unsigned long ms)
{
	guard(rwsem_write)(&qdb_sem);
	if (qdb_syncing)
		return -EBUSY;
	qdb_syncing = qdb_current;
	schedule_delayed_work(&qdb_writeback, msecs_to_jiffies(ms));
	return 0;
}

static int qdb_prune(struct file *file, unsigned long arg)
{
	struct qdb_dquot *dq;
	unsigned long id;

	guard(rwsem_write)(&qdb_sem);
	xa_for_each(&qdb_dquots, id, dq) {
		if (dq->users || dq->reserved)
			continue;
		xa_erase(&qdb_dquots, id);
		kmem_cache_free(qdb_cache, dq);
	}
	return 0;
}

static int __init qdb_setup(void)
{
	qdb_cache = KMEM_CACHE(qdb_dquot, SLAB_NO_MERGE);
	return qdb_cache ? 0 : -ENOMEM;
}

static const command_fn qdb_commands[] = {
	qdb_select,
	qdb_reserve,
	qdb_claim,
	qdb_set_limit,
	qdb_sync,
	qdb_prune,
};

static long qdb_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(qdb_commands, ARRAY_SIZE(qdb_commands), file, cmd, arg);
}

static const struct file_operations qdb_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = qdb_ioctl,
};

static struct miscdevice qdb_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "quotadb",
	.fops = &qdb_fops,
};

static int __init qdb_init(void)
{
	return qdb_setup() ?: misc_register(&qdb_device);
}
module_init(qdb_init);

MODULE_DESCRIPTION("Disk quotas by user");
MODULE_LICENSE("GPL");
