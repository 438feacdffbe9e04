// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/gap_state.h"

void gap_state_begin(struct gap_state *gap, enum gap_cause cause, u64 from, u64 tsc, u64 offset)
{
	*gap = (struct gap_state){
		.cause = cause,
		.from = from,
		.tsc = tsc,
		.offset = offset,
		/* The CPU keeps its stack of calls while it runs outside the address ranges. */
		.stack_lost_by = cause == GAP_FILTERED ? gap->stack_lost_by : cause,
	};
}

void gap_state_end(const struct gap_state *gap, struct event_output *output, u64 offset, u64 tsc,
		   u16 flags)
{
	struct flow_event *event;

	if (gap->reported)
		return;
	event = event_output_add(output, FLOW_GAP, gap->from, 0);
	event->tsc = gap->tsc;
	event->flags |= flags;
	event->gap.cause = gap->cause;
	event->gap.offset = gap->offset;
	event->gap.bytes = offset - gap->offset;
	event->gap.end_tsc = tsc;
}

void gap_state_continue(struct gap_state *gap)
{
	/* A guest, and code outside the address ranges, go on running without writing a packet. */
	gap->reported = gap->cause != GAP_GUEST && gap->cause != GAP_FILTERED;
}
