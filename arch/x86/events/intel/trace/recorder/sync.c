// SPDX-License-Identifier: GPL-2.0
/*
 * Makes each CPU start or stop as the state now says. A cross-call would wait
 * for ever for a CPU that is locked up, just when its trace is wanted. So one
 * that does not take the interrupt soon gets an NMI.
 */
#include <linux/delay.h>
#include <linux/percpu.h>
#include <linux/sched/task_stack.h>
#include <linux/smp.h>

#include <asm/irq_regs.h>

#include "recorder.h"

#define NMI_INTERVAL_US	(10 * USEC_PER_MSEC)

/* The number of the current round, under ptlog_lock(), and the last that each CPU answered. */
static unsigned int round;
static DEFINE_PER_CPU(unsigned int, followed);

/* With interrupts off, or in an NMI. A CPU that is at work on its trace is asked again. */
void pt_sync_answer(struct pt_regs *regs)
{
	/* Pairs with the release in pt_sync_all(). */
	unsigned int now = smp_load_acquire(&round);

	if (ptlog_arch_is_guarded() || pt_recorder_is_busy())
		return;
	pt_sync_cpu();
	if (ptlog_is_held())
		pt_excerpts_prune(regs);
	/* Whoever sees this also sees the CPU's row. */
	smp_store_release(this_cpu_ptr(&followed), now);
}

static void answer_call(void *unused)
{
	/* The CPU that asks calls this directly. */
	pt_sync_answer(in_hardirq() ? get_irq_regs() : task_pt_regs(current));
}

static DEFINE_PER_CPU(call_single_data_t, call) = CSD_INIT(answer_call, NULL);

static bool has_followed(int cpu)
{
	/* Pairs with the release in pt_sync_answer(). */
	return smp_load_acquire(per_cpu_ptr(&followed, cpu)) == round;
}

static bool all_have_followed(void)
{
	int cpu;

	for_each_online_cpu(cpu)
		if (!has_followed(cpu))
			return false;
	return true;
}

bool pt_sync_all(void)
{
	unsigned int us;
	int cpu;

	/* A CPU that sees the new round also sees the new state. */
	smp_store_release(&round, round + 1);
	/* A call that is still on its way from an earlier round serves for this one. */
	for_each_online_cpu(cpu)
		smp_call_function_single_async(cpu, per_cpu_ptr(&call, cpu));

	for (us = 1; !all_have_followed(); us++) {
		if (us > PT_TIMEOUT_US)
			return false;
		udelay(1);
		if (us % NMI_INTERVAL_US)
			continue;
		for_each_online_cpu(cpu)
			if (!has_followed(cpu))
				pt_request(cpu, PT_REQUEST_SYNC);
	}
	return true;
}
