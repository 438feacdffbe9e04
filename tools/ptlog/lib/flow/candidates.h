/* SPDX-License-Identifier: GPL-2.0 */
/* The versions of one block that may have run, as far as the time can tell. */
#ifndef PTLOG_FLOW_CANDIDATES_H
#define PTLOG_FLOW_CANDIDATES_H

#include "lib/flow/block.h"
#include "lib/flow/version_window.h"

#define CANDIDATES_MAX	16

/**
 * struct candidates - the versions of a block among which the decoder has to choose
 * @blocks: the likeliest first, and then the others by their distance from it
 * @nr: how many there are; at least 1
 * @incomplete: other versions are possible too, but are left out because the
 *	journal has lost them or the likeliest one
 */
struct candidates {
	struct block *blocks[CANDIDATES_MAX];
	unsigned int nr;
	bool incomplete;
};

/* List the versions of the block at @ip in @context that may have run at the time @now. */
void candidates_find(struct candidates *list, struct block_store *store, u64 context, u64 ip,
		     struct version_window *window, struct trace_time now);
/* Returns the likeliest whose code is known; with @trap, the likeliest INT3. Else the likeliest. */
struct block *candidates_guess(const struct candidates *list, bool trap);

#endif
