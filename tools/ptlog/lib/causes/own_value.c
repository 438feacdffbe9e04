// SPDX-License-Identifier: GPL-2.0
/* The bad value never was in memory: who made it, or failed to check it. */
#include "lib/causes/inquiry.h"

/* The function that has made the value, if it has returned since. */
static void suspect_maker(struct inquiry *inquiry)
{
	const struct why_step *first = &inquiry->why.steps[inquiry->why.nr_steps - 1];
	const struct function *fn = code_at(inquiry, first->ip, first->tsc);
	struct act act = inquiry->failure.act;

	act.address = first->ip;
	act.tsc = first->tsc;
	if (inquiry->why.end == WHY_END_CONSTANT && fn && callers_find(&inquiry->failure, fn) < 0)
		blame(inquiry, CONFIDENCE_POSSIBLE,
		      cause_tell(inquiry->cause, EVIDENCE_VALUE, &act, "made it and returned it"));
}

/* Whether the maker of the value is code whose result every caller has to check. */
static bool may_fail(const struct inquiry *inquiry)
{
	const struct why_step *first = &inquiry->why.steps[inquiry->why.nr_steps - 1];
	const struct function *maker = code_at(inquiry, first->ip, first->tsc);

	/* A function that has chosen NULL itself has done so for what it has found. */
	return !function_is(maker, FN_ITERATOR) &&
	       (!same_function(maker, chooser_of(&inquiry->failure)) || inquiry->failure.chooser);
}

bool explain_own_value(struct inquiry *inquiry)
{
	const struct why *why = &inquiry->why;
	struct callers receiver = inquiry->failure;
	bool is_known = why->end == WHY_END_CONSTANT || why->end == WHY_END_USER;
	bool is_trap = inquiry->in->cause->reason == PTLOG_FREEZE_OOPS;

	if (inquiry->nr_links || !chooser_of(&receiver))
		return false;
	for (size_t i = 0; i < why->nr_steps && why->end == WHY_END_CONSTANT; i++) {
		int level = callers_find(&receiver,
					 code_at(inquiry, why->steps[i].ip, why->steps[i].tsc));

		if (level > (int)receiver.chooser &&
		    (module_of(receiver.all[level].fn) || !chooser_of(&receiver)->module))
			callers_choose(&receiver, level);
	}
	inquiry->cause->kind = !is_trap ? CAUSE_OWN_CHECK : !why->nr_steps || !is_known ?
			       CAUSE_NOT_FOUND : inquiry->is_pointer ? CAUSE_BAD_POINTER :
								       CAUSE_BAD_VALUE;
	if (why->nr_steps && is_known)
		cause_say(inquiry->cause, why->end == WHY_END_USER ?
			  "The value came from user space, and was not checked." :
			  "The value was made on the way to the failure, and not stored before.");
	suspect(inquiry, EVIDENCE_USE, &receiver, receiver.chooser == inquiry->failure.chooser ?
		"is where it failed" : "passed the value on unchecked");
	/*
	 * A number that a function returns may be its answer to damage that it has met, and a
	 * user's may have been checked against a bad limit.
	 */
	if (inquiry->cause->nr_suspects && is_trap && why->nr_steps &&
	    why->end == WHY_END_CONSTANT && inquiry->is_pointer && !is_generic(inquiry) &&
	    may_fail(inquiry))
		inquiry->cause->suspects->confidence = CONFIDENCE_LIKELY;
	if (why->nr_steps && is_trap)
		suspect_maker(inquiry);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_neighbours(inquiry, &inquiry->failure);
	return true;
}
