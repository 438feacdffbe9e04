// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the way into a lockup.
 *
 * A CPU makes progress if it switches tasks, idles or returns to user mode. One
 * that has made none for two steps has stalled, and the step in which it last
 * did is kept. A lockup can also begin late in a long stall, so the start of a
 * loop is kept too. Each PSB says where the CPU was, which gives a profile for
 * free: a loop is a window of the trace with the same profile as the one before.
 */
#include <linux/context_tracking_state.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#include "watch.h"

#define MAX_SAMPLES	8

/* Where the CPU was at the PSBs of one window, by cache line. */
struct profile {
	unsigned int nr;
	u32 lines[MAX_SAMPLES];
};

/**
 * struct loop - a loop that the CPU has been seen in
 * @profile: what it is known by; empty if there is no loop
 * @first_tsc: when it was first seen
 * @last_tsc: and last
 * @level: from level(), at its lowest
 * @left: the CPU has since been seen in other work, and not just in an interrupt
 */
struct loop {
	struct profile profile;
	u64 first_tsc;
	u64 last_tsc;
	unsigned int level;
	bool left;
};

/**
 * struct stall - one CPU since its last progress
 * @task: what it was running then; only ever compared
 * @stamp: from stamp()
 * @written: bytes of trace since the end of that step
 * @loops: the two that have lasted longest. Work before a lockup is a loop as
 *	well, and so is the console's polling after a warning about it.
 */
struct stall {
	const struct task_struct *task;
	u32 stamp;
	u64 written;
	struct loop loops[PT_NR_LOOPS];
};

static DEFINE_PER_CPU(struct stall, cpu_stall);

/* Changes when the current task is switched out or, being the idle task, idles. */
static u32 stamp(void)
{
	u32 stamp = ptlog_task_switches(current);

#ifdef CONFIG_CONTEXT_TRACKING_IDLE
	if (is_idle_task(current))
		stamp += ct_rcu_watching();
#endif
	return stamp;
}

static bool has_user_mode(void)
{
	return !(current->flags & PF_KTHREAD);
}

static bool has_progressed(const struct stall *stall, struct pt_regs *regs)
{
	return user_mode(regs) || stall->task != current || stall->stamp != stamp() ||
	       (has_user_mode() && !test_thread_flag(TIF_NOTIFY_RESUME));
}

void pt_stall_forget(void)
{
	const struct pt_ring *ring = pt_recorder_ring(raw_smp_processor_id());
	unsigned int row;

	*raw_cpu_ptr(&cpu_stall) = (struct stall) { };
	for (row = 0; row < PT_ROW_SLEEP; row++)
		pt_excerpt_drop(ring, row);
}

/* At a freeze or a copy, where @regs may be NULL: a stall that is over has no way in. */
void pt_stall_check(struct pt_regs *regs)
{
	if (regs && has_progressed(raw_cpu_ptr(&cpu_stall), regs))
		pt_stall_forget();
}

static void note_progress(struct stall *stall)
{
	pt_stall_forget();
	stall->task = current;
	stall->stamp = stamp();
	/* The next return to user mode clears this, so system calls need no hook. */
	if (has_user_mode())
		set_thread_flag(TIF_NOTIFY_RESUME);
}

/* The profile of the window that ends at the place @back. */
static void take_profile(const struct pt_view *view, u64 back, struct profile *profile)
{
	u64 at = back + pt_window_size(view->ring->topa.size);
	struct pt_psb psb;

	for (profile->nr = 0; profile->nr < MAX_SAMPLES; at -= min(at, PT_PSB_HOP)) {
		at = pt_view_psb(view, at, &psb);
		if (!at || (at <= back && profile->nr))
			break;
		profile->lines[profile->nr++] = psb.ip / L1_CACHE_BYTES;
	}
}

/* Whether half of the samples pair off. Interrupts account for some of the others. */
static bool is_alike(const struct profile *a, const struct profile *b)
{
	unsigned int i, j, paired = 0;

	for (i = 0; i < a->nr; i++) {
		for (j = 0; j < b->nr; j++) {
			if (a->lines[i] == b->lines[j] && !(paired & BIT(j))) {
				paired |= BIT(j);
				break;
			}
		}
	}
	return paired && 2 * hweight8(paired) >= min(a->nr, b->nr);
}

static bool window_is_alike(const struct pt_view *view, u64 back, const struct profile *loop)
{
	struct profile profile;

	take_profile(view, back, &profile);
	return is_alike(&profile, loop);
}

/* The place by which @loop had begun, or the view's reach if it is older than that. */
static u64 find_start(const struct pt_view *view, const struct profile *loop)
{
	u64 window = pt_window_size(view->ring->topa.size), start = window, back;
	u64 limit = min(view->reach, 4 * pt_step_size(view->ring->topa.size));

	/* One odd window can be a burst of interrupts. */
	for (back = 2 * window; back <= start + 2 * window; back += window) {
		if (back + window > limit)
			return back > start + window ? start : view->reach;
		if (window_is_alike(view, back, loop))
			start = back;
	}
	return start;
}

static void keep(const struct pt_view *view, unsigned int row, enum ptlog_excerpt_kind kind,
		 u64 back)
{
	struct ptlog_excerpt about = {
		.kind = kind,
		.tsc = ptlog_arch_clock(),
		.since_tsc = ptlog_cpu_arrival(),
	};

	ptlog_describe_task(&about.task, current);
	pt_excerpt_take(view, row, back, &about);
}

static u64 lifetime(const struct loop *loop)
{
	return loop->last_tsc - loop->first_tsc + !!loop->profile.nr;
}

/* How deep in interrupts the code is that this NMI has come in. */
static unsigned int level(void)
{
	return preempt_count() & (HARDIRQ_MASK | SOFTIRQ_OFFSET);
}

/* The loop that @newest shows, or NULL. One that was left may be entered anew, from elsewhere. */
static struct loop *find_loop(struct stall *stall, const struct profile *newest, unsigned long ip)
{
	struct profile here = { 1, { ip / L1_CACHE_BYTES } };
	struct loop *loop, *found = NULL;

	for (loop = stall->loops; loop < stall->loops + PT_NR_LOOPS; loop++) {
		if (is_alike(newest, &loop->profile))
			found = loop;
		else if (level() <= loop->level && !is_alike(&here, &loop->profile))
			loop->left = true;
	}
	return found;
}

static void watch_loops(const struct pt_view *view, struct stall *stall, unsigned long ip)
{
	u64 now = ptlog_arch_clock(), start;
	struct profile newest;
	struct loop *loop;

	take_profile(view, 0, &newest);
	loop = find_loop(stall, &newest, ip);
	if (loop && !loop->left) {
		loop->last_tsc = now;
		loop->level = min(loop->level, level());
		return;
	}
	if (!window_is_alike(view, pt_window_size(view->ring->topa.size), &newest))
		return;

	start = find_start(view, &newest);
	if (loop && start == view->reach) {
		loop->left = false;
		return;
	}
	static_assert(PT_NR_LOOPS == 2);
	loop = loop ?: &stall->loops[lifetime(&stall->loops[1]) < lifetime(&stall->loops[0])];
	*loop = (struct loop) { newest, now, now, level() };
	keep(view, PT_ROW_LOOP + (loop - stall->loops), PTLOG_EXCERPT_LOOP, start);
}

void pt_stall_watch(const struct pt_view *view, u64 written, struct pt_regs *regs)
{
	u64 size = view->ring->topa.size, enough = 2 * pt_step_size(size);
	struct stall *stall = raw_cpu_ptr(&cpu_stall);
	u64 before = stall->written;

	if (has_progressed(stall, regs))
		note_progress(stall);
	else
		stall->written += written;

	/* With one interrupt a lap, the way in is gone by the time that a stall shows. */
	if (pt_ring_is_one_region()) {
		if (!user_mode(regs))
			watch_loops(view, stall, regs->ip);
		return;
	}
	if (stall->written < enough)
		return;
	/* The progress may have come just after the end of its step. */
	if (before < enough)
		keep(view, PT_ROW_STALL, PTLOG_EXCERPT_STALL,
		     stall->written - pt_window_size(size) / 2);
	watch_loops(view, stall, regs->ip);
}
