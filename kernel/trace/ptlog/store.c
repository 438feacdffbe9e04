// SPDX-License-Identifier: GPL-2.0
/*
 * A store: a bounded log of entries, which never wrap.
 *
 *	| newer entries |    free    | older entries | PAD |
 *	                ^ head       ^ tail
 *
 * It is valid at every instruction, since a dump can be taken at any: the tail
 * passes an entry before that is overwritten, and the head only whole entries.
 */
#include <linux/math.h>
#include <linux/smp.h>
#include <linux/string.h>

#include "journal.h"

static struct ptlog_entry *entry_at(const struct ptlog_store *store, u64 position)
{
	return ptlog_virt(store->data_phys + position % store->size);
}

static void set_memory(struct ptlog_store *store, phys_addr_t phys, u64 size)
{
	store->size = size;
	/* A writer that sees the memory, in ptlog_store_reserve(), also sees its size. */
	smp_store_release(&store->data_phys, phys);
	ptlog_kept_flush(store, sizeof(*store));
}

/* Moves a store that has not wrapped, or does not exist, to new memory. */
int ptlog_store_grow(struct ptlog_store *store, u64 size, int node)
{
	struct ptlog_store old = *store;
	phys_addr_t phys;

	size = PAGE_ALIGN(max(size, old.head));
	phys = ptlog_alloc(size, PAGE_SIZE, node);
	if (!phys)
		return -ENOMEM;

	memcpy(ptlog_virt(phys), ptlog_virt(old.data_phys), old.head);
	ptlog_kept_flush(ptlog_virt(phys), old.head);
	set_memory(store, phys, size);
	ptlog_free(old.data_phys, old.size);
	return 0;
}

/* Gives memory to a store that has none: kept memory if there is any, else that of @spare. */
int ptlog_store_install(struct ptlog_store *store, struct ptlog_store *spare, u64 size, int node)
{
	if ((!spare->size || ptlog_is_kept()) && !ptlog_store_grow(store, size, node))
		return 0;
	if (!spare->size)
		return -ENOMEM;
	set_memory(store, spare->data_phys, spare->size);
	*spare = (struct ptlog_store) { };
	return 0;
}

void ptlog_store_free(struct ptlog_store *store)
{
	struct ptlog_store old = *store;

	*store = (struct ptlog_store) { };
	ptlog_kept_flush(store, sizeof(*store));
	ptlog_free(old.data_phys, old.size);
}

void ptlog_store_empty(struct ptlog_store *store)
{
	*store = (struct ptlog_store) { .data_phys = store->data_phys, .size = store->size };
	ptlog_kept_flush(store, sizeof(*store));
}

void ptlog_store_lose(struct ptlog_store *store, u64 tsc)
{
	store->lost++;
	store->lost_tsc = max(store->lost_tsc, tsc);
	ptlog_kept_flush(store, sizeof(*store));
}

u64 ptlog_store_used(const struct ptlog_store *store)
{
	return store->head - store->tail;
}

/*
 * The entry at @position, or NULL if that is outside the store. A stray write
 * to the store must not hang the kernel that is being debugged, so also if the
 * entry has an impossible size.
 */
struct ptlog_entry *ptlog_store_entry(const struct ptlog_store *store, u64 position)
{
	struct ptlog_entry *entry;

	if (position < store->tail || position >= store->head)
		return NULL;
	entry = entry_at(store, position);
	if (!entry->size || !IS_ALIGNED(entry->size, 8) ||
	    entry->size > min(store->head - position, store->size - position % store->size))
		return NULL;
	return entry;
}

static void set_tail(struct ptlog_store *store, u64 tail)
{
	WRITE_ONCE(store->tail, tail);
	/* A live reader checks the tail after it has copied the bytes. */
	smp_wmb();
	ptlog_kept_flush(store, sizeof(*store));
}

/* NULL if the store is empty. One that is damaged is emptied, and all its entries are lost. */
struct ptlog_entry *ptlog_store_oldest(struct ptlog_store *store)
{
	struct ptlog_entry *oldest = ptlog_store_entry(store, store->tail);

	if (!oldest && store->tail != store->head) {
		ptlog_store_lose(store, ptlog_clock());
		set_tail(store, store->head);
	}
	return oldest;
}

/* For an entry that the caller has dealt with: it does not count as lost. */
void ptlog_store_drop_oldest(struct ptlog_store *store)
{
	set_tail(store, store->tail + entry_at(store, store->tail)->size);
}

static void evict_oldest(struct ptlog_store *store)
{
	const struct ptlog_entry *oldest = entry_at(store, store->tail);

	if (oldest->type != PTLOG_ENTRY_PAD)
		ptlog_store_lose(store, oldest->tsc);
	/* This is on the path of a task switch, so it checks only enough not to hang. */
	WRITE_ONCE(store->tail, oldest->size && IS_ALIGNED(oldest->size, 8) ?
				min(store->tail + oldest->size, store->head) : store->head);
	/* As in set_tail(). */
	smp_wmb();
}

static struct ptlog_entry *begin_entry(struct ptlog_store *store, enum ptlog_entry_type type,
				       size_t size)
{
	struct ptlog_entry *entry = entry_at(store, store->head);

	entry->size = size;
	entry->type = type;
	entry->cpu = raw_smp_processor_id();
	return entry;
}

/**
 * ptlog_store_reserve() - begin an entry
 * @store: the store, whose other writers the caller keeps out
 * @type: the entry's type
 * @size: its bytes, with the header; at most half of the store
 * @evict: whether to drop the oldest entries if there is no room
 *
 * Return: the entry, with its header filled in, or NULL if there is no room.
 */
void *ptlog_store_reserve(struct ptlog_store *store, enum ptlog_entry_type type, size_t size,
			  bool evict)
{
	struct ptlog_entry *entry;
	u64 left, pad;

	/* Pairs with ptlog_store_grow(). */
	if (!smp_load_acquire(&store->data_phys))
		return NULL;

	size = round_up(size, 8);
	left = store->size - store->head % store->size;
	pad = size > left ? left : 0;
	while (store->head + pad + size - store->tail > store->size) {
		if (!evict)
			return NULL;
		evict_oldest(store);
	}
	if (pad)
		ptlog_store_commit(store, begin_entry(store, PTLOG_ENTRY_PAD, pad));

	entry = begin_entry(store, type, size);
	*(u64 *)((void *)entry + size - sizeof(u64)) = 0;
	entry->tsc = ptlog_clock();
	return entry;
}

void ptlog_store_commit(struct ptlog_store *store, struct ptlog_entry *entry)
{
	ptlog_kept_flush(entry, entry->size);
	/* A live reader assumes that every entry before the head is complete. */
	smp_store_release(&store->head, store->head + entry->size);
	ptlog_kept_flush(store, sizeof(*store));
}

/* Adds a copy of @entry, which may be in the same store. Returns false if there is no room. */
bool ptlog_store_append(struct ptlog_store *store, const struct ptlog_entry *entry)
{
	struct ptlog_entry *copy = ptlog_store_reserve(store, entry->type, entry->size, false);

	if (!copy)
		return false;
	unsafe_memcpy(copy, entry, entry->size, /* the header is only the start of an entry */);
	ptlog_store_commit(store, copy);
	return true;
}
