// SPDX-License-Identifier: GPL-2.0
/* Disk quotas of a cluster file system. */
#include "miscnode.h"

#define GFSQUOTA_IDS	8
#define GFSQUOTA_SLOTS	64

struct gfsquota_sb;

struct gfsquota_format {
	long (*sync)(struct gfsquota_sb *sb);
	unsigned long (*blocks)(unsigned long bytes);
};

struct gfsquota_sb {
	DECLARE_BITMAP(slots, GFSQUOTA_SLOTS);
	const struct gfsquota_format *format;
	unsigned long reserved, used, limit;
};

struct gfsquota_data {
	struct list_head lru;
	struct gfsquota_sb *sb;
	unsigned int id, users;
	unsigned long blocks;
	u8 lock_block[512];
};

static long gfsquota_sync_v2(struct gfsquota_sb *sb)
{
	return bitmap_weight(sb->slots, GFSQUOTA_SLOTS);
}

static unsigned long gfsquota_blocks_v2(unsigned long bytes)
{
	return DIV_ROUND_UP(bytes, 4096);
}

static const struct gfsquota_format gfsquota_v2 = { gfsquota_sync_v2, gfsquota_blocks_v2 };
static struct gfsquota_sb gfsquota_super = { .format = &gfsquota_v2, .limit = 1000 };
static struct gfsquota_data *gfsquota_cache[GFSQUOTA_IDS], *gfsquota_held[GFSQUOTA_IDS];
static unsigned long gfsquota_claims[GFSQUOTA_IDS];
static LIST_HEAD(gfsquota_lru);
static DEFINE_MUTEX(gfsquota_lock);
static struct miscnode_log gfsquota_journal;

static long gfsquota_hold(unsigned long id)
{
	struct gfsquota_data *qd;

	guard(mutex)(&gfsquota_lock);
	if (id >= GFSQUOTA_IDS)
		return -EINVAL;
	qd = gfsquota_cache[id];
	if (!qd) {
		qd = kzalloc(sizeof(*qd), GFP_KERNEL);
		if (!qd)
			return -ENOMEM;
		INIT_LIST_HEAD(&qd->lru);
		qd->sb = &gfsquota_super;
		qd->id = id;
		gfsquota_cache[id] = qd;
	}
	qd->users++;
	gfsquota_held[id] = qd;
	return 0;
}

static long gfsquota_unhold(unsigned long id)
{
	struct gfsquota_data *qd;

	guard(mutex)(&gfsquota_lock);
	qd = gfsquota_held[id % GFSQUOTA_IDS];
	if (!qd)
		return -ESRCH;
	if (!--qd->users) {
		gfsquota_held[qd->id] = NULL;
		list_move_tail(&qd->lru, &gfsquota_lru);
	}
	return 0;
}

static void gfsquota_reap(struct work_struct *work)
{
	struct gfsquota_data *qd, *next;

	guard(mutex)(&gfsquota_lock);
	list_for_each_entry_safe(qd, next, &gfsquota_lru, lru) {
		gfsquota_cache[qd->id] = NULL;
		list_del(&qd->lru);
		kfree(qd);
	}
}

static DECLARE_WORK(gfsquota_reaper, gfsquota_reap);

static long gfsquota_shrink(unsigned long arg)
{
	schedule_work(&gfsquota_reaper);
	flush_work(&gfsquota_reaper);
	return 0;
}

/* The low byte is the owner, and the rest is a number of blocks. */
static long gfsquota_reserve(unsigned long arg)
{
	struct gfsquota_data *qd;

	guard(mutex)(&gfsquota_lock);
	qd = gfsquota_held[arg % GFSQUOTA_IDS];
	if (!qd)
		return -ESRCH;
	qd->sb->reserved += arg >> 8;
	gfsquota_claims[arg % GFSQUOTA_IDS] += arg >> 8;
	return 0;
}

static long gfsquota_allocate(unsigned long id)
{
	struct gfsquota_sb *sb = &gfsquota_super;
	unsigned long blocks;

	guard(mutex)(&gfsquota_lock);
	blocks = gfsquota_claims[id % GFSQUOTA_IDS];
	sb->reserved -= blocks;
	if (sb->used + blocks > sb->limit)
		return -EDQUOT;
	sb->used += blocks;
	gfsquota_claims[id % GFSQUOTA_IDS] = 0;
	return 0;
}

static long gfsquota_evict(unsigned long id)
{
	guard(mutex)(&gfsquota_lock);
	id %= GFSQUOTA_IDS;
	BUG_ON(gfsquota_claims[id] > gfsquota_super.reserved);
	gfsquota_super.reserved -= gfsquota_claims[id];
	gfsquota_claims[id] = 0;
	return 0;
}

static long gfsquota_slot_get(unsigned long arg)
{
	unsigned long slot;

	guard(mutex)(&gfsquota_lock);
	slot = find_first_zero_bit(gfsquota_super.slots, GFSQUOTA_SLOTS);
	if (slot > GFSQUOTA_SLOTS)
		return -ENOSPC;
	__set_bit(slot, gfsquota_super.slots);
	return slot;
}

static long gfsquota_slot_put(unsigned long slot)
{
	guard(mutex)(&gfsquota_lock);
	if (slot >= GFSQUOTA_SLOTS)
		return -EINVAL;
	__clear_bit(slot, gfsquota_super.slots);
	return 0;
}

static long gfsquota_sync(unsigned long arg)
{
	guard(mutex)(&gfsquota_lock);
	return gfsquota_super.format->sync(&gfsquota_super);
}

static ssize_t gfsquota_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	return miscnode_keep(&gfsquota_journal, buf, len);
}

MISCNODE(gfsquota, gfsquota_write, gfsquota_hold, gfsquota_unhold, gfsquota_shrink,
	 gfsquota_reserve, gfsquota_allocate, gfsquota_evict, gfsquota_slot_get,
	 gfsquota_slot_put, gfsquota_sync);

MODULE_DESCRIPTION("Disk quotas of a cluster file system");
MODULE_LICENSE("GPL");
