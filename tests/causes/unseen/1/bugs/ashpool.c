// SPDX-License-Identifier: GPL-2.0
/* Shared memory areas with ranges that may be purged. */
#include "cmdnode.h"

#define ASHPOOL_AREAS	4

struct ashpool_backing {
	unsigned long size, faults;
};

struct ashpool_area {
	bool mapped;
	union {
		char name[24];
		struct ashpool_backing *backing;
	};
};

struct ashpool_range {
	struct list_head lru;
	unsigned long start, end;
	DECLARE_BITMAP(dirty, 1024);
	unsigned long purged_at;
	DECLARE_BITMAP(present, 1024);
	unsigned long hits[3];
};

static struct ashpool_area ashpool_areas[ASHPOOL_AREAS];
static struct kmem_cache *ashpool_cache;
static LIST_HEAD(ashpool_lru);
static DEFINE_MUTEX(ashpool_lock);
static u32 *ashpool_ages, *ashpool_hand;
static unsigned long ashpool_pages;

static long ashpool_map(struct file *file, unsigned long id)
{
	struct ashpool_area *area = &ashpool_areas[id % ASHPOOL_AREAS];
	struct ashpool_backing *backing;

	guard(mutex)(&ashpool_lock);
	if (area->mapped)
		return -EBUSY;
	backing = kzalloc(sizeof(*backing), GFP_KERNEL);
	if (!backing)
		return -ENOMEM;
	backing->size = PAGE_SIZE;
	area->backing = backing;
	area->mapped = true;
	return 0;
}

static long ashpool_default_name(struct file *file, unsigned long id)
{
	struct ashpool_area *area = &ashpool_areas[id % ASHPOOL_AREAS];

	guard(mutex)(&ashpool_lock);
	snprintf(area->name, sizeof(area->name), "ashpool/%lu", id);
	return 0;
}

static long ashpool_fault(struct file *file, unsigned long id)
{
	struct ashpool_area *area = &ashpool_areas[id % ASHPOOL_AREAS];

	guard(mutex)(&ashpool_lock);
	if (!area->mapped)
		return -ENXIO;
	area->backing->faults++;
	return area->backing->size;
}

static long ashpool_unpin(struct file *file, unsigned long pages)
{
	struct ashpool_range *range = kmem_cache_zalloc(ashpool_cache, GFP_KERNEL);

	if (!range)
		return -ENOMEM;
	range->end = min(pages, 1024UL);
	bitmap_set(range->present, 0, range->end);
	guard(mutex)(&ashpool_lock);
	list_add_tail(&range->lru, &ashpool_lru);
	return 0;
}

static void ashpool_range_del(struct ashpool_range *range)
{
	list_del(&range->lru);
	kmem_cache_free(ashpool_cache, range);
}

static long ashpool_pin(struct file *file, unsigned long arg)
{
	guard(mutex)(&ashpool_lock);
	if (list_empty(&ashpool_lru))
		return -ENOENT;
	ashpool_range_del(list_last_entry(&ashpool_lru, struct ashpool_range, lru));
	return 0;
}

static void ashpool_shrink(struct work_struct *work)
{
	struct ashpool_range *range, *next;

	guard(mutex)(&ashpool_lock);
	list_for_each_entry_safe(range, next, &ashpool_lru, lru) {
		bitmap_zero(range->present, 1024);
		if (range->start == range->end)
			ashpool_range_del(range);
		range->purged_at = jiffies;
	}
}

static DECLARE_WORK(ashpool_shrink_work, ashpool_shrink);

static long ashpool_purge(struct file *file, unsigned long arg)
{
	schedule_work(&ashpool_shrink_work);
	flush_work(&ashpool_shrink_work);
	return 0;
}

static long ashpool_grow(struct file *file, unsigned long pages)
{
	u32 *ages;

	guard(mutex)(&ashpool_lock);
	if (pages <= ashpool_pages || pages > 65536)
		return -EINVAL;
	ages = vcalloc(pages, sizeof(*ages));
	if (!ages)
		return -ENOMEM;
	if (ashpool_ages)
		memcpy(ages, ashpool_ages, ashpool_pages * sizeof(*ages));
	vfree(ashpool_ages);
	ashpool_ages = ages;
	ashpool_pages = pages;
	return 0;
}

/* Moves the clock hand on. It rests at NULL between rounds. */
static long ashpool_age(struct file *file, unsigned long count)
{
	guard(mutex)(&ashpool_lock);
	if (!ashpool_hand)
		ashpool_hand = ashpool_ages;
	while (count-- && ashpool_hand) {
		++*ashpool_hand;
		if (++ashpool_hand == ashpool_ages + ashpool_pages)
			ashpool_hand = NULL;
	}
	return 0;
}

static const cmdnode_fn ashpool_cmds[] = {
	ashpool_map, ashpool_default_name, ashpool_fault, ashpool_unpin, ashpool_pin,
	ashpool_purge, ashpool_grow, ashpool_age,
};

DEFINE_CMDNODE(ashpool);

static int __init ashpool_init(void)
{
	ashpool_cache = KMEM_CACHE(ashpool_range, SLAB_NO_MERGE);
	return ashpool_cache ? misc_register(&ashpool_misc) : -ENOMEM;
}
module_init(ashpool_init);

MODULE_DESCRIPTION("Shared memory areas with ranges that may be purged");
MODULE_LICENSE("GPL");
