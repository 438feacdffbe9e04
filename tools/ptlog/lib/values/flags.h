/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic flags, kept as the operation that set them until a condition asks. */
#ifndef PTLOG_VALUES_FLAGS_H
#define PTLOG_VALUES_FLAGS_H

#include "lib/values/graph.h"
#include "lib/x86/form.h"

enum flags_kind {
	FLAGS_UNKNOWN,
	FLAGS_SUB,	/* of a - b */
	FLAGS_DEC,	/* likewise, but for the carry */
	FLAGS_EXCHANGE,	/* of a - b, where result is the zero flag */
	FLAGS_ADD,	/* of result = a + b */
	FLAGS_LOGIC,	/* of result, with no carry and no overflow */
	FLAGS_RESULT,	/* only the zero and sign flags, of result */
	FLAGS_ZERO,	/* only the zero flag, of result */
	FLAGS_CARRY,	/* only the carry, which is set unless result is 0 */
};

/**
 * struct flags - how a CPU's flags were set
 * @kind: an &enum flags_kind
 * @size: of the operands, in bytes
 * @a: the first operand
 * @b: the second
 * @result: the result
 */
struct flags {
	u8 kind;
	u8 size;
	struct ref a;
	struct ref b;
	struct ref result;
};

/* A new node that is 1 if @condition holds, and 0 if not. */
struct ref flags_test(struct graph *graph, const struct flags *flags, unsigned int condition);
/* A new node for one of the comparisons of &enum node_op. */
struct ref graph_compare(struct graph *graph, enum node_op op, unsigned int size, struct ref a,
			 struct ref b, bool negate);

#endif
