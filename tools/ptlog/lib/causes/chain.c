// SPDX-License-Identifier: GPL-2.0
/* Follows the bad value back as "ptlog why" does, but leaps to each store that is not at hand. */
#include "lib/causes/inquiry.h"

/* In instructions: the first window, and how far a register or a word of a stack is followed. */
#define FIRST_WINDOW	16384
#define REACH		(1U << 19)
/* So far back, values are recovered without a break, and so better than after a leap. */
#define NEAR_REACH	(1U << 17)
#define MAX_LINKS	4

/* Whether the steps since the store of the link before have left the value as it was. */
static bool is_copy(const struct inquiry *inquiry)
{
	const struct why *why = &inquiry->why;
	size_t i = inquiry->links[inquiry->nr_links - 1].step + 1;

	if (inquiry->links[inquiry->nr_links - 1].writers.last.is_update)
		return false;
	while (i < why->nr_steps && why->steps[i].kind != WHY_COMPUTE)
		i++;
	return i == why->nr_steps;
}

/* A window that a leap has led to may not know the value that the newer one had. */
static struct bits value_so_far(const struct why *why)
{
	for (size_t i = why->nr_steps; i-- && why->steps[i].kind != WHY_COMPUTE;) {
		if (why->steps[i].value.certainty)
			return (struct bits){ why->steps[i].value.value, ALL_BITS };
	}
	return (struct bits){ };
}

static struct link link_of(struct inquiry *inquiry, const struct why_search *search,
			   const struct step *step)
{
	const struct why *why = &inquiry->why;
	const struct place *place = &search->place;
	struct link link = {
		.read = read_of(inquiry, step),
		.step = why->nr_steps - 1,
		.is_copy = inquiry->nr_links && is_copy(inquiry),
	};

	/* The word is one that a check has named. */
	if (!link.read.size)
		link.read.ip = inquiry->failure.all->site;
	if (place->kind == PLACE_MEMORY) {
		link.read.has_base &= !link.read.address || link.read.address == place->address;
		link.read.address = place->address;
		link.read.size = place->size;
		link.read.value = place->expected;
	}
	if (!link.read.value.known && link.read.size == sizeof(u64) && search->is_pointer)
		link.read.value = value_so_far(why);
	return link;
}

static void add_link(struct inquiry *inquiry, struct link *link)
{
	*array_add(inquiry->links, inquiry->nr_links) = *link;
}

/* The store that the window at hand has for the place; 0 if there is none, or it differs. */
static u32 store_at_hand(struct why_search *search, bool is_stack, u64 *offset)
{
	struct store_search found = { };

	if (search->place.kind == PLACE_LINK)
		return linked_store(search->window, search->place.node);
	while (!find_store(search, &found) && is_stack && search_older(search))
		;
	*offset = found.offset;
	return found.store;
}

/* A word of a stack is only a register that has found no room, unless it is shared or overrun. */
static bool is_local(struct inquiry *inquiry, const struct link *link)
{
	if (link->writers.last.is_spill || (link->nr_holders && !inquiry->nr_links))
		return false;
	/* A timer is shared, wherever it lies. */
	if (!link->read.is_stack && !inquiry->nr_links &&
	    function_is(code_at(inquiry, link->read.ip, link->read.at.tsc), FN_TIMER))
		return false;
	return link->read.is_stack || link->writers.last.is_stack ||
	       is_on_stack(inquiry, link->read.address);
}

static struct sighting sighting_at_hand(struct inquiry *inquiry, u32 store, const struct read *read)
{
	const struct step *step = step_of_node(inquiry->values->window, store);
	struct sighting seen = sighting_of(inquiry, step, store, read);

	seen.at = position_of(inquiry, step);
	return seen;
}

/* A store in the next older windows. Another CPU may have made a later one. */
static void look_nearby(struct inquiry *inquiry, struct why_search *search, struct link *link)
{
	struct store_search found = { };
	bool is_over = find_store(search, &found);

	while (!is_over && values_insns(inquiry->values) - link->read.at.age < NEAR_REACH &&
	       search_older(search))
		is_over = find_store(search, &found);
	if (!found.store)
		return;
	link->writers.last = sighting_at_hand(inquiry, found.store, &link->read);
	link->writers.last.node = 0;
}

/* The node of @seen in a probe around it, or 0. */
static u32 find_again(struct inquiry *inquiry, const struct sighting *seen)
{
	const struct step *step;

	if (seen->node)
		return survey_probe(&inquiry->survey, &seen->probe) ? seen->node : 0;
	step = seen->is_fill || seen->is_spill ? NULL : survey_step(&inquiry->survey, &seen->at);
	return step ? step_node(inquiry->values->window, step, NODE_STORE) : 0;
}

/* Returns the store in the window that it leaves, or 0. */
static u32 leap(struct inquiry *inquiry, struct why_search *search, struct link *link)
{
	const struct sighting *last = &link->writers.last;
	u32 store;

	look_nearby(inquiry, search, link);
	relate_owners(inquiry, &link->read);
	relate_neighbour(inquiry, &link->read);
	find_newer_writers(inquiry, &link->read, &link->writers);
	store = last->kind == SEEN_STORE ? find_again(inquiry, last) : 0;
	search_leave_window(search);
	if (!store)
		return 0;
	search->options->insns = values_insns(inquiry->values) + REACH;
	inquiry->why.insns = 0;
	search->place.kind = PLACE_MEMORY;
	return store;
}

/* A load that has left its array says nothing of the word that it hit, and much of its index. */
static bool follow_index(struct inquiry *inquiry, struct why_search *search, struct read *read)
{
	struct data_name array, word;
	struct element element;

	if (search->place.step->kind != STEP_INSN ||
	    !find_element(search->window, search->place.step, &element))
		return false;
	read->array = element.array;
	if (inquiry->nr_links || inquiry->overread.address || !read->address ||
	    !data_name_of(inquiry->in, element.array, USED_AS_POINTER, 0, &array) ||
	    (array.kind != DATA_SLAB && array.kind != DATA_VARIABLE) ||
	    (read->address >= element.array && read->address - array.base < array.size))
		return false;
	/* The compiler may begin to count an element before the array. */
	if (read->address > element.array && array.kind == DATA_VARIABLE &&
	    data_name_of(inquiry->in, read->address, USED_AS_POINTER, 0, &word) &&
	    word.size > read->size && word.base - element.array <= 2 * sizeof(u64))
		return false;
	inquiry->overread = *read;
	inquiry->is_pointer = false;
	search->is_pointer = false;
	search_source(search, element.step, from_register(element.index));
	return true;
}

/* No code loads a pointer from such a place on purpose, so the pointer that led there is bad. */
static bool follow_stray(struct inquiry *inquiry, struct why_search *search,
			 const struct read *read)
{
	const struct step *step = search->place.step;

	if (inquiry->nr_links || !inquiry->is_pointer || step->kind != STEP_INSN ||
	    !read->has_base || read->size != sizeof(u64) || !(read->address % sizeof(u64)) ||
	    read->displacement % sizeof(u64))
		return false;
	inquiry->stray = read->address - read->displacement;
	search_source(search, step,
		      from_register(step_insn(search->window, step)->form.address.base));
	return true;
}

/* What a library finds in its own memory, or takes from a free list, is a result like any other. */
static bool is_result(struct inquiry *inquiry, const struct read *read)
{
	const struct function *fn = code_at(inquiry, read->ip, read->at.tsc);

	if (!fn || fn->module || read->is_stack || callers_find(&inquiry->failure, fn) >= 0)
		return false;
	if (function_is(fn, FN_SLAB_ALLOC))
		return !callers_have(&inquiry->failure, FN_ALLOCATOR);
	return function_is(fn, FN_LOOKUP) && read->value.known == ALL_BITS && !read->value.value;
}

/* The head of a CPU's free list is what lay in the object that was taken from it last. */
static bool follow_free_list(struct inquiry *inquiry, const struct link *head)
{
	const struct read *read = &head->read;
	struct survey *survey = &inquiry->survey;
	struct link link = { .read = *read, .step = SIZE_MAX };
	const struct slab_event *last = NULL;

	if (inquiry->nr_links || !function_is(code_at(inquiry, read->ip, 0), FN_SLAB_ALLOC))
		return false;
	survey_all(survey);
	for (const struct slab_event *event = survey->events;
	     event < survey->events + survey->nr_events; event++) {
		u64 word = !event->is_free && event->at.lane == read->at.lane &&
			   event->at.age > read->at.age && (!last || event->at.age < last->at.age) ?
			   slab_link(inquiry->in, event->object, inquiry->failure.act.cpu,
				     read->address) : 0;

		last = word ? event : last;
		link.read.address = word ?: link.read.address;
	}
	if (!last)
		return false;
	link.read.at = last->at;
	link.read.at.age += 1;
	link.read.has_base = false;
	relate_data(inquiry, link.read.address);
	relate_owners(inquiry, &link.read);
	find_writers(inquiry, &link.read, &link.writers);
	add_link(inquiry, &link);
	return true;
}

/*
 * Of a word of flags, it is the last change of those that were tested which matters. Of a count,
 * it is above all one that was not undone before an error.
 */
static void choose_update(struct inquiry *inquiry, struct link *link)
{
	struct writers *writers = &link->writers;
	struct read any = link->read;
	struct sighting *all;
	size_t nr, chosen = 0;

	any.value = (struct bits){ };
	nr = find_all_writers(inquiry, &any, &all);
	writers->nr_rivals = 0;
	for (size_t i = 0; i < nr && !chosen && !inquiry->is_pointer; i++) {
		if (all[i].kind == SEEN_STORE && all[i].added &&
		    store_has_failed(inquiry, &all[i])) {
			writers->last = all[i];
			chosen++;
		}
	}
	for (size_t i = 0; i < nr && writers->nr_rivals < MAX_RIVALS; i++) {
		if (!(all[i].bits & inquiry->tested) || all[i].kind != SEEN_STORE)
			continue;
		if (!chosen++)
			writers->last = all[i];
		else if (all[i].ip != writers->last.ip && !all[i].is_fill)
			writers->rivals[writers->nr_rivals++] = all[i];
	}
	free(all);
}

static void follow_memory(struct inquiry *inquiry, struct why_search *search)
{
	struct link link = link_of(inquiry, search, search->place.step);
	u64 offset = 0;
	u32 store;

	if (is_result(inquiry, &link.read))
		return search_end(search, WHY_END_CONSTANT);
	if (follow_free_list(inquiry, &link))
		return search_end(search, WHY_END_UNSEEN);
	if (!link.read.is_stack) {
		if (follow_index(inquiry, search, &link.read) ||
		    follow_stray(inquiry, search, &link.read))
			return;
		relate_data(inquiry, link.read.address);
		find_holders(inquiry, &link, search->place.step);
	}
	store = store_at_hand(search, link.read.is_stack, &offset);
	if (store)
		link.writers.last = sighting_at_hand(inquiry, store, &link.read);
	else if (!link.read.is_stack)
		store = leap(inquiry, search, &link);
	if (store ? !is_local(inquiry, &link) && !link.writers.last.is_idle : !link.read.is_stack)
		add_link(inquiry, &link);
	if (!store || link.writers.last.is_spill || link.writers.last.is_update ||
	    inquiry->nr_links == MAX_LINKS)
		search_end(search, WHY_END_UNSEEN);
	if (store && search->place.kind == PLACE_NONE)
		why_add_store(search, step_of_node(search->window, store), store);
	else if (store)
		search_store(search, store, offset);
}

/* What a table of constants gives is decided by the index. */
static void follow_table(struct inquiry *inquiry, struct why_search *search)
{
	const struct step *load = search->last_load;
	struct element element;

	search->last_load = NULL;
	if (!find_element(search->window, load, &element))
		return;
	inquiry->is_pointer = false;
	search->is_pointer = false;
	search_source(search, element.step, from_register(element.index));
}

/* Code that serves all lacks no check. If it has made a bad constant, it was given bad data. */
static void follow_decision(struct inquiry *inquiry, struct why_search *search)
{
	const struct why_step *last = &inquiry->why.steps[inquiry->why.nr_steps - 1];
	const struct step *test =
		search_last_test(search, search->newest, code_at(inquiry, last->ip, last->tsc));

	if (!test)
		return search_end(search, WHY_END_CONSTANT);
	search_source(search, test, source_of_operand(search->window, test, 0));
}

static void follow_constant(struct inquiry *inquiry, struct why_search *search, bool *has_decided)
{
	if (search->last_load && search->last_load->kind == STEP_INSN)
		follow_table(inquiry, search);
	if (search->place.kind || *has_decided || !search->newest || !is_generic(inquiry))
		return;
	*has_decided = true;
	follow_decision(inquiry, search);
}

static void follow_unknown_address(struct inquiry *inquiry, struct why_search *search)
{
	struct link link = link_of(inquiry, search, search->last_load);

	if (link.read.is_stack)
		return;
	if (is_result(inquiry, &link.read))
		return search_end(search, WHY_END_CONSTANT);
	find_holders(inquiry, &link, search->last_load);
	locate(inquiry, &link);
	search_leave_window(search);
	find_writers(inquiry, &link.read, &link.writers);
	add_link(inquiry, &link);
}

/* The oops has printed the bad value, and all else is told only if it is the kernel's own. */
static void share_values(struct inquiry *inquiry)
{
	for (struct link *link = inquiry->links; link < inquiry->links + inquiry->nr_links;
	     link++) {
		const struct why_word *word = link->step < inquiry->why.nr_steps ?
					      &inquiry->why.steps[link->step].value : NULL;

		link->read.is_shared = word && word->certainty && !word->is_private &&
				       word->value == (link->read.value.value &
						       size_mask(link->read.size));
	}
}

/* A divisor that is unknown was zero, since a quotient seldom overflows. */
static bool has_divided(const struct inquiry *inquiry)
{
	const struct ptlog_freeze *cause = inquiry->in->cause;

	return cause->reason == PTLOG_FREEZE_OOPS && cause->flags & PTLOG_FREEZE_F_TRAP &&
	       cause->trap == TRAP_DE;
}

void chain_follow(struct inquiry *inquiry)
{
	struct why_options options = { .insns = REACH };
	struct why_search search = {
		.in = inquiry->in, .options = &options, .why = &inquiry->why,
		.values = inquiry->values, .window = inquiry->values->window,
		.certainty = VALUE_PROVEN,
	};
	const struct track *track = inquiry->report->focus->track;
	bool has_decided = false;

	if (!track || !reaches_fault(inquiry->report))
		return;
	values_seek(inquiry->values, track->stream - inquiry->in->streams, NULL);
	inquiry->values->wanted = FIRST_WINDOW;
	if (chain_start(inquiry, &search))
		search_end(&search, WHY_END_UNSEEN);
	if (search.place.kind == PLACE_MEMORY && !search.place.expected.known &&
	    has_divided(inquiry))
		search.place.expected = (struct bits){ 0, ALL_BITS };
	inquiry->failure.has_position = search.newest;
	if (search.newest)
		inquiry->failure.at = position_of(inquiry, search.newest);
	inquiry->is_pointer = search.is_pointer;
	inquiry->has_other_operand = search.use && search.use->op == FORM_CMP &&
				     !search.is_pointer &&
				     search.use->operands[1].type != OPERAND_IMMEDIATE;
	inquiry->tested = search.use && !search.is_pointer ? bits_of_form(search.use) : ALL_BITS;
	while (search.place.kind != PLACE_NONE && inquiry->why.nr_steps < WHY_STEPS) {
		if (search.place.kind == PLACE_REGISTER)
			search_register(&search);
		else
			follow_memory(inquiry, &search);
		if (!search.place.kind && inquiry->why.end == WHY_END_CONSTANT &&
		    !inquiry->nr_links)
			follow_constant(inquiry, &search, &has_decided);
	}
	progress_end();
	if (search.place.kind == PLACE_NONE && inquiry->why.end == WHY_END_NO_ADDRESS &&
	    search.last_load)
		follow_unknown_address(inquiry, &search);
	why_finish_steps(&search);
	if (inquiry->nr_links)
		relate_owners(inquiry, &inquiry->links->read);
	if (inquiry->nr_links && inquiry->links->writers.last.is_update)
		choose_update(inquiry, inquiry->links);
	share_values(inquiry);
	free(search.taints);
}
