// SPDX-License-Identifier: GPL-2.0
/* A DMA channel with scatter-gather descriptors. */
#include <linux/interrupt.h>
#include <linux/sizes.h>
#include "ioctab.h"

#define DMAIF_SLOTS	8
#define DMAIF_SEGMENTS	21
#define DMAIF_MAX_SEG	SZ_4K
#define DMAIF_BUS_BASE	0x80000000

struct dmaif_segment {
	u64 address;
	u32 len, control;
};

struct dmaif_desc {
	struct dmaif_chan *chan;
	void (*done)(struct dmaif_desc *desc);
	struct list_head node;
	unsigned int nr_segments, slot;
	enum { DMAIF_PREPARED, DMAIF_QUEUED, DMAIF_DONE } state;
	bool reusable;
	struct dmaif_segment segments[DMAIF_SEGMENTS];
};

static struct dmaif_chan {
	spinlock_t lock;	/* Guards the fields below. */
	struct list_head submitted, issued;
	struct tasklet_struct tasklet;
	struct dmaif_desc *slots[DMAIF_SLOTS];
	struct kmem_cache *cache;
	unsigned long bytes;
} dmaif;

static void dmaif_account(struct dmaif_desc *desc)
{
	for (int i = 0; i < desc->nr_segments; i++)
		desc->chan->bytes += desc->segments[i].len;
}

static void dmaif_complete(struct tasklet_struct *tasklet)
{
	struct dmaif_chan *chan = from_tasklet(chan, tasklet, tasklet);
	struct dmaif_desc *desc, *next;

	guard(spinlock)(&chan->lock);
	list_for_each_entry_safe(desc, next, &chan->issued, node) {
		list_del(&desc->node);
		desc->state = DMAIF_DONE;
		desc->done(desc);
		if (!desc->reusable)
			chan->slots[desc->slot] = NULL;
		kmem_cache_free(chan->cache, desc);
	}
}

/* The argument holds the slot, the offset in the first page and the length. */
static long dmaif_prepare(unsigned long arg)
{
	unsigned int slot = arg % DMAIF_SLOTS, offset = arg >> 4 & 0xfff, len = arg >> 16;
	u64 address = DMAIF_BUS_BASE + offset;
	struct dmaif_desc *desc;

	if (!len || len > DMAIF_SEGMENTS * DMAIF_MAX_SEG)
		return -EINVAL;
	guard(spinlock_bh)(&dmaif.lock);
	if (dmaif.slots[slot])
		return -EBUSY;
	desc = kmem_cache_zalloc(dmaif.cache, GFP_NOWAIT);
	if (!desc)
		return -ENOMEM;
	desc->chan = &dmaif;
	desc->done = dmaif_account;
	desc->slot = slot;
	while (len) {
		struct dmaif_segment *segment = &desc->segments[desc->nr_segments++];

		segment->address = address;
		segment->len = min_t(u32, len, DMAIF_MAX_SEG - address % DMAIF_MAX_SEG);
		address += segment->len;
		len -= segment->len;
		segment->control = len ? BIT(0) : BIT(31);
	}
	dmaif.slots[slot] = desc;
	return 0;
}

static long dmaif_set_reusable(unsigned long slot)
{
	guard(spinlock_bh)(&dmaif.lock);
	if (slot >= DMAIF_SLOTS || !dmaif.slots[slot])
		return -EINVAL;
	dmaif.slots[slot]->reusable = true;
	return 0;
}

static long dmaif_submit(unsigned long slot)
{
	struct dmaif_desc *desc;

	guard(spinlock_bh)(&dmaif.lock);
	desc = dmaif.slots[slot % DMAIF_SLOTS];
	if (!desc || desc->state == DMAIF_QUEUED)
		return -EINVAL;
	desc->state = DMAIF_QUEUED;
	list_add_tail(&desc->node, &desc->chan->submitted);
	return 0;
}

static long dmaif_issue(unsigned long arg)
{
	guard(spinlock_bh)(&dmaif.lock);
	list_splice_tail_init(&dmaif.submitted, &dmaif.issued);
	tasklet_schedule(&dmaif.tasklet);
	return 0;
}

static long dmaif_discard(unsigned long slot)
{
	struct dmaif_desc *desc;

	guard(spinlock_bh)(&dmaif.lock);
	desc = dmaif.slots[slot % DMAIF_SLOTS];
	if (!desc || desc->state == DMAIF_QUEUED)
		return -EINVAL;
	dmaif.slots[desc->slot] = NULL;
	kmem_cache_free(dmaif.cache, desc);
	return 0;
}

static long dmaif_terminate(unsigned long arg)
{
	struct dmaif_desc *desc, *next;
	LIST_HEAD(head);

	guard(spinlock_bh)(&dmaif.lock);
	list_splice_tail_init(&dmaif.issued, &head);
	list_splice_tail(&dmaif.submitted, &head);
	list_for_each_entry_safe(desc, next, &head, node) {
		list_del(&desc->node);
		dmaif.slots[desc->slot] = NULL;
		kmem_cache_free(dmaif.cache, desc);
	}
	return 0;
}

static long dmaif_residue(unsigned long arg)
{
	struct dmaif_desc *desc;
	long residue = 0;

	guard(spinlock_bh)(&dmaif.lock);
	list_for_each_entry(desc, &dmaif.submitted, node)
		residue += desc->nr_segments;
	return residue;
}

static const ioctab_fn dmaif_ioctls[] = {
	dmaif_prepare, dmaif_set_reusable, dmaif_submit, dmaif_issue, dmaif_discard,
	dmaif_terminate, dmaif_residue,
};

IOCTAB_DEVICE(dmaif);

static int __init dmaif_init(void)
{
	int err;

	spin_lock_init(&dmaif.lock);
	INIT_LIST_HEAD(&dmaif.submitted);
	INIT_LIST_HEAD(&dmaif.issued);
	tasklet_setup(&dmaif.tasklet, dmaif_complete);
	dmaif.cache = KMEM_CACHE(dmaif_desc, SLAB_NO_MERGE);
	if (!dmaif.cache)
		return -ENOMEM;
	err = misc_register(&dmaif_misc);
	if (err)
		kmem_cache_destroy(dmaif.cache);
	return err;
}
module_init(dmaif_init);

MODULE_DESCRIPTION("A DMA channel with scatter-gather descriptors");
MODULE_LICENSE("GPL");
