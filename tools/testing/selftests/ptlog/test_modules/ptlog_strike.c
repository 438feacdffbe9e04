// SPDX-License-Identifier: GPL-2.0
/*
 * Crashes the kernel wherever it happens to be, some time after it is loaded.
 *
 *	insmod ptlog_strike.ko us=5000 cpu=1 context=nmi deed=oops
 *
 * The function that does the deed is ptlog_strike_DEED(). This module uses
 * nothing of the recorder's, so it loads into a kernel without the series too.
 */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/nmi.h>
#include <linux/perf_event.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#include <asm/apic.h>
#include <asm/tsc.h>

static unsigned int us;
module_param(us, uint, 0444);
MODULE_PARM_DESC(us, "The delay in microseconds");

static unsigned int cpu;
module_param(cpu, uint, 0444);
MODULE_PARM_DESC(cpu, "Where to strike; on CPU 0 if that one is offline by then");

static char *context = "irq";
module_param(context, charp, 0444);
MODULE_PARM_DESC(context, "task, irq or nmi; or a function, to strike that long after it is called");

static char *deed = "panic";
module_param(deed, charp, 0444);
MODULE_PARM_DESC(deed, "oops, bug or panic");

static int *nowhere;
static atomic_t struck;
static int nmi_cpu = -1;

static noinline void ptlog_strike_oops(void)
{
	WRITE_ONCE(*READ_ONCE(nowhere), 1);
}

static noinline void ptlog_strike_bug(void)
{
	BUG_ON(!READ_ONCE(nowhere));
}

static noinline void ptlog_strike_panic(void)
{
	if (!READ_ONCE(nowhere))
		panic("ptlog_strike: a panic");
}

static noinline void strike(void)
{
	if (atomic_xchg(&struck, true))
		return;
	if (!strcmp(deed, "oops"))
		ptlog_strike_oops();
	else if (!strcmp(deed, "bug"))
		ptlog_strike_bug();
	else
		ptlog_strike_panic();
}

/* A CPU that is on its way down may never answer. Then the next try finds it offline. */
static unsigned int target(void)
{
	return cpu < nr_cpu_ids && cpu_online(cpu) ? cpu : 0;
}

static void strike_in_task(struct work_struct *work)
{
	strike();
}

static void strike_in_irq(void *unused)
{
	strike();
}

static int strike_in_nmi(unsigned int type, struct pt_regs *regs)
{
	if (smp_processor_id() != READ_ONCE(nmi_cpu))
		return NMI_DONE;
	strike();
	return NMI_HANDLED;
}

static int strike_in_function(struct kprobe *probe, struct pt_regs *regs)
{
	mdelay(us / USEC_PER_MSEC);
	strike();
	return 0;
}

/* The NMI of CPU 0's cycle counter, which comes even while interrupts are off everywhere. */
static void cycles_are_up(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs)
{
	static u64 due;

	event->hw.interrupts = 0;
	due = due ?: rdtsc() + (u64)us * tsc_khz / 1000;
	if (rdtsc() < due || atomic_read(&struck))
		return;

	WRITE_ONCE(nmi_cpu, target());
	if (nmi_cpu)
		__apic_send_IPI_mask(cpumask_of(nmi_cpu), NMI_VECTOR);
	else
		strike();
}

static int await_cycles(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.size = sizeof(attr),
		.pinned = 1,
		.sample_period = 5 * tsc_khz,
	};
	static struct nmiaction action = {
		.handler = strike_in_nmi,
		.name = "ptlog_strike",
		.list = LIST_HEAD_INIT(action.list),
	};
	struct perf_event *event;

	event = perf_event_create_kernel_counter(&attr, 0, NULL, cycles_are_up, NULL);
	return PTR_ERR_OR_ZERO(event) ?: __register_nmi_handler(NMI_LOCAL, &action);
}

static enum hrtimer_restart time_is_up(struct hrtimer *timer)
{
	static DECLARE_WORK(work, strike_in_task);
	static call_single_data_t call = CSD_INIT(strike_in_irq, NULL);

	if (atomic_read(&struck))
		return HRTIMER_NORESTART;
	if (!strcmp(context, "task"))
		queue_work_on(target(), system_highpri_wq, &work);
	else
		smp_call_function_single_async(target(), &call);
	hrtimer_forward_now(timer, ms_to_ktime(10));
	return HRTIMER_RESTART;
}

/* There is no way back, so the module has no exit. */
static int __init ptlog_strike_init(void)
{
	static struct kprobe probe = { .pre_handler = strike_in_function };
	static struct hrtimer timer;

	if (!strcmp(context, "nmi"))
		return await_cycles();
	if (strcmp(context, "task") && strcmp(context, "irq")) {
		probe.symbol_name = context;
		return register_kprobe(&probe);
	}

	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	timer.function = time_is_up;
	hrtimer_start(&timer, (u64)us * NSEC_PER_USEC, HRTIMER_MODE_REL_HARD);
	return 0;
}
module_init(ptlog_strike_init);

MODULE_DESCRIPTION("A crash at a random moment, for the ptlog flight recorder to explain");
MODULE_LICENSE("GPL");
