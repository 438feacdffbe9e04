// SPDX-License-Identifier: GPL-2.0
/* Makes the record of a trigger, and decides which triggers belong to one failure. */
#include <linux/kernel.h>
#include <linux/panic.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "trigger.h"

/*
 * Whether @reason is only a warning, whose copy the next one may replace. The other
 * reasons have killed a task, or mean that a CPU or the boot is stuck.
 */
bool ptlog_is_warning(enum ptlog_freeze_reason reason)
{
	switch (reason) {
	case PTLOG_FREEZE_OOPS:
	case PTLOG_FREEZE_BUG:
	case PTLOG_FREEZE_DOUBLE_FAULT:
	case PTLOG_FREEZE_STACK_OVERFLOW:
	case PTLOG_FREEZE_HARD_LOCKUP:
	case PTLOG_FREEZE_DEADLINE:
		return false;
	default:
		return true;
	}
}

void ptlog_describe_trigger(struct ptlog_freeze *freeze, const struct ptlog_trigger *trigger)
{
	memset(freeze, 0, sizeof(*freeze));
	freeze->flags = trigger->flags;
	freeze->cpu = raw_smp_processor_id();
	freeze->culprit_cpu = trigger->culprit == PTLOG_THIS_CPU ? freeze->cpu : trigger->culprit;
	freeze->tsc = trigger->tsc;
	freeze->uptime_ns = trigger->uptime_ns;
	freeze->ip = trigger->at.ip;
	freeze->trap = trigger->trap;
	freeze->error_code = trigger->error_code;
	freeze->address = trigger->address;
	freeze->taint = get_taint();
	ptlog_describe_task(&freeze->task, current);
	if (trigger->regs) {
		ptlog_arch_describe_regs(&freeze->regs, trigger->regs);
		freeze->flags |= PTLOG_FREEZE_F_REGS;
	}
	if (trigger->file)
		snprintf(freeze->message, sizeof(freeze->message), "kernel BUG at %s:%u",
			 trigger->file, trigger->line);
	else if (trigger->name)
		strscpy(freeze->message, trigger->name);

	/* The reason is written last, so a record that has one is complete. */
	smp_store_release(&freeze->reason, trigger->reason);
	ptlog_kept_flush(freeze, sizeof(*freeze));
}

/* Whether the current task is still printing the report of @freeze. */
bool ptlog_is_reporting(const struct ptlog_freeze *freeze)
{
	return !(freeze->flags & PTLOG_FREEZE_F_SURVIVED) && freeze->task.pid == current->pid &&
	       (current->pid || freeze->cpu == raw_smp_processor_id());
}

/*
 * Whether @trigger, which comes up in the report of @first, is the same failure.
 * A report may end in WARN(), BUG() or panic(). A warning's report that faults
 * elsewhere has met a second bug, which needs a trace of its own.
 */
bool ptlog_belongs_to(const struct ptlog_freeze *first, const struct ptlog_trigger *trigger)
{
	return !(trigger->flags & PTLOG_FREEZE_F_TRAP) || trigger->reason == PTLOG_FREEZE_BUG ||
	       trigger->at.ip == first->ip || !ptlog_is_warning(first->reason);
}
