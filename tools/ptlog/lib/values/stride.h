/* SPDX-License-Identifier: GPL-2.0 */
/* The places that an address can have, if it is made of constants and one unknown index. */
#ifndef PTLOG_VALUES_STRIDE_H
#define PTLOG_VALUES_STRIDE_H

#include "lib/values/graph.h"

/**
 * struct stride - an address, as @start plus @step times the index
 * @start: the address for the index 0
 * @step: 1 if the address is simply unknown, and 0 if it is known
 * @index: the node of the index
 */
struct stride {
	u64 start;
	s64 step;
	u32 index;
};

struct stride stride_of(const struct node *nodes, struct ref address);

/* Whether any index gives @address. */
static inline bool stride_meets(const struct stride *stride, u64 address)
{
	if (stride->step == -1 || !stride->step)
		return stride->step || address == stride->start;
	return !((s64)(address - stride->start) % stride->step);
}

/* False if the index that gives @address breaks what the nodes before @end know of it. */
bool stride_allows(const struct node *nodes, const struct stride *stride, u64 address, u32 end);

#endif
