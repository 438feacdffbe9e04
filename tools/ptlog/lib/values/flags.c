// SPDX-License-Identifier: GPL-2.0
#include "lib/values/flags.h"

struct ref graph_compare(struct graph *graph, enum node_op op, unsigned int size, struct ref a,
			 struct ref b, bool negate)
{
	struct ref ref = graph_add(graph, op, size, a, b, negate);

	graph->nodes[ref.node].bits.known = ~1ULL;
	graph->nodes[ref.node].proven = 0xfe;
	return ref;
}

static struct ref unknown_bit(struct graph *graph)
{
	struct ref byte = graph_unknown(graph, 1, ORIGIN_MACHINE);

	return graph_compare(graph, NODE_EQUAL, 1, byte, small(0), false);
}

static struct ref test_difference(struct graph *graph, const struct flags *flags,
				  enum condition condition, bool negate)
{
	struct ref a = flags->a, b = flags->b;
	unsigned int size = flags->size;

	if (flags->kind == FLAGS_DEC && (condition == CC_BELOW || condition == CC_BELOW_EQUAL))
		return unknown_bit(graph);
	switch (condition) {
	case CC_EQUAL:
		return graph_compare(graph, NODE_EQUAL, size, a, b, negate);
	case CC_BELOW:
		return graph_compare(graph, NODE_BELOW, size, a, b, negate);
	case CC_BELOW_EQUAL:
		return graph_compare(graph, NODE_BELOW, size, b, a, !negate);
	case CC_LESS:
		return graph_compare(graph, NODE_LESS, size, a, b, negate);
	case CC_LESS_EQUAL:
		return graph_compare(graph, NODE_LESS, size, b, a, !negate);
	case CC_SIGN:
		return graph_compare(graph, NODE_LESS, size,
				     graph_add(graph, NODE_SUB, size, a, b, 0), small(0), negate);
	default:
		return unknown_bit(graph);
	}
}

static struct ref test_result(struct graph *graph, const struct flags *flags,
			      enum condition condition, bool negate)
{
	bool logic = flags->kind == FLAGS_LOGIC;
	struct ref result = flags->result;
	unsigned int size = flags->size;

	if (condition == CC_EQUAL || (logic && condition == CC_BELOW_EQUAL))
		return graph_compare(graph, NODE_EQUAL, size, result, small(0), negate);
	if (flags->kind == FLAGS_ZERO)
		return unknown_bit(graph);
	if (condition == CC_SIGN || (logic && condition == CC_LESS))
		return graph_compare(graph, NODE_LESS, size, result, small(0), negate);
	if (logic && condition == CC_LESS_EQUAL)
		return graph_compare(graph, NODE_LESS, size, small(0), result, !negate);
	if (logic && condition != CC_PARITY)
		return graph_compare(graph, NODE_EQUAL, size, small(0), small(1), negate);
	if (flags->kind == FLAGS_ADD && condition == CC_BELOW)
		return graph_compare(graph, NODE_BELOW, size, result, flags->a, negate);
	return unknown_bit(graph);
}

struct ref flags_test(struct graph *graph, const struct flags *flags, unsigned int condition)
{
	bool negate = condition & 1;

	condition &= ~1U;
	switch (flags->kind) {
	case FLAGS_UNKNOWN:
		return unknown_bit(graph);
	case FLAGS_EXCHANGE:
		if (condition == CC_EQUAL)
			return graph_compare(graph, NODE_EQUAL, 1, flags->result, small(1), negate);
		return test_difference(graph, flags, condition, negate);
	case FLAGS_SUB:
	case FLAGS_DEC:
		return test_difference(graph, flags, condition, negate);
	case FLAGS_CARRY:
		if (condition != CC_BELOW)
			return unknown_bit(graph);
		return graph_compare(graph, NODE_EQUAL, flags->size, flags->result, small(0),
				     !negate);
	default:
		return test_result(graph, flags, condition, negate);
	}
}
