// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/trial.h"
#include "unit.h"

static struct block block;

/* Follow a path of one event at @from, and return its hash. */
static u64 run_path(struct trial *trial, u64 from, u64 score)
{
	struct flow_event event = { .from = from, .insns = 1 };
	struct trial_state copy = {};

	trial_begin_path(&copy, trial, &block);
	trial_note_events(&copy, &event, &event + 1);
	trial_end_path(&copy, score);
	return copy.hash;
}

TEST(a_trial_keeps_the_first_of_its_best_paths)
{
	struct trial trial;
	u64 best;

	trial_init(&trial, 0, false);
	run_path(&trial, 0x100, 10);
	best = run_path(&trial, 0x200, 20);
	EXPECT(run_path(&trial, 0x300, 20) != best);
	EXPECT_EQ(trial.score, 20);
	EXPECT_EQ(trial.hash, best);
}

TEST(a_copy_is_forced_once_and_stops_when_any_path_fits)
{
	struct trial_state copy = {};
	struct trial trial;

	EXPECT(trial_allows_deferred_tip(&copy));
	trial_init(&trial, 0, false);
	trial_begin_path(&copy, &trial, &block);
	EXPECT(!trial_allows_deferred_tip(&copy));
	EXPECT_EQ(copy.depth, 1);
	EXPECT_EQ(trial_take_forced(&copy), &block);
	EXPECT(!trial_take_forced(&copy));
	EXPECT(trial_take_step(&copy));
	run_path(&trial, 0x100, TRIAL_FITS);
	EXPECT(!trial_take_step(&copy));
}

TEST(the_steps_of_a_trial_and_of_a_chunk_are_limited)
{
	struct trial_state real = {}, copy = {};
	unsigned int steps = 0;
	struct trial trial;

	trial_init(&trial, 0, true);
	trial_begin_path(&copy, &trial, &block);
	while (trial_take_step(&copy))
		steps++;
	EXPECT_EQ(steps, TRIAL_STEPS);
	trial_finish(&real, &trial);
	EXPECT(!trial_is_affordable(&real, TRIAL_STEPS / TRIAL_BYTE_STEPS));
	EXPECT(trial_is_affordable(&real, TRIAL_STEPS / TRIAL_BYTE_STEPS + 1));
}
