// SPDX-License-Identifier: GPL-2.0
/* Who stored the bad value; or, if it never was in memory, who made it or failed to check it. */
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
		suspect(inquiry, EVIDENCE_STORE, &callers, "is the last that is known to have set it");
}

bool is_list_poison(struct inquiry *inquiry, const struct read *read)
{
	struct data_name name;

	return read->value.known == ALL_BITS &&
	       data_name_of(inquiry->in, read->value.value, USED_AS_POINTER, 0, &name) &&
	       name.kind == DATA_POISON && strstr(name.name, "LIST_");
}

bool can_be_pointer(const struct input *in, u64 value)
{
	return is_kernel_pointer(value) && data_is_canonical(in, value);
}

bool is_garbage(struct inquiry *inquiry, const struct read *read)
{
	struct data_name name;

	if (read->value.known == ALL_BITS && read->value.value &&
	    read->value.value == inquiry->stray)
		return true;
	return inquiry->is_pointer && read->size == sizeof(u64) && read->value.known == ALL_BITS &&
	       read->value.value && !can_be_pointer(inquiry->in, read->value.value) &&
	       (!data_name_of(inquiry->in, read->value.value, USED_AS_POINTER, 0, &name) ||
		name.kind == DATA_USER || name.kind == DATA_NULL);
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
	bool is_constant = (inquiry->is_pointer && link->read.value.known == ALL_BITS &&
			    !link->read.value.value) || is_list_poison(inquiry, &link->read);
	const struct writers *writers = &link->writers;

	if (has_store(link))
		return &writers->last;
	return writers->nr_rivals && writers->rivals->score >= AFFINITY_NEAR + MATCH_FIELD &&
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
	if (has_store(link) && !writers->last.has_value && is_garbage(inquiry, &link->read))
		return CONFIDENCE_POSSIBLE;
	if (has_store(link))
		return CONFIDENCE_LIKELY;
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

/* Whether the function that failed has only counted on from what was in the word. */
static bool is_own_count(struct inquiry *inquiry, const struct link *link,
			 const struct callers *callers)
{
	return !inquiry->is_pointer && has_store(link) &&
	       same_function(chooser_of(callers), chooser_of(&inquiry->failure)) &&
	       (link->writers.last.added ||
		(link + 1 < inquiry->links + inquiry->nr_links &&
		 link[1].read.address == link->read.address));
}

/* Then it is one of the others that has miscounted. A count that ran out was taken from. */
static void blame_counters(struct inquiry *inquiry, const struct link *link)
{
	struct read count = link->read;
	bool has_run_out = !count.value.value || count.value.value >> (8 * count.size - 1) & 1;
	struct callers callers;
	struct sighting *all;
	size_t nr;

	count.value = (struct bits){ };
	nr = find_all_writers(inquiry, &count, &all);
	for (unsigned int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < nr && inquiry->cause->nr_suspects < MAX_RIVALS - 1; i++) {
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

	if (!link)
		return false;
	if (has_store(link))
		choose_giver(inquiry, link, &callers);
	inquiry->cause->kind = kind_of(inquiry, link, best_store(inquiry, link), &callers);
	say_held(inquiry, link);
	if (inquiry->cause->kind == CAUSE_RACE)
		cause_say(inquiry->cause, " Another CPU stored that while it was in use.");
	if (is_own_count(inquiry, link, &callers))
		blame_counters(inquiry, link);
	else
		suspect_wrong_object(inquiry, link);
	blame(inquiry, inquiry->cause->nr_suspects ? CONFIDENCE_POSSIBLE :
						     confidence_in(inquiry, link, &callers),
	      tell_store(inquiry, link, &callers));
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

/* The function that has made the value, if it has returned since. */
static void suspect_maker(struct inquiry *inquiry)
{
	const struct why_step *first = &inquiry->why.steps[inquiry->why.nr_steps - 1];
	const struct function *fn = code_at(inquiry, first->ip, first->tsc);
	struct act act = inquiry->failure.act;

	act.address = first->ip;
	act.tsc = first->tsc;
	if (inquiry->why.end == WHY_END_CONSTANT && fn && callers_find(&inquiry->failure, fn) < 0)
		blame(inquiry, CONFIDENCE_POSSIBLE,
		      cause_tell(inquiry->cause, EVIDENCE_VALUE, &act, "made it and returned it"));
}

/* Whether the maker of the value is code whose result every caller has to check. */
static bool may_fail(const struct inquiry *inquiry)
{
	const struct why_step *first = &inquiry->why.steps[inquiry->why.nr_steps - 1];

	return inquiry->why.end != WHY_END_CONSTANT ||
	       !function_is(code_at(inquiry, first->ip, first->tsc), FN_ITERATOR);
}

bool explain_own_value(struct inquiry *inquiry)
{
	const struct why *why = &inquiry->why;
	struct callers receiver = inquiry->failure;
	bool is_known = why->end == WHY_END_CONSTANT || why->end == WHY_END_USER;
	bool is_trap = inquiry->in->cause->reason == PTLOG_FREEZE_OOPS;

	if (inquiry->nr_links || !chooser_of(&receiver))
		return false;
	for (size_t i = 0; i < why->nr_steps && why->end == WHY_END_CONSTANT; i++) {
		int level = callers_find(&receiver,
					 code_at(inquiry, why->steps[i].ip, why->steps[i].tsc));

		if (level > (int)receiver.chooser &&
		    (module_of(receiver.all[level].fn) || !chooser_of(&receiver)->module))
			callers_choose(&receiver, level);
	}
	inquiry->cause->kind = !is_trap ? CAUSE_OWN_CHECK : !why->nr_steps || !is_known ?
			       CAUSE_NOT_FOUND : inquiry->is_pointer ? CAUSE_BAD_POINTER :
								       CAUSE_BAD_VALUE;
	if (why->nr_steps && is_known)
		cause_say(inquiry->cause, why->end == WHY_END_USER ?
			  "The value came from user space, and was not checked." :
			  "The value was made on the way to the failure, and not stored before.");
	suspect(inquiry, EVIDENCE_USE, &receiver, receiver.chooser == inquiry->failure.chooser ?
		"is where it failed" : "passed the value on unchecked");
	/* A number that a function returns may be its answer to damage that it has met. */
	if (inquiry->cause->nr_suspects && is_trap && why->nr_steps && is_known &&
	    (inquiry->is_pointer || why->end == WHY_END_USER) && !is_generic(inquiry) &&
	    may_fail(inquiry))
		inquiry->cause->suspects->confidence = CONFIDENCE_LIKELY;
	if (why->nr_steps && is_trap)
		suspect_maker(inquiry);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_neighbours(inquiry, &inquiry->failure);
	return true;
}
