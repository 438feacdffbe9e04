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

/**
 * struct witness - what is left of the real stack
 * @in: the input
 * @next: the innermost of its return addresses that no frame has matched; NULL if unknown
 * @end: the end of them
 */
struct witness {
	const struct input *in;
	const u64 *next;
	const u64 *end;
};

enum testimony {
	CALL_HOLDS,
	CALL_UNTOLD,	/* it left no address that is kept, and stands or falls with its caller's */
	CALL_REFUTED,
};

static enum testimony hear(struct witness *witness, const struct frame *frame)
{
	/* What an interrupt came in has another stack. */
	if (frame->call.kind == CALL_INTERRUPT)
		witness->next = NULL;
	if (!witness->next || frame->call.kind == CALL_SYSCALL)
		return CALL_HOLDS;
	if (!input_is_text(witness->in, frame->ret))
		return CALL_UNTOLD;
	for (const u64 *word = witness->next; word < witness->end; word++) {
		if (*word == frame->ret) {
			witness->next = word + 1;
			return CALL_HOLDS;
		}
	}
	return frame->bridged ? CALL_REFUTED : CALL_HOLDS;
}

/* Returns the index of the outermost frame that holds. */
static size_t find_held(const struct report *report, struct scene *scene)
{
	const struct input_stream *stream = scene->track->stream;
	struct witness witness = { .in = report->in };
	size_t held = scene->nr_frames;

	if (stream->nr_returns && stream->returns_ip == scene->ip)
		witness = (struct witness){ report->in, stream->returns,
					    stream->returns + stream->nr_returns };
	for (size_t i = scene->nr_frames; i--;) {
		const struct frame *frame = &scene->frames[i];

		if (!call_enters(&frame->call) || (frame_in_doubt(frame) && !frame->bridged))
			return i;
		switch (hear(&witness, frame)) {
		case CALL_HOLDS:
			held = i;
			break;
		case CALL_UNTOLD:
			break;
		case CALL_REFUTED:
			scene->refuted = true;
			return held;
		}
	}
	return 0;
}

void stall_hold_frames(const struct report *report, struct scene *scene)
{
	size_t held = find_held(report, scene);

	/* That the calls within a lock are the same says nothing of when it was taken. */
	if (scene->refuted && held < scene->nr_frames &&
	    is_helper(report->fault.reason, scene->frames[held].call.fn))
		held = scene->nr_frames;
	for (size_t i = 0; i < scene->nr_frames; i++) {
		struct frame *frame = &scene->frames[i];

		if (frame->bridged && i >= held)
			frame->stale = false;
		else if (frame->bridged && scene->refuted)
			frame->confirmed = false;
	}
}
