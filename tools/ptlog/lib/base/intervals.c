// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/base/intervals.h"

static u64 start_of(const struct interval_index *index, size_t i)
{
	return *(const u64 *)(index->items + i * index->size);
}

void intervals_build(struct interval_index *index, const void *items, size_t nr, size_t size,
		     u64 (*length_of)(const void *item))
{
	u64 *max_ends = xrealloc(index->max_ends, nr, sizeof(*max_ends)), highest = 0;

	*index = (struct interval_index){ items, size, nr, max_ends };
	for (size_t i = 0; i < nr; i++) {
		u64 start = start_of(index, i), end = start + length_of(items + i * size);

		highest = max(highest, end < start ? UINT64_MAX : end);
		max_ends[i] = highest;
	}
}

void intervals_free(struct interval_index *index)
{
	free(index->max_ends);
	*index = (struct interval_index){ };
}

size_t intervals_up_to(const struct interval_index *index, u64 addr)
{
	return partition_point(i, index->nr, start_of(index, i) <= addr);
}
