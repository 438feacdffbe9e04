// SPDX-License-Identifier: GPL-2.0
#include "lib/values/stride.h"

/* A compiler makes a product of a few shifts and sums. */
#define MAX_DEPTH	5

static struct stride times(struct stride a, u64 factor)
{
	return (struct stride){ a.start * factor, a.step * factor, a.index };
}

/* @whole is the result if the two have different indexes. */
static struct stride plus(struct stride a, struct stride b, struct stride whole)
{
	if (a.step && b.step && a.index != b.index)
		return whole;
	return (struct stride){ a.start + b.start, (u64)a.step + b.step,
				a.step ? a.index : b.index };
}

static struct stride follow(const struct node *nodes, struct ref ref, unsigned int depth);

static struct stride follow_node(const struct node *nodes, u32 index, unsigned int depth)
{
	const struct node *node = &nodes[index];
	struct stride whole = { 0, 1, index }, a, b;

	if (node->bits.known == ALL_BITS)
		return (struct stride){ node->bits.value, 0, 0 };
	if (!depth || node->size != sizeof(u64) ||
	    (node->op != NODE_ADD && node->op != NODE_SUB && node->op != NODE_SHL &&
	     node->op != NODE_MUL))
		return whole;
	a = follow(nodes, node->a, depth - 1);
	b = follow(nodes, node->b, depth - 1);
	if (node->op == NODE_ADD || node->op == NODE_SUB)
		return plus(a, times(b, node->op == NODE_ADD ? 1ULL << node->aux : -1ULL), whole);
	return b.step ? whole : times(a, node->op == NODE_MUL ? b.start : 1ULL << b.start % 64);
}

static struct stride follow(const struct node *nodes, struct ref ref, unsigned int depth)
{
	struct stride stride = follow_node(nodes, ref.node, depth);

	stride.start += ref.offset;
	return stride;
}

struct stride stride_of(const struct node *nodes, struct ref address)
{
	return follow(nodes, address, MAX_DEPTH);
}
