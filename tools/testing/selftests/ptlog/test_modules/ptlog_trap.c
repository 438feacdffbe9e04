// SPDX-License-Identifier: GPL-2.0
/*
 * Crashes the kernel inside the intel_pt driver, right after it has written the
 * control register. It waits on a tracepoint, so arming it changes no code.
 */
#include <linux/module.h>
#include <linux/preempt.h>
#include <linux/string.h>

#include <asm/msr-index.h>
#include <asm/msr-trace.h>

static char place[8];
module_param_string(place, place, sizeof(place), 0600);
MODULE_PARM_DESC(place, "Crash in the driver's next start, stop or pmi");

static int *nowhere;

static noinline void ptlog_trap_spring(void)
{
	WRITE_ONCE(*READ_ONCE(nowhere), 0);
}

static const char *place_of(u64 ctl)
{
	if (in_nmi())
		return "pmi";
	return ctl & RTIT_CTL_TRACEEN ? "start" : "stop";
}

/* The recorder does not trace user space unless it is asked to, so this write is perf's. */
static void ptlog_trap_watch(void *unused, unsigned int msr, u64 value, int failed)
{
	if (msr != MSR_IA32_RTIT_CTL || !(value & RTIT_CTL_USR))
		return;
	if (sysfs_streq(place, place_of(value)))
		ptlog_trap_spring();
}

static int __init ptlog_trap_init(void)
{
	return register_trace_write_msr(ptlog_trap_watch, NULL);
}
module_init(ptlog_trap_init);

static void __exit ptlog_trap_exit(void)
{
	unregister_trace_write_msr(ptlog_trap_watch, NULL);
	tracepoint_synchronize_unregister();
}
module_exit(ptlog_trap_exit);

MODULE_DESCRIPTION("Crashes the kernel inside the intel_pt driver");
MODULE_LICENSE("GPL");
