// SPDX-License-Identifier: GPL-2.0
/* A write-back cache in front of a slow disk. */
#include <linux/bitmap.h>
#include <linux/completion.h>
#include <linux/rwsem.h>
#include <linux/workqueue.h>
#include "ctldev.h"

#define BLKCACHE_BUCKETS	64
#define BLKCACHE_DELAY		8

struct blkcache_entry {
	struct hlist_node hash;
	unsigned long block, hits;
};

struct blkcache_barrier {
	struct list_head node;
	struct completion done;
};

static struct blkcache {
	/* Held for writing while the geometry changes. */
	struct rw_semaphore geometry;
	spinlock_t lock;	/* guards the buckets and the barriers */
	unsigned long nr_blocks, dirty_size, written;
	/* One allocation holds the bitmap and the buckets. */
	unsigned long *dirty;
	struct hlist_head *buckets;
	struct list_head barriers;
	struct delayed_work writeback;
} *blkcache;

static struct blkcache_entry *blkcache_find(struct blkcache *cache, unsigned long block)
{
	struct blkcache_entry *entry;

	hlist_for_each_entry(entry, &cache->buckets[block % BLKCACHE_BUCKETS], hash) {
		if (entry->block == block)
			return entry;
	}
	return NULL;
}

static int blkcache_promote(struct blkcache *cache, unsigned long block)
{
	struct blkcache_entry *entry;

	if (block >= cache->nr_blocks)
		return -ERANGE;
	guard(spinlock)(&cache->lock);
	entry = blkcache_find(cache, block);
	if (!entry) {
		entry = kzalloc(sizeof(*entry), GFP_NOWAIT);
		if (!entry)
			return -ENOMEM;
		entry->block = block;
		hlist_add_head(&entry->hash, &cache->buckets[block % BLKCACHE_BUCKETS]);
	}
	entry->hits++;
	return 0;
}

static int blkcache_read_block(unsigned int id, unsigned long block)
{
	guard(rwsem_read)(&blkcache->geometry);
	return blkcache_promote(blkcache, block);
}

static int blkcache_write_block(unsigned int id, unsigned long block)
{
	struct blkcache *cache = blkcache;
	int err;

	down_read(&cache->geometry);
	err = blkcache_promote(cache, block);
	if (!err)
		set_bit(block, cache->dirty);
	up_read(&cache->geometry);
	return err;
}

static int blkcache_discard(unsigned int id, unsigned long block)
{
	struct blkcache *cache = blkcache;
	struct blkcache_entry *entry;
	int err = -ERANGE;

	down_read(&cache->geometry);
	if (block >= cache->nr_blocks)
		goto out;
	if (test_bit(block, cache->dirty))
		return -EBUSY;
	spin_lock(&cache->lock);
	entry = blkcache_find(cache, block);
	if (entry)
		hlist_del(&entry->hash);
	spin_unlock(&cache->lock);
	kfree(entry);
	err = 0;
out:
	up_read(&cache->geometry);
	return err;
}

static void blkcache_writeback(struct work_struct *work)
{
	struct blkcache *cache = container_of(work, struct blkcache, writeback.work);
	struct blkcache_barrier *barrier, *next;
	unsigned long block;

	down_read(&cache->geometry);
	for_each_set_bit(block, cache->dirty, cache->nr_blocks) {
		clear_bit(block, cache->dirty);
		cache->written++;
	}
	up_read(&cache->geometry);

	spin_lock(&cache->lock);
	list_for_each_entry_safe(barrier, next, &cache->barriers, node) {
		list_del(&barrier->node);
		complete(&barrier->done);
	}
	spin_unlock(&cache->lock);
}

static int blkcache_sync(unsigned int id, unsigned long ms)
{
	struct blkcache *cache = blkcache;
	struct blkcache_barrier barrier;

	init_completion(&barrier.done);
	spin_lock(&cache->lock);
	list_add_tail(&barrier.node, &cache->barriers);
	spin_unlock(&cache->lock);
	schedule_delayed_work(&cache->writeback, BLKCACHE_DELAY);
	if (!wait_for_completion_timeout(&barrier.done, msecs_to_jiffies(ms)))
		return -ETIMEDOUT;
	return 0;
}

static int blkcache_grow_metadata(struct blkcache *cache, unsigned long blocks)
{
	size_t size = bitmap_size(blocks);
	struct hlist_head *buckets;
	unsigned int i;
	void *area;

	area = kzalloc(size + BLKCACHE_BUCKETS * sizeof(*buckets), GFP_KERNEL);
	if (!area)
		return -ENOMEM;
	buckets = area + size;
	if (cache->dirty) {
		memcpy(area, cache->dirty, cache->dirty_size);
		for (i = 0; i < BLKCACHE_BUCKETS; i++)
			hlist_move_list(&cache->buckets[i], &buckets[i]);
		kfree(cache->dirty);
	}
	cache->dirty = area;
	cache->dirty_size = size;
	cache->buckets = buckets;
	return 0;
}

static int blkcache_resize(unsigned int id, unsigned long blocks)
{
	struct blkcache *cache = blkcache;
	int err = 0;

	down_write(&cache->geometry);
	if (blocks < cache->nr_blocks || blocks > BIT(20))
		err = -EINVAL;
	else if (BITS_TO_LONGS(blocks) > cache->dirty_size)
		err = blkcache_grow_metadata(cache, blocks);
	if (!err)
		cache->nr_blocks = blocks;
	up_write(&cache->geometry);
	return err;
}

static const ctldev_op blkcache_ops[] = {
	blkcache_resize, blkcache_read_block, blkcache_write_block, blkcache_discard, blkcache_sync,
};

DEFINE_CTLDEV(blkcache, NULL);

static int __init blkcache_init(void)
{
	int err;

	blkcache = kzalloc(sizeof(*blkcache), GFP_KERNEL);
	if (!blkcache)
		return -ENOMEM;
	init_rwsem(&blkcache->geometry);
	spin_lock_init(&blkcache->lock);
	INIT_LIST_HEAD(&blkcache->barriers);
	INIT_DELAYED_WORK(&blkcache->writeback, blkcache_writeback);
	err = misc_register(&blkcache_misc);
	if (err)
		kfree(blkcache);
	return err;
}
module_init(blkcache_init);

MODULE_DESCRIPTION("A write-back cache in front of a slow disk");
MODULE_LICENSE("GPL");
