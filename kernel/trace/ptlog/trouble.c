// SPDX-License-Identifier: GPL-2.0
/* The record of a sign of trouble, and which signs are one failure. */
#include <linux/kernel.h>
#include <linux/panic.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "trouble.h"

/* Whether its copy is provisional. The others have killed a task, or left a CPU for dead. */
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

void ptlog_describe_trouble(struct ptlog_freeze *freeze, const struct ptlog_trouble *trouble)
{
	memset(freeze, 0, sizeof(*freeze));
	freeze->flags = trouble->flags;
	freeze->cpu = raw_smp_processor_id();
	freeze->culprit_cpu = trouble->culprit == PTLOG_THIS_CPU ? freeze->cpu : trouble->culprit;
	freeze->tsc = trouble->tsc;
	freeze->uptime_ns = trouble->uptime_ns;
	freeze->ip = trouble->at.ip;
	freeze->trap = trouble->trap;
	freeze->error_code = trouble->error_code;
	freeze->address = trouble->address;
	freeze->taint = get_taint();
	ptlog_describe_task(&freeze->task, current);
	if (trouble->regs) {
		ptlog_arch_describe_regs(&freeze->regs, trouble->regs);
		freeze->flags |= PTLOG_FREEZE_F_REGS;
	}
	if (trouble->file)
		snprintf(freeze->message, sizeof(freeze->message), "kernel BUG at %s:%u",
			 trouble->file, trouble->line);
	else if (trouble->name)
		strscpy(freeze->message, trouble->name);

	/* In a dump, the reason says that all before it is there. */
	smp_store_release(&freeze->reason, trouble->reason);
	ptlog_kept_flush(freeze, sizeof(*freeze));
}

/* Whether the current task is still printing the report of @freeze. */
bool ptlog_is_reporting(const struct ptlog_freeze *freeze)
{
	return !(freeze->flags & PTLOG_FREEZE_F_SURVIVED) && freeze->task.pid == current->pid &&
	       (current->pid || freeze->cpu == raw_smp_processor_id());
}

/*
 * Whether @trouble, which comes up in the report of @first, is the same failure.
 * A report may end in WARN(), BUG() or panic(). A warning's report that faults
 * elsewhere has met a second bug, which needs a trace of its own.
 */
bool ptlog_belongs_to(const struct ptlog_freeze *first, const struct ptlog_trouble *trouble)
{
	return !(trouble->flags & PTLOG_FREEZE_F_TRAP) || trouble->reason == PTLOG_FREEZE_BUG ||
	       trouble->at.ip == first->ip || !ptlog_is_warning(first->reason);
}
