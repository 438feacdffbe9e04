// SPDX-License-Identifier: GPL-2.0
/* Asks for each kind of evidence in turn, the most telling first. */
#include "lib/causes/inquiry.h"

/* How much trace is searched at first, and then if that leaves doubt, in bytes. */
#define FIRST_BYTES	(32 << 20)
#define MOST_BYTES	(512 << 20)
/* For how many instructions values are recovered. */
#define VALUES_BUDGET	(5 << 20)

static bool (*const questions[])(struct inquiry *inquiry) = {
	explain_caught_overrun,
	explain_unloaded,
	explain_unmapped,
	explain_dead_frame,
	explain_timer_on_stack,
	explain_stale_head,
	explain_refcount,
	explain_double_free,
	explain_overrun_from_outside,
	explain_relinked,
	explain_use_after_free,
	explain_freed_pages,
	explain_empty_list,
	explain_list_end,
	explain_wrong_list,
	explain_overrun,
	explain_spoilt_holder,
	explain_stale_input,
	explain_unset,
	explain_any_double_free,
	explain_reused_pages,
	explain_store,
	explain_old_damage,
	explain_own_value,
};

/* Facts of one time keep their order. */
static void sort_story(struct cause *cause)
{
	for (size_t i = 1; i < cause->nr_story; i++) {
		struct evidence moved = cause->story[i];
		size_t to = i;

		for (; to && cause->story[to - 1].act.tsc > moved.act.tsc; to--)
			cause->story[to] = cause->story[to - 1];
		cause->story[to] = moved;
	}
}

static bool is_settled(const struct ranking *ranking)
{
	return ranking->nr && ranking->all->confidence;
}

/* An answer that leaves doubt is weighed against those of the other questions, and the leads. */
static void ask_questions(struct inquiry *inquiry)
{
	const struct ranking *ranking = &inquiry->ranking;
	char text[DATA_TEXT_MAX];

	chain_follow(inquiry);
	for (size_t i = 0; i < ARRAY_SIZE(questions) && !is_settled(ranking) && !is_cancelled();
	     i++) {
		if (inquiry->overread.address)
			cause_say(inquiry->cause, "An index has led outside the array at %s. ",
				  address_text(inquiry, inquiry->overread.array, text));
		if (questions[i](inquiry))
			rank_answer(inquiry);
		else
			cause_release(inquiry->cause);
	}
	if (!is_settled(ranking) || inquiry->deeds.nr)
		follow_leads(inquiry);
	rank_suspects(inquiry);
}

/* Returns whether it has left trace unread that it had a use for. */
static bool inquire_within(struct cause *cause, const struct report *report, u64 memory, u64 bytes)
{
	struct inquiry *inquiry = xcalloc(1, sizeof(*inquiry));
	bool is_cut;

	inquiry->report = report;
	inquiry->in = report->in;
	inquiry->cause = cause;
	inquiry->budget = VALUES_BUDGET;
	inquiry->values = values_new_seeking(report->in, memory);
	survey_init(&inquiry->survey, inquiry->values, bytes);
	callers_of_failure(inquiry, &inquiry->failure);
	relate_failure(inquiry);
	if (is_damage(report))
		ask_questions(inquiry);
	else
		explain_cycle(inquiry);
	sort_story(cause);
	if (cause->kind)
		say_searched(inquiry);
	is_cut = inquiry->survey.is_cut;

	if (inquiry->timeline)
		timeline_free(inquiry->timeline);
	deeds_release(&inquiry->deeds);
	survey_release(&inquiry->survey);
	values_free(inquiry->values);
	free(inquiry->links);
	free(inquiry->why.steps);
	free(inquiry);
	return is_cut;
}

void inquire(struct cause *cause, const struct report *report, struct thrift thrift)
{
	if (!inquire_within(cause, report, thrift.window, thrift.trace ?: FIRST_BYTES) ||
	    thrift.window || (cause->nr_suspects && cause->suspects->confidence))
		return;
	cause_release(cause);
	inquire_within(cause, report, 0, MOST_BYTES);
}
