// SPDX-License-Identifier: GPL-2.0
/*
 * Two frees of one object with no allocation between them. Unless the allocator checks for that,
 * it gives the object to two owners, and the failure comes later and anywhere.
 */
#include "lib/causes/inquiry.h"

static bool is_second_free(struct inquiry *inquiry, const struct slab_event *event)
{
	struct survey *survey = &inquiry->survey;

	return event + 1 < survey->events + survey->nr_events && event[1].object == event->object &&
	       event->is_free && event[1].is_free && event[1].at.tsc >= survey_notes_since(survey);
}

static void blame_both(struct inquiry *inquiry, u64 object, const struct freeing *first,
		       const struct freeing *second, enum confidence confidence)
{
	struct data_name name;

	inquiry->cause->kind = CAUSE_DOUBLE_FREE;
	cause_say(inquiry->cause, "The %s object at 0x%" PRIx64 " was freed twice.",
		  slab_object(inquiry->in, object, &name) ? name.name : "slab", object);
	relate_module(inquiry, module_of(chooser_of(&first->by)));
	blame(inquiry, confidence, tell_free(inquiry, first, "it"));
	blame(inquiry, confidence, tell_free(inquiry, second, "it again"));
	suspect_neighbours(inquiry, &first->by);
	suspect_neighbours(inquiry, &second->by);
	if (!same_function(chooser_of(&inquiry->failure), chooser_of(&second->by)))
		tell_use(inquiry);
}

static void blame_pair(struct inquiry *inquiry, const struct slab_event *event,
		       enum confidence confidence)
{
	struct freeing first, second;

	freeing_of_event(inquiry, event + 1, &first);
	freeing_of_event(inquiry, event, &second);
	blame_both(inquiry, event->object, &first, &second, confidence);
}

/* Objects that come in bulk have no note of their allocation, so their frees follow each other. */
static bool takes_notes(const struct life *life, const struct slab_event *event)
{
	return !comes_in_bulk(&life->name) || (event->follows_module && event[1].follows_module);
}

/* The allocator has found an object on its list that it had given out. A free may be very old. */
static bool try_given_twice(struct inquiry *inquiry, const struct read *read,
			    const struct life *life)
{
	const struct freeing *pair[2] = { };
	struct freeing *frees;
	size_t nr, found = 0;

	if (!life->nr_events || life->events->is_free ||
	    !function_is(code_at(inquiry, read->ip, 0), FN_SLAB_ALLOC))
		return false;
	nr = life_frees(inquiry, life, &read->at, &frees);
	for (size_t i = 0; i < nr && found < ARRAY_SIZE(pair); i++) {
		if (chooser_affinity(inquiry, &frees[i].by))
			pair[found++] = &frees[i];
	}
	if (found)
		blame_both(inquiry, life->name.base, pair[found - 1], pair[0], CONFIDENCE_POSSIBLE);
	free(frees);
	return found;
}

static bool try_object(struct inquiry *inquiry, const struct read *read)
{
	struct life life;

	if (!life_of(inquiry, read, &life))
		return false;
	for (const struct slab_event *event = life.events; event < life.events + life.nr_events;
	     event++) {
		if (is_second_free(inquiry, event) && takes_notes(&life, event)) {
			blame_pair(inquiry, event, CONFIDENCE_LIKELY);
			return true;
		}
	}
	return try_given_twice(inquiry, read, &life);
}

/* The free within which the failure was. */
static const struct slab_event *failed_free(struct inquiry *inquiry)
{
	const struct track *track = inquiry->report->focus->track;
	const struct slab_event *last = NULL;
	struct survey *survey = &inquiry->survey;

	if (!track || !callers_have(&inquiry->failure, FN_SLAB_FREE))
		return NULL;
	survey_all(survey);
	for (const struct slab_event *event = survey->events;
	     event < survey->events + survey->nr_events; event++) {
		if (event->is_free && &inquiry->in->streams[event->at.lane] == track->stream &&
		    (!last || event->at.age < last->at.age))
			last = event;
	}
	return last;
}

/* The allocator has noticed it, but the first free may be older than the trace. */
static bool try_failed_free(struct inquiry *inquiry)
{
	const struct slab_event *event = failed_free(inquiry);
	struct freeing second = { inquiry->failure, event }, *frees = NULL;
	struct life life;
	size_t nr = 0, first = 0;

	if (event && life_before(inquiry, event, &life) &&
	    (life.nr_events ?
		     life.events->is_free :
		     inquiry->in->cause->reason != PTLOG_FREEZE_SLAB || !inquiry->nr_links))
		nr = life_frees(inquiry, &life, &event->at, &frees);
	/* The record may have the second already. */
	while (first < nr && !frees[first].event && frees[first].by.act.tsc >= event->at.tsc)
		first++;
	if (first < nr)
		blame_both(inquiry, event->object, &frees[first], &second,
			   frees[first].event || life.is_free ? CONFIDENCE_LIKELY :
								CONFIDENCE_POSSIBLE);
	free(frees);
	return first < nr;
}

bool explain_double_free(struct inquiry *inquiry)
{
	if (try_failed_free(inquiry))
		return true;
	for (const struct link *link = inquiry->links; link < inquiry->links + inquiry->nr_links;
	     link++) {
		if (try_object(inquiry, &link->read) ||
		    (link->nr_holders && try_object(inquiry, link->holders)))
			return true;
	}
	return false;
}

/* The load of the pointer that the driver has given to @freeing; false if it is unknown. */
static bool find_freed_pointer(struct inquiry *inquiry, const struct freeing *freeing,
			       struct read *pointer)
{
	const struct window *window = inquiry->values->window;
	const struct step *step =
		survey_step_of(&inquiry->survey, &freeing->event->at, freeing->by.act.address);

	step = step ? register_load(window, step, X86_RDI) : NULL;
	if (step)
		*pointer = read_of(inquiry, step);
	return step && pointer->address;
}

/* Whether the pointer of @second has been where it was since before @first. */
static bool is_kept(struct inquiry *inquiry, const struct freeing *first,
		    const struct freeing *second)
{
	struct writers stored;
	struct read pointer;

	if (!first->event || !find_freed_pointer(inquiry, second, &pointer))
		return false;
	find_writers(inquiry, &pointer, &stored);
	return stored.last.kind == SEEN_STORE && is_before(&stored.last.at, &first->event->at) &&
	       !(pointer.has_base && stored.nr_rivals && stored.rivals->score >= GOOD_SCORE);
}

/* The object may have had other owners between the two frees. */
bool blame_stale_free(struct inquiry *inquiry, const struct life *life,
		      const struct freeing *second, const struct freeing *first)
{
	const struct slab_event *event = second->event;
	enum confidence confidence;

	if (!event || !first || event + 1 == life->events + life->nr_events ||
	    !chooser_affinity(inquiry, &second->by))
		return false;
	confidence = is_kept(inquiry, first, second) ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE;
	if (!confidence && !is_second_free(inquiry, event))
		return false;
	inquiry->cause->kind = CAUSE_DOUBLE_FREE;
	cause_say(inquiry->cause, " It was freed by a pointer that had been freed before.");
	blame(inquiry, confidence, tell_free(inquiry, first, "it, and kept the pointer"));
	blame(inquiry, confidence, tell_free(inquiry, second, "it again"));
	return true;
}

static bool has_close_store(const struct inquiry *inquiry)
{
	const struct sighting *store = &origin_link(inquiry)->writers.last;

	return store->kind == SEEN_STORE &&
	       affinity_of(inquiry, module_of(code_at(inquiry, store->ip, store->at.tsc)),
			   store->ip);
}

bool explain_any_double_free(struct inquiry *inquiry)
{
	struct survey *survey = &inquiry->survey;
	const struct slab_event *newest = NULL;
	struct life life;

	if (!inquiry->nr_links || (has_close_store(inquiry) &&
				   !callers_have(&inquiry->failure, FN_ALLOCATOR)))
		return false;
	survey_all(survey);
	for (const struct slab_event *event = survey->events;
	     event < survey->events + survey->nr_events; event++) {
		if (is_second_free(inquiry, event) &&
		    (!newest || is_before(&newest->at, &event->at)) &&
		    (event->follows_module || event[1].follows_module) &&
		    life_before(inquiry, event, &life) && takes_notes(&life, event))
			newest = event;
	}
	if (newest)
		blame_pair(inquiry, newest, callers_have(&inquiry->failure, FN_ALLOCATOR) ?
					    CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE);
	return newest;
}
