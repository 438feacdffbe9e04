// SPDX-License-Identifier: GPL-2.0
/*
 * A chunk is walked up to and including the PSB+ that opens the next, since
 * only that tells where its last run ends. The next chunk then takes its state
 * from the same PSB+, and says nothing of it.
 */
#include "lib/base/base.h"
#include "lib/flow/walk.h"
#include "lib/source/psb.h"
#include "lib/source/scan.h"

/* Let the reader go from @offset to the next PSB, break or stretch of zeros. */
static void set_bounds(struct walk *walk, u64 offset)
{
	const struct pt_stream *stream = walk->stream;

	walk->in.pos = stream->data + offset;
	walk->in.end = stream->data + stream_next_stop(stream, offset, walk->breaks_from);
}

static void skip_to_psb(struct walk *walk, u64 offset)
{
	set_bounds(walk, offset);
	walk->in.pos = walk->in.end;
}

static void tell_pause(struct walk *walk, const struct stream_pause *pause)
{
	struct flow_event *event;

	/* A break may have told of it already. */
	if (walk->state == WALK_LOST && walk->gap.gap.cause == pause->cause)
		return;
	walk_lose(walk, pause->cause);
	walk->gap.tsc = pause->begin;
	event = walk->out;
	walk_close_gap(walk);
	event->gap.end_tsc = pause->end;
}

/* The first pause that ends after @tsc, or does not end. */
static size_t pause_after(const struct pt_stream *stream, u64 tsc)
{
	return partition_point(i, stream->nr_pauses,
			       stream->pauses[i].end && stream->pauses[i].end <= tsc);
}

/* Each restart writes a TSC packet, so at most one pause lies between two of them. */
static const struct stream_pause *next_pause(const struct walk *walk)
{
	size_t next = pause_after(walk->stream, walk->exact_tsc);

	return walk->exact_tsc && next < walk->stream->nr_pauses ? &walk->stream->pauses[next] :
								   NULL;
}

void segment_note_tsc(struct walk *walk)
{
	const struct stream_pause *pause = next_pause(walk);

	if (pause && pause->end && pause->end <= walk->clock.now)
		tell_pause(walk, pause);
	walk->exact_tsc = walk->clock.now;
}

bool segment_ends_output(const struct walk *walk)
{
	const struct stream_pause *pause = next_pause(walk);
	u64 end = walk->in.end - walk->stream->data;

	return end == stream_piece_end(walk->stream, walk->breaks_from) ||
	       stream_stops_at_zeros(walk->stream, end, walk->breaks_from) ||
	       (pause && pause->end && pause->end <= chunk_time(walk->stream, end));
}

static void end_stream(struct walk *walk)
{
	const struct stream_pause *pause = next_pause(walk);

	/* Every trace ends by being stopped, but it is news if someone had taken the unit. */
	if (pause && !pause->end && pause->cause != GAP_STOPPED)
		tell_pause(walk, pause);
	walk_finish(walk);
}

/* The time of the PSB that ends the segment. */
static u64 end_time(const struct walk *walk)
{
	u64 end = walk->in.end - walk->stream->data;

	if (!walk->history->source.nr_changes && !walk->history->source.known_until)
		return UINT64_MAX;
	return chunk_time(walk->stream, end) ?: UINT64_MAX;
}

static void take_state(struct walk *walk, const struct psb *psb, const struct clock *clock)
{
	walk->clock = *clock;
	walk->context.ratio = clock->ratio;
	if (psb->has_mode)
		remark_set_mode(walk, psb->mode);
	if (psb->has_pip)
		remark_set_pip(walk, psb->pip);
	walk->pending = 0;
	walk->cfe = (struct flow_event){};
	walk->returns.depth = 0;
}

static void open_segment(struct walk *walk, const struct psb *psb)
{
	walk->in = psb->after;
	set_bounds(walk, walk_offset(walk));
	walk->scar = GAP_NONE;
	version_open_segment(walk, psb->tsc, end_time(walk));
}

/* Make the walk agree with what a whole PSB+ says of tracing. */
static void agree(struct walk *walk, const struct psb *psb)
{
	if (walk->state == WALK_ON && !psb->has_ip)
		walk_lose(walk, GAP_STOPPED);
	else if (walk->state == WALK_ON && walk->guest)
		walk_lose(walk, GAP_GUEST);

	if (walk->state == WALK_ON) {
		walk_moved(walk);
		walk_jump(walk, psb->ip);
	} else if (psb->has_ip) {
		/* The segment's code is not dated yet, but it is enough to know if there is any. */
		version_open_segment(walk, psb->tsc, psb->tsc);
		walk_resume(walk, psb->ip, FLOW_SYNC);
	} else if (walk->gap.gap.cause != GAP_FILTERED) {
		walk_close_gap(walk);
	}
	remark_tell_context(walk, 0);
}

static void skip_bad_psb(struct walk *walk, enum psb_verdict verdict)
{
	if (verdict == PSB_CORRUPT)
		walk_lose(walk, GAP_CORRUPT);
	skip_to_psb(walk, walk_offset(walk) + 1);
}

static void cross_psb(struct walk *walk)
{
	u64 offset = walk_offset(walk);
	struct clock clock = walk->clock;
	enum psb_verdict verdict;
	struct psb psb;

	verdict = psb_read(&psb, walk->stream, offset, &clock);
	if (verdict == PSB_WHOLE && psb.has_ip && !branch_approach(walk, psb.ip))
		return;

	if (verdict == PSB_WHOLE || verdict == PSB_OVERFLOWED) {
		take_state(walk, &psb, &clock);
		if (psb.tsc)
			segment_note_tsc(walk);
		if (verdict == PSB_WHOLE)
			agree(walk, &psb);
	}
	if (offset >= walk->chunk_end)
		walk_finish(walk);
	else if (verdict == PSB_WHOLE || verdict == PSB_OVERFLOWED)
		open_segment(walk, &psb);
	else
		skip_bad_psb(walk, verdict);
}

void segment_cross(struct walk *walk)
{
	const struct stream_break *brk = stream_break_from(walk->stream, walk->breaks_from);
	u64 offset = walk_offset(walk);

	if (brk && brk->offset <= offset) {
		walk_lose(walk, brk->cause ?: GAP_CORRUPT);
		walk->breaks_from = brk->offset + 1;
		skip_to_psb(walk, max(offset, stream_break_end(walk->stream, brk)));
	} else if (offset >= walk->stream->size) {
		end_stream(walk);
	} else if (stream_stops_at_zeros(walk->stream, offset, walk->breaks_from)) {
		u64 end = stream_piece_end(walk->stream, walk->breaks_from);

		walk_lose(walk, GAP_ZEROS);
		skip_to_psb(walk, stream_find_psb(walk->stream, offset, end));
	} else {
		cross_psb(walk);
	}
}

/* Take up where the previous chunk left off. */
static void resume_chunk(struct walk *walk)
{
	struct clock clock = walk->clock;
	enum psb_verdict verdict;
	struct psb psb;

	verdict = psb_read(&psb, walk->stream, walk_offset(walk), &clock);
	if (verdict != PSB_WHOLE && verdict != PSB_OVERFLOWED) {
		skip_bad_psb(walk, verdict);
		return;
	}
	take_state(walk, &psb, &clock);
	walk->told = walk->context;
	walk->exact_tsc = psb.tsc;
	walk_moved(walk);
	if (verdict == PSB_WHOLE && psb.has_ip) {
		walk->state = WALK_ON;
		walk_jump(walk, psb.ip);
		if (walk->guest)
			walk_lose(walk, GAP_GUEST);
	}
	open_segment(walk, &psb);
}

void segment_begin(struct walk *walk)
{
	u64 offset = walk_offset(walk);

	if (walk->blind && !walk->resumed) {
		walk_lose(walk, GAP_NO_TNT);
		walk_close_gap(walk);
	}
	if (offset && walk->resumed) {
		resume_chunk(walk);
	} else if (!offset) {
		enum gap_cause cause = scan_lead(walk->stream, &offset);

		if (cause)
			walk_lose(walk, cause);
		skip_to_psb(walk, offset);
	}
}
