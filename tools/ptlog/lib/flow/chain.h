/* SPDX-License-Identifier: GPL-2.0 */
/* Blocks that follow each other with no packet: straight code, direct jumps and direct calls. */
#ifndef PTLOG_FLOW_CHAIN_H
#define PTLOG_FLOW_CHAIN_H

#include "lib/flow/block.h"

/* A megabyte with no branch is no code, but data such as zeros, which can go on for gigabytes. */
#define STRAIGHT_MAX	((1 << 20) / BLOCK_SPAN)

/**
 * struct chain - what it takes to see that following such blocks would never end
 * @mark: one of the blocks so far, which a loop will come back to (Brent's method)
 * @straight: how many of the latest end with no branch
 */
struct chain {
	const struct block *mark;
	unsigned int straight;
};

/* Whether the chain, which has @length blocks so far, goes on through @block. */
static inline bool chain_passes(struct chain *chain, unsigned int length, const struct block *block)
{
	if (!length)
		*chain = (struct chain){};
	chain->straight = block->kind == FLOW_RUN ? chain->straight + 1 : 0;
	if (!op_is_direct(block->class) || block == chain->mark || chain->straight > STRAIGHT_MAX)
		return false;
	if (!(length & (length - 1)))
		chain->mark = block;
	return true;
}

#endif
