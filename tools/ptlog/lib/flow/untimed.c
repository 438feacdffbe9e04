// SPDX-License-Identifier: GPL-2.0
/*
 * A faster way through a chunk when nothing needs the time.
 *
 * At FLOW_GAPS, only a gap has a time stamp. So if the time has no bearing on the
 * flow either, a chunk without a gap can be decoded without its timing packets.
 * They are most of a trace with CYC packets, and they cut the TNT packets short at
 * places that the host cannot predict. This file follows a list of outcomes instead,
 * in which the bounds of the packets are gone.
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
	/* The time decides which of these applies. */
	return !code->nr_changes && !code->known_from && !code->known_until && !code->nr_stale &&
	       !stream->nr_pauses;
}

/* The code has only one version, so there is nothing to choose. */
static noinline struct block *find_block(struct walk *walk, u64 ip, struct block **link)
{
	struct block *block = block_find(walk->cache->store, walk_context(walk, ip), ip, 0);

	link_set(link, block);
	return block;
}

/* Run the code up to the branch of the last of @outcomes. False if anything is unusual. */
static bool follow(struct walk *walk, const struct outcomes *outcomes)
{
	struct flow_totals *totals = &walk->output.totals;
	struct code_position at = walk->position;
	const u8 *outcome = outcomes->list;
	const u64 *ip = outcomes->ips;
	u64 insns = 0;

	for (;;) {
		struct block *block = at.block, *call;

		if (likely(block->class == OP_CONDITIONAL && *outcome <= OUTCOME_TAKEN)) {
			position_follow(&at, block, *outcome++);
			at.nr_direct = 0;
		} else if (unlikely(*outcome == OUTCOME_END)) {
			break;
		} else if (block->class >= OP_CALL && block->class <= OP_PLAIN) {
			if (unlikely(at.nr_direct++ >= UNCHECKED_BLOCKS))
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
		} else if (block == NO_BLOCK) {
			at.block = find_block(walk, at.ip, at.link);
		} else {
			return false;
		}
		insns += block->insns;
	}
	walk->position = at;
	totals->insns += insns;
	return true;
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
		if (!follow(walk, outcomes))
			return false;
	}
	return true;
}
