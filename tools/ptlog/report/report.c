// SPDX-License-Identifier: GPL-2.0
/* The steps of a report. */
#include "report/report.h"

/* What is decoded of the CPU at fault, of one that may have been stuck, and of all others. */
#define FAULT_TAIL	(4 << 20)
#define HANG_TAIL	(64 << 20)
#define OTHER_TAILS	(4 << 20)
#define FEW_CPUS	8

static void plan_passes(struct report *report)
{
	const struct input *in = report->in;

	report->pass = (struct timeline_options){
		.ctx = report,
		.blocks = in->nr_streams > FEW_CPUS ? CHUNK_SIZE : 4 * CHUNK_SIZE,
		.tail = max_t(u64, OTHER_TAILS / (in->nr_streams ?: 1), 2 * CHUNK_SIZE),
		.long_cpu = in->cause ? in->cause->culprit_cpu : 0,
		.long_tail = in->cause && is_hang(in->cause->reason) ? HANG_TAIL : FAULT_TAIL,
	};
}

/* The CPU that is stuck need not be the one that noticed, and then more of it has to be read. */
static void look_further_back(struct report *report)
{
	if (!report->fault.way_in_lost || !report->focus->track->cut ||
	    (report->pass.long_cpu == report->focus->cpu && report->pass.long_tail == HANG_TAIL))
		return;
	report->pass.long_cpu = report->focus->cpu;
	report->pass.long_tail = HANG_TAIL;
	scenes_free(report);
	scenes_find(report);
	fault_diagnose(report);
}

struct report *report_new(struct input *in, size_t lines, bool selected)
{
	struct report *report = xcalloc(1, sizeof(*report));

	report->in = in;
	report->selected = selected;
	report->timeline = timeline_new(in);
	report->origin = timeline_origin(report->timeline);
	tree_init(&report->tree);
	plan_passes(report);

	scenes_find(report);
	if (!report->focus)
		return report;
	fault_diagnose(report);
	look_further_back(report);
	history_gather(report);
	path_choose(report, lines);
	return report;
}

void report_free(struct report *report)
{
	scenes_free(report);
	tree_free(&report->tree);
	timeline_free(report->timeline);
	free(report->first_call);
	free(report->suspects);
	free(report->gaps);
	free(report);
}
