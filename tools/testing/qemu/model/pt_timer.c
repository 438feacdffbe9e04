// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A CPU that runs out of context reports no branches, but its MTCs still fill
 * the output. A timer sends them, so that a PMI or a STOP comes when it is due.
 */

#include "qemu/osdep.h"
#include "pt_flow.h"

#define MTC_SIZE		2
/* The most by which the output in memory lags, and by which a PMI is late. */
#define LONGEST_WAIT_US		10000
#define SLACK_US		50

static uint64_t ticks_of(struct pt *pt, uint64_t us)
{
	return us * pt_cpu(pt)->clock.tsc_khz / 1000;
}

static bool sends_mtcs(struct pt *pt)
{
	return pt->trigger_en && (pt->ctl & PT_CTL_MTC) && !pt->asleep && !pt_cpu(pt)->awaits_sipi;
}

/* Follows whatever may have cleared ContextEn. The timer is only ever brought forward. */
void pt_set_timer(struct pt *pt)
{
	uint64_t due;

	if (pt->context_en || !sends_mtcs(pt))
		return;

	due = pt_mtc_time(pt, pt->mtc_period + 1 + pt_output_room(pt) / MTC_SIZE);
	due = MIN(due, pt->now + ticks_of(pt, LONGEST_WAIT_US));
	if (pt->timer_tsc && due + ticks_of(pt, SLACK_US) >= pt->timer_tsc)
		return;

	pt->timer_tsc = due;
	trace_set_timer(pt_cpu(pt), pt_cpu(pt)->mtc_timer, due - pt->now);
}

static void send_mtcs(CPUState *cs, run_on_cpu_data unused)
{
	struct pt *pt = &cpu_env(cs)->trace->pt;

	pt->timer_tsc = 0;
	if (pt->context_en || !sends_mtcs(pt))
		return;

	/* Out of context, no packet has an IP. */
	pt_pass_time(pt, 0);
	pt_set_timer(pt);
}

static void mtcs_are_due(void *cs)
{
	async_run_on_cpu(cs, send_mtcs, RUN_ON_CPU_NULL);
}

void pt_create_timer(struct x86_trace *t)
{
	t->mtc_timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, mtcs_are_due, env_cpu(t->env));
}
