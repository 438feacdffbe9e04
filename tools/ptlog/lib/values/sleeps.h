/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What functions had in the registers that a call keeps, at calls that took longer than a probe
 * lasts. A probe that has only the return would not know those registers.
 */
#ifndef PTLOG_VALUES_SLEEPS_H
#define PTLOG_VALUES_SLEEPS_H

#include "lib/values/window.h"

/**
 * struct sleep - all such runs of one call
 * @call: the instruction
 * @next: the one after it
 * @known: a bit for each register that was known, and the same, in all of them
 * @trust: the &enum trust that those rest on
 * @values: by register
 */
struct sleep {
	u64 call;
	u64 next;
	u16 known;
	u8 trust;
	u64 values[NR_REGISTERS];
};

/**
 * struct sleeps - all zeros is none
 * @all: to be freed
 * @nr: the number of elements in @all
 */
struct sleeps {
	struct sleep *all;
	size_t nr;
};

/* Takes in the call @step, unless the solved @window has its return. */
void sleeps_add(struct sleeps *sleeps, const struct window *window, const struct step *step);
/* The last step of @window has returned to @ip. Unless @window has the call, adds what is known. */
void sleeps_recall(const struct sleeps *sleeps, struct window *window, const struct cpu *cpu,
		   u64 ip);

#endif
