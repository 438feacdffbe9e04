// SPDX-License-Identifier: GPL-2.0
/* The words that one instruction depends on: by its data, its address, and the way to it. */
#include "lib/causes/inquiry.h"

/* How many branches before it count, and how far from it the first of them is. */
#define MAX_DECISIONS	12
#define DECISION	2
#define MAX_DISTANCE	7

/**
 * struct slice - one search, in the latest window
 * @inquiry: that it is part of
 * @callers: the stack of the instruction
 * @closeness: for each node, MAX_DISTANCE less its distance; 0 if it plays no part
 */
struct slice {
	struct inquiry *inquiry;
	const struct callers *callers;
	u8 *closeness;
};

static void reach(struct slice *slice, u32 node, int closeness)
{
	slice->closeness[node] = max_t(int, slice->closeness[node], closeness);
}

static void reach_step(struct slice *slice, const struct step *step, int closeness)
{
	for (u32 i = step->node; i < step[1].node; i++)
		reach(slice, i, closeness);
}

/* Whether @fn has made the bad value, or has had it. */
static bool has_had_value(const struct inquiry *inquiry, const struct function *fn)
{
	for (size_t i = 0; i < inquiry->why.nr_steps; i++) {
		if (function_holds(fn, inquiry->why.steps[i].ip))
			return true;
	}
	return false;
}

/* What the kernel looks at on its own account, in a lock or an allocator, is not the driver's. */
static bool is_drivers(const struct slice *slice, const struct step *step)
{
	const struct window *window = slice->inquiry->values->window;
	u64 ip = step_insn(window, step)->form.ip;
	const struct function *fn = code_at(slice->inquiry, ip, step_time(window, step));
	int level = callers_find(slice->callers, fn);

	if ((level >= 0 && level <= (int)slice->callers->chooser) ||
	    (!slice->inquiry->nr_links && has_had_value(slice->inquiry, fn)))
		return !function_is(fn, FN_ALLOCATOR) && !function_is(fn, FN_WRITER);
	return affinity_of(slice->inquiry, module_of(fn), ip) >= AFFINITY_NEAR;
}

/* Whether the branch @form is of a function that has returned the bad value as a constant. */
static bool has_chosen(const struct inquiry *inquiry, const struct form *form)
{
	const struct why *why = &inquiry->why;
	const struct function *fn = code_at(inquiry, form->ip, 0);

	return !inquiry->nr_links && why->nr_steps && why->end == WHY_END_CONSTANT &&
	       function_holds(fn, why->steps[why->nr_steps - 1].ip) &&
	       callers_find(&inquiry->failure, fn) < 0;
}

static void reach_decisions(struct slice *slice, const struct step *step)
{
	const struct window *window = slice->inquiry->values->window;
	const struct function *entry = driver_entry(slice->callers).fn;
	bool is_chosen = false;
	unsigned int nr = 0;

	while (nr < MAX_DECISIONS && (step = step_before(window, step, step->lane)) &&
	       step->kind != STEP_UNKNOWN) {
		const struct form *form = step->kind == STEP_INSN ? &step_insn(window, step)->form :
								    NULL;

		if (form && entry && entry->module && form->ip == entry->addr)
			break;
		if (!form || form->op != FORM_JCC || !is_drivers(slice, step))
			continue;
		reach_step(slice, step, MAX_DISTANCE - DECISION - nr++ / 4);
		if (!is_chosen && has_chosen(slice->inquiry, form)) {
			reach_step(slice, step, MAX_DISTANCE);
			is_chosen = true;
		}
	}
}

/* Returns whether the load @index is of a word that others can have written. */
static bool follow_load(struct slice *slice, u32 index)
{
	const struct window *window = slice->inquiry->values->window;
	const struct node *nodes = window->graph.nodes;
	u32 store = linked_store(window, index);
	bool is_shared = !(nodes[index].flags & NODE_F_PRIVATE) &&
			 step_of_node(window, index)->kind == STEP_INSN &&
			 is_drivers(slice, step_of_node(window, index));

	if (store)
		reach(slice, access_data(nodes, store).node, slice->closeness[index]);
	if (is_shared)
		reach(slice, nodes[index].a.node, slice->closeness[index] - 1);
	return is_shared;
}

void add_dependency(struct inquiry *inquiry, const struct read *read, unsigned int distance,
		    struct dependencies *found)
{
	struct dependency *slot = NULL;

	if (is_on_stack(inquiry, read->address) ||
	    function_is(code_at(inquiry, read->ip, read->at.tsc), FN_ALLOCATOR) ||
	    later_is_read_only(&inquiry->values->window->later, read->address))
		return;
	for (struct dependency *each = found->all; each < found->all + found->nr; each++) {
		if (read->address ? each->read.address == read->address :
				    each->read.ip == read->ip) {
			each->distance = min(each->distance, distance);
			return;
		}
		if (each->distance > (slot ? slot->distance : distance))
			slot = each;
	}
	if (found->nr < ARRAY_SIZE(found->all))
		slot = &found->all[found->nr++];
	if (slot)
		*slot = (struct dependency){ *read, distance };
}

static void add_load(struct inquiry *inquiry, u32 load, unsigned int distance,
		     struct dependencies *found)
{
	const struct window *window = inquiry->values->window;
	const struct step *step = step_of_node(window, load);
	struct read read = read_of(inquiry, step);
	struct element element;

	read.array = find_element(window, step, &element) ? element.array : 0;
	add_dependency(inquiry, &read, distance, found);
}

void find_dependencies(struct inquiry *inquiry, const struct callers *callers,
		       unsigned int distance, struct dependencies *found)
{
	const struct window *window = inquiry->values->window;
	const struct step *step = survey_step(&inquiry->survey, &callers->at);
	struct slice slice = { inquiry, callers, NULL };
	unsigned int reg;

	if (!step)
		return;
	slice.closeness = xcalloc(window->graph.nr, sizeof(*slice.closeness));
	/* The instruction of a fault has not run. */
	while (callers == &inquiry->failure && step[1].kind == STEP_SNAPSHOT &&
	       step + 1 < window->steps + window->nr_steps)
		step++;
	reach_step(&slice, step, step->kind == STEP_INSN ? MAX_DISTANCE : 0);
	for_each_register(reg, step_insn(window, step)->form.reads & step_reads(window, step))
		reach(&slice, step_read(window, step, reg).node, MAX_DISTANCE);
	reach_decisions(&slice, step);
	for (u32 i = step[1].node; i-- > 1;) {
		const struct node *node = &window->graph.nodes[i];
		int closeness = slice.closeness[i];

		if (closeness && node->op != NODE_LOAD && node->op != NODE_LEAF) {
			reach(&slice, node->a.node, closeness - node_writes(node));
			reach(&slice, node->b.node, closeness);
			reach(&slice, node->c, closeness);
		} else if (closeness && node->op == NODE_LOAD && follow_load(&slice, i)) {
			add_load(inquiry, i, distance + MAX_DISTANCE - closeness, found);
		}
	}
	free(slice.closeness);
}
