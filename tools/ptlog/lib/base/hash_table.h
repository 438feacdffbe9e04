/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash table of pointers, with open addressing. Nothing is ever removed from it.
 *
 * Any number of threads may search it, without a lock, while one adds to it. The
 * decoder's threads need that, and the hashmap of tools/lib/bpf does not allow it.
 */
#ifndef PTLOG_BASE_HASH_TABLE_H
#define PTLOG_BASE_HASH_TABLE_H

#include <linux/types.h>

/* A product with this has well-mixed upper bits. */
#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL

static inline size_t hash_u64(u64 key, unsigned int bits)
{
	return key * GOLDEN_RATIO >> (64 - bits);
}

/**
 * struct hash_slots - the array of a table, which is at most half full
 * @older: the one that it has replaced, which another thread may still be searching
 * @bits: there are 1 << @bits slots
 * @items: the slots; NULL in a free one
 */
struct hash_slots {
	struct hash_slots *older;
	unsigned int bits;
	void *items[];
};

/* All zeros is an empty table. It does not own its items. */
struct hash_table {
	struct hash_slots *slots;
	size_t nr;
};

/* Several items may have one key. */
void hash_table_add(struct hash_table *table, void *item, u64 (*key_of)(const void *item));
void hash_table_free(struct hash_table *table);

/* A search in progress. */
struct hash_probe {
	const struct hash_slots *slots;
	size_t next;
};

static inline struct hash_probe hash_probe_start(const struct hash_table *table, u64 key)
{
	const struct hash_slots *slots = __atomic_load_n(&table->slots, __ATOMIC_ACQUIRE);

	return (struct hash_probe){ slots, slots ? hash_u64(key, slots->bits) : 0 };
}

static inline void *hash_probe_next(struct hash_probe *probe)
{
	const struct hash_slots *slots = probe->slots;

	if (!slots)
		return NULL;
	return __atomic_load_n(&slots->items[probe->next++ & ((1UL << slots->bits) - 1)],
			       __ATOMIC_ACQUIRE);
}

/* Visits each item that has @key, and some that have another. */
#define hash_for_each_possible(item, table, key)			\
	for (struct hash_probe probe_ = hash_probe_start(table, key);	\
	     ((item) = hash_probe_next(&probe_));)

#endif
