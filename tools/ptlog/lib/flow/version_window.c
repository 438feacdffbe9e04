// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/flow/version_window.h"

#define TSC_SKEW	256	/* the most ticks by which RDTSC and a TSC packet differ */

static u64 earlier(u64 tsc, u64 ticks)
{
	return tsc > ticks ? tsc - ticks : 0;
}

static u64 later(u64 tsc, u64 ticks)
{
	return tsc + ticks < tsc ? UINT64_MAX : tsc + ticks;
}

/* The latest time at which the next packet can have been written: that of the next TSC or MTC. */
static u64 latest_time(struct version_window *window, struct trace_time now)
{
	if (!window->next_timing || now.in->pos >= window->next_timing) {
		struct packet_reader in = *now.in;
		struct clock clock = *now.clock;
		struct packet packet;
		bool found;

		while (clock.floor == now.clock->floor && packet_next(&in, &packet))
			clock_update(&clock, &packet);
		found = clock.floor != now.clock->floor;
		window->next_timing = found ? in.pos : in.end;
		window->next_timing_tsc = found ? clock.floor : window->end_tsc;
	}
	return window->next_timing_tsc;
}

/* How many of its changes the CPU had certainly finished when a packet had the time @tsc. */
static u32 finished_by(const struct version_window *window, u64 tsc)
{
	const struct code_change *all = window->history->source.changes;

	tsc = earlier(tsc, TSC_SKEW);
	return partition_point(i, window->own->nr, all[window->own->changes[i]].tsc_after <= tsc);
}

/* How many of them it may have begun by then. */
static u32 begun_by(const struct version_window *window, u64 tsc)
{
	const struct code_change *all = window->history->source.changes;

	tsc = later(tsc, TSC_SKEW);
	return partition_point(i, window->own->nr, all[window->own->changes[i]].tsc_before <= tsc);
}

static bool counts_changes(const struct version_window *window)
{
	return window->own && window->oldest != window->newest;
}

static void count_by_time(struct version_window *window, u64 earliest, u64 latest)
{
	window->made_min = finished_by(window, earliest);
	window->made_max = max(begun_by(window, latest), window->made_min);
}

void version_window_init(struct version_window *window, const struct history *history, int cpu)
{
	*window = (struct version_window){
		.history = history,
		.cpu = cpu,
		.own = history_changes_of(history, cpu),
	};
	version_window_open(window, 0, UINT64_MAX);
}

void version_window_open(struct version_window *window, u64 tsc, u64 end_tsc)
{
	const struct history *history = window->history;
	const struct code_source *source = &history->source;

	/* If the time is unknown, the last version is the best guess, and the only one. */
	window->oldest = tsc ? history_oldest(history, earlier(tsc, PATCH_SLACK)) :
			       source->nr_changes;
	window->newest = max(history_newest(history, later(end_tsc, PATCH_SLACK)), window->oldest);
	window->end_tsc = end_tsc;
	window->next_timing = NULL;
	/*
	 * The journal has lost the changes of part of the segment. No block is in
	 * version UINT32_MAX, so this makes the decoder check the time at each block.
	 */
	if (tsc && (tsc < source->known_from || end_tsc > (source->known_until ?: UINT64_MAX)))
		window->newest = UINT32_MAX;
	if (counts_changes(window))
		count_by_time(window, tsc, tsc);
}

void version_window_recount(struct version_window *window, struct trace_time now)
{
	if (counts_changes(window))
		count_by_time(window, now.clock->floor, latest_time(window, now));
}

void version_window_count_change(struct version_window *window, struct trace_time now)
{
	u32 begun;

	if (!counts_changes(window))
		return;
	begun = begun_by(window, latest_time(window, now));
	/* The journal has folded or lost this change, so it is not among @own. */
	if (begun <= window->made_min && window->made_min == window->made_max)
		return;
	if (window->made_min < window->made_max) {
		/* This change has begun and is not finished, which may show which one it is. */
		u32 finished = finished_by(window, min(now.tsc, now.clock->floor));

		window->made_min = min(max(window->made_min, finished), window->made_max);
		window->made_max = max(min(window->made_max, begun - !!begun), window->made_min);
	}
	window->made_min++;
	window->made_max++;
}

enum change_seen version_window_seen(struct version_window *window, u32 index,
				     struct trace_time now)
{
	const struct code_change *change = &window->history->source.changes[index];
	u32 rank = window->history->ranks[index];

	window->consulted = true;
	if (rank != NO_RANK && change->cpu == window->cpu && counts_changes(window)) {
		if (rank < window->made_min)
			return SEEN_YES;
		if (rank >= window->made_max)
			return SEEN_NO;
	}
	if (change->tsc_after <= earlier(now.tsc, PATCH_SLACK))
		return SEEN_YES;
	if (change->tsc_before > later(latest_time(window, now), PATCH_SLACK))
		return SEEN_NO;
	return change->tsc_before <= now.tsc ? SEEN_LIKELY : SEEN_UNLIKELY;
}

bool version_window_is_lost(const struct version_window *window, u64 tsc)
{
	const struct code_source *source = &window->history->source;

	return tsc && (tsc < source->known_from ||
		       (source->known_until && tsc > source->known_until));
}
