// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the version of a block that ran. Each test is made only if the cheaper
 * ones before it leave a doubt:
 *
 *  1. The block is the same from the segment's first PSB to the next.
 *  2. This CPU made the change, and the walk has counted how often it ran the
 *     instruction that makes changes.
 *  3. The timing packets on both sides lie before the change, or both after it.
 *  4. Only one version fits the packets that follow.
 *
 * version_window.c makes tests 2 and 3. If all four fail, the version that is likeliest
 * by the time is taken, and marked FLOW_UNSURE. If the journal has lost that version,
 * the block is a gap. If it has lost another possible one, the block is unsure too.
 */
#include "lib/flow/candidates.h"
#include "lib/flow/walk.h"

/* Returns the score of a copy whose path has ended, or 0 if the path goes on. */
static u64 path_score(const struct walk *walk)
{
	/* Code that the journal has lost is no evidence against a path. */
	if (walk->state == WALK_IN_GAP && walk->gap.cause == GAP_JOURNAL)
		return TRIAL_FITS;
	if (walk->state == WALK_IN_GAP && walk->gap.cause != GAP_FILTERED)
		return cursor_offset(&walk->cursor);
	if (walk->state == WALK_DONE || walk->output.totals.insns >= walk->trial.trial->goal)
		return TRIAL_FITS;
	return 0;
}

/* Let a copy of @from go on with @block, until a packet contradicts it or it reaches the goal. */
static void try_path(const struct walk *from, struct block *block, struct trial *trial)
{
	struct flow_event events[STEP_EVENTS];
	struct walk walk = *from;
	u64 score = 0;

	event_output_set_level(&walk.output, FLOW_BLOCKS);
	trial_begin_path(&walk.trial, trial, block);
	while (!score && trial_take_step(&walk.trial)) {
		event_output_set_buffer(&walk.output, events);
		walk_step(&walk);
		trial_note_events(&walk.trial, events, walk.output.next);
		score = path_score(&walk);
	}
	trial_end_path(&walk.trial, score);
}

/*
 * Within a trial, any path that fits will do. So further copies try all versions
 * but the last, and the copy that has met the choice goes on with the last.
 */
static struct block *choose_in_trial(struct walk *walk, const struct candidates *list)
{
	if (walk->trial.depth == TRIAL_DEPTH)
		return list->blocks[0];
	for (unsigned int i = 0; i < list->nr - 1; i++)
		try_path(walk, list->blocks[i], walk->trial.trial);
	return list->blocks[list->nr - 1];
}

/* Set @choice to the best version, and @tied if another path is as good. Returns its score. */
static u64 try_each(struct walk *walk, const struct candidates *list, bool allow_deferred,
		    struct block **choice, bool *tied)
{
	struct trial best = {}, trial;

	for (unsigned int i = 0; i < list->nr; i++) {
		trial_init(&trial, walk->output.totals.insns, allow_deferred);
		try_path(walk, list->blocks[i], &trial);
		trial_finish(&walk->trial, &trial);
		if (!i || trial.score > best.score) {
			best = trial;
			*choice = list->blocks[i];
			*tied = false;
		} else if (trial.score == best.score && trial.hash != best.hash) {
			*tied = true;
		}
	}
	return best.score;
}

static struct block *choose_by_trials(struct walk *walk, const struct candidates *list)
{
	struct block *choice = list->blocks[0];
	bool tied = true;

	/*
	 * A wrong path fits more easily if TIPs may be deferred, and few CPUs defer
	 * any. So that is allowed only if no version fits without it.
	 */
	if (trial_is_affordable(&walk->trial, walk->cursor.end - walk->cursor.begin) &&
	    try_each(walk, list, false, &choice, &tied) != TRIAL_FITS)
		try_each(walk, list, true, &choice, &tied);
	if (tied)
		event_output_unsure(&walk->output);
	return choice;
}

struct block *version_choose(struct walk *walk)
{
	const struct code_position *position = &walk->position;
	struct block *forced = trial_take_forced(&walk->trial);
	struct candidates list;

	if (forced)
		return forced;
	if (block_in_versions(position->block, walk->versions.oldest, walk->versions.newest))
		return position->block;
	if (version_window_is_lost(&walk->versions, position->tsc)) {
		walk_open_gap(walk, GAP_JOURNAL);
		return NULL;
	}

	candidates_find(&list, walk->cache->store, walk_context(walk, position->ip), position->ip,
			&walk->versions, walk_time(walk));
	if (block_is_lost(list.blocks[0])) {
		walk_open_gap(walk, GAP_JOURNAL);
		return NULL;
	}
	if (list.incomplete)
		event_output_unsure(&walk->output);
	if (list.nr == 1) {
		link_set(position->link, list.blocks[0]);
		return list.blocks[0];
	}
	return walk->trial.trial ? choose_in_trial(walk, &list) : choose_by_trials(walk, &list);
}
