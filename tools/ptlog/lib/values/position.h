/* SPDX-License-Identifier: GPL-2.0 */
/* A place in the trace of several CPUs. */
#ifndef PTLOG_VALUES_POSITION_H
#define PTLOG_VALUES_POSITION_H

#include "lib/base/base.h"

/**
 * struct position - one run of an instruction
 * @age: how many more instructions its lane has run after it
 * @tsc: when it ran; 0 if that is unknown
 * @lane: the index of its stream
 */
struct position {
	u64 age;
	u64 tsc;
	unsigned int lane;
};

/* Whether @a came before @b; those of two lanes are told by the clock. */
static inline bool is_before(const struct position *a, const struct position *b)
{
	return a->lane == b->lane ? a->age > b->age : a->tsc < b->tsc;
}

/* For sorting, newest first. */
static inline int compare_positions(const struct position *a, const struct position *b)
{
	return compare_u64(b->tsc, a->tsc) ?: compare_u64(a->lane, b->lane) ?:
	       compare_u64(a->age, b->age);
}

#endif
