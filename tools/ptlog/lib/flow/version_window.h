/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which versions of the code can have run in the current segment, and whether the
 * CPU had seen a given change by the place that the decoder has reached.
 */
#ifndef PTLOG_FLOW_VERSION_WINDOW_H
#define PTLOG_FLOW_VERSION_WINDOW_H

#include "lib/program/history.h"
#include "lib/source/clock.h"

/**
 * struct trace_time - what is known of the time at the decoder's place
 * @tsc: the time of the latest packet that moved the flow
 * @clock: the time at the next packet
 * @in: a reader at the next packet, with which to look ahead for a timing packet
 */
struct trace_time {
	u64 tsc;
	const struct clock *clock;
	const struct packet_reader *in;
};

/**
 * struct version_window - what is known of the changes to the code within one segment
 * @oldest: no older version can have run in the segment
 * @newest: no newer version can have run in it. A block that is the same in all
 *	versions from @oldest to @newest needs no further check.
 * @history: the code and all its changes
 * @cpu: the traced CPU, as &code_change.cpu counts them
 * @own: the changes that this CPU made, or NULL if it made none
 * @made_min: the CPU has made at least so many of @own by now
 * @made_max: it has made at most so many
 * @end_tsc: the time of the PSB that ends the segment, or UINT64_MAX
 * @next_timing: the end of the next TSC or MTC packet, or else of the segment. It is
 *	out of date if it is NULL, or if the reader has reached it.
 * @next_timing_tsc: the time at @next_timing
 * @consulted: version_window_seen() has been called, in this segment or an earlier one
 */
struct version_window {
	u32 oldest;
	u32 newest;
	const struct history *history;
	int cpu;
	const struct cpu_changes *own;
	u32 made_min;
	u32 made_max;
	u64 end_tsc;
	const u8 *next_timing;
	u64 next_timing_tsc;
	bool consulted;
};

/* Whether the CPU had seen a change to the code. */
enum change_seen {
	SEEN_NO,
	SEEN_UNLIKELY,
	SEEN_LIKELY,
	SEEN_YES,
};

void version_window_init(struct version_window *window, const struct history *history, int cpu);
/* Start a segment that lasts from @tsc, which is 0 if unknown, to @end_tsc. */
void version_window_open(struct version_window *window, u64 tsc, u64 end_tsc);
/* After a gap, work out from the time alone how many of its own changes the CPU has made. */
void version_window_recount(struct version_window *window, struct trace_time now);
/* The CPU has run the instruction with which it makes a change (see &code_change.ip). */
void version_window_count_change(struct version_window *window, struct trace_time now);
/* Whether the CPU had seen the change number @index, which turns version @index into the next. */
enum change_seen version_window_seen(struct version_window *window, u32 index,
				     struct trace_time now);
/* Whether the journal has lost the changes of the time @tsc. */
bool version_window_is_lost(const struct version_window *window, u64 tsc);

#endif
