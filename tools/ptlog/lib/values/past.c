// SPDX-License-Identifier: GPL-2.0
#include "lib/values/past.h"

void past_add(struct past *past, const struct past_store *store)
{
	*array_add(past->stores, past->nr) = *store;
	past->is_sorted = false;
}

static int compare_places(const struct past_store *a, const struct past_store *b)
{
	return compare_u64(a->address, b->address) ?: compare_u64(a->size, b->size);
}

static int compare_stores(const void *left, const void *right)
{
	const struct past_store *a = left, *b = right;

	return compare_places(a, b) ?: compare_positions(&a->at, &b->at);
}

void past_restore(struct past *past, const struct position *then, struct later_memory *later)
{
	if (!past->is_sorted)
		array_sort(past->stores, past->nr, sizeof(*past->stores), compare_stores);
	past->is_sorted = true;
	for (size_t first = 0, end = 0; first < past->nr; first = end) {
		const struct past_store *newest = &past->stores[first], *last = NULL;

		for (; end < past->nr && !compare_places(newest, &past->stores[end]); end++) {
			if (!last && !is_before(then, &past->stores[end].at))
				last = &past->stores[end];
		}
		if (last == newest)
			continue;
		if (last && last->has_value)
			later_put_piece(later, &(struct memory_piece){
				last->address, last->size, (const u8 *)&last->value
			});
		else
			later_forget(later, newest->address, newest->size);
	}
}

void past_release(struct past *past)
{
	free(past->stores);
}
