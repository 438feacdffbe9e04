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
#include "lib/values/sleeps.h"

/**
 * struct values - the analysis of one input
 * @in: the input
 * @functions: its functions
 * @switcher: FN_SWITCH, or NULL
 * @window: the latest, which is the oldest so far
 * @lanes: one for each of @in's streams
 * @failed_lane: that of the CPU on which the failure was, or -1
 * @only: for values_new_seeking(), the lane that windows are made of; else NULL
 * @memory: as given
 * @wanted: how many instructions a window has at least
 * @clocks: the variables that hold the time, as far as the kernel has them
 * @nr_clocks: the number of elements in @clocks
 * @hints: from values_hint()
 * @nr_hints: the number of elements in @hints
 * @limit: if not 0, each lane ends after about so many instructions
 * @earlier: if set, what the first window begins with; see earlier.h
 * @sleeps: if set, what is known at returns whose call is older than the window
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
	struct lane *only;
	u64 memory;
	size_t wanted;
	const struct symbol **clocks;
	size_t nr_clocks;
	struct ptlog_word *hints;
	size_t nr_hints;
	u64 limit;
	const struct lines *earlier;
	const struct sleeps *sleeps;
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

/* An analysis of one lane at a time, which can begin anywhere. It starts with values_seek(). */
struct values *values_new_seeking(struct input *in, u64 memory);
/*
 * The next window is to end at @mark of lane number @index, or with NULL at its end. Memory is
 * taken to be as the dump has it, so from far back more of what is assumed is wrong.
 */
struct lane *values_seek(struct values *values, unsigned int index, const struct lane_mark *mark);
/* From the next seek on, the word at @address is @value, if the dump lacks its page. */
void values_hint(struct values *values, u64 address, u64 value);
/* After a seek, pass over the runs that are wholly younger than @age. */
void values_skip(struct values *values, u64 age);
/* The age of @step in the latest window of such an analysis: how many instructions follow it. */
u64 step_age(const struct values *values, const struct step *step);

/* Replace the window with the one before it. False if there is none. */
bool values_older(struct values *values);
/* How many instructions all windows so far have had. */
u64 values_insns(const struct values *values);

/* build.c: give the window the steps of @values->runs. */
void values_build(struct values *values);

#endif
