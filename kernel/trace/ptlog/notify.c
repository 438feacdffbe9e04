// SPDX-License-Identifier: GPL-2.0
/* Tells user space that a trace is frozen, and discards that trace after early_pt_rearm=. */
#define pr_fmt(fmt) "ptlog: " fmt

#include <linux/irq_work.h>
#include <linux/kobject.h>
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "internal.h"

/* The CPU that has failed may be stuck, so every CPU has its own work items. */
struct notify_work {
	struct irq_work irq;
	struct work_struct work;
};

static DEFINE_PER_CPU(struct notify_work, notify_work);
static bool ready __ro_after_init;
static bool pending;

static void rearm(struct work_struct *work)
{
	if (ptlog_auto_rearm() == -EBUSY)
		schedule_delayed_work(to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(rearm_work, rearm);

static void notify_user(struct work_struct *work)
{
	unsigned int seconds = READ_ONCE(ptlog_policy.rearm_seconds);
	bool stopped = READ_ONCE(ptlog_status->state) == PTLOG_STATE_FROZEN;
	char *env[2] = { "PTLOG_STATE=frozen" };

	if (!xchg(&pending, false) || !(stopped || ptlog_holds_failure()))
		return;

	pr_warn("%s; 'ptlog report' shows it, 'ptlog arm' discards it and starts a new trace\n",
		stopped ? "the trace is frozen" :
			  "a copy of the trace is frozen, and recording goes on");
	sysfs_notify(ptlog_kobj, NULL, "state");
	kobject_uevent_env(ptlog_kobj, KOBJ_CHANGE, env);
	if (seconds)
		mod_delayed_work(system_wq, &rearm_work, (unsigned long)seconds * HZ);
}

static void notify_from_irq(struct irq_work *work)
{
	schedule_work_on(smp_processor_id(), &container_of(work, struct notify_work, irq)->work);
}

/* Queues a pending notification on this CPU. Call with interrupts off, or in an NMI. */
void ptlog_notify_here(void)
{
	if (ready && READ_ONCE(pending))
		irq_work_queue(raw_cpu_ptr(&notify_work.irq));
}

/* The kernel has survived a failure or a freeze. Call with interrupts off, or in an NMI. */
void ptlog_notify(void)
{
	WRITE_ONCE(pending, true);
	ptlog_notify_here();
	/* The code that a watchdog's NMI has interrupted may never take another interrupt. */
	if (ready && in_nmi())
		ptlog_recorder_ops.notify_others();
}

/* Called once the directory in sysfs exists. */
void __init ptlog_notify_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		init_irq_work(per_cpu_ptr(&notify_work.irq, cpu), notify_from_irq);
		INIT_WORK(per_cpu_ptr(&notify_work.work, cpu), notify_user);
	}
	/* Another CPU may be failing right now. */
	smp_store_mb(ready, true);
	guard(irqsave)();
	ptlog_notify_here();
}
