/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Recovers the registers and memory of a trace, from its end backwards, a window at a time.
 * Documentation/trace/ptlog/values.rst describes the method.
 *
 *	values = values_new(in, 0);
 *	while (values_older(values))
 *		... values->window ...
 *	values_free(values);
 */
#ifndef PTLOG_VALUES_VALUES_H
#define PTLOG_VALUES_VALUES_H

#include "lib/values/notes.h"

/**
 * struct values - the analysis of one input
 * @in: the input
 * @functions: its functions
 * @switcher: FN_SWITCH, or NULL
 * @window: the latest, which is the oldest so far
 * @lanes: one for each of @in's streams
 * @failed_lane: that of the CPU on which the failure was, or -1
 * @limit: if not 0, each lane ends after about so many instructions
 * @largest_window: in instructions
 * @earlier: if set, what the first window begins with; see earlier.h
 * @runs: those of the window that is being built, newest first
 * @nr_runs: the number of elements in @runs
 * @max_runs: how many there is room for
 * @notes: those of that window
 * @is_solved: @window holds a solution
 * @arena: the snapshots
 */
struct values {
	struct input *in;
	struct functions *functions;
	const struct symbol *switcher;
	struct window *window;
	struct lane *lanes;
	int failed_lane;
	u64 limit;
	size_t largest_window;
	const struct lines *earlier;
	struct run *runs;
	size_t nr_runs;
	size_t max_runs;
	struct note_sites notes;
	bool is_solved;
	struct arena arena;
};

/* Unless @memory is 0, a window takes about so many bytes at most. */
struct values *values_new(struct input *in, u64 memory);
void values_free(struct values *values);

/* Replace the window with the one before it. False if there is none. */
bool values_older(struct values *values);
/* How many instructions all windows so far have had. */
u64 values_insns(const struct values *values);

/* build.c: give the window the steps of @values->runs. */
void values_build(struct values *values);

#endif
