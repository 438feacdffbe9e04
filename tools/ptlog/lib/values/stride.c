// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>

#include "lib/values/stride.h"

/* A compiler makes a product of a few shifts and sums. */
#define MAX_DEPTH	5
/* How many nodes before its use an index is checked, at most. */
#define BRANCH_NODES	512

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
	/* A callee may have saved the register and restored it. */
	struct ref root = nodes[ref.node].bits.known == ALL_BITS ? ref : root_of(nodes, ref);
	struct stride stride = follow_node(nodes, root.node, depth);

	stride.start += root.offset;
	return stride;
}

struct stride stride_of(const struct node *nodes, struct ref address)
{
	return follow(nodes, address, MAX_DEPTH);
}

/**
 * struct trial - a value that is supposed for an index
 * @nodes: the graph's
 * @root: the node that the index was widened from
 * @value: of that node, in its low bytes
 * @size: how many those are
 */
struct trial {
	const struct node *nodes;
	u32 root;
	u64 value;
	unsigned int size;
};

static bool widens(const struct node *node)
{
	return node->op == NODE_EXTEND || node->op == NODE_SIGN_EXTEND;
}

/* The low @size bytes of @ref. False if they do not follow from the trial or the proofs. */
static bool try_value(const struct trial *trial, struct ref ref, unsigned int size, u64 *value)
{
	const struct node *node = &trial->nodes[ref.node];

	if (node->proven == 0xff)
		*value = node->bits.value;
	else if (ref.node == trial->root && min_t(unsigned int, size, node->size) <= trial->size)
		*value = trial->value & size_mask(trial->size);
	else if (ref.node > trial->root && widens(node) &&
		 try_value(trial, node->a, node->aux, value))
		*value = node->op == NODE_EXTEND ? *value :
			 sign_extend64(*value, 8 * node->aux - 1) & size_mask(node->size);
	else
		return false;
	*value = (*value + ref.offset) & size_mask(size);
	return true;
}

static bool breaks_branch(const struct trial *trial, const struct node *node)
{
	unsigned int top = 8 * node->size - 1;
	bool holds;
	u64 a, b;

	if (!node_compares(node) || !(node->proven & 1) ||
	    !try_value(trial, node->a, node->size, &a) ||
	    !try_value(trial, node->b, node->size, &b))
		return false;
	holds = node->op == NODE_EQUAL ? a == b :
		node->op == NODE_BELOW ? a < b : sign_extend64(a, top) < sign_extend64(b, top);
	return (holds ^ node->aux) != (node->bits.value & 1);
}

bool stride_allows(const struct node *nodes, const struct stride *stride, u64 address, u32 end)
{
	struct trial trial = { nodes, stride->index, 0, sizeof(u64) };

	if (stride->step <= 0 || !is_kernel_pointer(stride->start))
		return true;
	trial.value = (s64)(address - stride->start) / stride->step;
	for (;;) {
		const struct node *node = &nodes[trial.root];

		if ((trial.value ^ node->bits.value) & node->bits.known & size_mask(trial.size) &
		    bytes_to_bits(node->proven | (node->doubt ? 0 : 0xff)))
			return false;
		if (!widens(node) || !node->a.node)
			break;
		trial.size = min_t(unsigned int, trial.size, node->aux);
		trial.value -= node->a.offset;
		trial.root = node->a.node;
	}
	for (u32 i = max(trial.root, end - min_t(u32, end, BRANCH_NODES)); i < end; i++) {
		if (breaks_branch(&trial, &nodes[i]))
			return false;
	}
	return true;
}
