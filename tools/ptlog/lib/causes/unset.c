// SPDX-License-Identifier: GPL-2.0
/* A word that nothing has written since its object was made. */
#include "lib/causes/inquiry.h"

/*
 * A member that is set in a step of its own may be missing, and its user has to check. But if it
 * is the maker of the object that sets it, or nobody, then the maker has left it out.
 */
static bool is_set_elsewhere(struct inquiry *inquiry, const struct link *link,
			     const struct callers *maker)
{
	struct read any = link->read;
	struct code_match *matches;
	bool by_maker = false, by_other = false;
	size_t nr;

	any.value = (struct bits){ };
	nr = find_code_writers(inquiry, &any, &matches);
	for (size_t i = 0; i < nr; i++) {
		if (matches[i].match >= MATCH_FIELD && affinity_of(inquiry, matches[i].fn->module,
								   matches[i].ip) >= AFFINITY_NEAR)
			*(callers_find(maker, matches[i].fn) < 0 ? &by_other : &by_maker) = true;
	}
	free(matches);
	return by_other && !by_maker;
}

/* A caller of the maker that has a store to the member was meant to finish the object. */
static void choose_finisher(struct inquiry *inquiry, const struct link *link, struct callers *maker)
{
	struct read any = link->read;
	struct code_match *matches;
	int chosen = -1;
	size_t nr;

	any.value = (struct bits){ };
	nr = find_code_writers(inquiry, &any, &matches);
	for (size_t i = 0; i < nr; i++) {
		int level = matches[i].match >= MATCH_FIELD ? callers_find(maker, matches[i].fn) :
							      -1;

		if (level >= (int)maker->chooser && matches[i].fn->module &&
		    (chosen < 0 || level < chosen))
			chosen = level;
	}
	if (chosen >= 0)
		callers_choose(maker, chosen);
	free(matches);
}

/* Whether @store is none that the owner of the object has meant for this word. */
static bool is_leftover(struct inquiry *inquiry, const struct sighting *store,
			const struct life *life)
{
	struct callers callers;

	if (!store->kind || is_before(&store->at, &life->allocation->at))
		return true;
	callers_at(inquiry, &store->at, store->ip, &callers);
	return callers_have(&callers, FN_SLAB_ALLOC);
}

/* Then the pointer to the word may be one to the earlier object. */
static bool was_member(const struct sighting *store)
{
	return store->kind == SEEN_OTHER && store->size == sizeof(u64) && !store->is_fill &&
	       !store->is_spill;
}

bool explain_unset(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	const struct evidence *made;
	char place[2 * DATA_TEXT_MAX];
	struct callers maker;
	struct life life;
	bool is_unchecked;

	if (!link || !life_of(inquiry, &link->read, &life) ||
	    !life.allocation || life.is_free || !is_leftover(inquiry, &link->writers.last, &life))
		return false;
	for (size_t i = 0; i < link->writers.nr_rivals; i++) {
		if (is_before(&life.allocation->at, &link->writers.rivals[i].at) &&
		    link->writers.rivals[i].score >= GOOD_SCORE)
			return false;
	}
	callers_at(inquiry, &life.allocation->at, 0, &maker);
	if (!chooser_affinity(inquiry, &maker))
		return false;
	is_unchecked = link->read.value.known == ALL_BITS && !link->read.value.value &&
		       function_holds(chooser_of(&inquiry->failure), link->read.ip) &&
		       (link->read.array || link->read.is_indexed ||
			is_set_elsewhere(inquiry, link, &maker));

	choose_finisher(inquiry, link, &maker);
	inquiry->cause->kind = inquiry->is_pointer ? CAUSE_BAD_POINTER : CAUSE_BAD_VALUE;
	cause_say(inquiry->cause, "Nothing was seen to set %s after its object was made.",
		  place_text(inquiry, link, place));
	if (is_unchecked)
		suspect(inquiry, EVIDENCE_USE, &inquiry->failure, "did not check that it was set");
	made = tell(inquiry, EVIDENCE_ALLOCATION, &maker, "made the object");
	blame(inquiry, is_garbage(inquiry, &link->read) && !was_member(&link->writers.last) ?
		       CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE, made);
	tell_load(inquiry, link);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_neighbours(inquiry, &maker);
	suspect_rivals(inquiry, link);
	return true;
}
