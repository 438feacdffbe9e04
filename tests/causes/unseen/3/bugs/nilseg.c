// SPDX-License-Identifier: GPL-2.0
/* Gathers the dirty blocks of a log-structured store into segments. */
#include <linux/gfp.h>
#include "cmdnode.h"

#define NSEG_BLOCKS	256
#define NSEG_STREAMS	4
#define NSEG_SUMMARY	24

struct nseg_segbuf {
	struct list_head node;
	unsigned int stream, count;
	u64 summary[NSEG_SUMMARY];
};

struct nseg_btnode {
	struct nseg_btnode *parent;
	unsigned long *generation;
	u64 ptrs[NSEG_BLOCKS];
};

static DEFINE_MUTEX(nseg_mutex);
static DECLARE_BITMAP(nseg_dirty, NSEG_BLOCKS);
static LIST_HEAD(nseg_segbufs);
static struct kmem_cache *nseg_cache;
static struct nseg_segbuf *nseg_streams[NSEG_STREAMS];
static struct nseg_btnode *nseg_root, *nseg_last_node;
static unsigned long nseg_generation, nseg_log_head;
static int nseg_nr_dirty;

static long nseg_mark_dirty(unsigned long block)
{
	guard(mutex)(&nseg_mutex);
	if (!__test_and_set_bit(block % NSEG_BLOCKS, nseg_dirty))
		nseg_nr_dirty++;
	return 0;
}

static long nseg_forget(unsigned long block)
{
	guard(mutex)(&nseg_mutex);
	if (__test_and_clear_bit(block % NSEG_BLOCKS, nseg_dirty))
		nseg_nr_dirty--;
	return 0;
}

static long nseg_truncate(unsigned long first)
{
	if (first >= NSEG_BLOCKS)
		return -EINVAL;
	guard(mutex)(&nseg_mutex);
	bitmap_clear(nseg_dirty, first, NSEG_BLOCKS - first);
	nseg_nr_dirty -= bitmap_weight(nseg_dirty, NSEG_BLOCKS) - bitmap_weight(nseg_dirty, first);
	return 0;
}

static long nseg_construct(unsigned long arg)
{
	struct nseg_segbuf *segbuf;
	unsigned int block;

	guard(mutex)(&nseg_mutex);
	for_each_set_bit(block, nseg_dirty, NSEG_BLOCKS) {
		__clear_bit(block, nseg_dirty);
		nseg_root->ptrs[block] = ++nseg_log_head;
		nseg_nr_dirty--;
	}
	BUG_ON(nseg_nr_dirty);
	list_for_each_entry(segbuf, &nseg_segbufs, node) {
		nseg_log_head += segbuf->count;
		segbuf->count = 0;
	}
	nseg_generation++;
	return 0;
}

/* The low byte names the stream, and the rest is a block that the cleaner moves. */
static long nseg_move_block(unsigned long arg)
{
	struct nseg_segbuf *segbuf = nseg_streams[arg % NSEG_STREAMS];

	guard(mutex)(&nseg_mutex);
	if (segbuf->count >= NSEG_SUMMARY)
		return -ENOSPC;
	segbuf->summary[segbuf->count++] = arg >> 8;
	return 0;
}

/* The same for a run of blocks, whose length is in the second byte. */
static long nseg_move_extent(unsigned long arg)
{
	struct nseg_segbuf *segbuf = nseg_streams[arg % NSEG_STREAMS];
	unsigned int len = (u8)(arg >> 8);
	u64 *entry;

	guard(mutex)(&nseg_mutex);
	if (len > NSEG_SUMMARY || segbuf->count >= NSEG_SUMMARY)
		return -ENOSPC;
	entry = segbuf->summary + segbuf->count;
	for (unsigned int i = 0; i < len; i++)
		entry[i] = (arg >> 16) + i;
	segbuf->count += len;
	return 0;
}

static struct nseg_btnode *nseg_node_alloc(void)
{
	struct nseg_btnode *node = (void *)get_zeroed_page(GFP_KERNEL);

	if (node)
		node->generation = &nseg_generation;
	return node;
}

static long nseg_lookup(unsigned long block)
{
	guard(mutex)(&nseg_mutex);
	if (!nseg_last_node)
		nseg_last_node = nseg_root;
	return nseg_last_node->ptrs[block % NSEG_BLOCKS] + *nseg_last_node->generation;
}

static long nseg_checkpoint(unsigned long arg)
{
	struct nseg_btnode *copy = nseg_node_alloc();

	if (!copy)
		return -ENOMEM;
	guard(mutex)(&nseg_mutex);
	memcpy(copy->ptrs, nseg_root->ptrs, sizeof(copy->ptrs));
	swap(copy, nseg_root);
	nseg_last_node = NULL;
	free_page((unsigned long)copy);
	return 0;
}

static long nseg_rollback(unsigned long arg)
{
	struct nseg_btnode *empty = nseg_node_alloc();

	if (!empty)
		return -ENOMEM;
	guard(mutex)(&nseg_mutex);
	free_page((unsigned long)nseg_root);
	nseg_root = empty;
	bitmap_zero(nseg_dirty, NSEG_BLOCKS);
	nseg_nr_dirty = 0;
	return 0;
}

DEFINE_CMDNODE(nseg, nseg_mark_dirty, nseg_forget, nseg_truncate, nseg_construct, nseg_move_block,
	       nseg_move_extent, nseg_lookup, nseg_checkpoint, nseg_rollback);

static int __init nseg_init(void)
{
	nseg_cache = KMEM_CACHE(nseg_segbuf, SLAB_NO_MERGE | SLAB_PANIC);
	for (int i = 0; i < NSEG_STREAMS; i++) {
		nseg_streams[i] = kmem_cache_zalloc(nseg_cache, GFP_KERNEL | __GFP_NOFAIL);
		nseg_streams[i]->stream = i;
		list_add_tail(&nseg_streams[i]->node, &nseg_segbufs);
	}
	nseg_root = nseg_node_alloc();
	return nseg_root ? misc_register(&nseg_misc) : -ENOMEM;
}
module_init(nseg_init);
MODULE_DESCRIPTION("Segment constructor of a log-structured store");
MODULE_LICENSE("GPL");
