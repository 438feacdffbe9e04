// SPDX-License-Identifier: GPL-2.0
/* A log-structured store on flash, with partitions and a garbage collector. */
#include <linux/timekeeping.h>
#include <linux/workqueue.h>
#include "ctlnode.h"

#define YFL_BLOCKS	32
#define YFL_PER_BLOCK	8
#define YFL_CHUNKS	(YFL_BLOCKS * YFL_PER_BLOCK)
#define YFL_NO_CHUNK	(-1)

struct yfl_inode {
	u64 mtime, size;
	int chunk;
	u32 version, mode, owner;
};

struct yfl_geometry {
	unsigned int page_size, oob_size;
};

struct yfl_partition {
	unsigned int number;
	const struct yfl_geometry *geometry;
	struct list_head link;
};

struct yfl_store {
	struct yfl_inode *inodes, *open;
	unsigned long nr_inodes, next_chunk;
	struct list_head partitions;
	struct yfl_partition *log_partition;
	int live[YFL_BLOCKS];
	void *chunks[YFL_CHUNKS];
};

static const struct yfl_geometry yfl_large_page = { 2048, 64 };
static DEFINE_MUTEX(yfl_mutex);
static struct yfl_store yfl = { .partitions = LIST_HEAD_INIT(yfl.partitions) };
static unsigned int yfl_victim;

static void yfl_chunk_obsolete(int chunk)
{
	int *live = &yfl.live[chunk / YFL_PER_BLOCK];

	BUG_ON(*live <= 0);
	--*live;
}

static void yfl_gc_work(struct work_struct *work)
{
	guard(mutex)(&yfl_mutex);
	for (struct yfl_inode *inode = yfl.inodes; inode < yfl.inodes + yfl.nr_inodes; inode++) {
		int old = inode->chunk;

		if (old == YFL_NO_CHUNK || old / YFL_PER_BLOCK != yfl_victim)
			continue;
		if (yfl.next_chunk == YFL_CHUNKS)
			return;
		inode->chunk = yfl.next_chunk++;
		swap(yfl.chunks[old], yfl.chunks[inode->chunk]);
		yfl.live[old / YFL_PER_BLOCK]--;
		inode->version++;
	}
}

static DECLARE_WORK(yfl_gc, yfl_gc_work);

static long yfl_add_partition(unsigned int number, unsigned long unused)
{
	struct yfl_partition *partition = kzalloc(sizeof(*partition), GFP_KERNEL);

	if (!partition)
		return -ENOMEM;
	partition->number = number;
	partition->geometry = &yfl_large_page;
	list_add_tail(&partition->link, &yfl.partitions);
	if (!yfl.log_partition)
		yfl.log_partition = partition;
	return 0;
}

static long yfl_move_log(unsigned int number, unsigned long unused)
{
	struct yfl_partition *partition;

	list_for_each_entry(partition, &yfl.partitions, link)
		if (partition->number == number)
			break;
	if (!partition)
		return -ENODEV;
	yfl.log_partition = partition;
	return 0;
}

static long yfl_grow_table(unsigned int unused, unsigned long count)
{
	struct yfl_inode *inodes;

	if (count <= yfl.nr_inodes || count > 256)
		return -EINVAL;
	inodes = krealloc_array(yfl.inodes, count, sizeof(*inodes), GFP_KERNEL);
	if (!inodes)
		return -ENOMEM;
	while (yfl.nr_inodes < count)
		inodes[yfl.nr_inodes++] = (struct yfl_inode){ .chunk = YFL_NO_CHUNK };
	yfl.inodes = inodes;
	return 0;
}

static long yfl_open_inode(unsigned int number, unsigned long unused)
{
	if (number >= yfl.nr_inodes)
		return -ENOENT;
	yfl.open = &yfl.inodes[number];
	return 0;
}

static long yfl_touch(unsigned int id, unsigned long unused)
{
	if (!yfl.open)
		return -EBADF;
	yfl.open->mtime = ktime_get_real_ns();
	return 0;
}

static long yfl_unlink(unsigned int number, unsigned long unused)
{
	if (number >= yfl.nr_inodes || yfl.inodes[number].chunk == YFL_NO_CHUNK)
		return -ENOENT;
	yfl_chunk_obsolete(yfl.inodes[number].chunk);
	yfl.inodes[number] = (struct yfl_inode){ .chunk = YFL_NO_CHUNK };
	return 0;
}

static long yfl_collect(unsigned int block, unsigned long unused)
{
	if (block >= yfl.next_chunk / YFL_PER_BLOCK)
		return -EINVAL;
	yfl_victim = block;
	schedule_work(&yfl_gc);
	return 0;
}

static ssize_t yfl_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct yfl_inode *inode;
	void *data;

	guard(mutex)(&yfl_mutex);
	inode = yfl.open;
	if (!inode || !yfl.log_partition)
		return -EBADF;
	if (len > yfl.log_partition->geometry->page_size || yfl.next_chunk == YFL_CHUNKS)
		return -ENOSPC;
	data = memdup_user(from, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	if (inode->chunk != YFL_NO_CHUNK)
		yfl_chunk_obsolete(inode->chunk);
	inode->chunk = yfl.next_chunk++;
	yfl.chunks[inode->chunk] = data;
	yfl.live[inode->chunk / YFL_PER_BLOCK]++;
	inode->size = len;
	inode->mtime = ktime_get_real_ns();
	return len;
}

static const ctl_handler yfl_handlers[] = {
	yfl_add_partition, yfl_move_log, yfl_grow_table, yfl_open_inode,
	yfl_touch, yfl_unlink, yfl_collect,
};

static long yfl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&yfl_mutex);
	return ctl_dispatch(yfl_handlers, ARRAY_SIZE(yfl_handlers), cmd, arg);
}

CTL_NODE(yfl_node, .write = yfl_write, .unlocked_ioctl = yfl_ioctl);
builtin_misc_device(yfl_node);
MODULE_DESCRIPTION("Log-structured store on flash");
MODULE_LICENSE("GPL");
