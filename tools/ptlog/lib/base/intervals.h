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

/*
 * Visits the number of each item that has an address from @first to @last, and of
 * some that end before @first. Those that start later come first.
 */
#define intervals_for_each_possible(i, index, first, last)	\
	for (size_t i = intervals_up_to(index, last); i-- && (index)->max_ends[i] > (first);)

#endif
