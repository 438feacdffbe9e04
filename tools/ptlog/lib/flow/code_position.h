/* SPDX-License-Identifier: GPL-2.0 */
/* The decoder's place in the code, and how it has got there since the latest packet. */
#ifndef PTLOG_FLOW_CODE_POSITION_H
#define PTLOG_FLOW_CODE_POSITION_H

#include "lib/flow/direct_run.h"

/* So many blocks may follow each other with no packet before the decoder looks for a loop. */
#define UNCHECKED_BLOCKS	64

/**
 * struct code_position - the next instruction to run
 * @ip: its address
 * @block: a guess at the block that starts at @ip. It may be NO_BLOCK, or of
 *	another version of the code than the one that ran.
 * @link: where to store the right block, so that the guess is right next time
 * @tsc: the time of the latest packet that moved the flow. The instructions after
 *	that packet ran at this time, however long the CPU slept before the next one.
 * @nr_direct: how many blocks have run since that packet
 * @nr_pips: how many PIP packets since then have not been matched with a MOV to CR3
 * @run: the blocks counted in @nr_direct, but for the first UNCHECKED_BLOCKS
 */
struct code_position {
	u64 ip;
	struct block *block;
	struct block **link;
	u64 tsc;
	unsigned int nr_direct;
	unsigned int nr_pips;
	struct direct_run run;
};

/*
 * Go to @ip in @context (see &block.context). This only makes a guess at the block,
 * and does not read the code, since the target of a wild jump never runs.
 */
static inline void position_jump(struct code_position *position, struct block_cache *cache, u64 ip,
				 u64 context)
{
	position->ip = ip;
	position->link = block_cache_slot(cache, ip);
	position->block = *position->link;
	if (block_start(position->block) != ip || position->block->context != context)
		position->block = NO_BLOCK;
}

/* Go to @block->to[@taken], which must be in the same context as @block. */
static inline void position_follow(struct code_position *position, struct block *block, bool taken)
{
	position->ip = block->to[taken];
	position->link = &block->next[taken];
	position->block = link_follow(position->link);
}

/* A packet that was written at @tsc has moved the flow. */
static inline void position_reached_packet(struct code_position *position, u64 tsc)
{
	position->tsc = tsc;
	position->nr_direct = 0;
	position->nr_pips = 0;
}

static inline void position_note_pip(struct code_position *position)
{
	position->nr_pips++;
}

/* Count @block as run with no packet. False if it does need one, or if no packet can ever come. */
static inline bool position_count_direct(struct code_position *position, const struct block *block)
{
	unsigned int nr = position->nr_direct;

	if (nr < UNCHECKED_BLOCKS ? !op_is_direct(block->class) :
	    !direct_run_add(&position->run, nr - UNCHECKED_BLOCKS, block))
		return false;
	position->nr_direct++;
	if (block->class == OP_MOV_CR3 && position->nr_pips)
		position->nr_pips--;
	return true;
}

#endif
