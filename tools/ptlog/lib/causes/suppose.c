// SPDX-License-Identifier: GPL-2.0
/*
 * Suppose that a store to an unknown address is to the word. Then all accesses through the same
 * pointer lie around that word, where the dump can be asked about them.
 */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"
#include "lib/linux/kernel_text.h"

/* How many nodes on either side of a store are asked what they know of its object. */
#define NEIGHBOURS	256

/**
 * struct neighbour - another access through the pointer of a store
 * @index: its node; 0 before the first
 * @distance: from the address of that store to its own
 */
struct neighbour {
	u32 index;
	s64 distance;
};

static bool next_neighbour(const struct graph *graph, u32 store, struct neighbour *neighbour)
{
	struct ref own = root_of(graph->nodes, graph->nodes[store].a);

	neighbour->index = neighbour->index ?: store - min_t(u32, store, NEIGHBOURS);
	while (own.node && ++neighbour->index < min_t(u32, store + NEIGHBOURS, graph->nr)) {
		const struct node *node = &graph->nodes[neighbour->index];
		struct ref other = root_of(graph->nodes, node->a);

		neighbour->distance = (s64)other.offset - own.offset;
		if ((node->op == NODE_LOAD || node->op == NODE_STORE) && other.node == own.node &&
		    neighbour->distance)
			return true;
	}
	return false;
}

/* They all lie in the word's object, and a function that was called from there is there. */
bool is_refuted(struct inquiry *inquiry, const struct wanted *wanted, u32 store)
{
	const struct graph *graph = &inquiry->values->window->graph;
	struct neighbour other = { };
	u64 word;

	while (wanted->size && next_neighbour(graph, store, &other)) {
		const struct node *node = &graph->nodes[other.index];

		if ((u64)(wanted->offset + other.distance) >= wanted->size)
			return true;
		if (node->op == NODE_LOAD && node->proven == 0xff &&
		    input_is_text(inquiry->in, node->bits.value) &&
		    data_read(inquiry->in, wanted->read->address + other.distance, &word,
			      sizeof(word)) && word != node->bits.value)
			return true;
	}
	return false;
}

/* Zeros are everywhere, and so bear nothing out. */
int support_of(struct inquiry *inquiry, const struct wanted *wanted, u32 store)
{
	const struct window *window = inquiry->values->window;
	const struct node *nodes = window->graph.nodes;
	struct neighbour other = { };
	int support = 0;

	while (wanted->read->address && next_neighbour(&window->graph, store, &other)) {
		const struct node *node = &nodes[other.index];
		u64 word = 0;

		if (node->op != NODE_STORE || !has_own_value(window, other.index) ||
		    !data_read(inquiry->in, wanted->read->address + other.distance, &word,
			       node->size))
			continue;
		if (word != (bits_of(nodes, node->b).value & size_mask(node->size)))
			support--;
		else if (word)
			support++;
	}
	return support;
}

int likeness_of(struct inquiry *inquiry, const struct wanted *wanted, u32 store)
{
	const struct window *window = inquiry->values->window;
	const struct node *node = &window->graph.nodes[store];
	const struct read *read = wanted->read;
	u64 mask = size_mask(read->size), value;

	if (node->op != NODE_STORE || node->size != read->size || !has_bits(read->value, mask) ||
	    !(read->value.value & mask) || has_own_value(window, store) ||
	    !window_value(window, node->b, node->size, &value))
		return 0;
	return value == (read->value.value & mask) ? 1 : -1;
}
