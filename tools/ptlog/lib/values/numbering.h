/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Value numbering. Operations that do the same to the same operands have the same result,
 * even while that is unknown. The oldest of them is their leader. So an address that is
 * computed twice leads to the same word.
 */
#ifndef PTLOG_VALUES_NUMBERING_H
#define PTLOG_VALUES_NUMBERING_H

#include "lib/values/graph.h"

#define NUMBERING_BITS	12

/* For each hash, the latest leader in a sweep forwards; or 0. */
struct numbering {
	u32 leaders[1 << NUMBERING_BITS];
};

/* Sets &node.links of the operation @index. The nodes before it have been swept. */
void number_node(struct numbering *numbering, struct node *nodes, u32 index);

#endif
