// SPDX-License-Identifier: GPL-2.0
/* A pool of compressed pages. Each page of the pool begins with its header. */
#include <linux/percpu.h>
#include <linux/workqueue.h>
#include "cmdnode.h"

#define ZSP_HANDLES	16
#define ZSP_CHUNK	512
#define ZSP_FIRST	256

struct zsp_header {
	struct list_head lru;
	unsigned int objects;
};

struct zsp_handle {
	struct zsp_header *page;
	u16 offset;
};

static DEFINE_MUTEX(zsp_mutex);
static LIST_HEAD(zsp_lru);
static DEFINE_PER_CPU(u8 *, zsp_scratch);
static struct zsp_handle zsp_handles[ZSP_HANDLES];

static u32 *zsp_object(struct zsp_handle *handle)
{
	return (void *)handle->page + handle->offset;
}

static long zsp_store(unsigned long id)
{
	struct zsp_handle *handle = &zsp_handles[id % ZSP_HANDLES];
	struct zsp_header *page;
	u8 *scratch;

	guard(mutex)(&zsp_mutex);
	scratch = this_cpu_read(zsp_scratch);
	if (handle->page || !scratch)
		return -EINVAL;
	page = (void *)get_zeroed_page(GFP_KERNEL);
	if (!page)
		return -ENOMEM;
	page->objects = 1;
	list_add(&page->lru, &zsp_lru);
	handle->page = page;
	handle->offset = ZSP_FIRST + id % 4 * ZSP_CHUNK;
	memset(scratch, 0x5a, ZSP_CHUNK);
	memcpy(zsp_object(handle), scratch, ZSP_CHUNK);
	*zsp_object(handle) = ~(u32)(id % ZSP_HANDLES);
	return 0;
}

static long zsp_load(unsigned long id)
{
	struct zsp_handle *handle = &zsp_handles[id % ZSP_HANDLES];

	guard(mutex)(&zsp_mutex);
	if (!handle->page)
		return -ENOENT;
	BUG_ON(*zsp_object(handle) != ~(u32)(id % ZSP_HANDLES));
	list_move(&handle->page->lru, &zsp_lru);
	return 0;
}

static long zsp_invalidate(unsigned long id)
{
	struct zsp_handle *handle = &zsp_handles[id % ZSP_HANDLES];

	guard(mutex)(&zsp_mutex);
	if (!handle->page)
		return -ENOENT;
	list_del(&handle->page->lru);
	free_page((unsigned long)handle->page);
	handle->page = NULL;
	return 0;
}

static long zsp_write_back(unsigned long id)
{
	struct zsp_handle *handle = &zsp_handles[id % ZSP_HANDLES];

	guard(mutex)(&zsp_mutex);
	if (!handle->page)
		return -ENOENT;
	if (!--handle->page->objects)
		free_page((unsigned long)handle->page);
	handle->page = NULL;
	return 0;
}

static long zsp_count(unsigned long unused)
{
	struct zsp_header *page;
	long objects = 0;

	guard(mutex)(&zsp_mutex);
	list_for_each_entry(page, &zsp_lru, lru)
		objects += page->objects;
	return objects;
}

static void zsp_compact_work(struct work_struct *work)
{
	guard(mutex)(&zsp_mutex);
	for (int i = 0; i < ZSP_HANDLES; i++) {
		struct zsp_handle *handle = &zsp_handles[i];

		if (!handle->page || handle->offset == ZSP_FIRST)
			continue;
		memmove((void *)handle->page + ZSP_FIRST, zsp_object(handle), ZSP_CHUNK);
		handle->offset -= ZSP_CHUNK;
	}
}

static DECLARE_WORK(zsp_compaction, zsp_compact_work);

static long zsp_compact(unsigned long unused)
{
	schedule_work(&zsp_compaction);
	flush_work(&zsp_compaction);
	return 0;
}

/* The argument is the number of pages that the compressor needs to work in. */
static long zsp_set_compressor(unsigned long pages)
{
	int cpu;

	if (!pages || pages > 16)
		return -EINVAL;
	guard(mutex)(&zsp_mutex);
	for_each_possible_cpu(cpu) {
		u8 *scratch = vmalloc(pages * PAGE_SIZE);

		if (!scratch)
			return -ENOMEM;
		vfree(per_cpu(zsp_scratch, cpu));
		per_cpu(zsp_scratch, cpu) = scratch;
	}
	return 0;
}

static long zsp_disable(unsigned long unused)
{
	int cpu;

	guard(mutex)(&zsp_mutex);
	for_each_possible_cpu(cpu) {
		vfree(per_cpu(zsp_scratch, cpu));
		this_cpu_write(zsp_scratch, NULL);
	}
	return 0;
}

DEFINE_CMDNODE(zswpool, zsp_store, zsp_load, zsp_invalidate, zsp_write_back, zsp_count, zsp_compact,
	       zsp_set_compressor, zsp_disable);

static int __init zsp_init(void)
{
	return misc_register(&zswpool_misc);
}
module_init(zsp_init);
MODULE_DESCRIPTION("Pool of compressed pages");
MODULE_LICENSE("GPL");
