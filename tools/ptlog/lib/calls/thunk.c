// SPDX-License-Identifier: GPL-2.0
/* Follows a branch through thunks to where it was meant to go. */
#include "lib/calls/thunk.h"

/* A PLT entry is ENDBR and a jump; on its way to lazy binding it pushes a number too. */
#define STUB_INSNS	3

static void begin(struct branch *branch, const struct flow_event *event)
{
	*branch = (struct branch){
		.from = event->from,
		.kind = event->kind == FLOW_TAKEN ? FLOW_JUMP : event->kind,
		.size = event->size,
	};
}

static enum transit transit_into(const struct branch *branch, const struct flow_event *event)
{
	switch (role_of(branch->fn)) {
	case FN_RETPOLINE:
		return TRANSIT_RETPOLINE;
	case FN_THUNK:
		/* A retpoline may take its own RET through the return thunk. */
		if (branch->transit == TRANSIT_RETPOLINE && event->kind != FLOW_RETURN)
			return TRANSIT_RETPOLINE;
		return TRANSIT_THUNK;
	default:
		if (!branch->fn && branch->to && branch->kind == FLOW_CALL)
			return TRANSIT_UNNAMED;
		return TRANSIT_NONE;
	}
}

bool thunk_follow(struct branch *branch, const struct flow_event *event,
		  const struct function *fn)
{
	bool returns = event->kind == FLOW_RETURN && branch->transit == TRANSIT_THUNK;

	if (branch->transit)
		branch->thunked = true;
	else
		begin(branch, event);
	branch->to = event->to;
	branch->fn = fn;
	branch->untraced = event->flags & FLOW_OUT;

	if (returns) {
		/* A static call that is switched off: nothing was called. */
		if (branch->kind == FLOW_CALL && event->to == branch->from + branch->size) {
			branch->transit = TRANSIT_NONE;
			return false;
		}
		branch->kind = FLOW_RETURN;
	}
	if (event->flags & FLOW_INDIRECT || branch->transit == TRANSIT_RETPOLINE)
		branch->indirect = true;
	branch->transit = transit_into(branch, event);
	return !branch->transit;
}

bool thunk_disproved(struct branch *branch, const struct flow_event *event)
{
	if (branch->transit != TRANSIT_UNNAMED)
		return false;
	if (event && event->kind == FLOW_JUMP && event->insns <= STUB_INSNS)
		return false;
	branch->transit = TRANSIT_NONE;
	return true;
}
