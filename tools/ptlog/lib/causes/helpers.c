// SPDX-License-Identifier: GPL-2.0
/* The functions of Linux that are never to blame, since they work for a caller that is. */
#include "lib/causes/report.h"

/* Through which functions the code that checks for @reason is entered, or FN_NONE. */
static enum function_class checkers_of(u32 reason)
{
	switch (reason) {
	case PTLOG_FREEZE_HUNG_TASK:
	case PTLOG_FREEZE_SCHEDULE_BUG:
		return FN_WAIT;
	case PTLOG_FREEZE_USERCOPY:
		return FN_USERCOPY_CHECK;
	case PTLOG_FREEZE_SLAB:
	case PTLOG_FREEZE_BAD_PAGE:
	case PTLOG_FREEZE_KFENCE:
	case PTLOG_FREEZE_OUT_OF_MEMORY:
		return FN_ALLOCATOR;
	case PTLOG_FREEZE_UBSAN:
	case PTLOG_FREEZE_KCSAN:
	case PTLOG_FREEZE_KMSAN:
		return FN_SANITIZER;
	default:
		return FN_NONE;
	}
}

bool is_helper(u32 reason, const struct function *fn)
{
	return function_is(fn, FN_HELPER) || function_is(fn, checkers_of(reason));
}

size_t outside_checker(const struct end_state *state, u32 reason)
{
	enum function_class checkers = checkers_of(reason);

	/* A fault is at its own instruction, and a sleep leads straight into the scheduler. */
	if (!state->stopped || state->stop_frame.call.kind == CALL_INTERRUPT || checkers == FN_WAIT)
		return state->nr_frames;
	for (size_t i = state->nr_frames; i--;) {
		const struct call *call = &state->frames[i].call;

		/* The firmware reports in an interrupt, whatever the CPU was doing. */
		if (call->kind == CALL_INTERRUPT)
			return reason == PTLOG_FREEZE_HARDWARE_ERROR ? i : state->nr_frames;
		if (function_is(call->fn, checkers))
			return i;
	}
	return state->nr_frames;
}
