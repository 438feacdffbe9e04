// SPDX-License-Identifier: GPL-2.0
/*
 * Where each CPU was. Its trace ends inside the code that froze it, and the
 * frames of that code are still open. So the fault is found on the last stack.
 */
#include "report/report.h"

#define SPIN_LOOPS	100
#define INIT_PID	1

bool is_lockup(u32 reason)
{
	return reason == PTLOG_FREEZE_HARD_LOCKUP || reason == PTLOG_FREEZE_SOFT_LOCKUP ||
	       reason == PTLOG_FREEZE_RCU_STALL || reason == PTLOG_FREEZE_DEADLINE;
}

bool is_hang(u32 reason)
{
	return !reason || reason == PTLOG_FREEZE_NMI || is_lockup(reason);
}

u64 count_in_tick(struct report *report, const struct call *call)
{
	struct tick_counter *counter = &report->counters[call->cpu];

	if (call->kind != CALL_NEAR && call->kind != CALL_INTERRUPT)
		return 0;
	if (counter->tsc != call->tsc)
		*counter = (struct tick_counter){ .tsc = call->tsc };
	return ++counter->calls;
}

static void mark_call(void *ctx, const struct call *call)
{
	if (call_opens(call))
		task_top(call->task)->mark = count_in_tick(ctx, call);
}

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
	if (!(cause->flags & PTLOG_FREEZE_F_REGS) && !is_hang(cause->reason))
		return find_named(task, dying);
	/* These two have exact registers, so an interrupt from elsewhere is another one. */
	index = find_interrupt(task, index);
	if (index < task->nr_frames && task->frames[index].call.from &&
	    (cause->reason == PTLOG_FREEZE_OOPS || cause->reason == PTLOG_FREEZE_BUG))
		return task->nr_frames;
	return index;
}

static const struct ptlog_cpu *answer_of(const struct input *in, size_t cpu)
{
	return cpu < in->nr_cpus && in->cpus[cpu].flags & PTLOG_CPU_F_ANSWERED ? &in->cpus[cpu] :
										 NULL;
}

static size_t find_stopper(struct report *report, const struct track *track)
{
	static const char *const nmi[] = { "asm_exc_nmi", NULL };
	const struct ptlog_cpu *answer = answer_of(report->in, track_cpu(track));
	const struct ptlog_freeze *cause = report->in->cause;
	const struct task *task = track->task;
	size_t index;

	/* Such a trace ends long before the freeze, wherever it happens to be. */
	if (!cause || track->stream->buffer.flags & PTLOG_BUFFER_F_FULL)
		return task->nr_frames;
	if (cause->cpu == (u32)track_cpu(track))
		return find_fault(report, task);
	if (!answer)
		return task->nr_frames;
	index = find_leaving(task, answer->freeze_ip);
	return index < task->nr_frames ? index : find_named(task, nmi);
}

static bool is_idle(const struct scene *scene)
{
	static const char *const idle[] = {
		"do_idle", "*_idle", "*_idle_call", "cpuidle_*", "*safe_halt", "*idle_with_hints",
		NULL
	};
	bool found = function_matches(scene->fn, idle);

	if (scene->who && scene->who->pid)
		return false;
	for (size_t i = 0; i < scene->nr_frames; i++) {
		if (scene->frames[i].call.kind == CALL_INTERRUPT)
			return false;
		found |= function_matches(scene->frames[i].call.fn, idle);
	}
	return found;
}

bool is_looping(const struct scene *scene)
{
	return scene->nr_frames && frame_loops(&scene->frames[scene->nr_frames - 1]) >= SPIN_LOOPS;
}

static void take_stack(struct scene *scene, const struct task *task, size_t nr)
{
	scene->who = task->who ?: scene->who;
	scene->task_key = task->key;
	scene->nr_frames = nr;
	scene->frames = xcalloc(nr + 1, sizeof(*scene->frames));
	for (size_t i = 0; i < nr; i++)
		scene->frames[i] = task->frames[i];
}

static void take_track(struct report *report, struct scene *scene)
{
	const struct track *track = scene->track;
	const struct task *task = track->task;

	take_stack(scene, task, find_stopper(report, track));
	if (scene->nr_frames < task->nr_frames) {
		scene->stopped = true;
		scene->stopper = task->frames[scene->nr_frames];
		scene->ip = scene->stopper.call.from ?: scene->ip;
		scene->tsc = scene->stopper.call.tsc;
		scene->spinning = scene->stopper.call.flags & CALL_F_SPINNING;
	} else {
		scene->ip = track->ip;
		scene->tsc = track->tsc;
		scene->spinning = track->spinning;
	}
	scene->spinning |= is_looping(scene);
}

/* Of a CPU's ring and its perf buffer, the one that was written last. */
static const struct track *latest_track(const struct timeline *timeline, int cpu)
{
	const struct track *latest = NULL;

	for (size_t i = 0; i < timeline->in->nr_streams; i++) {
		const struct track *track = &timeline->tracks[i];

		if (track_cpu(track) == cpu && track->ip && (!latest || track->tsc >= latest->tsc))
			latest = track;
	}
	return latest;
}

static void add_scene(struct report *report, size_t cpu)
{
	const struct track *track = latest_track(report->timeline, cpu);
	const struct input *in = report->in;
	const struct ptlog_cpu *answer = answer_of(in, cpu);
	struct scene *scene;

	if (!track && (cpu >= in->nr_cpus || !in->cpus[cpu].signature))
		return;
	scene = array_add(report->scenes, report->nr_scenes);
	scene->cpu = cpu;
	scene->track = track;
	if (in->cause && in->cause->cpu == cpu) {
		scene->who = &in->cause->task;
		scene->ip = in->cause->ip;
	} else if (answer) {
		scene->who = &answer->freeze_task;
		scene->ip = answer->freeze_ip;
	}
	if (track)
		take_track(report, scene);
	scene->fn = function_at(report->timeline->functions, track ? track->cr3 : 0, scene->ip,
				scene->tsc);
	scene->idle = is_idle(scene);
}

/* How likely it is that a machine which makes no progress is stuck here. */
static int stuckness(const struct scene *scene)
{
	if (scene->idle || !scene->nr_frames)
		return 0;
	return 1 + scene->spinning + 2 * (scene->who && scene->who->pid == INIT_PID);
}

/* A boot that hangs with every CPU idle is waiting for something, in the task that runs it. */
static void focus_on_init(struct report *report)
{
	const struct timeline *timeline = report->timeline;
	struct scene *scene = &report->sleeper;

	for (size_t i = 0; i < timeline->nr_tasks; i++) {
		const struct task *task = timeline->tasks[i];

		if (task->key != INIT_PID || !task->nr_frames)
			continue;
		take_stack(scene, task, task->nr_frames);
		scene->cpu = task->cpu;
		scene->track = latest_track(timeline, task->cpu);
		scene->tsc = task->left_tsc;
		scene->ip = task_top(task)->call.to;
		scene->fn = task_top(task)->call.fn;
		scene->asleep = true;
		report->focus = scene;
	}
}

static void choose_focus(struct report *report)
{
	const struct ptlog_freeze *cause = report->in->cause;
	u32 reason = report->fault.reason;

	report->focus = report->scenes;
	for (size_t i = 0; cause && i < report->nr_scenes; i++)
		if ((u32)report->scenes[i].cpu == cause->culprit_cpu)
			report->focus = &report->scenes[i];
	for (size_t i = 0; i < report->nr_scenes; i++) {
		if (!report->spec->cpus || report->focus->track)
			break;
		report->focus = &report->scenes[i];
		report->fault.kind = cause ? FAULT_ELSEWHERE : FAULT_AS_FROZEN;
	}
	/* These come from outside, and land on whichever CPU. */
	if (reason && reason != PTLOG_FREEZE_DEADLINE && reason != PTLOG_FREEZE_NMI)
		return;
	for (size_t i = 0; i < report->nr_scenes; i++)
		if (stuckness(&report->scenes[i]) > stuckness(report->focus))
			report->focus = &report->scenes[i];
	if (reason == PTLOG_FREEZE_DEADLINE && report->focus && !stuckness(report->focus))
		focus_on_init(report);
}

void scenes_run(struct report *report)
{
	const struct input *in = report->in;

	memset(report->counters, 0, cpu_limit(in) * sizeof(*report->counters));
	timeline_run(report->timeline, &report->pass);
	scenes_free(report);
	report->fault = (struct fault){ .reason = in->cause ? in->cause->reason : 0 };
	for (size_t cpu = 0, limit = max(cpu_limit(in), in->nr_cpus); cpu < limit; cpu++)
		add_scene(report, cpu);
	choose_focus(report);
}

void scenes_find(struct report *report)
{
	report->pass.visit = mark_call;
	scenes_run(report);
}

void scenes_free(struct report *report)
{
	for (size_t i = 0; i < report->nr_scenes; i++)
		free(report->scenes[i].frames);
	free(report->scenes);
	free(report->sleeper.frames);
	report->scenes = NULL;
	report->nr_scenes = 0;
	report->sleeper = (struct scene){};
}
