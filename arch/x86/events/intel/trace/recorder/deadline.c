// SPDX-License-Identifier: GPL-2.0
/*
 * early_pt_deadline=: ends a boot that does not get as far as init.
 *
 * Each CPU looks at the clock from a timer, which wakes it if it is idle, and
 * from the NMI of a cycle counter, which comes with interrupts off too.
 */
#define pr_fmt(fmt) "early_pt: " fmt

#include <linux/cpuhotplug.h>
#include <linux/hrtimer.h>
#include <linux/panic.h>
#include <linux/perf_event.h>
#include <linux/reboot.h>
#include <linux/sched/clock.h>
#include <linux/suspend.h>

#include <asm/irq_regs.h>
#include <asm/tsc.h>

#include "boot_mark.h"
#include "recorder.h"

#define CHECK_MS	100

struct watch {
	struct hrtimer timer;
	struct perf_event *event;
};

static DEFINE_PER_CPU(struct watch, watch);
static unsigned int deadline_seconds __ro_after_init;
static struct task_struct *init_task_to_be __ro_after_init;
static bool may_reset __ro_after_init;
static bool by_record __ro_after_init;
static int hotplug_state __initdata;
static atomic_t over;

void __init early_pt_set_deadline(const char *text)
{
	if (early_pt_parse_seconds(text, &deadline_seconds))
		pr_err("refused early_pt_deadline=%s: not a number of seconds\n", text);
}

/* Whether a boot with this @status, which may be damaged, is known not to have been late. */
static bool was_in_time(const struct ptlog_status *status)
{
	unsigned int i;

	if (!status || status->magic != PTLOG_STATUS_MAGIC)
		return false;
	for (i = 0; i < PTLOG_MAX_FREEZES; i++)
		if (status->freezes[i].reason == PTLOG_FREEZE_DEADLINE)
			return false;
	return true;
}

/*
 * A boot that follows our reset must not reset again. If the previous boot left a
 * record, that decides, whatever the firmware does: the next boot either finds that
 * this one missed its deadline, or finds no record and goes by the boot mark.
 */
static bool __init reset_is_safe(void)
{
	bool first = early_pt_mark_boot();

	if (!ptlog_has_previous())
		return first;
	by_record = true;
	return was_in_time(ptlog_previous_row(PTLOG_REC_STATUS, 0,
					      offsetofend(struct ptlog_status, freezes)));
}

/* Follows the freeze. Returns whether the next boot will know of the reset. */
static bool record_reset(void)
{
	bool marked = early_pt_mark_reset();

	return by_record ? !was_in_time(ptlog_status) : marked;
}

static void __noreturn reset(void)
{
	/* ACPI's reset, the default, may cycle the power. reboot= and the quirks know better. */
	if (reboot_default && reboot_type == BOOT_ACPI)
		reboot_type = BOOT_CF9_FORCE;
	panic_reboot_mode = REBOOT_WARM;
	panic_timeout = -1;
	panic("early_pt_deadline: init has not started after %u s", deadline_seconds);
}

static void check(struct pt_regs *regs)
{
	int culprit = task_cpu(init_task_to_be);

	if (sched_clock() < (u64)deadline_seconds * NSEC_PER_SEC || atomic_xchg(&over, true))
		return;

	ptlog_alarm(PTLOG_FREEZE_DEADLINE, culprit == smp_processor_id() ? regs : NULL, culprit,
		    may_reset);
	if (may_reset && record_reset())
		reset();

	printk_deferred(pr_fmt("no init after %u s; no reset, to avoid a reboot loop\n"),
			deadline_seconds);
	ptlog_survived();
}

static enum hrtimer_restart check_from_timer(struct hrtimer *timer)
{
	check(get_irq_regs());
	hrtimer_forward_now(timer, ms_to_ktime(CHECK_MS));
	return HRTIMER_RESTART;
}

static void check_from_nmi(struct perf_event *event, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	/* Only a timer tick would lift the throttling. */
	event->hw.interrupts = 0;
	check(regs);
}

static int start_watch(unsigned int cpu)
{
	struct watch *w = per_cpu_ptr(&watch, cpu);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.size = sizeof(attr),
		.pinned = 1,
		.sample_period = (u64)tsc_khz * CHECK_MS,
	};

	hrtimer_init(&w->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	w->timer.function = check_from_timer;
	hrtimer_start(&w->timer, ms_to_ktime(CHECK_MS), HRTIMER_MODE_REL_PINNED_HARD);

	w->event = perf_event_create_kernel_counter(&attr, cpu, NULL, check_from_nmi, NULL);
	if (IS_ERR(w->event))
		pr_warn_once("there is no cycle counter, so the deadline is missed if all CPUs hang with interrupts off\n");
	return 0;
}

static int stop_watch(unsigned int cpu)
{
	struct watch *w = per_cpu_ptr(&watch, cpu);

	hrtimer_cancel(&w->timer);
	if (!IS_ERR(w->event))
		perf_event_release_kernel(w->event);
	return 0;
}

static void __init end_watch(void)
{
	if (hotplug_state <= 0)
		return;

	atomic_set(&over, true);
	cpuhp_remove_state(hotplug_state);
	hotplug_state = 0;
	early_pt_unmark_boot();
}

/* A boot that loads a hibernation image never gets to init, and a reset would lose the image. */
static int __init before_restore(struct notifier_block *block, unsigned long event, void *unused)
{
	if (event == PM_RESTORE_PREPARE)
		end_watch();
	return NOTIFY_DONE;
}

static struct notifier_block restore_notifier __initdata = { .notifier_call = before_restore };

/* Runs in the task that becomes init, just after the PMU is set up. */
static int __init start_deadline(void)
{
	if (!deadline_seconds)
		return 0;

	may_reset = reset_is_safe();
	init_task_to_be = current;
	register_pm_notifier(&restore_notifier);
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "x86/early_pt:deadline",
					  start_watch, stop_watch);
	return min(hotplug_state, 0);
}
early_initcall(start_deadline);

void __init early_pt_cancel_deadline(void)
{
	if (deadline_seconds)
		unregister_pm_notifier(&restore_notifier);
	end_watch();
}
