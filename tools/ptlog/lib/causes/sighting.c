// SPDX-License-Identifier: GPL-2.0
/* What kind of store has written a word: a plain one, an update, or part of something longer. */
#include "lib/causes/inquiry.h"

/* How far apart the stores to the two links of an entry are, at most. */
#define PAIR_NODES	8
#define MAX_TERMS	3
/* How many nodes from its load or its store a pointer is used, at most. */
#define USE_NODES	32

/* Whether @node is an @op of the word @distance bytes from that of @store. */
static bool is_beside(const struct window *window, const struct node *store,
		      const struct node *node, enum node_op op, int distance)
{
	struct ref a = root_of(window->graph.nodes, store->a),
		   b = root_of(window->graph.nodes, node->a);
	u64 own, other;

	if (node->op != op)
		return false;
	if (window_value(window, store->a, sizeof(own), &own) &&
	    window_value(window, node->a, sizeof(other), &other))
		return own + distance == other;
	return a.node == b.node && a.offset + distance == b.offset;
}

static bool has_beside(const struct window *window, u32 store, u32 before, u32 after,
		       enum node_op op, int distance)
{
	const struct node *nodes = window->graph.nodes;

	for (u32 i = store - min(store, before); i < min(store + after, window->graph.nr); i++) {
		if (is_beside(window, &nodes[store], &nodes[i], op, distance))
			return true;
	}
	return false;
}

static bool sets_up(struct inquiry *inquiry, const struct step *step, u32 store)
{
	const struct window *window = inquiry->values->window;
	const struct form *form = &step_insn(window, step)->form;
	const struct step *source;

	/* To add to an empty list is to write both links of its head, after reading one. */
	if (has_beside(window, store, HELPER_INSNS, 0, NODE_LOAD, 0) ||
	    has_beside(window, store, 2 * PAIR_NODES, 0, NODE_LOAD, sizeof(u64)) ||
	    (!function_is(code_at(inquiry, form->ip, step_time(window, step)), FN_SET_UP) &&
	     !has_beside(window, store, PAIR_NODES, PAIR_NODES, NODE_STORE, sizeof(u64)) &&
	     !has_beside(window, store, PAIR_NODES, PAIR_NODES, NODE_STORE, -(int)sizeof(u64))))
		return false;
	source = form->address.base == X86_NO_REGISTER ? NULL :
		 register_load(window, step, form->address.base);
	return !source ||
	       !function_is(code_at(inquiry, step_insn(window, source)->form.ip, 0), FN_SLAB_ALLOC);
}

/* A new entry is stored in both its neighbours, and points to the next, whose link it writes. */
static bool is_link(const struct window *window, u32 store)
{
	const struct node *nodes = window->graph.nodes;
	struct ref data = nodes[store].b;

	for (u32 i = store - min_t(u32, store, PAIR_NODES);
	     data.node && i < min_t(u32, store + PAIR_NODES, window->graph.nr); i++) {
		const struct node *other = &nodes[i];

		if (i != store && other->op == NODE_STORE && other->size == sizeof(u64) &&
		    !(other->flags & NODE_F_STACK) &&
		    ((other->b.node == data.node && other->b.offset == data.offset) ||
		     (other->a.node == data.node && other->a.offset == data.offset + 8)))
			return true;
	}
	return false;
}

bool has_own_value(const struct window *window, u32 store)
{
	const struct node *nodes = window->graph.nodes;
	const struct node *data = &nodes[access_data(nodes, store).node];

	return has_bits(data->bits, size_mask(nodes[store].size)) &&
	       trust_in(nodes, access_data(nodes, store)) < TRUST_POINTER;
}

/* It is narrow, or a user's, or one of its choices is a small constant. */
static bool is_number(const struct node *nodes, struct ref value, unsigned int depth)
{
	struct ref root = root_of(nodes, value);
	const struct node *node = &nodes[root.node];

	if (!root.node)
		return root.offset > 0;
	if (node->op == NODE_SELECT && depth)
		return is_number(nodes, node->a, depth - 1) || is_number(nodes, node->b, depth - 1);
	return node->size < sizeof(u64) || node->op == NODE_EXTEND ||
	       node->op == NODE_SIGN_EXTEND || (node->op == NODE_LEAF && node->aux == ORIGIN_USER);
}

/* The value to which a constant was added to make @value, whatever its size; and that constant. */
static struct ref first_term(const struct node *nodes, struct ref value)
{
	for (unsigned int i = 0; i < MAX_TERMS; i++) {
		const struct node *node = &nodes[value.node];
		u32 added = node->op == NODE_SUB ? -(u32)node->b.offset : (u32)node->b.offset;

		if (node->op == NODE_EXTEND)
			added = 0;
		else if ((node->op != NODE_ADD && node->op != NODE_SUB) || node->b.node ||
			 node->aux)
			break;
		value = (struct ref){ node->a.node, (u32)node->a.offset + value.offset + added };
	}
	return value;
}

/* A loop around CMPXCHG adds to what it expects, and tries again if that was not there. */
static int amount_exchanged(const struct window *window, const struct step *step)
{
	const struct node *nodes = window->graph.nodes;
	const struct node *choice = &nodes[step_node(window, step, NODE_SELECT)];
	struct ref old = first_term(nodes, nodes[choice->c].a), new = first_term(nodes, choice->a);

	return choice->op == NODE_SELECT && old.node == new.node ? new.offset - old.offset : 0;
}

static int amount_added(const struct window *window, const struct step *step)
{
	const struct form *form = &step_insn(window, step)->form;
	const struct form_operand *amount = &form->operands[1];
	u64 value = form->immediate;

	if (form->op == FORM_INC || form->op == FORM_DEC)
		return form->op == FORM_INC ? 1 : -1;
	if (form->op == FORM_CMPXCHG)
		return amount_exchanged(window, step);
	if ((form->op != FORM_XADD && form->op != FORM_ADD && form->op != FORM_SUB) ||
	    (amount->type == OPERAND_REGISTER &&
	     !window_value(window, step_read(window, step, amount->reg), sizeof(u32), &value)))
		return 0;
	return form->op == FORM_SUB ? -value : value;
}

/* The same for a store of what was loaded from that place, and changed in a register. */
static int amount_stored(const struct window *window, u32 store)
{
	const struct node *nodes = window->graph.nodes, *node = &nodes[store];
	struct ref data = first_term(nodes, node->b);

	if (node->op != NODE_STORE)
		return 0;
	return nodes[data.node].op == NODE_LOAD && nodes[data.node].a.node == node->a.node &&
	       nodes[data.node].a.offset == node->a.offset ? data.offset : 0;
}

bool is_dereferenced(const struct graph *graph, u32 pointer, u32 around)
{
	for (u32 i = max(pointer + 1, around - min_t(u32, around, USE_NODES));
	     pointer && i < min(around + USE_NODES, graph->nr); i++) {
		if (graph->nodes[i].op >= NODE_LOAD && graph->nodes[i].a.node == pointer)
			return true;
	}
	return false;
}

u64 bits_of_form(const struct form *form)
{
	u64 mask = size_mask(clamp(form->operands->size, (u8)1, (u8)sizeof(u64)));

	if (form->operands[1].type != OPERAND_IMMEDIATE)
		return ALL_BITS;
	if (form_tests_bit(form))
		return 1ULL << (form->immediate & 63);
	if (form->op == FORM_AND && form->address.written)
		return ~form->immediate & mask;
	return form->op >= FORM_AND && form->op <= FORM_TEST ? form->immediate & mask : ALL_BITS;
}

static u64 bits_changed(const struct window *window, const struct step *step, u32 store,
			const struct read *read)
{
	u64 bits = bits_of_form(&step_insn(window, step)->form), address;

	if (window_value(window, window->graph.nodes[store].a, sizeof(address), &address) &&
	    address - read->address < sizeof(bits))
		return bits << 8 * (address - read->address);
	return bits;
}

struct sighting sighting_of(struct inquiry *inquiry, const struct step *step, u32 index,
			    const struct read *read)
{
	const struct window *window = inquiry->values->window;
	const struct form *form = &step_insn(window, step)->form;
	const struct node *node = &window->graph.nodes[index];
	struct sighting seen = {
		.kind = SEEN_STORE, .ip = form->ip, .node = index,
		.is_stack = node->flags & NODE_F_STACK,
	};

	if (step->kind != STEP_INSN)
		return seen;
	seen.is_idle = form->op == FORM_CMPXCHG && !choice_of(window, step);
	if (seen.is_idle)
		return seen;
	seen.is_update = form->address.is_read && form->op >= FORM_ADD && form->op < FORM_JCC;
	seen.is_indexed = form->address.index != X86_NO_REGISTER || changes_bitmap(form) ||
			  find_element(window, step, &(struct element){ });
	if (node->op == NODE_STORE &&
	    !function_is(code_at(inquiry, form->ip, step_time(window, step)), FN_COPY))
		seen.size = form_tests_bit(form) ? 1 : node->size;
	seen.is_atomic = form->is_locked;
	seen.is_by_name = form->address.written && form->address.base == X86_NO_REGISTER &&
			  !seen.is_indexed;
	seen.is_number = node->op == NODE_STORE && is_number(window->graph.nodes, node->b, 2);
	seen.has_value = has_own_value(window, index);
	seen.value = bits_of(window->graph.nodes, access_data(window->graph.nodes, index)).value;
	seen.sets_up = !seen.is_update && !seen.is_stack && !read->value.known &&
		       node->size == sizeof(u64) && sets_up(inquiry, step, index);
	seen.is_link = node->op == NODE_STORE && is_link(window, index);
	seen.bits = seen.is_update ? bits_changed(window, step, index, read) : ALL_BITS;
	seen.added = seen.is_update ? amount_added(window, step) : amount_stored(window, index);
	if (!seen.is_update && (!seen.is_stack || form->address.index != X86_NO_REGISTER))
		describe_spill(inquiry, step, read, &seen);
	return seen;
}
