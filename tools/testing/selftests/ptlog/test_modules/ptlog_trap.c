// SPDX-License-Identifier: GPL-2.0
/*
 * Crashes the kernel inside the intel_pt driver, right after it has written the
 * control register. It waits on a tracepoint, so arming it changes no code.
 * Or overwrites the drivers' pointers, and crashes then.
 */
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/poison.h>
#include <linux/preempt.h>
#include <linux/string.h>
#include <linux/sysrq.h>

#include <asm/msr-index.h>
#include <asm/msr-trace.h>

static char place[8];
module_param_string(place, place, sizeof(place), 0600);
MODULE_PARM_DESC(place, "Crash in the driver's next start, stop or pmi");

static unsigned long words[8];
static unsigned int nr_words;
module_param_array(words, ulong, &nr_words, 0600);
MODULE_PARM_DESC(words, "The addresses of the per-CPU words to poison");

static int *nowhere;

static int ptlog_trap_poison(const char *value, const struct kernel_param *param)
{
	unsigned int i;

	guard(irqsave)();
	for (i = 0; i < nr_words; i++)
		memset(this_cpu_ptr((void __percpu __force *)words[i]), POISON_FREE, sizeof(long));
	handle_sysrq('c');
	return -EPERM;
}

static const struct kernel_param_ops poison_ops = { .set = ptlog_trap_poison };
module_param_cb(poison, &poison_ops, NULL, 0200);
MODULE_PARM_DESC(poison, "Write anything to poison those words, and crash by sysrq-c");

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
