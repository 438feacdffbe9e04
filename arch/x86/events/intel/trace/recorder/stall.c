// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the way into a lockup.
 *
 * A CPU makes progress if it switches tasks, idles or returns to user mode. One
 * that has made none for two steps has stalled, and the step in which it last
 * did is kept. A lockup can also begin late in a long stall, so the start of a
 * loop is kept too. Each PSB says where the CPU was, which gives a profile for
 * free. The CPU is in a loop if its newest profile is like an earlier one.
 */
#include <linux/context_tracking_state.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#include "excerpt.h"

#define MAX_SAMPLES	16
/*
 * How many new samples one sample of a loop's profile may match. The limit keeps a
 * stray sample from matching a CPU that spins at that address.
 */
#define SAMPLE_WEIGHT	3

/* Where the CPU was at the PSBs of a stretch of trace, by cache line. */
struct profile {
	unsigned int nr;
	u32 lines[MAX_SAMPLES];
};

/**
 * struct loop - a loop that the CPU has been seen in
 * @profile: the samples by which the loop is recognized; empty if there is no loop
 * @first_tsc: when it was first seen
 * @last_tsc: when it was last seen
 * @written: &stall.written when it was last seen, before it was left
 * @level: the lowest value of level() at which it was seen
 * @left: the CPU has since been seen in other work, and not just in an interrupt.
 *	If it comes back, that is another loop, perhaps from another caller.
 */
struct loop {
	struct profile profile;
	u64 first_tsc;
	u64 last_tsc;
	u64 written;
	unsigned int level;
	bool left;
};

/**
 * struct stall - the state of one CPU since it last made progress
 * @task: the task that it was running then; the pointer is compared and never followed
 * @stamp: the value of stamp() then
 * @written: bytes of trace since the end of the step in which it made progress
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

void pt_stall_prune(struct pt_regs *regs)
{
	if (has_progressed(raw_cpu_ptr(&cpu_stall), regs))
		pt_stall_forget();
}

/* Which of the two loops the CPU was seen in last. If in both, the one that it entered later. */
unsigned int pt_stall_latest_loop(void)
{
	const struct loop *loops = raw_cpu_ptr(&cpu_stall)->loops;

	static_assert(PT_NR_LOOPS == 2);
	if (loops[0].last_tsc == loops[1].last_tsc)
		return loops[1].first_tsc > loops[0].first_tsc;
	return loops[1].last_tsc > loops[0].last_tsc;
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

/* The profile of the @size bytes that end at the place @back. */
static void take_profile(const struct pt_view *view, u64 back, u64 size, struct profile *profile)
{
	u64 at = back + size;
	struct pt_psb psb;

	for (profile->nr = 0; profile->nr < MAX_SAMPLES; at -= min(at, PT_PSB_HOP)) {
		at = pt_view_psb(view, at, &psb);
		if (!at || (at <= back && profile->nr))
			break;
		profile->lines[profile->nr++] = psb.ip / L1_CACHE_BYTES;
	}
}

/* Whether @loop accounts for half of @samples. Interrupts account for some of the others. */
static bool fits(const struct profile *samples, const struct profile *loop)
{
	u8 used[MAX_SAMPLES] = { };
	unsigned int i, j, found = 0;

	for (i = 0; i < samples->nr; i++) {
		for (j = 0; j < loop->nr; j++) {
			if (samples->lines[i] == loop->lines[j] && used[j] < SAMPLE_WEIGHT) {
				used[j]++;
				found++;
				break;
			}
		}
	}
	return found && 2 * found >= samples->nr;
}

static bool window_fits(const struct pt_view *view, u64 back, const struct profile *loop)
{
	struct profile samples;

	take_profile(view, back, pt_window_size(view->ring->topa.size), &samples);
	return fits(&samples, loop);
}

/* Goes back from @start to the oldest window of @loop, or to the view's reach if that is gone. */
static u64 find_start(const struct pt_view *view, u64 start, const struct profile *loop)
{
	u64 size = view->ring->topa.size, window = pt_window_size(size), back;
	/* An older one would have been seen before, or has begun in the excerpt of the stall. */
	u64 oldest = pt_ring_is_one_region() ? size : 2 * pt_step_size(size) + start + 3 * window;
	u64 limit = min3(view->reach, oldest, pt_scale(size));

	/* One odd window can be a burst of interrupts. */
	for (back = start + window; back <= start + 2 * window; back += window) {
		if (back + window > limit)
			return back > start + window ? start : view->reach;
		if (window_fits(view, back, loop))
			start = back;
	}
	return start;
}

static void keep(const struct pt_view *view, unsigned int row, enum ptlog_excerpt_kind kind,
		 u64 back)
{
	struct ptlog_excerpt about = {
		.kind = kind,
		.tsc = ptlog_clock(),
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

/* Returns true if @newest is of a loop that is known, and has not been left meanwhile. */
static bool follow_loop(struct loop *loop, const struct profile *newest, unsigned long ip, u64 now)
{
	struct profile here = { 1, { ip / L1_CACHE_BYTES } };

	if (!fits(newest, &loop->profile)) {
		loop->left |= level() <= loop->level && !fits(&here, &loop->profile);
		return false;
	}
	loop->last_tsc = now;
	loop->level = min(loop->level, level());
	return !loop->left;
}

/*
 * Whether the newest one and a half @span are all one loop. The two ends are
 * compared, since a profile from across the start of a loop fits either side.
 */
static bool is_looping(const struct pt_view *view, u64 span)
{
	struct profile newer, older;

	take_profile(view, 0, span / 2, &newer);
	take_profile(view, span, span / 2, &older);
	return fits(&newer, &older) && fits(&older, &newer);
}

/*
 * For a loop that seems new, but has run for as far back as find_start() looks.
 * Returns the known loop that was seen in that stretch, if any. They are one and the
 * same, and the samples have failed to fit by chance.
 */
static struct loop *find_same_loop(const struct pt_view *view, struct stall *stall)
{
	u64 stretch = 2 * pt_step_size(view->ring->topa.size);
	struct loop *loop, *same = NULL;

	for (loop = stall->loops; loop < stall->loops + PT_NR_LOOPS; loop++) {
		if (loop->profile.nr && stall->written - loop->written <= stretch &&
		    (!same || lifetime(loop) > lifetime(same)))
			same = loop;
	}
	return same;
}

static void scan_loops(const struct pt_view *view, struct stall *stall, unsigned long ip)
{
	u64 span = min_t(u64, pt_step_size(view->ring->topa.size), MAX_SAMPLES * SZ_4K);
	struct loop *loop, *least = stall->loops;
	u64 now = ptlog_clock(), start;
	struct profile newest, profile;
	bool known = false;

	take_profile(view, 0, span, &newest);
	for (loop = stall->loops; loop < stall->loops + PT_NR_LOOPS; loop++) {
		if (follow_loop(loop, &newest, ip, now)) {
			loop->written = stall->written;
			known = true;
		}
		if (lifetime(loop) < lifetime(least))
			least = loop;
	}
	if (known || !is_looping(view, span))
		return;

	take_profile(view, span / 4, span, &profile);
	start = find_start(view, span, &profile);
	loop = start < view->reach ? NULL : find_same_loop(view, stall);
	if (loop) {
		loop->last_tsc = now;
		loop->written = stall->written;
		loop->left = false;
		return;
	}

	*least = (struct loop) {
		.profile = profile,
		.first_tsc = now,
		.last_tsc = now,
		.written = stall->written,
		.level = level(),
	};
	/* The loop may have only just begun there, and a reader needs to see it go round. */
	if (start < view->reach)
		start -= pt_window_size(view->ring->topa.size) / 2;
	keep(view, PT_ROW_LOOP + (least - stall->loops), PTLOG_EXCERPT_LOOP, start);
}

void pt_stall_scan(const struct pt_view *view, u64 written, struct pt_regs *regs)
{
	u64 size = view->ring->topa.size, enough = 2 * pt_step_size(size);
	struct stall *stall = raw_cpu_ptr(&cpu_stall);
	u64 before = stall->written;

	if (has_progressed(stall, regs))
		note_progress(stall);
	else
		stall->written += written;

	/* With one interrupt per wrap, the start of a stall is overwritten before it is seen. */
	if (pt_ring_is_one_region()) {
		if (!user_mode(regs))
			scan_loops(view, stall, regs->ip);
		return;
	}
	if (stall->written < enough)
		return;
	/* The progress may have come just after the end of its step. */
	if (before < enough)
		keep(view, PT_ROW_STALL, PTLOG_EXCERPT_STALL,
		     stall->written - pt_window_size(size) / 2);
	scan_loops(view, stall, regs->ip);
}
