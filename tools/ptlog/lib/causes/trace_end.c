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

static size_t find_named(const struct task *task, const char *const *names)
{
	size_t i = 0;

	while (i < task->nr_frames && !function_matches(task->frames[i].call.fn, names))
		i++;
	/* What is jumped to has no moment of its own that each pass would find again. */
	while (i && i < task->nr_frames && task->frames[i].call.kind == CALL_TAIL)
		i--;
	return i;
}

/* A watchdog may call panic() itself. What matters then is the code that it interrupted. */
static size_t find_watchdog(const struct task *task, u32 *reason)
{
	static const char *const hard[] = { "watchdog_hardlockup_check", NULL };
	static const char *const soft[] = { "watchdog_timer_fn", NULL };
	size_t index = find_named(task, hard);

	if (index < task->nr_frames) {
		*reason = PTLOG_FREEZE_HARD_LOCKUP;
	} else {
		index = find_named(task, soft);
		if (index == task->nr_frames)
			return index;
		*reason = PTLOG_FREEZE_SOFT_LOCKUP;
	}
	return find_interrupt(task, index);
}

static size_t find_fault(struct report *report, const struct task *task)
{
	static const char *const dying[] = { "panic", "crash_kexec", "__crash_kexec", NULL };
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
		return find_named(task, dying);
	/* These two have exact registers, so an interrupt from elsewhere is another one. */
	index = find_interrupt(task, index);
	if (index < task->nr_frames && task->frames[index].call.from &&
	    (cause->reason == PTLOG_FREEZE_OOPS || cause->reason == PTLOG_FREEZE_BUG))
		return task->nr_frames;
	return index;
}

static size_t find_stopper(struct report *report, const struct scene *scene)
{
	static const char *const nmi[] = { "asm_exc_nmi", NULL };
	const struct ptlog_freeze *cause = report->in->cause;
	const struct task *task = scene->track->task;
	size_t index;

	if (cause && cause->cpu == (u32)scene->cpu)
		return find_fault(report, task);
	index = find_leaving(task, scene->ip);
	return index < task->nr_frames ? index : find_named(task, nmi);
}

/* Whether an event of @track at @tsc came too early to be part of the freeze. */
static bool is_early(const struct report *report, const struct track *track, u64 tsc)
{
	u64 slack = (u64)report->in->clock.tsc_khz * FREEZE_MS;

	return slack && tsc && tsc + slack + 2 * clock_resolution(track->stream) < report->origin;
}

/* Whether @frame is the one that the freeze of this CPU ran in, and the trace has its start. */
static bool is_stopper(const struct report *report, const struct scene *scene,
		       const struct frame *frame)
{
	const struct track *track = scene->track;
	const struct call *call = &frame->call;

	if (!call_enters(call))
		return false;
	/* An interrupt comes from nowhere only if the code that it came in is not traced. */
	if (call->kind == CALL_INTERRUPT && !call->from && is_kernel_address(scene->ip) &&
	    config_traces(&track->stream->pt.config, scene->ip))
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

static enum reach reach_of(struct report *report, struct scene *scene, size_t *nr_frames)
{
	const struct track *track = scene->track;
	const struct death *death = report->in->process.death;
	const struct task *task = track->task;

	*nr_frames = task->nr_frames;
	scene->stop = input_early_stop(report->in, track->stream);
	if (scene->stop)
		return scene->stop == PTLOG_STOP_OFFLINE ? REACH_OFFLINE : REACH_STOPPED;
	/* A program's trace is cut at the signal. A wild branch leads to where no code is. */
	if (death && scene->recorded)
		return !track->gap || (track->gap == GAP_NO_CODE && death->branch) ? REACH_FREEZE :
										    REACH_GAP;
	if (!scene->recorded)
		return !track->gap || ends_in_untraced_call(track) ? REACH_END : REACH_GAP;

	*nr_frames = find_stopper(report, scene);
	if (*nr_frames < task->nr_frames && is_stopper(report, scene, &task->frames[*nr_frames]))
		return REACH_FREEZE;
	return track->gap ? REACH_GAP : REACH_UNSEEN;
}

static bool is_candidate(const struct report *report, const struct track *track, int cpu)
{
	/* perf goes on writing until the kernel dies. */
	return track_cpu(track) == cpu && track->ip &&
	       !(report->in->stale && track->stream->buffer.kind != PTLOG_BUFFER_RECORDER);
}

/* A CPU may have both a ring and a buffer of perf. The one that goes further counts. */
size_t reach_decide(struct report *report, struct scene *scene)
{
	const struct input *in = report->in;
	size_t nr_frames = 0;

	scene->reach = input_cpu_is_damaged(in, scene->cpu) ? REACH_NO_RECORD :
		       input_cpu_is_offline(in, scene->cpu) ? REACH_OFFLINE : REACH_NO_TRACE;
	for (size_t i = 0; i < in->nr_streams && !has_stack(scene); i++) {
		struct scene tried = *scene;
		u32 reason = report->fault.reason;

		tried.track = &report->timeline->tracks[i];
		if (!is_candidate(report, tried.track, scene->cpu))
			continue;
		tried.reach = reach_of(report, &tried, &nr_frames);
		if (!has_stack(&tried))
			report->fault.reason = reason;
		if (has_stack(&tried) || !scene->track || tried.track->tsc >= scene->track->tsc)
			*scene = tried;
	}
	return has_stack(scene) ? nr_frames : 0;
}

int culprit_cpu(const struct input *in)
{
	if (in->process.death)
		return in->process.death->cpu;
	return in->cause && in->cause->culprit_cpu < MAX_CPUS ? (int)in->cause->culprit_cpu : -1;
}

bool reaches_fault(const struct report *report)
{
	return report->focus && report->focus->reach == REACH_FREEZE &&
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

	for (size_t i = 0; i < report->nr_scenes; i++) {
		const struct scene *scene = &report->scenes[i];

		if (scene->reach == REACH_OFFLINE && !scene->track)
			continue;
		if ((!has_stack(scene) && scene->reach != REACH_OFFLINE) ||
		    !scene->track->unbroken_tsc)
			return 0;
		start = max(start, scene->track->unbroken_tsc);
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
