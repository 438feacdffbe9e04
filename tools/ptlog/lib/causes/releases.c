// SPDX-License-Identifier: GPL-2.0
/* Calls that give memory back and take no note, so that only their arguments tell which. */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"

#define MAX_CALLS	12

/**
 * struct release - a call that gives memory back
 * @at: when it ran
 * @ip: the instruction
 * @is_sure: its argument is known, and fits
 */
struct release {
	struct position at;
	u64 ip;
	bool is_sure;
};

static int newest_first(const void *left, const void *right)
{
	const struct release *a = left, *b = right;

	return compare_positions(&a->at, &b->at);
}

static size_t find_releases(struct inquiry *inquiry, enum function_class class,
			    struct release **all)
{
	struct survey *survey = &inquiry->survey;
	size_t nr = 0;

	survey_all(survey);
	for (size_t i = 0; i < survey->nr_blocks; i++) {
		const struct surveyed_block *block = survey->blocks[i];

		if (!block || !affinity_of(inquiry, block->module, block->first->form.ip) ||
		    !function_is(branch_target(inquiry, &block->last->form, block->runs->tsc),
				 class))
			continue;
		for (size_t run = 0; run < block->nr_runs; run++)
			*array_add(*all, nr) =
				(struct release){ block->runs[run], block->last->form.ip, false };
	}
	array_sort(*all, nr, sizeof(**all), newest_first);
	return nr;
}

/* False if it is known to have been of other memory than that at @address. */
static bool may_be_of(struct inquiry *inquiry, struct release *release, u64 address, u64 reach)
{
	const struct step *step = survey_step(&inquiry->survey, &release->at);
	u64 start;

	if (!step || !register_before(inquiry->values->window, step, X86_RDI, &start))
		return true;
	release->is_sure = address - start < reach;
	return release->is_sure;
}

/* With @must_be_sure, a call whose argument is unknown does not count. */
bool blame_release(struct inquiry *inquiry, enum function_class class, u64 address, u64 reach,
		   bool must_be_sure)
{
	struct release *all = NULL, *best = NULL;
	size_t nr = min_t(size_t, find_releases(inquiry, class, &all), MAX_CALLS);
	struct callers callers;
	bool is_only = true, is_sure;

	for (size_t i = 0; i < nr && !(best && best->is_sure); i++) {
		if (!may_be_of(inquiry, &all[i], address, reach))
			continue;
		if (all[i].is_sure || (!best && !must_be_sure))
			best = &all[i];
		else if (best)
			is_only &= same_function(code_at(inquiry, all[i].ip, all[i].at.tsc),
						 code_at(inquiry, best->ip, best->at.tsc));
	}
	if (best) {
		callers_at(inquiry, &best->at, best->ip, &callers);
		/* Who drops the last reference only does what the count says. */
		is_sure = !function_is(chooser_of(&callers), FN_COUNT_WRAPPER) &&
			  (best->is_sure || (is_only && data_is_unmapped(inquiry->in, address)));
		blame(inquiry, is_sure ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE,
		      tell(inquiry, EVIDENCE_FREE, &callers,
			   best->is_sure ? "gave it back" : "gave back such memory"));
		suspect_neighbours(inquiry, &callers);
	}
	free(all);
	return best;
}
