/* SPDX-License-Identifier: GPL-2.0 */
/* A gap becomes an event only when it ends. Until then, this remembers how it began. */
#ifndef PTLOG_FLOW_GAP_STATE_H
#define PTLOG_FLOW_GAP_STATE_H

#include "lib/flow/event_output.h"

/**
 * struct gap_state - the latest gap
 * @cause: why the trace cannot be decoded
 * @from: the address at which decoding stopped, or 0
 * @tsc: the time at which it stopped
 * @offset: the first byte of the stream that the gap covers
 * @reported: the gap only continues one that was reported just before another
 *	event, and no TNT packet has been skipped since. It needs no event of its own.
 * @stack_lost_by: the cause of the latest gap that has cost the return stack, or
 *	GAP_NONE. A compressed return that finds the stack empty has this cause too.
 */
struct gap_state {
	enum gap_cause cause;
	u64 from;
	u64 tsc;
	u64 offset;
	bool reported;
	enum gap_cause stack_lost_by;
};

void gap_state_begin(struct gap_state *gap, enum gap_cause cause, u64 from, u64 tsc, u64 offset);
/* The gap ends at byte @offset and time @tsc. Write its event with @flags, if it needs one. */
void gap_state_end(const struct gap_state *gap, struct event_output *output, u64 offset, u64 tsc,
		   u16 flags);
/* The gap that has just begun is the rest of one that was ended to make way for an event. */
void gap_state_continue(struct gap_state *gap);

/* Whether the gap, if it is still open, will report further trouble of this @cause too. */
static inline bool gap_state_covers(const struct gap_state *gap, enum gap_cause cause)
{
	return gap->cause == cause && !gap->reported;
}

/* A TNT packet shows that code has run, so an open gap has something new to report. */
static inline void gap_state_note_tnt(struct gap_state *gap)
{
	gap->reported = false;
}

/* From here on, earlier gaps are no explanation for an empty return stack. */
static inline void gap_state_forget_stack_loss(struct gap_state *gap)
{
	gap->stack_lost_by = GAP_NONE;
}

#endif
