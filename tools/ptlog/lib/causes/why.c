// SPDX-License-Identifier: GPL-2.0
/* Follows a value from register to register and through memory, back to where it was made. */
#include "lib/causes/why_search.h"

void search_end(struct why_search *search, enum why_end end)
{
	search->place.kind = PLACE_NONE;
	search->why->end = end;
}

static void tell_progress(const struct why_search *search)
{
	u64 done = 0, total = 0;

	for (size_t i = 0; i < search->in->nr_streams; i++) {
		const struct lane *lane = &search->values->lanes[i];

		done += lane->size - min(lane->size, lane->offset);
		total += lane->size;
	}
	progress("recovering values", done, total);
}

void search_leave_window(struct why_search *search)
{
	zfree(search->taints);
	search->newest = NULL;
}

bool search_older(struct why_search *search)
{
	const struct why_options *options = search->options;
	struct why *why = search->why;

	if (options->insns && why->insns >= options->insns) {
		search_end(search, WHY_END_BUDGET);
		return false;
	}
	if (!values_older(search->values)) {
		search_end(search, WHY_END_OLDER);
		return false;
	}
	search_leave_window(search);
	search->place.step = search->window->steps + search->window->nr_steps;
	why->insns = values_insns(search->values);
	why->oldest_tsc = step_time(search->window, search->window->steps);
	tell_progress(search);
	return true;
}

void search_memory(struct why_search *search, const struct step *step, u64 address,
		   unsigned int size)
{
	search->place = (struct place){
		.kind = PLACE_MEMORY, .step = step, .lane = step->lane,
		.tsc = step_time(search->window, step), .address = address, .size = size,
	};
	search->last_load = later_is_read_only(&search->window->later, address) ? step : NULL;
	if (search->last_load)
		search_end(search, WHY_END_CONSTANT);
	else if (!is_kernel_address(address) && !search->window->memory.is_program)
		search_end(search, WHY_END_USER);
}

static void follow_load(struct why_search *search, const struct step *step, u32 load)
{
	const struct node *node = &search->window->graph.nodes[load];
	u64 address;

	if (window_value(search->window, node->a, sizeof(address), &address)) {
		search_memory(search, step, address, node->size);
		search->place.expected = node->bits;
	} else if (linked_store(search->window, load)) {
		search->place = (struct place){
			.kind = PLACE_LINK, .step = step, .lane = step->lane,
			.tsc = step_time(search->window, step), .node = load, .size = node->size,
			.expected = node->bits,
		};
	} else {
		search->last_load = step;
		search_end(search, is_users(search, node->a) ? WHY_END_USER : WHY_END_NO_ADDRESS);
	}
}

void search_source(struct why_search *search, const struct step *step, struct source source)
{
	switch (source.kind) {
	case SOURCE_REGISTER:
		search->place = (struct place){
			.kind = PLACE_REGISTER, .step = step, .lane = step->lane, .reg = source.reg,
		};
		break;
	case SOURCE_LOAD:
		follow_load(search, step, source.node);
		break;
	case SOURCE_CONSTANT:
		search_end(search, WHY_END_CONSTANT);
		break;
	case SOURCE_FLAGS:
		search_end(search, WHY_END_FLAGS);
		break;
	default:
		search_end(search, WHY_END_MACHINE);
	}
}

/* The value lies @offset bytes into what the REP MOVS @copy has written. */
static void follow_copy(struct why_search *search, const struct step *step, u32 copy, u64 offset)
{
	struct ref from = ref_to(search->window->graph.nodes[copy].c);
	struct place place = search->place;
	u64 address;

	if (!window_value(search->window, from, sizeof(address), &address)) {
		search_end(search, is_users(search, from) ? WHY_END_USER : WHY_END_NO_ADDRESS);
		return;
	}
	search_memory(search, step, address + offset, place.size);
	search->place.expected = place.expected;
}

void search_store(struct why_search *search, u32 store, u64 offset)
{
	const struct node *nodes = search->window->graph.nodes;
	const struct step *step = step_of_node(search->window, store);
	struct source source = source_of_store(search->window, step, store);
	bool is_tie = is_tied(search, step);

	search->certainty = VALUE_ASSUMED;
	why_add_store(search, step, store)->is_tie = is_tie;
	if (nodes[store].op == NODE_COPY)
		follow_copy(search, step, store, offset);
	else
		search_source(search, step, source);
}

static void follow_memory(struct why_search *search)
{
	struct store_search found = { };

	while (!find_store(search, &found)) {
		if (!search_older(search)) {
			if (found.has_changed && search->why->end == WHY_END_OLDER)
				search_end(search, WHY_END_UNSEEN);
			else if (found.has_gap && search->why->end == WHY_END_OLDER)
				search_end(search, WHY_END_GAP);
			return;
		}
	}
	if (!found.store)
		search_end(search, found.has_gap ? WHY_END_GAP : WHY_END_UNSEEN);
	else
		search_store(search, found.store, found.offset);
}

/* A register that is saved on a stack and restored has only passed by. Returns who saved it. */
static const struct step *saver_of(const struct why_search *search, struct source source,
				   unsigned int reg)
{
	const struct window *window = search->window;
	const struct step *step;
	u32 store;

	if (source.kind != SOURCE_LOAD ||
	    step_insn(window, step_of_node(window, source.node))->form.op != FORM_POP)
		return NULL;
	store = linked_store(window, source.node);
	if (!store)
		return NULL;
	step = step_of_node(window, store);
	source = source_of_store(window, step, store);
	return step_insn(window, step)->form.op == FORM_PUSH && source.kind == SOURCE_REGISTER &&
	       source.reg == reg ? step : NULL;
}

static enum why_kind kind_of(struct source source)
{
	if (source.computes)
		return WHY_COMPUTE;
	return source.kind == SOURCE_LOAD ? WHY_LOAD : WHY_MOVE;
}

static void follow_writer(struct why_search *search, const struct step *step)
{
	const struct window *window = search->window;
	unsigned int reg = search->place.reg, part;
	struct source source = source_of_register(window, step, reg);
	const struct step *saver = saver_of(search, source, reg);
	struct ref value = step_written(window, step, reg);
	u64 known;

	if (saver) {
		search->certainty = VALUE_ASSUMED;
		search_source(search, saver, from_register(reg));
		return;
	}
	/* A pointer that fails a check of its bounds has been moved too far. */
	if (step->kind == STEP_INSN && !search->options->what && !search->is_pointer &&
	    search->use && search->use->op == FORM_CMP)
		source = source_of_move(window, step, source);
	if (step->kind == STEP_INSN && (reg != X86_RSP || source.reg != X86_RSP)) {
		part = step_insn(window, step)->form.written_part[reg];
		window_register(window, value, &part, &known);
		why_add_step(search, kind_of(source), step, value,
			     part == PART_HIGH_BYTE ? 2 : part,
			     source.kind == SOURCE_LOAD ? source.node : 0);
	}
	search_source(search, step, source);
}

void search_register(struct why_search *search)
{
	struct place *place = &search->place;
	const struct lane *lane = &search->values->lanes[place->lane];
	const struct step *step =
		writer_before(search->window, place->step, place->lane, place->reg);

	if (step && step->kind != STEP_UNKNOWN)
		follow_writer(search, step);
	else if (step && step->origin != ORIGIN_OLDER)
		search_end(search, step->origin == ORIGIN_USER ? WHY_END_USER : WHY_END_GAP);
	else if (!lane->offset && !lane->nr_runs)
		search_end(search, WHY_END_OLDER);
	else
		search_older(search);
}

int why_find(struct input *in, const struct why_options *options, struct why *why)
{
	struct why_options own = *options;
	struct why_search search = {
		.in = in,
		.options = &own,
		.why = why,
		.values = values_new(in, options->memory),
		.certainty = VALUE_PROVEN,
	};
	int err;

	*why = (struct why){ };
	search.window = search.values->window;
	err = search_start(&search);
	while (!err && search.place.kind != PLACE_NONE) {
		if (why->nr_steps >= (options->steps ?: WHY_STEPS))
			search_end(&search, WHY_END_STEPS);
		else if (search.place.kind == PLACE_REGISTER)
			search_register(&search);
		else if (search.place.kind == PLACE_LINK)
			search_store(&search, linked_store(search.window, search.place.node), 0);
		else
			follow_memory(&search);
	}
	progress_end();
	why_finish_steps(&search);
	free(search.taints);
	values_free(search.values);
	return err;
}
