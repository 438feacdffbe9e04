/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trial finds out how well one version of a block fits the packets that follow:
 * a copy of the decoder goes on with that version. Where the copy meets another
 * block with several versions, further copies try each, so a trial has many paths.
 * This file keeps the limits and the scores, and version.c runs the copies.
 */
#ifndef PTLOG_FLOW_TRIAL_H
#define PTLOG_FLOW_TRIAL_H

#include "lib/flow/block.h"

#define TRIAL_INSNS	1024		/* a path fits if it gets through so many instructions */
#define TRIAL_STEPS	16384		/* the most steps for all the paths of one trial */
#define TRIAL_DEPTH	32		/* the most copies of copies */
#define TRIAL_BYTE_STEPS 256		/* the most steps for a chunk's trials, per byte of it */
#define TRIAL_FITS	UINT64_MAX	/* the score of a path that no packet contradicts */

/**
 * struct trial - the trial of one version, which all its paths share
 * @goal: the total of instructions at which a path fits
 * @steps_left: how many more steps the paths may take
 * @allow_deferred: a path may assume that the CPU deferred a TIP
 * @score: the byte offset that the best path so far has reached, or TRIAL_FITS
 * @hash: the &trial_state.hash of that path
 */
struct trial {
	u64 goal;
	unsigned int steps_left;
	bool allow_deferred;
	u64 score;
	u64 hash;
};

/**
 * struct trial_state - what one decoder knows of trials; all zeros at the start of a chunk
 * @trial: in a copy, the trial of which it follows one path; NULL in the real decoder
 * @forced: in a copy, the version that it has to take for its next block, or NULL
 * @depth: 0 in the real decoder, 1 in a copy of that, and so on
 * @hash: in a copy, a hash of the instructions on its path
 * @steps_used: how many steps the finished trials of this chunk have taken
 */
struct trial_state {
	struct trial *trial;
	struct block *forced;
	unsigned int depth;
	u64 hash;
	u64 steps_used;
};

/* Begin a trial at a place where @insns instructions have run. */
void trial_init(struct trial *trial, u64 insns, bool allow_deferred);
/* Charge the steps of the finished @trial to the real decoder's @state. */
void trial_finish(struct trial_state *state, const struct trial *trial);
/* Whether a chunk of @size bytes may have another trial. */
bool trial_is_affordable(const struct trial_state *state, u64 size);

/* Make @state, which is in a new copy, follow the path of @trial that starts with @block. */
void trial_begin_path(struct trial_state *state, struct trial *trial, struct block *block);
/* Use up one step. False if none is left, or if some path is known to fit already. */
bool trial_take_step(struct trial_state *state);
/* Add the events from @event up to @end to the hash of the path. */
void trial_note_events(struct trial_state *state, const struct flow_event *event,
		       const struct flow_event *end);
/* The path ends with @score. The trial keeps the first of its best paths. */
void trial_end_path(struct trial_state *state, u64 score);

/* Returns the version that a new copy has to start with, once; otherwise NULL. */
static inline struct block *trial_take_forced(struct trial_state *state)
{
	struct block *block = state->forced;

	state->forced = NULL;
	return block;
}

static inline bool trial_allows_deferred_tip(const struct trial_state *state)
{
	return !state->trial || state->trial->allow_deferred;
}

#endif
