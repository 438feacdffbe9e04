// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the way into the sleep of a hung task.
 *
 * The CPU's store says which tasks have blocked, and when. One that is still in
 * that sleep when its trace is about to be overwritten gets an excerpt. It keeps
 * that until it has woken, so the pool comes to hold the oldest sleepers.
 */
#include <linux/percpu.h>

#include "excerpt.h"

/* The trace kept after a switch is logged, which a decoder needs to recognize the switch. */
#define AFTER_SWITCH	SZ_1K

/**
 * struct reader - how far a CPU has read its own store
 * @position: the position of the next entry
 * @arrival_tsc: when the task that was running at @position was switched in, or 0
 */
struct reader {
	u64 position;
	u64 arrival_tsc;
};

static DEFINE_PER_CPU(struct reader, store_reader);

/**
 * struct round - the state of one interrupt's scan, which only moves forward
 * @view: the trace
 * @row: the first row of excerpts that may be free
 * @back: the place of @psb in @view, or the place from which to look for one
 * @psb: the PSB+ that was read last
 */
struct round {
	const struct pt_view *view;
	unsigned int row;
	u64 back;
	struct pt_psb psb;
};

void pt_sleep_forget(void)
{
	*raw_cpu_ptr(&store_reader) = (struct reader) { };
}

static bool is_asleep(const struct ptlog_excerpt *excerpt)
{
	return excerpt->kind && ptlog_task_is_blocked(excerpt->task.pid, excerpt->switches);
}

void pt_sleep_prune(const struct pt_ring *ring)
{
	unsigned int row;

	for (row = PT_ROW_SLEEP; row < pt_nr_rows(ring->topa.size); row++)
		if (!is_asleep(&pt_ring_excerpts(ring)[row]))
			pt_excerpt_drop(ring, row);
}

static bool find_free_row(struct round *round)
{
	const struct pt_ring *ring = round->view->ring;

	for (; round->row < pt_nr_rows(ring->topa.size); round->row++)
		if (!is_asleep(&pt_ring_excerpts(ring)[round->row]))
			return true;
	return false;
}

/* Goes on to the first PSB after @tsc, or else to the end of the view. */
static void seek(struct round *round, u64 tsc)
{
	if (!round->psb.tsc)
		round->back = pt_view_psb(round->view, round->back, &round->psb);
	while (round->back && round->psb.tsc <= tsc)
		round->back = pt_view_psb(round->view, round->back - min(round->back, PT_PSB_HOP),
					  &round->psb);
}

static void keep(struct round *round, const struct ptlog_entry_switch *entry, u64 arrival_tsc)
{
	struct ptlog_excerpt about = {
		.kind = PTLOG_EXCERPT_SLEEP,
		.tsc = entry->header.tsc,
		.since_tsc = arrival_tsc,
		.task = entry->prev,
		.switches = entry->prev_switches,
	};

	if (!is_asleep(&about) || !find_free_row(round))
		return;
	seek(round, about.tsc);
	pt_excerpt_take(round->view, round->row++, round->back - min(round->back, AFTER_SWITCH),
			&about);
}

void pt_sleep_scan(const struct pt_view *view, u64 tsc, u64 back)
{
	struct round round = { .view = view, .row = PT_ROW_SLEEP, .back = back };
	struct reader *reader = raw_cpu_ptr(&store_reader);
	const struct ptlog_entry *entry;

	while ((entry = ptlog_cpu_entry(&reader->position)) &&
	       (entry->type == PTLOG_ENTRY_PAD || entry->tsc <= tsc)) {
		const struct ptlog_entry_switch *change = (const void *)entry;
		const struct ptlog_entry_owner *owner = (const void *)entry;

		if (entry->type == PTLOG_ENTRY_SWITCH) {
			if (change->flags & PTLOG_SWITCH_F_BLOCKED)
				keep(&round, change, reader->arrival_tsc);
			reader->arrival_tsc = entry->tsc;
		} else if (entry->type == PTLOG_ENTRY_START && owner->cause != PTLOG_STOP_COPY) {
			reader->arrival_tsc = entry->tsc;
		}
		reader->position += entry->size;
	}
}
