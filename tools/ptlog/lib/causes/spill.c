// SPDX-License-Identifier: GPL-2.0
/* Whether a store is part of a copy or a loop that began elsewhere, and where that began. */
#include "lib/causes/inquiry.h"

/* How many steps back the call of a copy is looked for. */
#define COPY_STEPS	8192
/* How many nodes one round of a loop has, at most. */
#define LAP_NODES	64

bool is_one_object(struct inquiry *inquiry, u64 a, u64 b)
{
	struct data_name name;

	return !data_name_of(inquiry->in, a, USED_AS_POINTER, 0, &name) || !name.size ||
	       b - name.base < name.size;
}

/* The first step of the outermost string function that @step is in, or NULL. */
static const struct step *entry_of_copy(struct inquiry *inquiry, const struct step *step)
{
	const struct window *window = inquiry->values->window;
	const struct function *fn, *known = NULL;
	const struct step *entry = NULL;
	u64 tsc = step_time(window, step);

	for (unsigned int left = COPY_STEPS; left && (step = step_before(window, step, step->lane));
	     left--) {
		u64 ip = step->kind == STEP_INSN ? step_insn(window, step)->form.ip : 0;

		fn = ip ? code_at(inquiry, ip, tsc) : NULL;
		if (!fn || role_of(fn) || (fn == known && fn->addr != ip))
			continue;
		known = fn;
		if (function_is(fn, FN_WRITER))
			entry = fn->addr == ip ? step : entry;
		else if (entry && !function_is(fn, FN_COPY))
			break;
	}
	return entry;
}

/*
 * If @reg was taken from a table by an unknown index, the pointer in that table which comes
 * closest before @address; else 0.
 */
static u64 guess_pointer(struct inquiry *inquiry, const struct step *step, unsigned int reg,
			 u64 address)
{
	const struct window *window = inquiry->values->window;
	const struct step *load = reg == X86_NO_REGISTER ? NULL : register_load(window, step, reg);
	u64 words[MAX_WORDS], best = 0;
	struct element table;
	size_t nr;

	nr = load && find_element(window, load, &table) ? read_object(inquiry, table.array, words) :
							  0;
	for (size_t i = 0; i < nr; i++) {
		if (address - words[i] - 1 < SPILL_REACH)
			best = max(best, words[i]);
	}
	return best;
}

static void find_start(struct inquiry *inquiry, const struct step *step, const struct read *read,
		       struct sighting *seen)
{
	const struct window *window = inquiry->values->window;
	const struct node *node = &window->graph.nodes[seen->node];
	const struct step *entry = node->op == NODE_STORE ? entry_of_copy(inquiry, step) : step;

	if (entry && register_before(window, entry, X86_RDI, &seen->start)) {
		seen->is_shaky = trust_before(window, entry, X86_RDI) > TRUST_POINTER;
		return;
	}
	seen->start = entry ? guess_pointer(inquiry, entry, X86_RDI, read->address) : 0;
	seen->is_guess = true;
}

static void describe_copy(struct inquiry *inquiry, const struct step *step, const struct read *read,
			  struct sighting *seen)
{
	const struct node *nodes = inquiry->values->window->graph.nodes;
	struct bits data = bits_of(nodes, access_data(nodes, seen->node));

	find_start(inquiry, step, read, seen);
	/* To clear an object is the usual way to begin with it. */
	seen->is_spill = (seen->start != read->address || seen->is_guess) &&
			 (!seen->is_fill || !has_bits(data, 0xff) || data.value & 0xff ||
			  (seen->start && !is_one_object(inquiry, seen->start, read->address)));
}

bool is_in_loop(const struct graph *graph, u32 store)
{
	const struct node *own = &graph->nodes[store];

	for (u32 i = store - min_t(u32, store, LAP_NODES); i < store; i++) {
		const struct node *other = &graph->nodes[i];

		if (other->op == NODE_STORE && other->site == own->site &&
		    other->a.node == own->a.node && other->a.offset != own->a.offset)
			return true;
	}
	return false;
}

void describe_spill(struct inquiry *inquiry, const struct step *step, const struct read *read,
		    struct sighting *seen)
{
	const struct window *window = inquiry->values->window;
	const struct form *form = &step_insn(window, step)->form;
	const struct form_address *address = &form->address;
	const struct node *node = &window->graph.nodes[seen->node];
	const struct function *fn = code_at(inquiry, seen->ip, step_time(window, step));
	bool is_narrow = node->size < read->size;
	struct element element;

	seen->is_fill = node->op == NODE_FILL || function_is(fn, FN_FILL);
	if (seen->is_fill || node->op == NODE_COPY || function_is(fn, FN_COPY))
		return describe_copy(inquiry, step, read, seen);
	if (changes_bitmap(form)) {
		if (address->base == X86_NO_REGISTER ||
		    register_before(window, step, address->base, &seen->start))
			seen->start += address->displacement;
		seen->is_spill = is_garbage(inquiry, read);
		return;
	}
	if (find_element(window, step, &element)) {
		bool is_meant = seen->has_value && !is_garbage(inquiry, read);

		seen->start = element.array;
		seen->is_shaky = trust_before(window, step, address->base) > TRUST_POINTER;
		seen->is_spill = element.array != read->address &&
				 (is_narrow || (read->has_base && !read->array && !is_meant) ||
				  !is_one_object(inquiry, element.array, read->address));
		return;
	}
	seen->is_spill = (is_narrow && read->size == sizeof(u64) && !read->is_stack) ||
			 (is_garbage(inquiry, read) && !read->is_stack &&
			  is_in_loop(&window->graph, seen->node));
	if (address->index == X86_NO_REGISTER && !seen->is_spill)
		return;
	seen->start = guess_pointer(inquiry, step, address->base, read->address) ?:
		      guess_pointer(inquiry, step, address->index, read->address);
	seen->is_guess = true;
	seen->is_spill |= seen->start && read->has_base && !read->array;
}
