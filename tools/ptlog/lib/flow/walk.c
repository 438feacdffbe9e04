// SPDX-License-Identifier: GPL-2.0
/* The operations that change several pieces of the walk together. */
#include "lib/flow/candidates.h"
#include "lib/flow/walk.h"

struct block *walk_guess_block(struct walk *walk, u64 ip, bool trap)
{
	struct candidates list;

	candidates_find(&list, walk->cache->store, walk_context(walk, ip), ip, &walk->versions,
			walk_time(walk));
	return candidates_guess(&list, trap);
}

void walk_jump(struct walk *walk, u64 ip)
{
	position_jump(&walk->position, walk->cache, ip, walk_context(walk, ip));
}

void walk_run_block(struct walk *walk, struct block *block, bool taken, u64 to)
{
	event_output_block(&walk->output, block, taken, to);
	if (block->kind == FLOW_CALL)
		return_stack_push(&walk->returns, block);
	else if (block->class == OP_SITE)
		version_window_count_change(&walk->versions, walk_time(walk));

	if ((op_is_direct(block->class) || block->class == OP_CONDITIONAL) &&
	    walk_context(walk, to) == block->context)
		position_follow(&walk->position, block, taken);
	else
		walk_jump(walk, to);
}

void walk_run_block_until(struct walk *walk, const struct block *block, u64 ip)
{
	event_output_block_until(&walk->output, block, ip);
	walk_jump(walk, ip);
}

void walk_reached_packet(struct walk *walk)
{
	position_reached_packet(&walk->position, walk->clock.now);
	event_output_set_time(&walk->output, walk->clock.now);
}

static void close_gap(struct walk *walk, u64 end_tsc, u16 flags)
{
	if (walk->state != WALK_IN_GAP)
		return;
	gap_state_end(&walk->gap, &walk->output, cursor_offset(&walk->cursor), end_tsc, flags);
	event_output_set_time(&walk->output, walk->clock.now);
	walk->state = WALK_OFF;
}

void walk_close_gap(struct walk *walk)
{
	close_gap(walk, walk->clock.now, 0);
}

static bool gap_is_open_for(const struct walk *walk, enum gap_cause cause)
{
	return walk->state == WALK_IN_GAP && gap_state_covers(&walk->gap, cause);
}

void walk_open_gap_keep_stack(struct walk *walk, enum gap_cause cause)
{
	bool on = walk->state == WALK_ON;
	/* Unused TNT bits belong to the gap, so it includes the last byte of their packet. */
	u64 offset = cursor_offset(&walk->cursor) - !tnt_cache_is_empty(&walk->tnt);

	if (gap_is_open_for(walk, cause))
		return;
	walk_close_gap(walk);
	gap_state_begin(&walk->gap, cause, on || cause == GAP_NO_CODE ? walk->position.ip : 0,
			on ? walk->output.tsc : walk->clock.now, offset);
	walk->state = WALK_IN_GAP;
	tnt_cache_clear(&walk->tnt);
	pending_take(&walk->pending, PENDING_FUP);
}

void walk_open_gap(struct walk *walk, enum gap_cause cause)
{
	/* The CPU keeps its stack of calls while it runs outside the address ranges. */
	if (cause != GAP_FILTERED && !gap_is_open_for(walk, cause))
		return_stack_clear(&walk->returns);
	walk_open_gap_keep_stack(walk, cause);
}

/* Returns why the walk cannot go on at @ip, or GAP_NONE if it can. */
static enum gap_cause check_resume(struct walk *walk, u64 ip)
{
	const struct block *block;

	if (walk->cpu.guest)
		return GAP_GUEST;
	if (walk->state != WALK_IN_GAP || walk->no_tnt)
		return GAP_NONE;
	if (version_window_is_lost(&walk->versions, walk->position.tsc))
		return GAP_JOURNAL;
	block = walk_guess_block(walk, ip, false);
	if (block_is_lost(block))
		return GAP_JOURNAL;
	return block->class == OP_UNKNOWN ? GAP_NO_CODE : GAP_NONE;
}

void walk_resume(struct walk *walk, u64 ip, enum flow_kind kind)
{
	enum gap_cause cause;
	struct block *call;

	/* The check goes by this time, and a gap for unknown code names this address. */
	walk->position.tsc = walk->clock.now;
	walk->position.ip = ip;
	cause = check_resume(walk, ip);
	if (cause) {
		walk_open_gap(walk, cause);
		return;
	}
	if (walk->state == WALK_IN_GAP)
		version_window_recount(&walk->versions, walk_time(walk));
	walk_close_gap(walk);
	walk->state = WALK_ON;
	walk_reached_packet(walk);
	walk_jump(walk, ip);
	walk_report_cpu_state(walk, 0);
	event_output_add(&walk->output, kind, 0, ip);

	/* A function outside the address ranges has returned. */
	call = return_stack_peek(&walk->returns);
	if (call && call->to[0] == ip && !config_traces(walk_config(walk), call->to[1]))
		return_stack_pop(&walk->returns);
}

void walk_finish(struct walk *walk)
{
	close_gap(walk, walk->clock.now, FLOW_UNCLOSED);
	event_output_flush(&walk->output, walk->position.ip);
	walk->state = WALK_DONE;
}

void walk_report_status(struct walk *walk, const struct flow_event *status, u64 ip)
{
	enum gap_cause cause = walk->state == WALK_IN_GAP ? walk->gap.cause : GAP_NONE;
	struct flow_event *event;

	if (status->kind == NO_EVENT)
		return;
	/* A gap is reported when it ends, so it is cut in two to keep the events in order. */
	walk_close_gap(walk);
	event_output_set_time(&walk->output, walk->clock.now);
	event = event_output_add(&walk->output, status->kind, ip, 0);
	event->flags |= status->flags;
	event->event = status->event;
	if (cause && status->kind != FLOW_STOP) {
		walk_open_gap(walk, cause);
		gap_state_continue(&walk->gap);
	}
}

void walk_report_cpu_state(struct walk *walk, u64 ip)
{
	struct flow_event change;

	while (walk->state != WALK_IN_GAP && cpu_state_next_change(&walk->cpu, &change))
		walk_report_status(walk, &change, ip);
}

void walk_report_pause(struct walk *walk, const struct stream_pause *pause)
{
	/* A break in the stream may have opened a gap for this pause already. */
	if (walk->state == WALK_IN_GAP && walk->gap.cause == pause->cause)
		return;
	walk_open_gap(walk, pause->cause);
	walk->gap.tsc = pause->begin;
	close_gap(walk, pause->end, 0);
}

void walk_note_tsc(struct walk *walk)
{
	const struct stream_pause *pause = cursor_note_tsc(&walk->cursor, walk->clock.now);

	if (pause)
		walk_report_pause(walk, pause);
}
