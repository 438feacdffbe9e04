// SPDX-License-Identifier: GPL-2.0
/*
 * A faster way through a chunk when nothing needs the time.
 *
 * At FLOW_GAPS, only a gap has a time stamp. The time also helps to choose between
 * versions of patched code, but few chunks run code that changes during them. So nearly
 * every chunk can be decoded without its MTC and CYC packets. They can be most of a
 * trace, and they cut the TNT packets short at places that the host cannot predict.
 * This file follows a list of outcomes instead, in which the bounds of the packets are gone.
 *
 * The list does not say where in the stream each outcome was, so the walk cannot stop
 * within it. If anything unusual happens there, the walk is of no further use, and
 * step.c decodes the chunk again in the ordinary way.
 */
#include "lib/flow/walk.h"
#include "lib/source/errata.h"
#include "lib/source/outcomes.h"

bool untimed_is_possible(const struct walk *walk)
{
	const struct code_source *code = &walk->history->source;
	const struct pt_stream *stream = walk->cursor.stream;

	/* With erratum BDM64, the meaning of a TIP depends on the packets after it. */
	if (walk->output.level != FLOW_GAPS || stream->format != STREAM_PT || walk->no_tnt ||
	    walk_has_erratum(walk, ERRATUM_BDM64))
		return false;
	/* The time of a PIP packet decides whether its address space is stale. */
	return !code->nr_stale;
}

bool untimed_has_failed(const struct walk *walk)
{
	/*
	 * The time decides which version ran, and where the journal's loss begins and ends.
	 * In a guest, only MTC packets give the time by which a pause is found.
	 */
	return walk->state == WALK_IN_GAP || walk->versions.consulted ||
	       walk->versions.newest == UINT32_MAX || walk->clock.guest;
}

/* Returns the block at @ip, or NULL if more than one version of it can have run. */
static noinline struct block *find_block(struct walk *walk, u64 ip, struct block **link)
{
	struct block *block = block_find(walk->cache->store, walk_context(walk, ip), ip,
					 walk->versions.oldest);

	if (block->last < walk->versions.newest)
		return NULL;
	link_set(link, block);
	return block;
}

/* Counting the CPU's changes at an OP_SITE only helps to choose a version, so it is left out. */
static bool needs_no_outcome(const struct block *block)
{
	return op_is_direct(block->class) && block->class != OP_MOV_CR3;
}

/*
 * Run the code up to the branch of the last of @outcomes. False if anything is unusual.
 * The loop is compiled for both values of @versioned, which says that the code has changes.
 */
static __always_inline bool follow(struct walk *walk, const struct outcomes *outcomes,
				   bool versioned)
{
	struct flow_totals *totals = &walk->output.totals;
	struct code_position at = walk->position;
	const u8 *outcome = outcomes->list;
	const u64 *ip = outcomes->ips;
	u32 oldest = walk->versions.oldest, newest = walk->versions.newest;
	u64 insns = 0;

	for (;;) {
		struct block *block = at.block, *call;
		bool certain = !versioned || block_in_versions(block, oldest, newest);

		if (likely(certain && block->class == OP_CONDITIONAL &&
			   *outcome <= OUTCOME_TAKEN)) {
			position_follow(&at, block, *outcome++);
			at.nr_direct = 0;
		} else if (unlikely(*outcome == OUTCOME_END)) {
			break;
		} else if (unlikely(!certain || block == NO_BLOCK)) {
			at.block = find_block(walk, at.ip, at.link);
			if (!at.block)
				return false;
			continue;
		} else if (needs_no_outcome(block)) {
			/* A shorter run that reaches an outcome passes direct_run_add() too. */
			if (unlikely(at.nr_direct++ >= STRAIGHT_MAX))
				return false;
			position_follow(&at, block, true);
			if (block->class == OP_CALL) {
				return_stack_push(&walk->returns, block);
				totals->calls++;
			}
		} else if (block->class == OP_RETURN && *outcome == OUTCOME_TAKEN) {
			call = return_stack_peek(&walk->returns);
			if (unlikely(!call || call->context != block->context))
				return false;
			return_stack_pop(&walk->returns);
			totals->returns++;
			position_follow(&at, call, false);
			at.nr_direct = 0;
			outcome++;
		} else if (block->class >= OP_RETURN && block->class <= OP_INDIRECT &&
			   *outcome == OUTCOME_TIP) {
			if (block->class == OP_RETURN) {
				return_stack_pop(&walk->returns);
				totals->returns++;
			} else if (block->class == OP_INDIRECT_CALL) {
				return_stack_push(&walk->returns, block);
				totals->calls++;
			}
			position_jump(&at, walk->cache, *ip, walk_context(walk, *ip));
			ip++;
			at.nr_direct = 0;
			outcome++;
		} else {
			return false;
		}
		insns += block->insns;
	}
	walk->position = at;
	totals->insns += insns;
	return true;
}

static noinline bool follow_fixed(struct walk *walk, const struct outcomes *outcomes)
{
	return follow(walk, outcomes, false);
}

static noinline bool follow_versioned(struct walk *walk, const struct outcomes *outcomes)
{
	return follow(walk, outcomes, true);
}

bool untimed_run(struct walk *walk, struct outcomes *outcomes)
{
	fast_path_use_tnt(walk);
	if (!tnt_cache_is_empty(&walk->tnt))
		return true;
	if (!fast_path_applies(walk)) {
		outcomes_skip_timing(&walk->cursor.in);
		return true;
	}
	while (outcomes_read(outcomes, &walk->cursor.in)) {
		if (walk->counter)
			counter_add_outcomes(walk->counter, outcomes);
		if (!(walk_is_versioned(walk) ? follow_versioned : follow_fixed)(walk, outcomes))
			return false;
	}
	return true;
}
