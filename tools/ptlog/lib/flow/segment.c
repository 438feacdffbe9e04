// SPDX-License-Identifier: GPL-2.0
/*
 * What lies between two segments: a PSB+, a break, zeros, or the end of the stream.
 *
 * The walk of a chunk includes the PSB+ that starts the next chunk, since only that
 * tells where the last run of instructions ends. The walk of the next chunk takes
 * its state from the same PSB+, and reports no events for it.
 */
#include "lib/flow/walk.h"
#include "lib/source/psb.h"
#include "lib/source/scan.h"

static void end_stream(struct walk *walk)
{
	const struct stream_pause *pause = cursor_next_pause(&walk->cursor);

	/* Every trace ends by being stopped. That is a gap only if someone took the trace unit. */
	if (pause && !pause->end && pause->cause != GAP_STOPPED)
		walk_report_pause(walk, pause);
	walk_finish(walk);
}

/* Returns the time of the PSB that ends the segment, or UINT64_MAX if unknown or not needed. */
static u64 end_time(const struct walk *walk)
{
	if (!walk->history->source.nr_changes && !walk->history->source.known_until)
		return UINT64_MAX;
	return chunk_time(walk->cursor.stream, cursor_segment_end(&walk->cursor)) ?: UINT64_MAX;
}

static void load_psb_state(struct walk *walk, const struct psb *psb, const struct clock *clock)
{
	walk->clock = *clock;
	cpu_state_set_ratio(&walk->cpu, clock->ratio);
	if (psb->has_mode)
		cpu_state_set_mode(&walk->cpu, psb->mode);
	if (psb->has_pip)
		cpu_state_set_pip(&walk->cpu, psb->pip, &walk->history->source, clock->now);
	pending_clear(&walk->pending);
	return_stack_clear(&walk->returns);
}

static void open_segment(struct walk *walk, const struct psb *psb)
{
	cursor_open_segment(&walk->cursor, &psb->after);
	gap_state_forget_stack_loss(&walk->gap);
	version_window_open(&walk->versions, psb->tsc, end_time(walk));
}

/* A whole PSB+ says whether tracing is on, and at which IP. Bring the walk into that state. */
static void sync_to_psb(struct walk *walk, const struct psb *psb)
{
	if (walk->state == WALK_ON && !psb->has_ip)
		walk_open_gap(walk, GAP_STOPPED);
	else if (walk->state == WALK_ON && walk->cpu.guest)
		walk_open_gap(walk, GAP_GUEST);

	if (walk->state == WALK_ON) {
		walk_reached_packet(walk);
		walk_jump(walk, psb->ip);
	} else if (psb->has_ip) {
		/* The segment's end is not known yet. Its start will do to see if there is code. */
		version_window_open(&walk->versions, psb->tsc, psb->tsc);
		walk_resume(walk, psb->ip, FLOW_SYNC);
	} else if (walk->gap.cause != GAP_FILTERED) {
		walk_close_gap(walk);
	}
	walk_report_cpu_state(walk, 0);
}

static void skip_bad_psb(struct walk *walk, enum psb_verdict verdict)
{
	if (verdict == PSB_CORRUPT)
		walk_open_gap(walk, GAP_CORRUPT);
	cursor_skip_from(&walk->cursor, cursor_offset(&walk->cursor) + 1);
}

static void cross_psb(struct walk *walk)
{
	u64 offset = cursor_offset(&walk->cursor);
	struct clock clock = walk->clock;
	enum psb_verdict verdict;
	struct psb psb;

	verdict = psb_read(&psb, walk->cursor.stream, offset, &clock);
	if (verdict == PSB_WHOLE && psb.has_ip && !branch_approach(walk, psb.ip))
		return;

	if (verdict == PSB_WHOLE || verdict == PSB_OVERFLOWED) {
		load_psb_state(walk, &psb, &clock);
		if (psb.tsc)
			walk_note_tsc(walk);
		if (verdict == PSB_WHOLE)
			sync_to_psb(walk, &psb);
	}
	if (offset >= walk->cursor.end)
		walk_finish(walk);
	else if (verdict == PSB_WHOLE || verdict == PSB_OVERFLOWED)
		open_segment(walk, &psb);
	else
		skip_bad_psb(walk, verdict);
}

void segment_cross(struct walk *walk)
{
	struct chunk_cursor *cursor = &walk->cursor;
	const struct stream_break *brk = cursor_next_break(cursor);
	const struct pt_stream *stream = cursor->stream;
	u64 offset = cursor_offset(cursor);

	if (brk && brk->offset <= offset) {
		walk_open_gap(walk, brk->cause ?: GAP_CORRUPT);
		cursor_pass_break(cursor, brk);
		cursor_skip_from(cursor, max(offset, stream_break_end(stream, brk)));
	} else if (offset >= stream->size) {
		end_stream(walk);
	} else if (cursor_zeros_at(cursor, offset)) {
		walk_open_gap(walk, GAP_ZEROS);
		cursor_skip_from(cursor, stream_find_psb(stream, offset, cursor_piece_end(cursor)));
	} else {
		cross_psb(walk);
	}
}

/* Take the state from the chunk's first PSB+. The previous chunk has reported its events. */
static void resume_chunk(struct walk *walk)
{
	struct clock clock = walk->clock;
	enum psb_verdict verdict;
	struct psb psb;

	verdict = psb_read(&psb, walk->cursor.stream, cursor_offset(&walk->cursor), &clock);
	if (verdict != PSB_WHOLE && verdict != PSB_OVERFLOWED) {
		skip_bad_psb(walk, verdict);
		return;
	}
	load_psb_state(walk, &psb, &clock);
	cpu_state_mark_reported(&walk->cpu);
	cursor_note_tsc(&walk->cursor, psb.tsc);
	walk_reached_packet(walk);
	if (verdict == PSB_WHOLE && psb.has_ip) {
		walk->state = WALK_ON;
		walk_jump(walk, psb.ip);
		if (walk->cpu.guest)
			walk_open_gap(walk, GAP_GUEST);
	}
	open_segment(walk, &psb);
}

void segment_begin_chunk(struct walk *walk)
{
	u64 offset = cursor_offset(&walk->cursor);

	if (walk->no_tnt && !walk->cursor.resumed) {
		walk_open_gap(walk, GAP_NO_TNT);
		walk_close_gap(walk);
	}
	if (offset && walk->cursor.resumed) {
		resume_chunk(walk);
	} else if (!offset) {
		enum gap_cause cause = scan_lead(walk->cursor.stream, &offset);

		if (cause)
			walk_open_gap(walk, cause);
		cursor_skip_from(&walk->cursor, offset);
	}
}
