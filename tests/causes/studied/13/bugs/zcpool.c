// SPDX-License-Identifier: GPL-2.0
/* A cache of compressed pages in front of a slow swap device. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#define ZCPOOL_DATA	632

enum { ZCPOOL_STORE = 100, ZCPOOL_LOAD, ZCPOOL_INVALIDATE, ZCPOOL_READAHEAD, ZCPOOL_LIMIT,
	ZCPOOL_CODEC, ZCPOOL_SHRINK };

struct zcpool_codec {
	const char *name;
	unsigned int (*compress)(u8 *to, unsigned long index);
};

struct zcpool_class {
	struct list_head node;
	unsigned long size;
	unsigned long limit;
	unsigned long used;
};

struct zcpool_entry {
	struct list_head lru;
	unsigned long index;
	struct zcpool_class *class;
	unsigned int len;
	bool referenced;
	u8 data[ZCPOOL_DATA];
};

struct zcpool {
	struct mutex lock;	/* all fields, and the entries */
	struct list_head classes;
	unsigned long stored;
	const struct zcpool_codec *codec;
	struct xarray entries;
	struct list_head lru;
	struct kmem_cache *cache;
	struct work_struct readahead;
	unsigned long readahead_index;
};

static struct zcpool zcpool_main;
static struct zcpool_class zcpool_classes[] = {
	{ .size = 160, .limit = 64 }, { .size = 320, .limit = 64 }, { .size = 640, .limit = 64 },
};

static unsigned int zcpool_compress_fast(u8 *to, unsigned long index)
{
	unsigned int len = 200 + index * 37 % 400;

	for (unsigned int i = 0; i < len; i++)
		to[i] = index + i * 7;
	return len;
}

static unsigned int zcpool_compress_dense(u8 *to, unsigned long index)
{
	unsigned int len = 100 + index * 19 % 200;

	for (unsigned int i = 0; i < len; i++)
		to[i] = index ^ i * 13;
	return len;
}

static const struct zcpool_codec zcpool_codecs[] = {
	{ "fast", zcpool_compress_fast }, { "dense", zcpool_compress_dense },
};

static void zcpool_drop(struct zcpool *pool, struct zcpool_entry *entry)
{
	xa_erase(&pool->entries, entry->index);
	list_del(&entry->lru);
	entry->class->used--;
	pool->stored--;
	kmem_cache_free(pool->cache, entry);
}

static struct zcpool_class *zcpool_class_for(struct zcpool *pool, unsigned int len)
{
	struct zcpool_class *class;

	list_for_each_entry(class, &pool->classes, node) {
		if (len <= class->size && class->used < class->limit)
			return class;
	}
	return NULL;
}

static long zcpool_store(struct zcpool *pool, unsigned long index)
{
	struct zcpool_entry *entry = kmem_cache_alloc(pool->cache, GFP_KERNEL);
	int err = -ENOSPC;

	if (!entry)
		return -ENOMEM;
	entry->index = index;
	entry->referenced = false;
	entry->len = pool->codec->compress(entry->data, index);
	entry->class = zcpool_class_for(pool, entry->len);
	if (entry->class)
		err = xa_insert(&pool->entries, index, entry, GFP_KERNEL);
	if (err) {
		kmem_cache_free(pool->cache, entry);
		return err;
	}
	entry->class->used++;
	pool->stored++;
	list_add_tail(&entry->lru, &pool->lru);
	return 0;
}

static long zcpool_load(struct zcpool *pool, unsigned long index)
{
	struct zcpool_entry *entry = xa_load(&pool->entries, index);

	if (!entry)
		return -ENOENT;
	entry->referenced = true;
	list_move_tail(&entry->lru, &pool->lru);
	return entry->len;
}

static long zcpool_invalidate(struct zcpool *pool, unsigned long index)
{
	struct zcpool_entry *entry = xa_load(&pool->entries, index);

	if (!entry)
		return -ENOENT;
	zcpool_drop(pool, entry);
	return 0;
}

/* Fills an entry again from the swap device. */
static void zcpool_refill(struct work_struct *work)
{
	struct zcpool *pool = container_of(work, struct zcpool, readahead);
	struct zcpool_entry *entry;

	mutex_lock(&pool->lock);
	entry = xa_load(&pool->entries, pool->readahead_index);
	mutex_unlock(&pool->lock);
	if (!entry)
		return;
	usleep_range(9000, 10000);
	mutex_lock(&pool->lock);
	for (unsigned int i = 0; i < entry->len; i++)
		entry->data[i] = entry->index * 3 + i;
	mutex_unlock(&pool->lock);
}

static long zcpool_readahead(struct zcpool *pool, unsigned long index)
{
	pool->readahead_index = index;
	queue_work(system_unbound_wq, &pool->readahead);
	return 0;
}

/* The low 16 bits are the size of the class, and the rest its limit. */
static long zcpool_set_limit(struct zcpool *pool, unsigned long arg)
{
	struct zcpool_class *class;

	list_for_each_entry(class, &pool->classes, node) {
		if (class->size == (arg & 0xffff))
			break;
	}
	if (!class)
		return -ENOENT;
	class->limit = arg >> 16;
	return 0;
}

static long zcpool_set_codec(struct zcpool *pool, unsigned long number)
{
	if (number >= ARRAY_SIZE(zcpool_codecs))
		return -EINVAL;
	pool->codec = &zcpool_codecs[number];
	return 0;
}

static long zcpool_shrink(struct zcpool *pool, unsigned long wanted)
{
	struct zcpool_entry *entry;
	long freed = 0;

	list_for_each_entry(entry, &pool->lru, lru) {
		if (entry->referenced) {
			entry->referenced = false;
			continue;
		}
		zcpool_drop(pool, entry);
		if (++freed >= wanted)
			break;
	}
	return freed;
}

static long zcpool_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	static long (* const handlers[])(struct zcpool *, unsigned long) = {
		zcpool_store, zcpool_load, zcpool_invalidate, zcpool_readahead, zcpool_set_limit,
		zcpool_set_codec, zcpool_shrink,
	};

	if (cmd < ZCPOOL_STORE || cmd > ZCPOOL_SHRINK)
		return -ENOTTY;
	guard(mutex)(&zcpool_main.lock);
	return handlers[cmd - ZCPOOL_STORE](&zcpool_main, arg);
}

static const struct file_operations zcpool_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = zcpool_ioctl,
};

static struct miscdevice zcpool_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "zcpool",
	.fops = &zcpool_fops,
};

static int __init zcpool_init(void)
{
	struct zcpool *pool = &zcpool_main;
	int err;

	pool->cache = KMEM_CACHE(zcpool_entry, 0);
	if (!pool->cache)
		return -ENOMEM;
	mutex_init(&pool->lock);
	xa_init(&pool->entries);
	INIT_LIST_HEAD(&pool->lru);
	INIT_LIST_HEAD(&pool->classes);
	INIT_WORK(&pool->readahead, zcpool_refill);
	for (int i = 0; i < ARRAY_SIZE(zcpool_classes); i++)
		list_add_tail(&zcpool_classes[i].node, &pool->classes);
	pool->codec = zcpool_codecs;
	err = misc_register(&zcpool_misc);
	if (err)
		kmem_cache_destroy(pool->cache);
	return err;
}
module_init(zcpool_init);

MODULE_DESCRIPTION("Compressed page cache");
MODULE_LICENSE("GPL");
