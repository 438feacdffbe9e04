// SPDX-License-Identifier: GPL-2.0
/*
 * The names of the BPF programs and trampolines that exist. Nothing evicts one.
 * A name that goes is turned into padding, and to reclaim that, the names
 * before it move from the tail of the store to its head.
 */
#include "journal.h"

/* Room for a few of the longest names, so that one can always be moved. */
#define SLACK		SZ_4K
#define MAX_LIVE	(PTLOG_NAMES_SIZE - 4 * SLACK)

static size_t live_bytes;

static bool move_oldest(void)
{
	const struct ptlog_entry *oldest = ptlog_store_oldest(ptlog_name_store);

	if (!oldest ||
	    (oldest->type != PTLOG_ENTRY_PAD && !ptlog_store_append(ptlog_name_store, oldest)))
		return false;
	ptlog_store_drop_oldest(ptlog_name_store);
	return true;
}

/* Returns an entry that is yet to be committed, or NULL if there are too many names. */
struct ptlog_entry_symbol *ptlog_name_begin(size_t size)
{
	struct ptlog_store *store = ptlog_name_store;
	struct ptlog_entry_symbol *name;
	u64 lap_end = store->head;

	if (live_bytes + size > MAX_LIVE)
		return NULL;
	while (ptlog_store_used(store) + SLACK > store->size)
		if (store->tail >= lap_end || !move_oldest())
			return NULL;

	name = ptlog_store_reserve(store, PTLOG_ENTRY_SYMBOL_ADD, size, false);
	if (name)
		live_bytes += name->header.size;
	return name;
}

/* The name of the code that starts at @addr, or NULL. */
struct ptlog_entry_symbol *ptlog_name_find(u64 addr)
{
	u64 position = ptlog_name_store->tail;
	struct ptlog_entry *entry;

	for (; (entry = ptlog_store_entry(ptlog_name_store, position)); position += entry->size) {
		struct ptlog_entry_symbol *name = (void *)entry;

		if (entry->type == PTLOG_ENTRY_SYMBOL_ADD && entry->size >= sizeof(*name) &&
		    name->address == addr)
			return name;
	}
	return NULL;
}

void ptlog_name_remove(struct ptlog_entry_symbol *name)
{
	live_bytes -= name->header.size;
	WRITE_ONCE(name->header.type, PTLOG_ENTRY_PAD);
	ptlog_kept_flush(name, sizeof(name->header));
}

/* The store is gone. */
void ptlog_names_reset(void)
{
	live_bytes = 0;
}
