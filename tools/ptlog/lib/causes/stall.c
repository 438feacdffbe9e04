// SPDX-License-Identifier: GPL-2.0
/*
 * Which frames of a stuck CPU hold across the gaps after its excerpts.
 *
 * The innermost frame is where the CPU is, and a frame whose call was seen leads
 * to its caller. But within a gap, the function may have returned and been called
 * again from elsewhere. So the address that each call returns to has to be on the
 * CPU's real stack, as far as that is known.
 */
#include "lib/causes/report.h"
#include "lib/linux/kernel_text.h"

/**
 * struct real_stack - what is left of the real stack
 * @in: the input
 * @next: the innermost of its return addresses that no frame has matched; NULL if unknown
 * @end: the end of them
 */
struct real_stack {
	const struct input *in;
	const u64 *next;
	const u64 *end;
};

enum call_check {
	CALL_HOLDS,
	CALL_UNKNOWN,	/* it left no address that is kept, and stands or falls with its caller's */
	CALL_REFUTED,
};

static enum call_check check_call(struct real_stack *stack, const struct frame *frame)
{
	/* What an interrupt came in has another stack, and so has a task that is leaving. */
	if (frame->call.kind == CALL_INTERRUPT || role_of(frame->call.fn) == FN_SWITCH)
		stack->next = NULL;
	if (!stack->next || frame->call.kind == CALL_SYSCALL)
		return CALL_HOLDS;
	if (!input_is_text(stack->in, frame->ret))
		return CALL_UNKNOWN;
	for (const u64 *word = stack->next; word < stack->end; word++) {
		if (*word == frame->ret) {
			stack->next = word + 1;
			return CALL_HOLDS;
		}
	}
	return frame->bridged ? CALL_REFUTED : CALL_HOLDS;
}

/* Returns the index of the outermost frame that holds. */
static size_t find_held(const struct report *report, struct end_state *state)
{
	const struct input_stream *stream = state->track->stream;
	struct real_stack stack = { .in = report->in };
	size_t held = state->nr_frames;

	if (stream->nr_returns && stream->returns_ip == state->ip)
		stack = (struct real_stack){ report->in, stream->returns,
					    stream->returns + stream->nr_returns };
	for (size_t i = state->nr_frames; i--;) {
		const struct frame *frame = &state->frames[i];

		if (!call_enters(&frame->call) || (frame_in_doubt(frame) && !frame->bridged))
			return i;
		switch (check_call(&stack, frame)) {
		case CALL_HOLDS:
			held = i;
			break;
		case CALL_UNKNOWN:
			break;
		case CALL_REFUTED:
			state->refuted = true;
			return held;
		}
	}
	return 0;
}

void stall_hold_frames(const struct report *report, struct end_state *state)
{
	size_t held = find_held(report, state);

	/* That the calls within a lock are the same says nothing of when it was taken. */
	if (state->refuted && held < state->nr_frames &&
	    is_helper(report->fault.reason, state->frames[held].call.fn))
		held = state->nr_frames;
	for (size_t i = 0; i < state->nr_frames; i++) {
		struct frame *frame = &state->frames[i];

		if (frame->bridged && i >= held)
			frame->stale = false;
		else if (frame->bridged && state->refuted)
			frame->confirmed = false;
	}
}
