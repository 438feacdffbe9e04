// SPDX-License-Identifier: GPL-2.0
/*
 * Which function of a stack goes round an endless loop. The code tells which of them are in a
 * loop, and the trace which have been called too recently to be stuck.
 */
#include "lib/calls/context.h"
#include "lib/causes/hang_parts.h"

/* No detector fires sooner than this. */
#define STUCK_NS	5e8
#define YOUNG_NS	(STUCK_NS / 2)
/* So many calls of a callback, beyond those of all others, are a storm. */
#define MIN_STORM	500
#define MAX_LAP		64

/* The trace has frames for tail calls too, and lacks those that are older than itself. */
static const struct frame *traced_frame(const struct hang *hang, const struct party *party,
					size_t index)
{
	const struct end_state *state = party_state(hang, party);
	size_t nr = state ? state->nr_frames : 0;

	for (size_t i = 0; i <= index; i++) {
		size_t at = nr;

		while (at && !same_function(state->frames[at - 1].call.fn, party->frames[i].fn))
			at--;
		if (at && i == index)
			return &state->frames[at - 1];
		nr = at ? at - 1 : nr;
	}
	return NULL;
}

const struct function *traced_callee(const struct hang *hang, const struct party *party,
				     size_t index)
{
	const struct frame *frame = traced_frame(hang, party, index);
	const struct end_state *state = party_state(hang, party);

	return frame && frame + 1 < state->frames + state->nr_frames ? frame[1].call.fn : NULL;
}

static double age_ns(const struct hang *hang, u64 tsc)
{
	return input_ns(hang->in, hang->report->origin - tsc);
}

/* The trace of a CPU ends before the code that stops it, which its stack may have. */
static bool is_of_detector(const struct hang *hang, const struct party *party, size_t index)
{
	const struct end_state *state = party_state(hang, party);

	for (size_t i = index + 1; state && i < party->nr_frames; i++) {
		if (party->frames[i].interrupted && party->frames[i].ip == state->ip)
			return party->frames[0].ip != state->ip;
	}
	return false;
}

bool frame_is_young(const struct hang *hang, const struct party *party, size_t index)
{
	const struct frame *frame = traced_frame(hang, party, index);

	return is_of_detector(hang, party, index) ||
	       (frame && call_enters(&frame->call) && frame->call.tsc && hang->in->clock.tsc_khz &&
		age_ns(hang, frame->call.tsc) < YOUNG_NS);
}

size_t loop_frame(struct hang *hang, struct party *party, size_t index)
{
	for (; index < party_unwind(hang, party); index++) {
		const struct stack_frame *frame = &party->frames[index];
		const struct code_block *block;
		const struct form *insn;

		if (is_wait_helper(hang, frame->fn) || frame_is_young(hang, party, index))
			continue;
		block = frame_block(hang, frame, &insn);
		if (block &&
		    block_leads_to(routine_of(&hang->routines, frame->fn), block, block, NULL))
			return index;
	}
	return NO_FRAME;
}

/* Whether the trace has @frame, with no gap, for longer than a loop that ends would take. */
static bool is_seen_stuck(const struct hang *hang, const struct party *party, size_t index)
{
	const struct frame *frame = traced_frame(hang, party, index);
	const struct end_state *state = party_state(hang, party);
	u64 since = state ? max(state->track->first_tsc, state->track->gap_tsc) : 0;

	return since && age_ns(hang, max(since, frame ? frame->call.tsc : 0)) > YOUNG_NS;
}

/* Whether the core has called @node through a pointer, outside the task's own context. */
static bool is_callback(const struct tree *tree, const struct tree_node *node)
{
	const struct tree_node *parent = node->parent == NO_NODE ? NULL :
								   &tree->nodes[node->parent];

	if (node->call.kind != CALL_NEAR || !node->call.fn || !parent ||
	    function_is(node->call.fn, FN_TICK) ||
	    !(node->call.flags & (CALL_F_INDIRECT | CALL_F_THUNKED)) || module_of(parent->call.fn))
		return false;
	return module_of(node->call.fn) || function_is(parent->call.fn, FN_IRQ_HANDLER) ||
	       function_is(parent->call.fn, FN_RUN_HRTIMERS) ||
	       function_is(parent->call.fn, FN_RUN_TASKLETS);
}

/* The tree has a node for many calls if they, or one of their callers, have repeated themselves. */
static u64 times_run(const struct tree *tree, const struct tree_node *node)
{
	u64 times = 1;

	for (int i = node - tree->nodes; i != NO_NODE; i = tree->nodes[i].parent) {
		for (int later = i; later < min(i + MAX_LAP, tree->nr); later++) {
			if (tree->nodes[later].parent == tree->nodes[i].parent)
				times = max(times, tree->nodes[later].repeats);
		}
	}
	return times;
}

u64 busiest_callback(const struct hang *hang, const struct party *party)
{
	const struct tree *tree = &hang->report->tree;
	u64 address = 0, lead = 0;

	if (party->cpu < 0 || party_state(hang, party) != hang->report->focus)
		return 0;
	/* A vote in which each call cancels one of another function leaves that of most calls. */
	for (int i = 0; i < tree->nr; i++) {
		const struct tree_node *node = &tree->nodes[i];
		u64 times = is_callback(tree, node) ? times_run(tree, node) : 0;

		if (node->call.to == address) {
			lead += times;
		} else if (times > lead) {
			address = node->call.to;
			lead = times - lead;
		} else {
			lead -= times;
		}
	}
	return lead >= MIN_STORM ? address : 0;
}

static u64 last_switch(const struct input_stream *stream)
{
	return stream->nr_switches ? stream->switches[stream->nr_switches - 1].tsc : 0;
}

bool party_is_stuck(struct hang *hang, struct party *party)
{
	const struct end_state *state = party_state(hang, party);
	const struct input_stream *stream = state ? state->track->stream : NULL;
	size_t frame;

	if (!stream || state->asleep || state->idle || age_ns(hang, last_switch(stream)) < STUCK_NS)
		return false;
	if (party_wait(hang, party)->what.kind)
		return true;
	frame = loop_frame(hang, party, 0);
	if (frame == NO_FRAME)
		return false;
	if (stream_stall_time(stream) || state->spinning || is_seen_stuck(hang, party, frame))
		return true;
	if (state->track->cut)
		hang->doubtful = party;
	return false;
}
