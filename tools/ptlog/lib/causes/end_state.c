// SPDX-License-Identifier: GPL-2.0
/* What each CPU was doing at the freeze, and which of them the report is about. */
#include "lib/causes/report.h"

#define SPIN_LOOPS	100
/* A loop is over once its function has run this many of its usual laps without one. */
#define SPIN_SLACK	4
/* A key that no task has. */
#define NO_TASK		0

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

/* @insns is what the task of @frame had run by then. */
static bool is_looping(const struct frame *frame, u64 insns)
{
	for (size_t i = 0; i < ARRAY_SIZE(frame->loops); i++) {
		const struct loop *loop = &frame->loops[i];

		if (loop->count >= SPIN_LOOPS && frame_own_insns(frame, insns) - loop->own_insns <=
						 SPIN_SLACK * loop->own_insns / loop->count)
			return true;
	}
	return false;
}

u64 open_since(const struct scene *scene, const struct frame *frame)
{
	u64 tsc = frame->stale ? max(frame->call.tsc, scene->track->gap_tsc) : frame->call.tsc;

	return tsc ? tsc + clock_resolution(scene->track->stream) : 0;
}

void scene_take_stack(struct scene *scene, const struct task *task, size_t nr)
{
	scene->who = scene->who ?: task->who;
	scene->task_key = task->key;
	scene->nr_frames = nr;
	scene->frames = xcalloc(nr + 1, sizeof(*scene->frames));
	for (size_t i = 0; i < nr; i++)
		scene->frames[i] = task->frames[i];
}

static void take_track(struct scene *scene, size_t nr_frames)
{
	const struct track *track = scene->track;
	const struct task *task = track->task;
	u64 insns = task->cost.insns;

	scene_take_stack(scene, task, nr_frames);
	if (nr_frames < task->nr_frames) {
		scene->stopped = true;
		scene->stopper = task->frames[nr_frames];
		scene->ip = scene->stopper.call.from ?: scene->ip;
		scene->tsc = scene->stopper.call.tsc;
		scene->spinning = scene->stopper.call.flags & CALL_F_SPINNING;
		insns = scene->stopper.began.insns;
	} else {
		scene->ip = scene->recorded ? scene->ip : track->ip;
		scene->tsc = track->tsc;
		scene->spinning = track->spinning;
	}
	scene->looping = nr_frames && is_looping(&scene->frames[nr_frames - 1], insns);
	scene->spinning |= scene->looping;
}

static void take_record(const struct input *in, struct scene *scene)
{
	size_t cpu = scene->cpu;

	if (in->process.death && in->process.death->cpu == scene->cpu) {
		scene->who = &in->process.death->task;
		scene->ip = in->process.death->signal.ip;
	} else if (in->cause && in->cause->cpu == cpu) {
		scene->who = &in->cause->task;
		scene->ip = in->cause->ip;
	} else if (cpu < in->nr_cpus && in->cpus[cpu].flags & PTLOG_CPU_F_ANSWERED) {
		scene->who = &in->cpus[cpu].freeze_task;
		scene->ip = in->cpus[cpu].freeze_ip;
	}
	scene->recorded = scene->who;
	scene->task_key = scene->who ? task_key(scene->who, cpu) : NO_TASK;
}

static void name_place(const struct report *report, struct scene *scene)
{
	scene->fn = function_at(report->timeline->functions, scene->track ? scene->track->cr3 : 0,
				scene->ip, scene->tsc);
}

static void add_scene(struct report *report, size_t cpu)
{
	struct scene scene = { .cpu = cpu, .tsc = report->origin };
	const struct input *in = report->in;
	size_t nr_frames;

	take_record(in, &scene);
	nr_frames = reach_decide(report, &scene);
	if (scene.reach == REACH_NO_TRACE && !scene.recorded &&
	    (cpu >= in->nr_cpus || !in->cpus[cpu].signature) && scene.cpu != culprit_cpu(in))
		return;
	if (has_stack(&scene)) {
		take_track(&scene, nr_frames);
		stall_hold_frames(report, &scene);
	}
	name_place(report, &scene);
	scene.idle = is_idle(&scene);
	*array_add(report->scenes, report->nr_scenes) = scene;
}

/* How likely it is that a machine which makes no progress is stuck here. */
static int stuckness(const struct scene *scene)
{
	if (scene->idle)
		return 0;
	if (!has_stack(scene))
		return scene->recorded ? is_kernel_address(scene->ip) : scene->reach == REACH_GAP;
	if (!scene->nr_frames)
		return 0;
	return 1 + scene->spinning + 2 * (scene->who && scene->who->pid == INIT_PID);
}

static u64 answer_time(const struct input *in, const struct scene *scene)
{
	return scene->recorded ? in->cpus[scene->cpu].freeze_tsc : ~0ULL;
}

/* A deadline and an NMI come from outside, and land on whichever CPU. */
static bool names_culprit(const struct report *report)
{
	return culprit_cpu(report->in) >= 0 && report->fault.reason != PTLOG_FREEZE_DEADLINE &&
	       report->fault.reason != PTLOG_FREEZE_NMI;
}

/* Whether @a has more to do with what went wrong than @b. */
static bool is_nearer(const struct report *report, const struct scene *a, const struct scene *b)
{
	const struct input *in = report->in;

	/* Who has chosen CPUs wants to see one of them. */
	if (report->spec->cpus && !a->track != !b->track)
		return a->track;
	/* With the record of the freeze lost, the CPU that stopped first is the one that froze. */
	if (!in->cause && input_is_frozen(in))
		return answer_time(in, a) < answer_time(in, b);
	if (!names_culprit(report) && stuckness(a) != stuckness(b))
		return stuckness(a) > stuckness(b);
	if (culprit_cpu(in) >= 0)
		return a->cpu == culprit_cpu(in);
	return has_stack(a) > has_stack(b);
}

/* With no freeze to say more, the end of a trace is at least where the CPU was last seen. */
static void take_last_seen(const struct report *report, struct scene *scene)
{
	scene->who = scene->track->task->who;
	scene->task_key = scene->track->task->key;
	scene->ip = scene->track->ip;
	scene->tsc = scene->track->tsc;
	name_place(report, scene);
}

static void choose_focus(struct report *report)
{
	struct scene *focus = report->scenes;

	for (size_t i = 1; i < report->nr_scenes; i++)
		if (is_nearer(report, &report->scenes[i], focus))
			focus = &report->scenes[i];
	report->focus = focus;
	if (!focus)
		return;
	if (!input_is_frozen(report->in) && !focus->recorded && !has_stack(focus) && focus->track)
		take_last_seen(report, focus);
	if (report->fault.reason == PTLOG_FREEZE_HUNG_TASK)
		focus_on_hung_task(report);
	else if (report->fault.reason == PTLOG_FREEZE_DEADLINE && !stuckness(focus))
		focus_on_init(report);
	else if (names_culprit(report) && focus->cpu != culprit_cpu(report->in))
		report->fault.kind = FAULT_ELSEWHERE;
}

void scenes_run(struct report *report)
{
	const struct input *in = report->in;
	size_t limit = max(cpu_limit(in), in->nr_cpus);

	limit = max_t(size_t, limit, culprit_cpu(in) + 1);
	memset(report->counters, 0, cpu_limit(in) * sizeof(*report->counters));
	timeline_run(report->timeline, &report->pass);
	scenes_free(report);
	report->fault = (struct fault){ .reason = in->cause ? in->cause->reason : 0 };
	for (size_t cpu = 0; cpu < limit; cpu++)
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
