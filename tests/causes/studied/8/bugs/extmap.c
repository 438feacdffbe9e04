// SPDX-License-Identifier: GPL-2.0
/* Maps the blocks of one file to extents in allocation groups. Allocation is delayed. */
#include <linux/bitmap.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define EXTMAP_GROUPS		4
#define EXTMAP_GROUP_BLOCKS	1024
#define EXTMAP_RECORDS		128

enum {
	EXTMAP_BEGIN = 100, EXTMAP_APPEND, EXTMAP_PREALLOCATE, EXTMAP_TRUNCATE, EXTMAP_MARK_BAD,
	EXTMAP_WRITEBACK, EXTMAP_STATFS,
};

struct extmap_disk {
	unsigned int block_bits;
	unsigned long written;
};

struct extmap_group {
	struct extmap_disk *disk;
	spinlock_t lock;	/* guards the bitmap */
	DECLARE_BITMAP(used, EXTMAP_GROUP_BLOCKS);
};

struct extmap_extent {
	struct extmap_group *group;
	unsigned int start, blocks, delayed;
};

static struct extmap {
	struct mutex lock;	/* guards all that follows */
	struct extmap_group *groups[EXTMAP_GROUPS];
	struct extmap_extent *extents, *appending;
	unsigned int nr_extents, max_extents, reserved;
	void *records[EXTMAP_RECORDS];
	unsigned int nr_records;
	struct work_struct writeback;
} extmap;

static struct extmap_disk extmap_disk = { .block_bits = 12 };
static struct kmem_cache *extmap_group_cache;

static struct extmap_extent *extmap_new_extent(struct extmap *map, unsigned long group)
{
	struct extmap_extent *extent;

	if (group >= EXTMAP_GROUPS)
		return ERR_PTR(-EINVAL);
	if (map->nr_extents == map->max_extents) {
		unsigned int count = max(2 * map->max_extents, 8);

		extent = krealloc_array(map->extents, count, sizeof(*extent), GFP_KERNEL);
		if (!extent)
			return ERR_PTR(-ENOMEM);
		map->extents = extent;
		map->max_extents = count;
	}
	extent = &map->extents[map->nr_extents++];
	*extent = (struct extmap_extent){ .group = map->groups[group] };
	return extent;
}

static int extmap_allocate(struct extmap_extent *extent, unsigned int blocks)
{
	struct extmap_group *group = extent->group;
	unsigned long start;

	guard(spinlock)(&group->lock);
	start = bitmap_find_next_zero_area(group->used, EXTMAP_GROUP_BLOCKS, 0, blocks, 0);
	if (start >= EXTMAP_GROUP_BLOCKS)
		return -ENOSPC;
	bitmap_set(group->used, start, blocks);
	if (!extent->blocks)
		extent->start = start;
	extent->blocks += blocks;
	return 0;
}

static long extmap_begin(struct extmap *map, unsigned long group)
{
	struct extmap_extent *extent = extmap_new_extent(map, group);

	if (IS_ERR(extent))
		return PTR_ERR(extent);
	map->appending = extent;
	return 0;
}

static long extmap_append(struct extmap *map, unsigned long bytes)
{
	struct extmap_extent *extent = map->appending;
	unsigned int blocks;

	if (!extent || bytes > SZ_256K)
		return -EINVAL;
	blocks = DIV_ROUND_UP(bytes, 1UL << extent->group->disk->block_bits);
	extent->delayed += blocks;
	map->reserved += blocks;
	return 0;
}

static long extmap_preallocate(struct extmap *map, unsigned long group)
{
	struct extmap_extent *extent = extmap_new_extent(map, group);

	return IS_ERR(extent) ? PTR_ERR(extent) : extmap_allocate(extent, 8);
}

/* Keeps the first @count extents. */
static long extmap_truncate(struct extmap *map, unsigned long count)
{
	while (map->nr_extents > count) {
		struct extmap_extent *extent = &map->extents[--map->nr_extents];

		scoped_guard(spinlock, &extent->group->lock)
			bitmap_clear(extent->group->used, extent->start, extent->blocks);
		map->reserved -= min(map->reserved, extent->blocks + extent->delayed);
		if (map->appending == extent)
			map->appending = NULL;
	}
	return 0;
}

/* The low 16 bits are the first block on the disk, and the next 8 are the number of blocks. */
static long extmap_mark_bad(struct extmap *map, unsigned long arg)
{
	unsigned int block = arg & 0xffff, count = (arg >> 16) & 0xff;
	struct extmap_group *group;

	if (block + count > EXTMAP_GROUPS * EXTMAP_GROUP_BLOCKS || !count)
		return -EINVAL;
	group = map->groups[block / EXTMAP_GROUP_BLOCKS];
	guard(spinlock)(&group->lock);
	bitmap_set(group->used, block % EXTMAP_GROUP_BLOCKS, count);
	return 0;
}

static void extmap_writeback_work(struct work_struct *work)
{
	struct extmap *map = container_of(work, struct extmap, writeback);

	guard(mutex)(&map->lock);
	for (unsigned int i = 0; i < map->nr_extents; i++) {
		struct extmap_extent *extent = &map->extents[i];

		if (!extent->delayed || extmap_allocate(extent, extent->delayed))
			continue;
		BUG_ON(map->reserved < extent->delayed);
		map->reserved -= extent->delayed;
		extent->group->disk->written += extent->delayed;
		extent->delayed = 0;
	}
}

static long extmap_writeback(struct extmap *map, unsigned long unused)
{
	queue_work(system_unbound_wq, &map->writeback);
	return 0;
}

static long extmap_statfs(struct extmap *map, unsigned long unused)
{
	long bytes = 0;

	for (int i = 0; i < EXTMAP_GROUPS; i++) {
		struct extmap_group *group = map->groups[i];
		long blocks = EXTMAP_GROUP_BLOCKS - bitmap_weight(group->used, EXTMAP_GROUP_BLOCKS);

		bytes += blocks << group->disk->block_bits;
	}
	return bytes;
}

static long (*const extmap_ioctls[])(struct extmap *, unsigned long) = {
	extmap_begin, extmap_append, extmap_preallocate, extmap_truncate, extmap_mark_bad,
	extmap_writeback, extmap_statfs,
};

static long extmap_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < EXTMAP_BEGIN || cmd > EXTMAP_STATFS)
		return -ENOTTY;
	guard(mutex)(&extmap.lock);
	return extmap_ioctls[cmd - EXTMAP_BEGIN](&extmap, arg);
}

/* Adds a record to the intent log. */
static ssize_t extmap_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	unsigned int slot;
	void *record;

	if (len > PAGE_SIZE)
		return -E2BIG;
	record = memdup_user(buf, len);
	if (IS_ERR(record))
		return PTR_ERR(record);
	guard(mutex)(&extmap.lock);
	slot = extmap.nr_records++ % EXTMAP_RECORDS;
	kfree(extmap.records[slot]);
	extmap.records[slot] = record;
	return len;
}

static const struct file_operations extmap_fops = {
	.owner = THIS_MODULE,
	.write = extmap_write,
	.unlocked_ioctl = extmap_ioctl,
};

static struct miscdevice extmap_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "extmap",
	.fops = &extmap_fops,
};

static void extmap_group_init_once(void *object)
{
	struct extmap_group *group = object;

	spin_lock_init(&group->lock);
	bitmap_zero(group->used, EXTMAP_GROUP_BLOCKS);
}

static int __init extmap_init(void)
{
	int err = -ENOMEM;

	mutex_init(&extmap.lock);
	INIT_WORK(&extmap.writeback, extmap_writeback_work);
	extmap_group_cache = kmem_cache_create("extmap_group", sizeof(struct extmap_group), 0, 0,
					       extmap_group_init_once);
	if (!extmap_group_cache)
		return -ENOMEM;
	for (int i = 0; i < EXTMAP_GROUPS; i++) {
		extmap.groups[i] = kmem_cache_alloc(extmap_group_cache, GFP_KERNEL);
		if (!extmap.groups[i])
			goto free;
		extmap.groups[i]->disk = &extmap_disk;
	}
	err = misc_register(&extmap_misc);
	if (!err)
		return 0;
free:
	for (int i = 0; i < EXTMAP_GROUPS && extmap.groups[i]; i++)
		kmem_cache_free(extmap_group_cache, extmap.groups[i]);
	kmem_cache_destroy(extmap_group_cache);
	return err;
}
module_init(extmap_init);

MODULE_DESCRIPTION("Extent map with delayed allocation");
MODULE_LICENSE("GPL");
