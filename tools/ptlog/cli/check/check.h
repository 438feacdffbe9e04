/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of "ptlog selfcheck". None loses a trace or leaves a setting changed. */
#ifndef PTLOG_CLI_CHECK_CHECK_H
#define PTLOG_CLI_CHECK_CHECK_H

#include "lib/base/base.h"
#include "lib/flow/flow.h"

enum verdict {
	VERDICT_OK,
	VERDICT_WARNING,
	VERDICT_FAILED,
	VERDICT_SKIPPED,
};

/**
 * struct finding - the outcome of a step
 * @verdict: in a word
 * @detail: in a line
 * @remedy: what to do about it, or ""
 * @unit: the JSON key of @value, or NULL if nothing was measured
 * @value: the measurement
 */
struct finding {
	enum verdict verdict;
	char detail[512];
	char remedy[512];
	const char *unit;
	double value;
};

void conclude(struct finding *finding, enum verdict verdict, const char *remedy,
	      const char *fmt, ...) __printf(4, 5);
/* From the latest failure. */
void conclude_failure(struct finding *finding);

/* system.c */
void check_cpu(struct finding *finding);
void check_kernel(struct finding *finding);
void check_kdump(struct finding *finding);
void check_makedumpfile(struct finding *finding);

/* user.c */
void check_user_trace(struct finding *finding);

/* recorder.c. The first starts a recorder that is off, until exit; the rest need it to be OK. */
void check_recorder(struct finding *finding);
void check_kernel_trace(struct finding *finding);
void check_overhead(struct finding *finding);
void check_ring_span(struct finding *finding);
/* The trace of the CPU that is being checked, up to now; or NULL, with @finding concluded. */
struct input *check_read_trace(struct finding *finding, bool with_code);
/* Keep that CPU busy in the kernel, with @calls system calls. Returns the TSC ticks taken. */
u64 check_make_load(int calls);

/* interrupts.c. The second needs the first to be OK. */
void check_interrupt_cost(struct finding *finding);
void check_longest_interrupt(struct finding *finding);

/* Known code takes one of two ways at each of PATH_STEPS steps, as path_way() says. */
#define PATH_STEPS	256
#define PATH_TRIES	3

static inline bool path_way(unsigned int step)
{
	return (step + 1) * (step + 7) * 0x9e3779b1U >> 31;
}

/**
 * struct path - what a trace shows of that code
 * @entries: the function that each way calls
 * @ways: the ways taken, going round
 * @steps: the number of elements in @ways
 * @damage: gaps that tell of a wrong trace
 * @insns: how many instructions were decoded
 */
struct path {
	u64 entries[2];
	bool ways[PATH_STEPS];
	u64 steps;
	u64 damage;
	u64 insns;
};

/* path.c: decode @stream from @begin on. */
void path_follow(struct path *path, const struct code_source *code,
		 const struct pt_stream *stream, u64 begin);
/* False if it is worth another try: steps are missing, but nothing is wrong, as after overflow. */
bool path_judge(const struct path *path, struct finding *finding);

#endif
