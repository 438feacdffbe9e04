// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/trial.h"

#define FNV_PRIME	0x100000001b3

void trial_init(struct trial *trial, u64 insns, bool allow_deferred)
{
	*trial = (struct trial){
		.goal = insns + TRIAL_INSNS,
		.steps_left = TRIAL_STEPS,
		.allow_deferred = allow_deferred,
	};
}

void trial_finish(struct trial_state *state, const struct trial *trial)
{
	state->steps_used += TRIAL_STEPS - trial->steps_left;
}

bool trial_is_affordable(const struct trial_state *state, u64 size)
{
	return state->steps_used < TRIAL_BYTE_STEPS * size;
}

void trial_begin_path(struct trial_state *state, struct trial *trial, struct block *block)
{
	state->trial = trial;
	state->forced = block;
	state->depth++;
}

bool trial_take_step(struct trial_state *state)
{
	struct trial *trial = state->trial;

	if (!trial->steps_left || trial->score == TRIAL_FITS)
		return false;
	trial->steps_left--;
	return true;
}

void trial_note_events(struct trial_state *state, const struct flow_event *event,
		       const struct flow_event *end)
{
	for (; event < end; event++)
		state->hash = (state->hash ^ event->from ^ event->insns) * FNV_PRIME;
}

void trial_end_path(struct trial_state *state, u64 score)
{
	struct trial *trial = state->trial;

	if (score > trial->score) {
		trial->score = score;
		trial->hash = state->hash;
	}
}
