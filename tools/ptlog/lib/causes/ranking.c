// SPDX-License-Identifier: GPL-2.0
/* The weights follow how often each kind of evidence is right in the corpus of bugs. */
#include "lib/causes/inquiry.h"

#define LIKELY_WEIGHT	100
#define OWN_WEIGHT	16
#define FOREIGN_WEIGHT	11
#define ERROR_WEIGHT	22

/**
 * struct worth - the weight of a kind of evidence
 * @first: if the first answer names it first
 * @later: if that names it later, or another answer names it first
 */
static const struct worth {
	int first;
	int later;
} worths[NR_EVIDENCE_KINDS] = {
	[EVIDENCE_STORE]	= { 44, 22 },
	[EVIDENCE_FREE]		= { 44, 22 },
	[EVIDENCE_LAST_FREE]	= { 44, 22 },
	[EVIDENCE_ALLOCATION]	= { 44, 22 },
	[EVIDENCE_LOAD]		= { 44, 22 },
	[EVIDENCE_UNLOAD]	= { 44, 22 },
	[EVIDENCE_FIELD_STORE]	= { 36, 19 },
	[EVIDENCE_WRITER]	= { 32, 12 },
	[EVIDENCE_USE]		= { 15, 14 },
	[EVIDENCE_VALUE]	= { 15, 14 },
	[EVIDENCE_CALLER]	= { 15, 5 },
};

/* The answers and the leads often tell of one and the same store. */
static int total(const struct standing *standing)
{
	int sum = 0, best = 0;

	for (size_t i = 0; i < GROUND_ERROR; i++) {
		sum += standing->weights[i];
		best = max(best, standing->weights[i]);
	}
	return best + (sum - best) / 4 + standing->weights[GROUND_ERROR];
}

static const struct function *function_of_evidence(const struct inquiry *inquiry,
						   const struct evidence *evidence)
{
	return code_at(inquiry, evidence->act.address, act_code_time(&evidence->act));
}

static struct standing *standing_of(struct ranking *ranking, const struct function *fn)
{
	struct standing *standing;

	for (standing = ranking->all; standing < ranking->all + ranking->nr; standing++) {
		if (same_function(standing->fn, fn))
			return standing;
	}
	standing = array_add(ranking->all, ranking->nr);
	*standing = (struct standing){ .fn = fn, .order = ranking->nr - 1 };
	return standing;
}

static void add_evidence(struct standing *standing, const struct evidence *evidence, bool is_first)
{
	struct evidence *slot = array_add(standing->evidence, standing->nr_evidence);

	if (is_first) {
		*slot = standing->evidence[0];
		slot = standing->evidence;
	}
	*slot = (struct evidence){ evidence->kind, evidence->act, xstrdup(evidence->text) };
}

void rank_evidence(struct inquiry *inquiry, enum ground ground, int weight,
		   const struct evidence *evidence)
{
	const struct function *fn = function_of_evidence(inquiry, evidence);
	struct standing *standing;

	if (!fn)
		return;
	standing = standing_of(&inquiry->ranking, fn);
	if (weight <= standing->weights[ground])
		return;
	/* An answer has said what matters. */
	if (weight > standing->weights[GROUND_ANSWER])
		add_evidence(standing, evidence, weight > total(standing));
	standing->weights[ground] = weight;
}

static bool is_write(const struct evidence *evidence)
{
	return evidence->kind == EVIDENCE_STORE || evidence->kind == EVIDENCE_FIELD_STORE ||
	       evidence->kind == EVIDENCE_WRITER;
}

/* Code knows its own stores, unless it races with itself. */
static bool is_own(struct inquiry *inquiry, const struct evidence *evidence)
{
	u64 entered = driver_entry(&inquiry->failure).entered;

	return is_write(evidence) &&
	       same_function(function_of_evidence(inquiry, evidence),
			     chooser_of(&inquiry->failure)) &&
	       !(entered && evidence->act.tsc > entered &&
		 evidence->act.cpu != inquiry->failure.act.cpu);
}

/* The kernel at large has no reason to spoil a module's data. */
static bool is_foreign(struct inquiry *inquiry, const struct evidence *evidence)
{
	return module_of(chooser_of(&inquiry->failure)) &&
	       !affinity_of(inquiry, module_of(function_of_evidence(inquiry, evidence)),
			    evidence->act.address);
}

/* Whether @answer has a reason to name the failing function first, and not just nobody else. */
static bool blames_use(const struct cause *answer)
{
	return answer->kind == CAUSE_OVERRUN ||
	       (answer->nr_suspects > 1 &&
		answer->suspects[1].evidence->kind == EVIDENCE_ALLOCATION);
}

static int weight_of(struct inquiry *inquiry, const struct cause *answer, size_t place)
{
	const struct suspect *suspect = &answer->suspects[place];
	const struct worth *worth = &worths[suspect->evidence->kind];

	if (suspect->confidence)
		return LIKELY_WEIGHT * (MAX_SUSPECTS - place);
	if (!place && suspect->evidence->kind == EVIDENCE_USE && blames_use(answer))
		return worths[EVIDENCE_WRITER].first;
	if (is_own(inquiry, suspect->evidence))
		return !place && suspect->evidence->kind == EVIDENCE_STORE ?
			       OWN_WEIGHT + (inquiry->is_pointer ? OWN_WEIGHT / 2 : 0) :
			       worths[EVIDENCE_USE].later;
	if (is_foreign(inquiry, suspect->evidence))
		return min(worth->later, FOREIGN_WEIGHT);
	return place ? max(worth->later + 1 - (int)place, 1) : worth->first;
}

static void rank_first_answer(struct inquiry *inquiry, const struct cause *answer)
{
	for (size_t i = 0; i < answer->nr_suspects; i++) {
		const struct suspect *suspect = &answer->suspects[i];
		const struct function *fn = function_of_evidence(inquiry, suspect->evidence);
		struct standing *standing = standing_of(&inquiry->ranking, fn);

		standing->weights[GROUND_ANSWER] = weight_of(inquiry, answer, i);
		standing->confidence = suspect->confidence;
		for (size_t j = 0; j < suspect->nr_evidence; j++)
			add_evidence(standing, &suspect->evidence[j], false);
	}
}

void rank_answer(struct inquiry *inquiry)
{
	struct ranking *ranking = &inquiry->ranking;
	struct cause *answer = array_add(ranking->answers, ranking->nr_answers);
	const struct evidence *first;

	*answer = *inquiry->cause;
	*inquiry->cause = (struct cause){ };
	if (ranking->nr_answers == 1)
		return rank_first_answer(inquiry, answer);
	first = answer->nr_suspects ? answer->suspects->evidence : NULL;
	if (first && !is_own(inquiry, first) && !is_foreign(inquiry, first) &&
	    first->kind != EVIDENCE_USE)
		rank_evidence(inquiry, GROUND_OTHER_ANSWER, worths[first->kind].later * 3 / 4,
			      first);
}

/* Paths that lead to an error are seldom run, and so have most of the bugs. */
static void rank_error(struct inquiry *inquiry, struct standing *standing)
{
	for (size_t i = 0; i < standing->nr_evidence; i++) {
		struct evidence error = { EVIDENCE_ERROR, standing->evidence[i].act,
					  (char *)"then returned an error" };
		u8 kind = standing->evidence[i].kind;

		if (kind != EVIDENCE_USE && kind != EVIDENCE_CALLER &&
		    has_failed(inquiry, &error.act)) {
			if (!standing->weights[GROUND_ERROR])
				add_evidence(standing, &error, false);
			standing->weights[GROUND_ERROR] = ERROR_WEIGHT;
		}
	}
}

static int weightiest_first(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;

	return total(b) - total(a) ?: compare_u64(a->order, b->order);
}

/* The story is that of the first answer which names the winner first, or else of the first. */
static struct cause *choose_answer(struct inquiry *inquiry)
{
	const struct ranking *ranking = &inquiry->ranking;

	for (size_t i = 0; ranking->nr && i < ranking->nr_answers; i++) {
		struct cause *answer = &ranking->answers[i];

		if (answer->nr_suspects && (!i || answer->kind != CAUSE_NOT_FOUND) &&
		    same_function(ranking->all->fn,
				  function_of_evidence(inquiry, answer->suspects->evidence)))
			return answer;
	}
	return ranking->answers;
}

/* What an answer has only supposed is no longer told, if a lead has won over it. */
static void drop_theory(struct inquiry *inquiry, const struct cause *answer)
{
	struct cause *cause = inquiry->cause;

	if (cause->kind == CAUSE_OWN_CHECK)
		cause->kind = CAUSE_BAD_VALUE;
	if (cause->kind != CAUSE_OVERRUN || !inquiry->nr_links || !answer->nr_suspects ||
	    answer->suspects->evidence->kind != EVIDENCE_FIELD_STORE)
		return;
	cause->kind = inquiry->is_pointer ? CAUSE_BAD_POINTER : CAUSE_BAD_VALUE;
	zfree(cause->summary);
	say_held(inquiry, origin_link(inquiry));
}

static void take_story(struct inquiry *inquiry, struct cause *answer)
{
	const struct ranking *ranking = &inquiry->ranking;
	struct cause *cause = inquiry->cause;
	const struct evidence *best = ranking->nr ? ranking->all->evidence : NULL;

	*cause = *answer;
	*answer = (struct cause){ .suspects = cause->suspects, .nr_suspects = cause->nr_suspects };
	cause->suspects = NULL;
	cause->nr_suspects = 0;
	if (best && best->kind == EVIDENCE_INPUT && cause->kind != CAUSE_NOT_FOUND) {
		cause_tell(cause, best->kind, &best->act, "%s", best->text);
		drop_theory(inquiry, answer);
	}
}

void rank_suspects(struct inquiry *inquiry)
{
	struct ranking *ranking = &inquiry->ranking;

	for (size_t i = 0; i < ranking->nr; i++)
		rank_error(inquiry, &ranking->all[i]);
	array_sort(ranking->all, ranking->nr, sizeof(*ranking->all), weightiest_first);
	if (ranking->nr && ranking->all->weights[GROUND_ERROR] &&
	    ranking->all->weights[GROUND_ANSWER] >= worths[EVIDENCE_FIELD_STORE].first)
		ranking->all->confidence = CONFIDENCE_LIKELY;
	if (ranking->nr_answers)
		take_story(inquiry, choose_answer(inquiry));
	for (struct standing *each = ranking->all; each < ranking->all + ranking->nr; each++) {
		for (size_t i = 0; i < each->nr_evidence; i++) {
			cause_blame(inquiry->cause, inquiry->in, each->confidence,
				    &each->evidence[i]);
			free(each->evidence[i].text);
		}
		free(each->evidence);
	}
	for (size_t i = 0; i < ranking->nr_answers; i++)
		cause_release(&ranking->answers[i]);
	free(ranking->answers);
	free(ranking->all);
	*ranking = (struct ranking){ };
}
