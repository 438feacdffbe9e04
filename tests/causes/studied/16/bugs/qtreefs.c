// SPDX-License-Identifier: GPL-2.0
/* Disk quotas of a small file system, with a cache of the records that nobody uses. */
#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define QTR_TYPES	2
#define QTR_INODES	16
#define QTR_MAX_ID	60000

enum {
	QTR_CHOWN = 100, QTR_CHARGE, QTR_SET_LIMIT, QTR_GET_NEXT, QTR_SET_GRACE, QTR_SHRINK,
	QTR_SYNC,
};

struct qtr_dquot {
	struct hlist_node hash;
	struct list_head unused;
	unsigned int count;
	u32 id;
	u8 type;
	bool dirty;
	u64 blocks;
	u64 limit;
	time64_t deadline;
};

struct qtr_format {
	unsigned int record_size;
	unsigned int per_block;
};

struct qtr_inode {
	u64 blocks;
	struct qtr_dquot *dquot[QTR_TYPES];
};

struct qtr_super {
	DECLARE_HASHTABLE(records, 4);
	struct list_head unused;
	time64_t grace[QTR_TYPES];
	const struct qtr_format *format;
	u64 written;
	struct work_struct writeback;
	struct qtr_inode inodes[QTR_INODES];
};

static const struct qtr_format qtr_format_v2 = { .record_size = 72, .per_block = 14 };
static DEFINE_MUTEX(qtr_lock);
static struct qtr_super *qtr_sb;

static struct qtr_dquot *qtr_get(struct qtr_super *sb, u8 type, u32 id)
{
	struct qtr_dquot *dquot;

	if (id > QTR_MAX_ID)
		return ERR_PTR(-ERANGE);
	hash_for_each_possible(sb->records, dquot, hash, id) {
		if (dquot->id != id || dquot->type != type)
			continue;
		if (!dquot->count++)
			list_del_init(&dquot->unused);
		return dquot;
	}
	dquot = kzalloc(sizeof(*dquot), GFP_KERNEL);
	if (!dquot)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&dquot->unused);
	dquot->count = 1;
	dquot->id = id;
	dquot->type = type;
	hash_add(sb->records, &dquot->hash, id);
	return dquot;
}

static void qtr_put(struct qtr_super *sb, struct qtr_dquot *dquot)
{
	if (dquot && !--dquot->count)
		list_add_tail(&dquot->unused, &sb->unused);
}

/* Bits 0 to 3 are the inode, bit 4 is the type, and the owner begins at bit 8. */
static long qtr_chown(struct qtr_super *sb, unsigned long arg)
{
	struct qtr_inode *inode = &sb->inodes[arg % QTR_INODES];
	u8 type = (arg >> 4) & 1;
	struct qtr_dquot *old = inode->dquot[type];

	if (old) {
		old->blocks -= inode->blocks;
		old->dirty = true;
		qtr_put(sb, old);
	}
	inode->dquot[type] = qtr_get(sb, type, arg >> 8);
	if (IS_ERR(inode->dquot[type]))
		return PTR_ERR(inode->dquot[type]);
	inode->dquot[type]->blocks += inode->blocks;
	inode->dquot[type]->dirty = true;
	return 0;
}

static long qtr_charge(struct qtr_super *sb, unsigned long arg)
{
	struct qtr_inode *inode = &sb->inodes[arg % QTR_INODES];

	for (int type = 0; type < QTR_TYPES; type++) {
		struct qtr_dquot *dquot = inode->dquot[type];

		if (!dquot)
			continue;
		dquot->blocks += arg >> 8;
		dquot->dirty = true;
		if (dquot->limit && dquot->blocks > dquot->limit && !dquot->deadline)
			dquot->deadline = ktime_get_real_seconds() + sb->grace[type];
	}
	inode->blocks += arg >> 8;
	return 0;
}

static long qtr_set_limit(struct qtr_super *sb, unsigned long arg)
{
	struct qtr_dquot *dquot = qtr_get(sb, 0, arg & 0xffff);

	if (IS_ERR(dquot))
		return PTR_ERR(dquot);
	dquot->limit = arg >> 16;
	dquot->dirty = true;
	qtr_put(sb, dquot);
	return 0;
}

static void qtr_commit(struct qtr_super *sb, struct qtr_dquot *dquot)
{
	if (!dquot->dirty)
		return;
	sb->written += sb->format->record_size;
	dquot->dirty = false;
}

static long qtr_get_next(struct qtr_super *sb, unsigned long arg)
{
	struct qtr_dquot *dquot, *best = NULL;
	unsigned int bucket;
	long id;

	hash_for_each(sb->records, bucket, dquot, hash) {
		if (!dquot->type && dquot->id >= arg && (!best || dquot->id < best->id))
			best = dquot;
	}
	if (!best)
		return -ENOENT;
	best->count++;
	qtr_commit(sb, best);
	id = best->id;
	qtr_put(sb, best);
	return id;
}

static long qtr_set_grace(struct qtr_super *sb, unsigned long arg)
{
	unsigned int type = arg & 0xf;

	if (type > QTR_TYPES)
		return -EINVAL;
	sb->grace[type] = arg >> 4;
	return 0;
}

static long qtr_shrink(struct qtr_super *sb, unsigned long arg)
{
	long freed = 0;

	while (freed < arg && !list_empty(&sb->unused)) {
		struct qtr_dquot *dquot = list_first_entry(&sb->unused, struct qtr_dquot, unused);

		qtr_commit(sb, dquot);
		list_del(&dquot->unused);
		hlist_del(&dquot->hash);
		kfree(dquot);
		freed++;
	}
	return freed;
}

static void qtr_writeback(struct work_struct *work)
{
	struct qtr_super *sb = container_of(work, struct qtr_super, writeback);
	struct qtr_dquot *dquot;
	unsigned int bucket;

	guard(mutex)(&qtr_lock);
	hash_for_each(sb->records, bucket, dquot, hash)
		qtr_commit(sb, dquot);
}

static long qtr_sync(struct qtr_super *sb, unsigned long arg)
{
	schedule_work(&sb->writeback);
	return 0;
}

static long (*const qtr_commands[])(struct qtr_super *, unsigned long) = {
	qtr_chown, qtr_charge, qtr_set_limit, qtr_get_next, qtr_set_grace, qtr_shrink, qtr_sync,
};

static long qtr_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < QTR_CHOWN || cmd > QTR_SYNC)
		return -ENOTTY;
	guard(mutex)(&qtr_lock);
	return qtr_commands[cmd - QTR_CHOWN](qtr_sb, arg);
}

static const struct file_operations qtr_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = qtr_ioctl,
};

static struct miscdevice qtr_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "qtreefs",
	.fops = &qtr_fops,
};

static int __init qtr_init(void)
{
	int err;

	qtr_sb = kzalloc(sizeof(*qtr_sb), GFP_KERNEL);
	if (!qtr_sb)
		return -ENOMEM;
	INIT_LIST_HEAD(&qtr_sb->unused);
	INIT_WORK(&qtr_sb->writeback, qtr_writeback);
	qtr_sb->format = &qtr_format_v2;
	err = misc_register(&qtr_device);
	if (err)
		kfree(qtr_sb);
	return err;
}
module_init(qtr_init);

MODULE_DESCRIPTION("Disk quotas of a small file system");
MODULE_LICENSE("GPL");
