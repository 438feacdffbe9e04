// SPDX-License-Identifier: GPL-2.0
/*
 * Decides how far each CPU's trace goes. One that reaches the freeze ends inside
 * the code that stopped it, and the frames of that code are still open. But so
 * does one that was paused long before, so the records and the clock have to agree.
 */
#include "lib/causes/report.h"

/* From a fault or an NMI to the freeze takes less than this. */
#define FREEZE_MS	1

/* Each of these returns the index of a frame, or the number of frames if there is no such. */
static size_t find_leaving(const struct task *task, u64 ip)
{
	for (size_t i = task->nr_frames; ip && i--;) {
		const struct frame *frame = &task->frames[i];

		if (frame->ret == ip ||
		    (frame->call.kind == CALL_INTERRUPT && frame->call.from == ip))
			return i;
	}
	return task->nr_frames;
}

static size_t find_interrupt(const struct task *task, size_t below)
{
	while (below--)
		if (task->frames[below].call.kind == CALL_INTERRUPT)
			return below;
	return task->nr_frames;
}

static size_t find_named(const struct task *task, enum function_class class)
{
	size_t i = 0;

	while (i < task->nr_frames && !function_is(task->frames[i].call.fn, class))
		i++;
	/* What is jumped to has no moment of its own that each pass would find again. */
	while (i && i < task->nr_frames && task->frames[i].call.kind == CALL_TAIL)
		i--;
	return i;
}

/* A watchdog may call panic() itself. What matters then is the code that it interrupted. */
static size_t find_watchdog(const struct task *task, u32 *reason)
{
	size_t index = find_named(task, FN_HARD_WATCHDOG);

	if (index < task->nr_frames) {
		*reason = PTLOG_FREEZE_HARD_LOCKUP;
	} else {
		index = find_named(task, FN_SOFT_WATCHDOG);
		if (index == task->nr_frames)
			return index;
		*reason = PTLOG_FREEZE_SOFT_LOCKUP;
	}
	return find_interrupt(task, index);
}

static size_t find_fault(struct report *report, const struct task *task)
{
	const struct ptlog_freeze *cause = report->in->cause;
	size_t index = task->nr_frames;

	if (cause->reason == PTLOG_FREEZE_PANIC)
		index = find_watchdog(task, &report->fault.reason);
	if (index == task->nr_frames)
		index = find_leaving(task, cause->ip);
	if (index < task->nr_frames)
		return index;
	if (cause->reason == PTLOG_FREEZE_KDUMP ||
	    (!(cause->flags & PTLOG_FREEZE_F_REGS) && !is_hang(cause->reason)))
		return find_named(task, FN_PANIC);
	/* These two have exact registers, so an interrupt from elsewhere is another one. */
	index = find_interrupt(task, index);
	if (index < task->nr_frames && task->frames[index].call.from &&
	    (cause->reason == PTLOG_FREEZE_OOPS || cause->reason == PTLOG_FREEZE_BUG))
		return task->nr_frames;
	return index;
}

static size_t find_stop_frame(struct report *report, const struct end_state *state)
{
	const struct ptlog_freeze *cause = report->in->cause;
	const struct task *task = state->track->task;
	size_t index;

	if (cause && cause->cpu == (u32)state->cpu)
		return find_fault(report, task);
	index = find_leaving(task, state->ip);
	return index < task->nr_frames ? index : find_named(task, FN_NMI);
}

/* Whether an event of @track at @tsc came too early to be part of the freeze. */
static bool is_early(const struct report *report, const struct track *track, u64 tsc)
{
	u64 slack = (u64)report->in->clock.tsc_khz * FREEZE_MS;

	return slack && tsc && tsc + slack + 2 * clock_resolution(track->stream) < report->origin;
}

/* Whether @frame is the one that the freeze of this CPU ran in, and the trace has its start. */
static bool is_stop_frame(const struct report *report, const struct end_state *state,
			  const struct frame *frame)
{
	const struct track *track = state->track;
	const struct call *call = &frame->call;

	if (!call_enters(call))
		return false;
	/* An interrupt comes from nowhere only if the code that it came in is not traced. */
	if (call->kind == CALL_INTERRUPT && !call->from && is_kernel_address(state->ip) &&
	    config_traces(&track->stream->pt.config, state->ip))
		return false;
	/* An earlier interrupt at the same address may have ended in a gap. */
	if (track_is_lost(track) || track->gap_tsc > call->tsc)
		return call->tsc && !is_early(report, track, call->tsc);
	/* Only regular timing packets date the end of a trace. */
	return track->gap || !clock_resolution(track->stream) ||
	       !is_early(report, track, track->tsc);
}

/* Whether the CPU was last known to be in untraced code that its stack leads to. */
static bool ends_in_untraced_call(const struct track *track)
{
	return track->gap == GAP_FILTERED && track->task->nr_frames &&
	       track->next_switch >= track->stream->nr_switches;
}

static enum trace_end end_of(struct report *report, struct end_state *state, size_t *nr_frames)
{
	const struct track *track = state->track;
	const struct death *death = report->in->process.death;
	const struct task *task = track->task;

	*nr_frames = task->nr_frames;
	state->stop = input_early_stop(report->in, track->stream);
	if (state->stop)
		return state->stop == PTLOG_STOP_OFFLINE ? END_OFFLINE : END_STOPPED;
	/* A program's trace is cut at the signal. A wild branch leads to where no code is. */
	if (death && state->recorded)
		return !track->gap || (track->gap == GAP_NO_CODE && death->branch) ? END_FREEZE :
										    END_GAP;
	if (!state->recorded)
		return !track->gap || ends_in_untraced_call(track) ? END_RUNNING : END_GAP;

	*nr_frames = find_stop_frame(report, state);
	if (*nr_frames < task->nr_frames && is_stop_frame(report, state, &task->frames[*nr_frames]))
		return END_FREEZE;
	return track->gap ? END_GAP : END_UNSEEN;
}

static bool is_candidate(const struct report *report, const struct track *track, int cpu)
{
	/* perf goes on writing until the kernel dies. */
	return track_cpu(track) == cpu && track->ip &&
	       !(report->in->stale && track->stream->buffer.kind != PTLOG_BUFFER_RECORDER);
}

/* A CPU may have both a ring and a buffer of perf. The one that goes further counts. */
size_t trace_end_find(struct report *report, struct end_state *state)
{
	const struct input *in = report->in;
	size_t nr_frames = 0;

	state->end = input_cpu_is_damaged(in, state->cpu) ? END_NO_RECORD :
		       input_cpu_is_offline(in, state->cpu) ? END_OFFLINE : END_NO_TRACE;
	for (size_t i = 0; i < in->nr_streams && !has_stack(state); i++) {
		struct end_state tried = *state;
		u32 reason = report->fault.reason;

		tried.track = &report->timeline->tracks[i];
		if (!is_candidate(report, tried.track, state->cpu))
			continue;
		tried.end = end_of(report, &tried, &nr_frames);
		if (!has_stack(&tried))
			report->fault.reason = reason;
		if (has_stack(&tried) || !state->track || tried.track->tsc >= state->track->tsc)
			*state = tried;
	}
	return has_stack(state) ? nr_frames : 0;
}

int culprit_cpu(const struct input *in)
{
	if (in->process.death)
		return in->process.death->cpu;
	return in->cause && in->cause->culprit_cpu < MAX_CPUS ? (int)in->cause->culprit_cpu : -1;
}

bool reaches_fault(const struct report *report)
{
	return report->focus && report->focus->end == END_FREEZE &&
	       culprit_cpu(report->in) >= 0 && report->fault.kind != FAULT_ELSEWHERE;
}

/* In the other gaps the CPU wrote all that it was asked to, and it is still there. */
static bool is_loss(enum gap_cause cause)
{
	return cause != GAP_FILTERED && cause != GAP_NO_CODE && cause != GAP_GUEST &&
	       cause != GAP_NO_TNT;
}

u64 covered_ticks(const struct report *report)
{
	u64 start = 0;

	for (size_t i = 0; i < report->nr_states; i++) {
		const struct end_state *state = &report->states[i];

		if (state->end == END_OFFLINE && !state->track)
			continue;
		if ((!has_stack(state) && state->end != END_OFFLINE) ||
		    !state->track->unbroken_tsc)
			return 0;
		start = max(start, state->track->unbroken_tsc);
	}
	for (size_t i = 0; i < report->nr_gaps; i++) {
		const struct call *gap = &report->gaps[i].latest;

		if (is_loss(gap->gap.cause))
			start = max_t(u64, start, gap->tsc + gap->gap.ticks);
	}
	return start && start < report->origin ? report->origin - start : 0;
}

bool never_answered(const struct input *in, int cpu)
{
	u32 flags = (size_t)cpu < in->nr_cpus ? in->cpus[cpu].flags : 0;

	return flags & PTLOG_CPU_F_ASKED && !(flags & PTLOG_CPU_F_ANSWERED);
}
