/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A direct run is a series of blocks that follow each other with no packet:
 * straight code, direct jumps and direct calls. This detects one that has no end.
 */
#ifndef PTLOG_FLOW_DIRECT_RUN_H
#define PTLOG_FLOW_DIRECT_RUN_H

#include "lib/flow/block.h"

/* A megabyte with no branch is not code but data, such as zeros, which can go on for gigabytes. */
#define STRAIGHT_MAX	((1 << 20) / BLOCK_SPAN)

/**
 * struct direct_run - the blocks of a direct run so far
 * @earlier: one of those blocks. A loop will come back to it (Brent's method).
 * @straight: how many of the latest blocks end with no branch
 */
struct direct_run {
	const struct block *earlier;
	unsigned int straight;
};

/* Add @block to a run of @length blocks. False if it needs a packet, or the run has no end. */
static inline bool direct_run_add(struct direct_run *run, unsigned int length,
				  const struct block *block)
{
	if (!length)
		*run = (struct direct_run){};
	run->straight = block->kind == FLOW_RUN ? run->straight + 1 : 0;
	if (!op_is_direct(block->class) || block == run->earlier || run->straight > STRAIGHT_MAX)
		return false;
	if (!(length & (length - 1)))
		run->earlier = block;
	return true;
}

#endif
