/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An index that finds the intervals around an address, in a sorted array of
 * intervals that may overlap. It is built once, and then only read.
 *
 * It keeps the highest end so far beside each interval. A search goes back from
 * the last interval that starts early enough, until that end is too low.
 */
#ifndef PTLOG_BASE_INTERVALS_H
#define PTLOG_BASE_INTERVALS_H

#include <linux/types.h>

/**
 * struct interval_index - all zeros is an empty one
 * @items: the array, in order of start. The first member of an item is its start, a u64.
 * @size: of an item
 * @nr: how many items
 * @max_ends: for each item, the highest end of it and of those before it
 */
struct interval_index {
	const void *items;
	size_t size;
	size_t nr;
	u64 *max_ends;
};

/* Replaces what @index had. An end beyond the address space counts as UINT64_MAX. */
void intervals_build(struct interval_index *index, const void *items, size_t nr, size_t size,
		     u64 (*length_of)(const void *item));
void intervals_free(struct interval_index *index);

/* How many items start at or before @addr. */
size_t intervals_up_to(const struct interval_index *index, u64 addr);

/* A search in progress: the items before @left may still have an address from @first on. */
struct interval_search {
	const struct interval_index *index;
	size_t left;
	u64 first;
};

static inline struct interval_search intervals_search(const struct interval_index *index,
						      u64 first, u64 last)
{
	return (struct interval_search){ index, intervals_up_to(index, last), first };
}

static inline const void *intervals_next(struct interval_search *search)
{
	const struct interval_index *index = search->index;

	if (!search->left || index->max_ends[search->left - 1] <= search->first)
		return NULL;
	return index->items + --search->left * index->size;
}

/*
 * Visits each item that has an address from @first to @last, and some that end
 * before @first. Those that start later come first.
 */
#define intervals_for_each_possible(item, index, first, last)				\
	for (struct interval_search search_ = intervals_search(index, first, last);	\
	     ((item) = intervals_next(&search_));)

#endif
