/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Retpolines, return thunks, static-call trampolines and PLTs turn one branch
 * of the program into several of the CPU. This puts them together again.
 */
#ifndef PTLOG_CALLS_THUNK_H
#define PTLOG_CALLS_THUNK_H

#include "lib/calls/function.h"
#include "lib/flow/event.h"

enum transit {
	TRANSIT_NONE,		/* the branch has arrived */
	TRANSIT_THUNK,
	TRANSIT_RETPOLINE,
	TRANSIT_UNNAMED,	/* at no symbol: the next event tells a stub from the target */
};

/**
 * struct branch - a branch as the programmer sees it
 * @from: its instruction
 * @to: how far it has got
 * @fn: the function at @to
 * @kind: FLOW_JUMP, FLOW_CALL or FLOW_RETURN
 * @size: of the instruction at @from
 * @transit: an &enum transit
 * @indirect: the target came from a register or from memory
 * @thunked: it went through a thunk
 * @untraced: @to is 0 since it left the traced code, and not since a pointer was null
 */
struct branch {
	u64 from;
	u64 to;
	const struct function *fn;
	u8 kind;
	u8 size;
	u8 transit;
	bool indirect;
	bool thunked;
	bool untraced;
};

/*
 * Add the near branch @event, which leads into @fn, to the one in transit, or
 * start a new one with it. Returns whether @branch has arrived and is to be acted on.
 */
bool thunk_follow(struct branch *branch, const struct flow_event *event,
		  const struct function *fn);

/* Whether @event, or NULL at the end, shows that unnamed code is no stub; @branch has arrived. */
bool thunk_disproved(struct branch *branch, const struct flow_event *event);

/* A call that only fills the return predictor, or reads its own address. None returns. */
static inline bool is_dummy_call(const struct flow_event *event)
{
	return event->kind == FLOW_CALL && event->to - (event->from + event->size) <= 1 &&
	       !(event->flags & FLOW_INDIRECT);
}

#endif
