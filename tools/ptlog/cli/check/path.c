// SPDX-License-Identifier: GPL-2.0
/* Comparing the path that was decoded with the one that is known to have run. */
#include <stdio.h>

#include "cli/check/check.h"

/* A call may enter a function in the padding before it, or after its ENDBR. */
#define ENTRY_BEFORE	16
#define ENTRY_AFTER	4

void conclude(struct finding *finding, enum verdict verdict, const char *remedy,
	      const char *fmt, ...)
{
	va_list args;

	finding->verdict = verdict;
	snprintf(finding->remedy, sizeof(finding->remedy), "%s", remedy ?: "");
	va_start(args, fmt);
	vsnprintf(finding->detail, sizeof(finding->detail), fmt, args);
	va_end(args);
}

void conclude_failure(struct finding *finding)
{
	conclude(finding, VERDICT_FAILED, error_last()->remedy, "%s", error_last()->message);
}

static bool is_entry(u64 addr, u64 entry)
{
	return addr - (entry - ENTRY_BEFORE) <= ENTRY_BEFORE + ENTRY_AFTER;
}

static void follow_event(struct path *path, const struct flow_event *event)
{
	if (event->kind == FLOW_GAP)
		path->damage += event->gap.cause == GAP_CORRUPT ||
				event->gap.cause == GAP_MISMATCH || event->gap.cause == GAP_ZEROS;
	if (event->kind < FLOW_TAKEN || event->kind > FLOW_RETURN)
		return;
	for (size_t way = 0; way < ARRAY_SIZE(path->entries); way++) {
		if (is_entry(event->to, path->entries[way]) &&
		    !is_entry(event->from, path->entries[way]))
			path->ways[path->steps++ % PATH_STEPS] = way;
	}
}

void path_follow(struct path *path, const struct code_source *code,
		 const struct pt_stream *stream, u64 begin)
{
	struct flow_options options = { .level = FLOW_BLOCKS, .begin = begin };
	struct decoder *decoder = decoder_new(code, NULL, NULL);
	struct flow *flow = flow_open(decoder, stream, &options);
	const struct flow_event *events;
	size_t nr;

	while ((nr = flow_read(flow, &events))) {
		for (size_t i = 0; i < nr; i++)
			follow_event(path, &events[i]);
	}
	path->insns = flow_totals(flow)->insns;
	flow_close(flow);
	decoder_free(decoder);
}

bool path_judge(const struct path *path, struct finding *finding)
{
	static const char remedy[] =
		"the CPU, the driver or the decoder is at fault: report this output";
	unsigned int right = 0;

	while (path->steps >= PATH_STEPS && right < PATH_STEPS &&
	       path->ways[(path->steps + right) % PATH_STEPS] == path_way(right))
		right++;

	if (path->damage)
		conclude(finding, VERDICT_FAILED, remedy,
			 "the trace is damaged, or contradicts the code, in %" PRIu64 " places",
			 path->damage);
	else if (path->steps < PATH_STEPS)
		conclude(finding, VERDICT_FAILED, remedy,
			 "the trace shows %" PRIu64 " of the %u calls that were made", path->steps,
			 PATH_STEPS);
	else if (right < PATH_STEPS)
		conclude(finding, VERDICT_FAILED, remedy,
			 "the decoded path leaves the real one at call %u of %u", right + 1,
			 PATH_STEPS);
	else
		conclude(finding, VERDICT_OK, NULL,
			 "all %u calls decoded in order, among %" PRIu64 " instructions",
			 PATH_STEPS, path->insns);
	return path->damage || path->steps >= PATH_STEPS;
}
