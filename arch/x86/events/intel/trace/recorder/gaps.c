// SPDX-License-Identifier: GPL-2.0
/* Says why a recorder that is armed is not recording. */
#define pr_fmt(fmt) "early_pt: " fmt

#include <linux/percpu.h>
#include <linux/printk.h>
#include <linux/smp.h>

#include "recorder.h"

static DEFINE_PER_CPU(struct pt_stop, last_stop);

/* A bit for each cause that the log has had since the recorder was armed. */
static unsigned long logged;

const char *pt_stop_text(enum ptlog_stop_cause cause)
{
	switch (cause) {
	case PTLOG_STOP_PERF_PT:
		return "perf has the trace unit";
	case PTLOG_STOP_PERF_BTS:
		return "perf uses BTS, which this CPU cannot run beside PT";
	case PTLOG_STOP_LBR:
		return "perf uses LBR, which this CPU cannot run beside PT";
	case PTLOG_STOP_VMX:
		return "this CPU cannot trace in VMX operation; see kvm.enable_virt_at_load=0";
	case PTLOG_STOP_FULL:
		return "its buffer is full, and the mode is once";
	case PTLOG_STOP_ERROR:
		return "the trace unit has reported an error";
	default:
		return NULL;
	}
}

/*
 * Logs the first stop for each cause that has a text. The other causes were requested
 * by the user, or end by themselves. Safe in any context.
 */
void pt_log_cause(enum ptlog_stop_cause cause)
{
	if (!pt_stop_text(cause) || READ_ONCE(ptlog_crashing) || test_bit(cause, &logged) ||
	    test_and_set_bit(cause, &logged))
		return;
	/* The scheduler's locks may be held. */
	guard(irqsave)();
	printk_deferred_enter();
	pr_notice("not recording on CPU %d: %s\n", raw_smp_processor_id(), pt_stop_text(cause));
	printk_deferred_exit();
}

void pt_log_reset(void)
{
	WRITE_ONCE(logged, 0);
}

void pt_note_stop(enum ptlog_stop_cause cause)
{
	*raw_cpu_ptr(&last_stop) = (struct pt_stop) { cause, ptlog_clock() };
}

const struct pt_stop *pt_last_stop(int cpu)
{
	return per_cpu_ptr(&last_stop, cpu);
}
