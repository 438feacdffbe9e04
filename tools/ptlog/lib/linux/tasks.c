// SPDX-License-Identifier: GPL-2.0
/* A CPU's own store: which task ran when, and when the recorder was not writing. */
#include <stdio.h>

#include "lib/linux/entries.h"

/* From the first sign of a warning to the pause of its CPU takes less than this. */
#define PAUSE_MS	1

struct task_switch *stream_add_switch(struct input_stream *stream, u64 tsc,
				      const struct ptlog_task *prev, const struct ptlog_task *next)
{
	struct task_switch *added;

	if (stream->nr_switches && tsc < stream->switches[stream->nr_switches - 1].tsc)
		return NULL;
	added = array_add(stream->origin->switches, stream->nr_switches);
	*added = (struct task_switch){ .tsc = tsc, .prev = *prev, .next = *next };
	sanitize(added->prev.comm);
	sanitize(added->next.comm);
	stream->switches = stream->origin->switches;
	return added;
}

static enum gap_cause gap_of(u32 cause)
{
	switch (cause) {
	case PTLOG_STOP_PERF_PT:
		return GAP_PERF;
	case PTLOG_STOP_PERF_BTS:
	case PTLOG_STOP_LBR:
		return GAP_LBR_BTS;
	case PTLOG_STOP_VMX:
		return GAP_VMX;
	case PTLOG_STOP_REPORT:
		return GAP_REPORT;
	case PTLOG_STOP_GUEST:
		return GAP_GUEST;
	default:
		return GAP_STOPPED;
	}
}

static struct stream_pause *open_pause(const struct input_stream *stream)
{
	size_t nr = stream->pt.nr_pauses;

	return nr && !stream->origin->pauses[nr - 1].end ? &stream->origin->pauses[nr - 1] : NULL;
}

/* Whether trace is missing from the stop @owner on, other than because it ends there. */
static bool begins_pause(const struct input *in, const struct input_stream *stream,
			 const struct ptlog_entry_owner *owner)
{
	const struct ptlog_freeze *cause = in->cause;
	u64 tsc = owner->header.tsc;

	if (stream->origin->until && tsc > stream->origin->until)
		return false;
	/* A warning that got no copy and turned fatal has frozen its own CPU in this way. */
	if (owner->cause == PTLOG_STOP_REPORT)
		return !cause || cause->cpu != (u32)stream->pt.cpu ||
		       tsc + (u64)in->clock.tsc_khz * PAUSE_MS < cause->tsc;
	return owner->cause != PTLOG_STOP_MOVE && owner->cause != PTLOG_STOP_COPY &&
	       owner->cause != PTLOG_STOP_FROZEN;
}

static void add_owner(const struct input *in, struct input_stream *stream,
		      const struct ptlog_entry_owner *owner)
{
	struct stream_pause *pause = open_pause(stream);
	u64 tsc = owner->header.tsc;

	if (owner->header.type == PTLOG_ENTRY_START) {
		if (pause)
			pause->end = max(tsc, pause->begin);
		stream_add_switch(stream, tsc, &owner->task, &owner->task);
	} else if (!pause && begins_pause(in, stream, owner)) {
		const struct ptlog_entry_loan *loan = entry_as(&owner->header, ptlog_entry_loan);

		pause = array_add(stream->origin->pauses, stream->pt.nr_pauses);
		*pause = (struct stream_pause){ .begin = tsc, .cause = gap_of(owner->cause) };
		if (loan && ptlog_stop_is_loan(owner->cause))
			pause->borrower = loan->borrower;
		sanitize(pause->borrower.comm);
		stream->pt.pauses = stream->origin->pauses;
	}
}

static void add_switch(struct input_stream *stream, const struct ptlog_entry_switch *change)
{
	struct task_switch *added =
		stream_add_switch(stream, change->header.tsc, &change->prev, &change->next);

	if (added && change->header.size >= sizeof(*change))
		added->prev_switches = change->prev_switches;
}

/* Those that are older than the TSC @before. */
static void add_entries(const struct input *in, struct input_stream *stream,
			const struct entries *entries, u64 before)
{
	const struct ptlog_entry *entry;

	for (size_t at = 0; (entry = entries_next(entries, &at)) && entry->tsc < before;) {
		const struct ptlog_entry_switch *change =
			entry_of_size(entry, offsetof(struct ptlog_entry_switch, prev_sp));
		const struct ptlog_entry_owner *owner = entry_as(entry, ptlog_entry_owner);

		if (entry->type == PTLOG_ENTRY_SWITCH && change)
			add_switch(stream, change);
		else if (owner &&
			 (entry->type == PTLOG_ENTRY_STOP || entry->type == PTLOG_ENTRY_START))
			add_owner(in, stream, owner);
	}
}

/* A copy has only the newest entries. The CPU's own store may still have those before them. */
static void add_older_entries(struct input *in, struct input_stream *stream,
			      const struct entries *copied, const char *what)
{
	struct ptlog_store *live = &in->failures->parked.cpus[stream->pt.cpu].store;
	struct ptlog_store *store = &in->cpus[stream->pt.cpu].store;
	const struct ptlog_entry *first = entries_next(copied, &(size_t){ 0 });
	struct entries entries;

	if (!first || !first->tsc || (live->lost && live->lost_tsc > store->lost_tsc))
		return;
	entries_read(&entries, in, live, 0, what);
	if (entries.size && !entries.damaged) {
		add_entries(in, stream, &entries, first->tsc);
		store->lost = live->lost;
		store->lost_tsc = live->lost_tsc;
	}
	free(entries.data);
}

static void load_stream(struct input *in, struct input_stream *stream)
{
	struct entries entries;
	char what[48];

	snprintf(what, sizeof(what), "the task switches of CPU %d", stream->pt.cpu);
	entries_read(&entries, in, &in->cpus[stream->pt.cpu].store, 0, what);
	if (stream->origin->ring.kind)
		add_older_entries(in, stream, &entries, what);
	add_entries(in, stream, &entries, UINT64_MAX);
	if (entries.damaged)
		stream->nr_switches = 0;
	free(entries.data);
}

void tasks_load(struct input *in)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		struct input_stream *stream = &in->streams[i];

		/* No switch is logged while perf has the unit. */
		if (stream_is_in_dump(stream) && stream->buffer.kind == PTLOG_BUFFER_RECORDER)
			load_stream(in, stream);
	}
}

bool input_is_frozen(const struct input *in)
{
	return in->cause || failure_is_copy(in->failure) || in->status.state == PTLOG_STATE_FROZEN;
}

/* A freeze asks each CPU that is online. */
bool input_cpu_is_offline(const struct input *in, size_t cpu)
{
	const struct ptlog_cpu *row = cpu < in->nr_cpus ? &in->cpus[cpu] : NULL;

	if (!row || !row->signature || row->flags & PTLOG_CPU_F_ASKED)
		return false;
	return row->stop_cause == PTLOG_STOP_OFFLINE || (in->cause && row->stop_cause);
}

enum ptlog_stop_cause input_early_stop(const struct input *in, const struct input_stream *stream)
{
	const struct stream_pause *pause = open_pause(stream);
	size_t cpu = stream->pt.cpu;
	u32 last = cpu < in->nr_cpus ? in->cpus[cpu].stop_cause : PTLOG_STOP_NONE;

	if (stream->buffer.kind != PTLOG_BUFFER_RECORDER)
		return stream_is_idle(stream) ? PTLOG_STOP_OFF : PTLOG_STOP_NONE;
	if (input_cpu_is_offline(in, cpu))
		return PTLOG_STOP_OFFLINE;
	if (stream->buffer.flags & PTLOG_BUFFER_F_FULL)
		return PTLOG_STOP_FULL;
	if (last == PTLOG_STOP_ERROR || (gap_of(last) != GAP_STOPPED && last != PTLOG_STOP_REPORT))
		return last;

	/* A freeze overwrites the cause in the CPU's record, so only its store still has it. */
	switch (pause ? pause->cause : GAP_NONE) {
	case GAP_PERF:
		return PTLOG_STOP_PERF_PT;
	case GAP_LBR_BTS:
		return PTLOG_STOP_LBR;
	case GAP_VMX:
		return PTLOG_STOP_VMX;
	case GAP_REPORT:
		return PTLOG_STOP_REPORT;
	case GAP_GUEST:
		return PTLOG_STOP_GUEST;
	case GAP_STOPPED:
		/* With no freeze, it is a reader or a shutdown that has stopped all CPUs alike. */
		return input_is_frozen(in) ? PTLOG_STOP_HOLD : PTLOG_STOP_NONE;
	default:
		return PTLOG_STOP_NONE;
	}
}

static const struct stream_pause *pause_at(const struct pt_stream *pt, u64 tsc)
{
	size_t low = 0, high = pt->nr_pauses;

	while (low < high) {
		size_t mid = (low + high) / 2;

		if (pt->pauses[mid].begin <= tsc)
			low = mid + 1;
		else
			high = mid;
	}
	if (!low || (pt->pauses[low - 1].end && pt->pauses[low - 1].end < tsc))
		return NULL;
	return &pt->pauses[low - 1];
}

const struct ptlog_task *input_borrower(const struct input *in, size_t cpu, u64 tsc)
{
	const struct ptlog_task *borrower = NULL;

	if (tsc == UINT64_MAX && cpu < in->nr_cpus && ptlog_stop_is_loan(in->cpus[cpu].stop_cause))
		borrower = &in->cpus[cpu].borrower;
	for (size_t i = 0; i < in->nr_streams && !borrower; i++) {
		const struct pt_stream *pt = &in->streams[i].pt;
		const struct stream_pause *pause = pt->cpu == (int)cpu ? pause_at(pt, tsc) : NULL;

		borrower = pause ? &pause->borrower : NULL;
	}
	return borrower && borrower->pid ? borrower : NULL;
}

const struct ptlog_task *input_task_at(const struct input *in, const struct input_stream *stream,
				       u64 tsc)
{
	size_t low = 0, high = stream->nr_switches, cpu = stream->pt.cpu;

	while (low < high) {
		size_t mid = (low + high) / 2;

		if (stream->switches[mid].tsc <= tsc)
			low = mid + 1;
		else
			high = mid;
	}
	if (low)
		return &stream->switches[low - 1].next;
	if (stream->nr_switches)
		return &stream->switches[0].prev;
	if (cpu < in->nr_cpus && in->cpus[cpu].flags & PTLOG_CPU_F_ANSWERED &&
	    tsc >= in->cpus[cpu].freeze_tsc)
		return &in->cpus[cpu].freeze_task;
	return NULL;
}
