// SPDX-License-Identifier: GPL-2.0
/* Who stored the bad value. */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"

static bool has_store(const struct link *link)
{
	return link->writers.last.kind == SEEN_STORE;
}

const struct link *origin_link(const struct inquiry *inquiry)
{
	const struct link *link = inquiry->links;

	while (link + 1 < inquiry->links + inquiry->nr_links && link[1].is_copy)
		link++;
	return link;
}

void tell_load(struct inquiry *inquiry, const struct link *link)
{
	const struct function *fn = code_at(inquiry, link->read.ip, link->read.at.tsc);
	struct callers callers;

	/* The last line tells that. */
	if (link == inquiry->links && same_function(fn, inquiry->failure.all->fn))
		return;
	callers_at(inquiry, &link->read.at, link->read.ip, &callers);
	if (!same_function(chooser_of(&callers), chooser_of(&inquiry->failure)))
		tell(inquiry, EVIDENCE_LOAD, &callers, "loaded it from there");
}

void suspect_rivals(struct inquiry *inquiry, const struct link *link)
{
	for (size_t i = 0; i < link->writers.nr_rivals; i++) {
		const struct sighting *rival = &link->writers.rivals[i];
		struct callers callers;

		/* Any other is only a lead. */
		if (rival->kind == SEEN_MAYBE && (i || !leads_nowhere(inquiry, &link->read)) &&
		    rival->score < max(GOOD_SCORE, link->writers.rivals->score - 2) - 1)
			continue;
		callers_at(inquiry, &rival->at, rival->ip, &callers);
		suspect(inquiry, evidence_of(rival), &callers,
			rival->kind == SEEN_STORE ? "changed it before that" :
						    "made a store that fits, to an unknown address");
	}
}

void suspect_outdone(struct inquiry *inquiry, const struct link *link)
{
	const struct sighting *store = &link->writers.last;
	struct callers callers;

	if (!link->writers.is_outdone || store->is_fill)
		return;
	callers_at(inquiry, &store->at, store->ip, &callers);
	if (chooser_affinity(inquiry, &callers) && !is_by_maker(inquiry, &link->read, &callers))
		suspect(inquiry, EVIDENCE_STORE, &callers,
			"was the last that is known to set it");
}

/* Another CPU has stored it while the function that failed was under way. */
static bool is_race(const struct inquiry *inquiry, const struct link *link,
		    const struct sighting *store)
{
	const struct callers *failure = &inquiry->failure;
	u64 entered = failure->all[failure->chooser].entered;

	for (size_t i = failure->chooser; i < failure->nr; i++) {
		if (module_of(failure->all[i].fn) && failure->all[i].entered)
			entered = failure->all[i].entered;
	}
	return store->at.lane != link->read.at.lane && entered && store->at.tsc >= entered;
}

static enum cause_kind kind_of(struct inquiry *inquiry, const struct link *link,
			       const struct sighting *store, const struct callers *callers)
{
	if (is_race(inquiry, link, store))
		return CAUSE_RACE;
	if (callers_have(callers, FN_TIMER) || callers_have(&inquiry->failure, FN_TIMER))
		return CAUSE_BROKEN_TIMER;
	if (is_list_poison(inquiry, &link->read) || callers_have(&inquiry->failure, FN_LIST_CHECK))
		return CAUSE_BROKEN_LIST;
	return inquiry->is_pointer ? CAUSE_BAD_POINTER : CAUSE_BAD_VALUE;
}

/* A function that stores what its caller has made, or been given by another, has had no choice. */
static void choose_giver(struct inquiry *inquiry, const struct link *link, struct callers *callers)
{
	const struct why *why = &inquiry->why;
	size_t end = link + 1 < inquiry->links + inquiry->nr_links ? link[1].step : why->nr_steps;

	if (end == why->nr_steps && why->end != WHY_END_CONSTANT)
		return;
	for (size_t i = link->step + 1; i < end && why->steps[i].kind != WHY_COMPUTE; i++) {
		int level = callers_find(callers,
					 code_at(inquiry, why->steps[i].ip, why->steps[i].tsc));

		if (level > (int)callers->chooser &&
		    module_of(callers->all[level].fn) == module_of(chooser_of(callers)))
			callers_choose(callers, level);
	}
}

/* NULL and poison are stored as constants, so a store that may have been of anything was not. */
static const struct sighting *best_store(struct inquiry *inquiry, const struct link *link)
{
	bool is_constant = is_stored_as_constant(inquiry, &link->read);
	const struct writers *writers = &link->writers;

	if (has_store(link))
		return &writers->last;
	return writers->nr_rivals &&
	       (writers->is_outdone || writers->rivals->score >= FIELD_SCORE) &&
	       (writers->rivals->has_value || !is_constant) ?
		       writers->rivals :
		       NULL;
}

/* The oldest store of the value as it is, unless a newer one is by closer code. */
static const struct link *guilty_link(struct inquiry *inquiry, struct callers *guilty)
{
	const struct link *best = NULL;

	for (const struct link *link = inquiry->links; link && link <= origin_link(inquiry);
	     link++) {
		const struct sighting *store = best_store(inquiry, link);
		struct callers callers;

		if (!store || (best && !has_store(link) &&
			       store->score < GOOD_SCORE))
			break;
		callers_at(inquiry, &store->at, store->ip, &callers);
		/* Zeros in a new object, or a count, are no reason to pass them on. */
		if (best &&
		    ((!chooser_affinity(inquiry, &callers) && chooser_affinity(inquiry, guilty)) ||
		     callers_have(&callers, FN_SLAB_ALLOC) ||
		     same_function(chooser_of(&callers), chooser_of(&inquiry->failure))))
			continue;
		best = link;
		*guilty = callers;
	}
	return best;
}

/* Whether the store has only counted on from what was in the word. */
static bool is_count(const struct inquiry *inquiry, const struct link *link)
{
	return !inquiry->is_pointer && has_store(link) &&
	       (link->writers.last.added ||
		(link + 1 < inquiry->links + inquiry->nr_links &&
		 link[1].read.address == link->read.address));
}

/* It has linked an entry, or filled in a new object in the place of one that others may know. */
static bool is_routine(struct inquiry *inquiry, const struct link *link,
		       const struct callers *callers)
{
	struct life life;

	if (link->writers.last.is_link && can_be_pointer(inquiry->in, link->read.value.value))
		return true;
	return life_of(inquiry, &link->read, &life) && life.allocation &&
	       life.allocation + 1 < life.events + life.nr_events &&
	       life.allocation[1].follows_module && is_by_maker(inquiry, &link->read, callers) &&
	       !is_one_call(callers, &inquiry->failure);
}

/* No value bears the store out, and another function may have set the word since. */
static bool has_later_setter(struct inquiry *inquiry, const struct link *link)
{
	const struct writers *writers = &link->writers;

	return (!writers->last.has_value || !link->read.value.known) && writers->nr_rivals &&
	       writers->rivals->score >= FIELD_SCORE &&
	       !same_function(code_at(inquiry, writers->rivals->ip, writers->rivals->at.tsc),
			      code_at(inquiry, writers->last.ip, writers->last.at.tsc));
}

static enum confidence confidence_in(struct inquiry *inquiry, const struct link *link,
				     const struct callers *callers)
{
	const struct writers *writers = &link->writers;

	if (!chooser_affinity(inquiry, callers) || (writers->last.is_update && has_store(link)) ||
	    same_function(chooser_of(callers), chooser_of(&inquiry->failure)))
		return CONFIDENCE_POSSIBLE;
	/* Of two values that a check has compared, it may be the other that is wrong. */
	if (inquiry->has_other_operand)
		return CONFIDENCE_POSSIBLE;
	/* A number may be right where it was stored, and the pointer to that place be wrong. */
	if (has_store(link) && is_garbage(inquiry, &link->read) &&
	    (!writers->last.has_value || !inquiry->stray))
		return CONFIDENCE_POSSIBLE;
	if (has_store(link))
		return is_count(inquiry, link) || is_routine(inquiry, link, callers) ||
		       has_later_setter(inquiry, link) ?
		       CONFIDENCE_POSSIBLE : CONFIDENCE_LIKELY;
	/* Many delete entries, and rightly so if a list still leads to the entry. */
	if (is_list_poison(inquiry, &link->read) && link->is_checked)
		return CONFIDENCE_POSSIBLE;
	/* Without memory, nothing could have refuted it. */
	return inquiry->in->name && data_is_available(inquiry->in) && !callers->chooser &&
	       writers->rivals->score > GOOD_SCORE &&
	       writers->rivals->has_value && (link->read.displacement || link->read.value.value) &&
	       (writers->nr_rivals == 1 || writers->rivals[1].score < writers->rivals->score) ?
	       CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE;
}

static void tell_copies(struct inquiry *inquiry, const struct link *link)
{
	char place[2 * DATA_TEXT_MAX];
	struct callers callers;

	while (link-- > inquiry->links) {
		callers_at(inquiry, &link->writers.last.at, link->writers.last.ip, &callers);
		blame(inquiry, CONFIDENCE_POSSIBLE,
		      tell(inquiry, EVIDENCE_STORE, &callers, "copied it to %s",
			   place_text(inquiry, link, place)));
	}
}

static const struct evidence *tell_store(struct inquiry *inquiry, const struct link *link,
					 const struct callers *callers)
{
	char value[DATA_TEXT_MAX];

	if (!has_store(link))
		return tell(inquiry, EVIDENCE_FIELD_STORE, callers,
			    "made a store that fits, to an unknown address");
	if (link->writers.last.is_update)
		return tell(inquiry, EVIDENCE_STORE, callers, "changed the word");
	return tell(inquiry, EVIDENCE_STORE, callers, "stored %s there",
		    value_text(inquiry, &link->read, value));
}

/* The last to count need not be who has miscounted. A count that ran out was taken from. */
static void blame_counters(struct inquiry *inquiry, const struct link *link)
{
	struct read count = link->read;
	bool has_run_out = !count.value.value || count.value.value >> (8 * count.size - 1) & 1;
	struct callers callers;
	struct sighting *all;
	struct life life;
	size_t nr;

	count.value = (struct bits){ };
	nr = find_all_writers(inquiry, &count, &all);
	if (life_of(inquiry, &count, &life) && life.allocation) {
		while (nr && is_before(&all[nr - 1].at, &life.allocation->at))
			nr--;
	}
	for (unsigned int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < nr && inquiry->cause->nr_suspects < MAX_RIVALS; i++) {
			bool fits = has_run_out ? all[i].added < 0 : all[i].added > 0;

			if (all[i].kind != SEEN_STORE || all[i].is_fill || fits == pass ||
			    callers_find(&inquiry->failure,
					 code_at(inquiry, all[i].ip, all[i].at.tsc)) >= 0)
				continue;
			callers_at(inquiry, &all[i].at, all[i].ip, &callers);
			if (chooser_affinity(inquiry, &callers))
				suspect(inquiry, EVIDENCE_STORE, &callers,
					"also changed the count");
		}
	}
	free(all);
}

bool explain_store(struct inquiry *inquiry)
{
	struct callers callers;
	const struct link *link = guilty_link(inquiry, &callers);
	bool is_own;

	if (!link)
		return false;
	if (has_store(link))
		choose_giver(inquiry, link, &callers);
	inquiry->cause->kind = kind_of(inquiry, link, best_store(inquiry, link), &callers);
	say_held(inquiry, link);
	if (inquiry->cause->kind == CAUSE_RACE)
		cause_say(inquiry->cause, " Another CPU stored that while it was in use.");
	is_own = same_function(chooser_of(&callers), chooser_of(&inquiry->failure));
	if (is_own && is_count(inquiry, link))
		blame_counters(inquiry, link);
	else
		suspect_wrong_object(inquiry, link);
	blame(inquiry, inquiry->cause->nr_suspects ? CONFIDENCE_POSSIBLE :
						     confidence_in(inquiry, link, &callers),
	      tell_store(inquiry, link, &callers));
	if (!is_own && is_count(inquiry, link))
		blame_counters(inquiry, link);
	tell_copies(inquiry, link);
	if (!has_store(link) && !confidence_in(inquiry, link, &callers))
		suspect_old_damage(inquiry, link);
	tell_load(inquiry, inquiry->links);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_outdone(inquiry, link);
	if (!has_store(link) || link->writers.last.is_update)
		suspect_rivals(inquiry, link);
	suspect_neighbours(inquiry, &callers);
	suspect_rivals(inquiry, origin_link(inquiry));
	return true;
}
