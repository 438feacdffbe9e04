/* SPDX-License-Identifier: GPL-2.0 */
/* The history of one value: the instructions that it has passed through, newest first. */
#ifndef PTLOG_CAUSES_WHY_H
#define PTLOG_CAUSES_WHY_H

#include "lib/input/why.h"

#define WHY_STEPS	100

/**
 * struct why_options - what to look for, and how far; all zeros is a plain "ptlog why"
 * @what: a register, an address or a symbol; NULL for the value that caused the fault
 * @steps: at most so many; 0 for WHY_STEPS
 * @memory: if not 0, about how many bytes the analysis may take beside the open input
 * @insns: if not 0, give up after about so many instructions
 */
struct why_options {
	const char *what;
	u64 steps;
	u64 memory;
	u64 insns;
};

/*
 * Fills in @why, whose steps are then to be freed. Returns 0, or -1 after fail(): "no_fault" if
 * the failure has no value to blame, or the trace does not reach it.
 */
int why_find(struct input *in, const struct why_options *options, struct why *why);

#endif
