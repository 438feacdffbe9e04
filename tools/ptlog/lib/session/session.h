/* SPDX-License-Identifier: GPL-2.0 */
/* From what a user has named to an input, whatever its kind. */
#ifndef PTLOG_SESSION_SESSION_H
#define PTLOG_SESSION_SESSION_H

#include "lib/base/out.h"
#include "lib/input/input.h"

/**
 * struct input_spec - what to open
 * @path: the first operand: a file, a folder or "-"; with no @streams either, the running kernel
 * @parts: the other operands. The trace and its code may be in any of them.
 * @streams: files of raw packets. What "ptlog dump" left beside them is found and used.
 * @elves: grown with array_add()
 * @nr_elves: the number of elements in @elves
 * @config: for raw streams with nothing beside them; family and model override any input's
 * @tsc_khz: the rate of the TSC, for raw streams with nothing beside them
 * @cpus: a list such as "0,2-3" of the CPUs whose streams are wanted; NULL for all
 * @failure: the number of the one to show, or FAILURE_RINGS; NULL for input_default_failure()
 * @with_failures: the streams of the other failures are wanted too, for input_select()
 * @with_rings: so are those of the rings, whether or not a failure has stopped them
 * @without_idle: leave out perf's buffers of events that were scheduled out, if there are others
 * @previous_boot: the record that the boot before left in kept memory
 * @threads: for &input.threads; 0 for default_threads()
 * @state_only: read no code and no symbols, and take an input without any trace
 */
struct input_spec {
	const char *path;
	struct strings parts;
	struct strings streams;
	struct elf_spec *elves;
	size_t nr_elves;
	struct pt_config config;
	u32 tsc_khz;
	const char *cpus;
	const char *failure;
	bool with_failures;
	bool with_rings;
	bool without_idle;
	bool previous_boot;
	unsigned int threads;
	bool state_only;
};

/* Keep only the streams of the CPUs that @spec asks for. input_open() has done so. */
int select_cpus(struct input *in, const struct input_spec *spec);

/* NULL after fail(). */
struct input *input_open(const struct input_spec *spec);
/* For one who has filled in an input_new() of a trace that they recorded themselves. */
void input_finish(struct input *in);

/* Show @failure. Whatever was made of the streams before is to be freed first. */
void input_select(struct input *in, const struct failure *failure);

#endif
