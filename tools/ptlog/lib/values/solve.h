/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the bits of a graph's nodes: first all that can be proven, then what can be assumed. */
#ifndef PTLOG_VALUES_SOLVE_H
#define PTLOG_VALUES_SOLVE_H

#include "lib/values/memory.h"

void solve(struct graph *graph, struct memory *memory, bool is_thorough);

#endif
