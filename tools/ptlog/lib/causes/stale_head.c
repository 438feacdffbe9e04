// SPDX-License-Identifier: GPL-2.0
/* The head of a list still leads to entries that have been moved to another, as by a splice. */
#include "lib/causes/inquiry.h"

/* How many entries back a walk is followed. */
#define MAX_HOPS	64
/* How many instructions lie between the stores of one splice, at most. */
#define SPLICE_INSNS	64
#define PREV		sizeof(u64)

static bool is_beside(const struct deed *a, const struct deed *b)
{
	return a->at.lane == b->at.lane &&
	       max(a->at.age, b->at.age) - min(a->at.age, b->at.age) < SPLICE_INSNS;
}

/* Whether the last entry of @head was given a new link too, and @head itself none. */
static bool leaves_head(const struct deeds *deeds, const struct deed *first, u64 head)
{
	bool has_last = false;

	for (const struct deed *deed = deeds->all; deed < deeds->all + deeds->nr; deed++) {
		if (!is_beside(deed, first))
			continue;
		if (deed->address - head <= PREV)
			return false;
		has_last |= deed->holder == head + PREV && !deed->offset;
	}
	return has_last;
}

/* The store that has made the first entry of @head follow another. NULL if there is none. */
static const struct deed *find_splice(const struct deeds *deeds, const struct read *head)
{
	for (const struct deed *deed = deeds->all; deed < deeds->all + deeds->nr; deed++) {
		if (!is_before(&deed->at, &head->at))
			continue;
		if (deed->holder == head->address && deed->offset == PREV)
			return leaves_head(deeds, deed, head->address) ? deed : NULL;
		/* It has been set up anew since. */
		if (deed->address == head->address && deed->value == head->address)
			break;
	}
	return NULL;
}

/* Goes back along the loads that led to @link. @head is the one whose list was spliced. */
static const struct deed *find_head(struct inquiry *inquiry, const struct link *link,
				    struct read *head)
{
	const struct step *step = survey_step(&inquiry->survey, &link->read.at);
	const struct deed *splice = NULL;

	for (unsigned int left = MAX_HOPS; left && !splice && step && step->kind == STEP_INSN;
	     left--) {
		*head = read_of(inquiry, step);
		splice = head->address ? find_splice(&inquiry->deeds, head) : NULL;
		step = pointer_load(inquiry->values->window, step);
	}
	return splice;
}

bool explain_stale_head(struct inquiry *inquiry)
{
	const struct link *link = inquiry->links;
	const struct deed *splice;
	char text[DATA_TEXT_MAX];
	struct callers callers;
	struct read head;

	/* No list leads to an error that nobody has stored. */
	if (!link || !link->nr_holders ||
	    (link->read.value.known == ALL_BITS && -link->read.value.value - 2 < MAX_ERRNO))
		return false;
	if (link->is_checked || link->nr_holders > 1 || is_list_poison(inquiry, &link->read))
		gather_deeds(inquiry);
	splice = inquiry->deeds.nr ? find_head(inquiry, link, &head) : NULL;
	if (!splice)
		return false;
	callers_at(inquiry, &splice->at, splice->ip, &callers);
	inquiry->cause->kind = CAUSE_BROKEN_LIST;
	cause_say(inquiry->cause, "The list at %s still led to entries that had left it.",
		  word_text(inquiry, &head, text));
	blame(inquiry, CONFIDENCE_LIKELY,
	      tell(inquiry, EVIDENCE_STORE, &callers,
		   "moved its entries elsewhere, and left its head as it was"));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}
