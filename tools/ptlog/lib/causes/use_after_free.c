// SPDX-License-Identifier: GPL-2.0
/*
 * Whether the bad value lay in an object that had been freed. One that is still free is a clear
 * case. If it has a new owner, the pointer to it must be older than that owner.
 */
#include "lib/causes/inquiry.h"

/* How far from the failure a word may be, as &dependency.distance counts. */
#define INPUT_DISTANCE	3

/**
 * struct stale - a pointer that may have outlived its object
 * @use: the load through it
 * @holder: the load of the pointer itself, or NULL
 * @link: that has them
 * @life: the object
 * @frees: newest first
 * @nr_frees: the number of elements in @frees
 * @stored: who wrote the pointer, if there is a @holder
 * @owner: who made the newest allocation, if there was one
 * @is_input: the word is not the bad one, so only a clear case counts
 */
struct stale {
	const struct read *use;
	const struct read *holder;
	const struct link *link;
	struct life life;
	struct freeing *frees;
	size_t nr_frees;
	struct writers stored;
	struct callers owner;
	bool is_input;
};

static const struct freeing *closest_free(const struct inquiry *inquiry, const struct stale *stale)
{
	const struct freeing *best = NULL;

	for (const struct freeing *each = stale->frees; each < stale->frees + stale->nr_frees;
	     each++)
		if (!best ||
		    chooser_affinity(inquiry, &each->by) > chooser_affinity(inquiry, &best->by))
			best = each;
	return best;
}

static bool is_pointer_older(const struct stale *stale, const struct slab_event *event)
{
	for (size_t i = 0; i < stale->stored.nr_rivals; i++) {
		const struct sighting *rival = &stale->stored.rivals[i];

		/* A pointer to a new object comes with its value, and fits the member. */
		if (!is_before(&rival->at, &event->at) &&
		    (stale->stored.last.kind != SEEN_STORE ||
		     (rival->has_value && rival->score > GOOD_SCORE)))
			return false;
	}
	if (stale->stored.last.kind)
		return is_before(&stale->stored.last.at, &event->at);
	return stale->holder && stale->holder->address;
}

/* A pointer that was stored after @freeing is a copy, whose age says nothing. */
static bool is_copy_after(const struct stale *stale, const struct freeing *freeing)
{
	return stale->stored.last.kind == SEEN_STORE && freeing->event &&
	       is_before(&freeing->event->at, &stale->stored.last.at);
}

/* Where the object that @event has freed was made, or 0. */
static u64 birthplace(struct inquiry *inquiry, const struct life *life,
		      const struct slab_event *event)
{
	struct callers maker;

	if (!event || ++event == life->events + life->nr_events || event->is_free)
		return 0;
	callers_at(inquiry, &event->at, 0, &maker);
	return maker.act.address;
}

/* When the word was last stored as a member of its object. False if that is unknown. */
static bool find_last_member(struct inquiry *inquiry, const struct stale *stale,
			     struct position *at)
{
	return stale->use == &stale->link->read && is_garbage(inquiry, stale->use) &&
	       last_as_member(inquiry, stale->use, at);
}

/*
 * The first free after the pointer was stored, if that is by code as close as any. But where an
 * object of the same kind has taken the place of the first, a pointer whose store was not seen may
 * be to either. Without a pointer, it is the end of the last object that had the word as a member.
 */
static const struct freeing *guilty_free(struct inquiry *inquiry, const struct stale *stale)
{
	const struct freeing *best = closest_free(inquiry, stale);
	enum affinity affinity = chooser_affinity(inquiry, &best->by);
	struct position member;
	bool has_member = (!stale->holder || (stale->life.is_free && is_copy_after(stale, best))) &&
			  stale->nr_frees > 1 && find_last_member(inquiry, stale, &member);

	for (const struct freeing *each = best + 1; each < stale->frees + stale->nr_frees; each++) {
		if (chooser_affinity(inquiry, &each->by) != affinity || !each->event)
			continue;
		if (has_member ? is_before(&member, &each->event->at) :
				 is_pointer_older(stale, each->event) &&
				 (stale->stored.last.kind == SEEN_STORE ||
				  birthplace(inquiry, &stale->life, each->event) !=
					birthplace(inquiry, &stale->life, best->event)))
			best = each;
	}
	return best;
}

static bool is_poisoned(struct inquiry *inquiry, const struct stale *stale)
{
	const struct read *use = stale->use;

	return has_bits(use->value, size_mask(use->size)) &&
	       is_freed_poison(use->value.value & size_mask(use->size));
}

static bool is_written_by(struct inquiry *inquiry, const struct link *link,
			  const struct callers *call)
{
	const struct sighting *store = likeliest_store(&link->writers);
	struct callers writer;

	if (!store->kind)
		return false;
	callers_at(inquiry, &store->at, store->ip, &writer);
	return is_one_call(&writer, call);
}

/* Whether the word has been given a number, and nothing speaks for the pointer being as new. */
static bool has_number(const struct stale *stale)
{
	const struct sighting *store = &stale->link->writers.last;

	return !stale->holder && store->kind == SEEN_STORE &&
	       (store->is_number || (store->has_value && store->value < PAGE_BYTES));
}

/* Whether the memory now holds another kind of object, whose maker has no use for the word. */
static bool is_new_owners(struct inquiry *inquiry, const struct stale *stale,
			  const struct freeing *freeing)
{
	const struct read *use = stale->use;
	struct position member;

	if (use != &stale->link->read ||
	    birthplace(inquiry, &stale->life, freeing->event) == stale->owner.act.address)
		return false;
	return (callers_have(&stale->owner, FN_DUPLICATE) ||
		!chooser_affinity(inquiry, &inquiry->failure) ||
		(callers_find(&inquiry->failure, chooser_of(&stale->owner)) < 0 &&
		 is_garbage(inquiry, use) && is_written_by(inquiry, stale->link, &stale->owner))) &&
	       (has_number(stale) || !last_as_member(inquiry, use, &member) ||
		!is_before(&stale->life.allocation->at, &member));
}

/* The object has a new owner, or may have one. */
static bool is_stale(struct inquiry *inquiry, const struct stale *stale,
		     const struct freeing *freeing)
{
	const struct slab_event *allocation = stale->life.allocation;
	u64 entered = driver_entry(&inquiry->failure).entered;

	if (!allocation || !chooser_affinity(inquiry, &freeing->by))
		return false;
	if (stale->is_input)
		return stale->stored.last.kind == SEEN_STORE && is_pointer_older(stale, allocation);
	/* The call that failed has had the pointer in a register all the while. */
	if (!stale->holder && stale->use == &stale->link->read && entered &&
	    freeing->by.act.tsc > entered &&
	    freeing->by.act.task.pid != inquiry->failure.act.task.pid &&
	    stale->owner.act.task.pid != inquiry->failure.act.task.pid)
		return true;
	/* One of the kernel's own lists has the entry twice: from this life, and from the last. */
	if (!chooser_affinity(inquiry, &inquiry->failure) && is_list_poison(inquiry, stale->use) &&
	    callers_have(&inquiry->failure, FN_TIMER))
		return true;
	/* A pointer that is newer than the owner may yet be a copy of an older one. */
	if (stale->stored.last.kind == SEEN_STORE &&
	    !is_before(&stale->stored.last.at, &allocation->at))
		return is_garbage(inquiry, stale->use) && is_new_owners(inquiry, stale, freeing);
	if (chooser_affinity(inquiry, &stale->owner) < chooser_affinity(inquiry, &freeing->by))
		return true;
	/* The owner is another driver, and not the one that has failed. */
	if (!is_one_driver(&stale->owner, &freeing->by) &&
	    !is_one_driver(&stale->owner, &inquiry->failure))
		return true;
	return (stale->holder && stale->holder->address && is_pointer_older(stale, allocation)) ||
	       is_new_owners(inquiry, stale, freeing);
}

static void tell_story(struct inquiry *inquiry, const struct stale *stale)
{
	const struct sighting *store = &stale->link->writers.last;
	const struct slab_event *allocation = stale->life.allocation;
	char text[DATA_TEXT_MAX];
	struct callers callers;

	if (allocation && !stale->life.is_free)
		tell(inquiry, EVIDENCE_ALLOCATION, &stale->owner, "was given the same memory");
	if (stale->holder) {
		callers_at(inquiry, &stale->holder->at, stale->holder->ip, &callers);
		tell(inquiry, EVIDENCE_LOAD, &callers, "took the stale pointer from %s",
		     word_text(inquiry, stale->holder, text));
	}
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	if (store->kind == SEEN_STORE && stale->use == &stale->link->read) {
		callers_at(inquiry, &store->at, store->ip, &callers);
		if (chooser_affinity(inquiry, &callers))
			suspect(inquiry, EVIDENCE_STORE, &callers, "stored the bad value in it");
	}
}

/*
 * A write to a free object spoils the allocator's own list, or the next owner's data. Returns such
 * a store, and fills in @writer; or NULL.
 */
static const struct sighting *late_store(struct inquiry *inquiry, const struct stale *stale,
					 const struct freeing *freeing, struct callers *writer)
{
	const struct writers *writers = &stale->link->writers;
	const struct sighting *store = writers->nr_rivals ? writers->rivals : &writers->last;

	if (!store->kind || stale->use != &stale->link->read ||
	    (freeing->event && is_before(&store->at, &freeing->event->at)))
		return NULL;
	callers_at(inquiry, &store->at, store->ip, writer);
	if (!chooser_affinity(inquiry, writer) || callers_have(writer, FN_ALLOCATOR))
		return NULL;
	return stale->life.is_free || !stale->life.allocation ||
	       !is_one_driver(writer, &stale->owner) ? store : NULL;
}

static void blame_late_store(struct inquiry *inquiry, const struct sighting *store,
			     const struct callers *writer)
{
	blame(inquiry, CONFIDENCE_POSSIBLE,
	      tell(inquiry, evidence_of(store), writer, "%s to it after that",
		   store->kind == SEEN_STORE ? "wrote" : "may have written"));
}

/* Then it should have known. */
static bool has_had_it_freed(const struct callers *writer, const struct freeing *freeing)
{
	return is_one_call(writer, &freeing->by) &&
	       callers_find(&freeing->by, chooser_of(writer)) > (int)freeing->by.chooser;
}

/* The one before @freeing that is by code as close, or NULL. */
static const struct freeing *older_free(struct inquiry *inquiry, const struct stale *stale,
					const struct freeing *freeing)
{
	for (const struct freeing *each = freeing + 1; each < stale->frees + stale->nr_frees;
	     each++) {
		if (chooser_affinity(inquiry, &each->by) >= chooser_affinity(inquiry, &freeing->by))
			return each;
	}
	return NULL;
}

/* No other function that is as close has freed an object in that place. */
static bool is_only(struct inquiry *inquiry, const struct stale *stale,
		    const struct freeing *freeing)
{
	for (const struct freeing *each = stale->frees; each < stale->frees + stale->nr_frees;
	     each++) {
		if (chooser_of(&each->by) != chooser_of(&freeing->by) &&
		    chooser_affinity(inquiry, &each->by) >=
			    chooser_affinity(inquiry, &freeing->by) &&
		    (stale->stored.last.kind != SEEN_STORE || !each->event ||
		     is_copy_after(stale, freeing) ||
		     !is_before(&each->event->at, &stale->stored.last.at)))
			return false;
	}
	return true;
}

/*
 * A function that frees what it takes from a list is at fault only if its pointer is older than
 * that free. Another may have put the entry back.
 */
static bool may_be_given_back(struct inquiry *inquiry, const struct stale *stale,
			      const struct freeing *freeing)
{
	const struct sighting *store = &stale->stored.last;

	if (is_led_back(inquiry, stale->link))
		return true;
	return same_function(chooser_of(&freeing->by), chooser_of(&inquiry->failure)) &&
	       stale->holder && is_before(&freeing->by.at, &stale->holder->at) &&
	       !is_one_object(inquiry, stale->life.name.base, stale->holder->address) &&
	       (store->kind != SEEN_STORE || stale->stored.nr_rivals ||
		!is_before(&store->at, &freeing->by.at));
}

static void blame_free(struct inquiry *inquiry, const struct stale *stale,
		       const struct freeing *freeing)
{
	bool is_sure =
		!stale->is_input && !may_be_given_back(inquiry, stale, freeing) &&
		((chooser_affinity(inquiry, &freeing->by) && is_only(inquiry, stale, freeing)) ||
		 (stale->nr_frees == 1 && freeing->event));
	const struct sighting *late;
	char what[DATA_TEXT_MAX];
	struct callers writer;
	bool is_late_first;

	inquiry->cause->kind = CAUSE_USE_AFTER_FREE;
	cause_say(inquiry->cause, "The %s object at 0x%" PRIx64 " was used after it was freed%s.",
		  stale->life.name.name, stale->life.name.base,
		  stale->life.is_free || !stale->life.allocation ? "" : " and given out again");
	relate_module(inquiry, module_of(chooser_of(&freeing->by)));
	late = late_store(inquiry, stale, freeing, &writer);
	is_late_first = late && (has_had_it_freed(&writer, freeing) ||
				 (may_be_given_back(inquiry, stale, freeing) &&
				  !same_function(chooser_of(&writer),
						 chooser_of(&inquiry->failure))));
	if (is_late_first)
		blame_late_store(inquiry, late, &writer);
	/* The kernel frees some objects only a while after their owner has given them up. */
	if (!chooser_affinity(inquiry, &freeing->by))
		blame_release(inquiry, FN_DESTROY, stale->life.name.base, 1, true);
	if (freeing->event &&
	    blame_last_put(inquiry, &freeing->event->at, freeing->event->object, stale->holder))
		blame(inquiry, CONFIDENCE_POSSIBLE, tell_free(inquiry, freeing, "it"));
	else if (!blame_deferrer(inquiry, freeing, stale->holder) &&
		 !blame_stale_free(inquiry, &stale->life, freeing,
				   older_free(inquiry, stale, freeing)))
		blame(inquiry, is_sure ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE,
		      tell_free(inquiry, freeing, "it"));
	if (late && !is_late_first)
		blame_late_store(inquiry, late, &writer);
	suspect_neighbours(inquiry, &freeing->by);
	tell_story(inquiry, stale);
	for (const struct freeing *each = stale->frees; each < stale->frees + stale->nr_frees;
	     each++) {
		if (each != freeing && chooser_affinity(inquiry, &each->by))
			suspect(inquiry, each->event ? EVIDENCE_FREE : EVIDENCE_LAST_FREE,
				&each->by, "also freed %s",
				address_text(inquiry, stale->life.name.base, what));
	}
}

/* The newest by close code other than the function that failed, or NULL. */
static const struct freeing *free_by_other(struct inquiry *inquiry, const struct stale *stale)
{
	for (const struct freeing *each = stale->frees; each < stale->frees + stale->nr_frees;
	     each++) {
		if (chooser_affinity(inquiry, &each->by) &&
		    !same_function(chooser_of(&each->by), chooser_of(&inquiry->failure)))
			return each;
	}
	return NULL;
}

static bool judge(struct inquiry *inquiry, struct stale *stale)
{
	const struct freeing *freeing = closest_free(inquiry, stale);
	bool is_free = stale->life.is_free || is_poisoned(inquiry, stale);

	if ((!is_free || stale->is_input) && !chooser_affinity(inquiry, &freeing->by))
		return false;
	if (stale->holder && stale->life.nr_events)
		find_writers(inquiry, stale->holder, &stale->stored);
	if (stale->life.allocation)
		callers_at(inquiry, &stale->life.allocation->at, 0, &stale->owner);
	freeing = guilty_free(inquiry, stale);
	/* The list was broken before, as by the free of an entry that stayed on it. */
	if (is_led_back(inquiry, stale->link))
		freeing = free_by_other(inquiry, stale) ?: freeing;
	/* An address may be wrong, and be that of an object which was done with just before. */
	if (stale->is_input &&
	    same_function(chooser_of(&freeing->by), chooser_of(&inquiry->failure)))
		return false;
	if (is_free || is_stale(inquiry, stale, freeing)) {
		blame_free(inquiry, stale, freeing);
		return true;
	}
	if (!inquiry->has_old_free && !stale->is_input && !stale->life.allocation) {
		inquiry->old_free = freeing->by;
		inquiry->has_old_free = true;
	}
	return false;
}

static bool is_allocators(const struct inquiry *inquiry, const struct read *read)
{
	return function_is(code_at(inquiry, read->ip, read->at.tsc), FN_ALLOCATOR);
}

static bool try_pointer(struct inquiry *inquiry, const struct link *link, size_t depth,
			bool is_input)
{
	struct stale stale = {
		.use = depth ? &link->holders[depth - 1] : &link->read,
		.holder = depth < link->nr_holders ? &link->holders[depth] : NULL,
		.link = link,
		.is_input = is_input,
	};
	bool is_explained;

	/* The allocator keeps its list in the free objects, and may read it. */
	if ((depth && is_allocators(inquiry, stale.use)) ||
	    !life_of(inquiry, stale.use, &stale.life))
		return false;
	if (is_allocators(inquiry, stale.use))
		stale.holder = NULL;
	/* A pointer that has just come from there is as new as its object. */
	if (stale.holder && is_allocators(inquiry, stale.holder))
		return false;
	stale.nr_frees = life_frees(inquiry, &stale.life, &stale.use->at, &stale.frees);
	is_explained = stale.nr_frees && judge(inquiry, &stale);
	free(stale.frees);
	return is_explained;
}

bool explain_use_after_free(struct inquiry *inquiry)
{
	for (const struct link *link = inquiry->links; link < inquiry->links + inquiry->nr_links;
	     link++) {
		for (size_t depth = 0; depth <= link->nr_holders; depth++) {
			if (try_pointer(inquiry, link, depth, false))
				return true;
		}
	}
	return false;
}

/* A freed object may also give the failure its index or its length, or steer it the wrong way. */
bool explain_stale_input(struct inquiry *inquiry)
{
	struct dependencies *words = xcalloc(1, sizeof(*words));
	bool is_explained = false;
	struct link link;

	if (inquiry->failure.has_position)
		find_dependencies(inquiry, &inquiry->failure, 0, words);
	for (size_t i = 0; i < words->nr && !is_explained; i++) {
		const struct read *read = &words->all[i].read;
		struct life life;

		is_explained = words->all[i].distance <= INPUT_DISTANCE &&
			       life_of(inquiry, read, &life) &&
			       (life.is_free || life.nr_events > 1) &&
			       link_at(inquiry, read, &link) &&
			       try_pointer(inquiry, &link, 0, true);
	}
	free(words);
	return is_explained;
}
