// SPDX-License-Identifier: GPL-2.0
/* A translation layer for NAND flash. */
#include <linux/fs.h>
#include <linux/list.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rwsem.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define MAPFTL_BLOCKS		32
#define MAPFTL_PAGES		16
#define MAPFTL_MAX_SECTORS	(1 << 20)

enum { MAPFTL_RESIZE = 100, MAPFTL_TRIM, MAPFTL_MARK_BAD, MAPFTL_COLLECT, MAPFTL_LOOKUP };

struct mapftl_block {
	unsigned int written, valid, erases;
	bool bad;
	struct list_head node;
};

static DECLARE_RWSEM(mapftl_sem);
static LIST_HEAD(mapftl_free);
static LIST_HEAD(mapftl_used);
static struct mapftl_block *mapftl_blocks;
/* For each sector, its block plus one. */
static u32 *mapftl_map;
static unsigned long mapftl_sectors;

static void mapftl_collect(struct work_struct *work)
{
	down_write(&mapftl_sem);
	for (int i = 0; i < MAPFTL_BLOCKS; i++) {
		struct mapftl_block *block = &mapftl_blocks[i];

		if (block->written < MAPFTL_PAGES || block->valid)
			continue;
		block->written = 0;
		block->erases++;
		list_del_init(&block->node);
		if (!block->bad)
			list_add_tail(&block->node, &mapftl_free);
	}
	up_write(&mapftl_sem);
}

static DECLARE_WORK(mapftl_collect_work, mapftl_collect);

static void mapftl_unmap(unsigned long sector)
{
	if (mapftl_map[sector])
		mapftl_blocks[mapftl_map[sector] - 1].valid--;
	mapftl_map[sector] = 0;
}

static long mapftl_resize(unsigned long sectors)
{
	u32 *map;

	guard(rwsem_write)(&mapftl_sem);
	for (int i = 0; i < MAPFTL_BLOCKS; i++)
		mapftl_blocks[i].valid = 0;
	vfree(mapftl_map);
	if (!sectors || sectors > MAPFTL_MAX_SECTORS)
		return -EINVAL;
	map = vcalloc(sectors, sizeof(*map));
	if (!map)
		return -ENOMEM;
	mapftl_map = map;
	mapftl_sectors = sectors;
	return 0;
}

/* The argument has the first sector, and above it their number. */
static long mapftl_trim(unsigned long arg)
{
	unsigned long first = arg & 0xffff, count = arg >> 16;

	guard(rwsem_write)(&mapftl_sem);
	if (first + count > mapftl_sectors)
		return -EINVAL;
	while (count--)
		mapftl_unmap(first++);
	return 0;
}

static long mapftl_mark_bad(unsigned long number)
{
	struct mapftl_block *block;

	if (number >= MAPFTL_BLOCKS)
		return -EINVAL;
	block = &mapftl_blocks[number];
	guard(rwsem_write)(&mapftl_sem);
	if (!block->bad) {
		block->bad = true;
		list_del(&block->node);
	}
	return 0;
}

static long mapftl_start_collection(unsigned long wait)
{
	schedule_work(&mapftl_collect_work);
	if (wait)
		flush_work(&mapftl_collect_work);
	return 0;
}

static long mapftl_lookup(unsigned long sector)
{
	long block = -EINVAL;

	down_read(&mapftl_sem);
	if (sector >= mapftl_sectors)
		goto out;
	block = mapftl_map[sector];
	if (block && mapftl_blocks[block - 1].bad)
		return -EIO;
out:
	up_read(&mapftl_sem);
	return block;
}

static long mapftl_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(unsigned long) = {
		mapftl_resize, mapftl_trim, mapftl_mark_bad, mapftl_start_collection, mapftl_lookup,
	};

	number -= MAPFTL_RESIZE;
	return number < ARRAY_SIZE(calls) ? calls[number](arg) : -ENOTTY;
}

/* Each call programs one sector. */
static ssize_t mapftl_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct mapftl_block *block;

	guard(rwsem_write)(&mapftl_sem);
	block = list_first_entry_or_null(&mapftl_free, struct mapftl_block, node);
	if (!block || *pos >= mapftl_sectors)
		return -ENOSPC;
	mapftl_unmap(*pos);
	mapftl_map[(*pos)++] = block - mapftl_blocks + 1;
	block->valid++;
	if (++block->written == MAPFTL_PAGES)
		list_move_tail(&block->node, &mapftl_used);
	return size;
}

static const struct file_operations mapftl_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = mapftl_ioctl,
	.write = mapftl_write,
};

static struct miscdevice mapftl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "mapftl",
	.fops = &mapftl_fops,
};

static int __init mapftl_init(void)
{
	mapftl_blocks = kcalloc(MAPFTL_BLOCKS, sizeof(*mapftl_blocks), GFP_KERNEL);
	if (!mapftl_blocks)
		return -ENOMEM;
	for (int i = 0; i < MAPFTL_BLOCKS; i++)
		list_add_tail(&mapftl_blocks[i].node, &mapftl_free);
	return mapftl_resize(4096) ?: misc_register(&mapftl_device);
}
module_init(mapftl_init);

MODULE_DESCRIPTION("A translation layer for NAND flash");
MODULE_LICENSE("GPL");
