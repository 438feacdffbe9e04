// SPDX-License-Identifier: GPL-2.0
/*
 * What the interrupts of a ring cost. The load runs in short batches, and the
 * CPU's count of interrupts tells which of them had one. Those take longer than
 * the others by all that an interrupt costs, its entry and exit included.
 */
#include <x86intrin.h>

#include "cli/check/check.h"
#include "lib/base/parse.h"
#include "lib/input/input.h"
#include "lib/linux/control.h"
#include "lib/session/live.h"

#define BATCH_CALLS	16
#define MAX_BATCHES	20000
#define ENOUGH		7

/* The TSC ticks of batches. */
struct times {
	u64 *ticks;
	size_t nr;
};

static int by_value(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

/* Other interrupts, and other tasks, make a few batches far longer. */
static double median(struct times *times)
{
	array_sort(times->ticks, times->nr, sizeof(*times->ticks), by_value);
	return times->ticks[times->nr / 2];
}

static void time_batches(struct input *in, struct times *with, struct times *without)
{
	u64 count = 0, last = 0;
	struct ptlog_cpu row;

	for (int i = 0; i < MAX_BATCHES && with->nr < ENOUGH; i++) {
		struct times *times;
		u64 now;

		check_make_load(BATCH_CALLS);
		if (!live_cpu(in, in->streams->pt.cpu, &row))
			return;
		now = __rdtsc();
		times = row.interrupts == count ? without : with;
		if (last)
			*array_add(times->ticks, times->nr) = now - last;
		count = row.interrupts;
		last = now;
	}
}

static void conclude_cost(struct finding *finding, const struct input *in, struct times *with,
			  struct times *without)
{
	double each = max(median(with) - median(without), 0.0);
	char span[FORMAT_MAX];

	finding->unit = "percent";
	finding->value = 100 * each * with->nr / (median(without) * (with->nr + without->nr));
	conclude(finding, VERDICT_OK, NULL, "%.2f%% of that loop; each takes %s, median of %zu",
		 finding->value, format_duration(span, input_ns(in, each)), with->nr);
}

void check_interrupt_cost(struct finding *finding)
{
	struct input *in = check_read_trace(finding, false);
	struct times with = { }, without = { };

	if (!in)
		return;
	time_batches(in, &with, &without);
	if (with.nr && without.nr)
		conclude_cost(finding, in, &with, &without);
	else if (with.nr)
		conclude(finding, VERDICT_WARNING,
			 "a larger early_pt_buf_len= causes fewer interrupts",
			 "the interrupts come too often to be timed");
	else
		conclude(finding, VERDICT_WARNING, "the kernel's log may say why",
			 "the ring raised no interrupt, so the calls that lead into a lockup are not kept");
	free(with.ticks);
	free(without.ticks);
	input_close(in);
}

void check_longest_interrupt(struct finding *finding)
{
	struct input *in = check_read_trace(finding, false);
	u64 longest = 0, count = 0;
	char span[FORMAT_MAX];

	if (!in)
		return;
	for (size_t cpu = 0; cpu < in->nr_cpus; cpu++) {
		longest = max_t(u64, longest, in->cpus[cpu].longest_interrupt);
		count += in->cpus[cpu].interrupts;
	}
	finding->unit = "longest_ns";
	finding->value = input_ns(in, longest);
	conclude(finding, VERDICT_OK, NULL, "%s in the recorder, of %" PRIu64 " on all CPUs",
		 format_duration(span, finding->value), count);
	input_close(in);
}
