// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/candidates.h"

/*
 * A version that the journal has lost cannot be tried. It stays, alone, only if it
 * is the likeliest. @best is the index of the likeliest; returns its new index.
 */
static unsigned int leave_out_lost(struct candidates *list, unsigned int best)
{
	bool only_best = block_is_lost(list->blocks[best]);
	unsigned int nr = 0, new_best = 0;

	for (unsigned int i = 0; i < list->nr; i++) {
		if (i == best)
			new_best = nr;
		if (i == best || !(only_best || block_is_lost(list->blocks[i])))
			list->blocks[nr++] = list->blocks[i];
	}
	list->incomplete = nr < list->nr;
	list->nr = nr;
	return new_best;
}

/* Reorder a list that is oldest first. Of two at the same distance from @best, the newer leads. */
static void sort_by_distance(struct candidates *list, unsigned int best)
{
	struct candidates was = *list;
	unsigned int nr = 1;

	list->blocks[0] = was.blocks[best];
	for (unsigned int distance = 1; nr < was.nr; distance++) {
		if (best + distance < was.nr)
			list->blocks[nr++] = was.blocks[best + distance];
		if (distance <= best)
			list->blocks[nr++] = was.blocks[best - distance];
	}
}

void candidates_find(struct candidates *list, struct block_store *store, u64 context, u64 ip,
		     struct version_window *window, struct trace_time now)
{
	u32 newest = min_t(u32, window->newest, window->history->source.nr_changes);
	struct block *block = block_find(store, context, ip, window->oldest);
	unsigned int best = 0;

	list->blocks[0] = block;
	list->nr = 1;
	list->incomplete = false;
	while (block->last < newest) {
		enum change_seen seen = version_window_seen(window, block->last, now);

		if (seen == SEEN_NO || (seen == SEEN_UNLIKELY && list->nr == CANDIDATES_MAX))
			break;
		if (seen == SEEN_YES || list->nr == CANDIDATES_MAX)
			list->nr = 0;
		if (seen >= SEEN_LIKELY)
			best = list->nr;
		block = block_find(store, context, ip, block->last + 1);
		list->blocks[list->nr++] = block;
		if (seen == SEEN_UNLIKELY && block_is_lost(block))
			break;
	}
	if (list->nr > 1)
		sort_by_distance(list, leave_out_lost(list, best));
}

struct block *candidates_guess(const struct candidates *list, bool trap)
{
	for (unsigned int i = 0; i < list->nr; i++) {
		struct block *block = list->blocks[i];

		if (trap ? block->class == OP_TRAP : block->class != OP_UNKNOWN)
			return block;
	}
	return list->blocks[0];
}
