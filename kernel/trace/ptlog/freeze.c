// SPDX-License-Identifier: GPL-2.0
/*
 * Stop the recorder at the first sign of trouble, and say what that was.
 *
 * A ring holds milliseconds, and one line on a serial console takes as long,
 * so each hook comes before its caller prints. Nothing here takes a lock or
 * allocates, and little stack is used: it runs in NMIs, and on several CPUs
 * at once.
 */
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/panic.h>
#include <linux/printk.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/string.h>

#include "internal.h"

struct ptlog_policy ptlog_policy;

/* A fatal freeze has begun. Never cleared. */
bool ptlog_dying;

/**
 * struct trouble - what a hook knows
 * @reason: as in &struct ptlog_freeze
 * @flags: likewise: PTLOG_FREEZE_F_FATAL and PTLOG_FREEZE_F_TRAP
 * @culprit: a CPU, or PTLOG_THIS_CPU
 * @regs: at the fault, or NULL
 * @ip: in their place
 * @trap: see @flags
 * @error_code: see @flags
 * @address: see @flags
 * @name: of an exception, or NULL
 * @file: the source of a BUG(), or NULL
 * @line: see @file
 */
struct trouble {
	enum ptlog_freeze_reason reason;
	u32 flags;
	int culprit;
	struct pt_regs *regs;
	unsigned long ip;
	unsigned int trap;
	unsigned long error_code;
	unsigned long address;
	const char *name;
	const char *file;
	unsigned int line;
};

/* The finished freeze that follows @freeze, or the first for NULL. NULL after the last. */
static struct ptlog_freeze *next_freeze(struct ptlog_freeze *freeze)
{
	struct ptlog_freeze *first = ptlog_status->freezes;

	for (freeze = freeze ? freeze + 1 : first; freeze < first + PTLOG_MAX_FREEZES; freeze++)
		if (READ_ONCE(freeze->reason))
			return freeze;
	return NULL;
}

/* The oldest freeze that has all of @flags, or NULL. */
const struct ptlog_freeze *ptlog_find_freeze(u32 flags)
{
	struct ptlog_freeze *freeze = NULL;

	while ((freeze = next_freeze(freeze)))
		if ((freeze->flags & flags) == flags)
			return freeze;
	return NULL;
}

/* Whether the current task is still dealing with this trouble. */
static bool is_open(const struct ptlog_freeze *freeze)
{
	return !(freeze->flags & PTLOG_FREEZE_F_SURVIVED) && freeze->task.pid == current->pid &&
	       (current->pid || freeze->cpu == raw_smp_processor_id());
}

/* One failure passes several hooks. The first knows it best; a panic adds its text. */
static bool is_news(const struct trouble *trouble)
{
	struct ptlog_freeze *freeze = NULL;

	if (trouble->reason == PTLOG_FREEZE_KDUMP)
		return !ptlog_find_freeze(PTLOG_FREEZE_F_FATAL);

	while ((freeze = next_freeze(freeze))) {
		if (!is_open(freeze))
			continue;
		if (trouble->reason == PTLOG_FREEZE_PANIC) {
			if (freeze->reason == PTLOG_FREEZE_PANIC)
				return false;
		} else if (!(trouble->flags & ~freeze->flags & PTLOG_FREEZE_F_FATAL)) {
			return false;
		}
	}
	return true;
}

static struct ptlog_freeze *take_slot(bool fatal)
{
	u32 limit = fatal ? PTLOG_MAX_FREEZES : PTLOG_MAX_FREEZES / 2;
	u32 slot = READ_ONCE(ptlog_status->nr_freezes);

	do {
		if (slot >= limit)
			return NULL;
	} while (!try_cmpxchg(&ptlog_status->nr_freezes, &slot, slot + 1));
	return &ptlog_status->freezes[slot];
}

static void describe(struct ptlog_freeze *freeze, const struct trouble *trouble, u64 tsc)
{
	freeze->flags = trouble->flags;
	freeze->cpu = raw_smp_processor_id();
	freeze->culprit_cpu = trouble->culprit == PTLOG_THIS_CPU ? freeze->cpu : trouble->culprit;
	freeze->tsc = tsc;
	freeze->uptime_ns = local_clock();
	freeze->ip = trouble->ip;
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
	ptlog_kept_flush(ptlog_status, sizeof(*ptlog_status));
}

static void freeze_for(struct trouble *trouble)
{
	bool fatal = trouble->flags & PTLOG_FREEZE_F_FATAL;
	struct ptlog_freeze *freeze = NULL;
	u64 tsc = ptlog_arch_clock();
	unsigned long flags;
	u32 was;

	if (trouble->regs)
		trouble->ip = instruction_pointer(trouble->regs);

	raw_local_irq_save(flags);
	if (fatal)
		WRITE_ONCE(ptlog_dying, true);
	was = cmpxchg(&ptlog_status->state, PTLOG_STATE_RECORDING, PTLOG_STATE_FROZEN);
	if (was == PTLOG_STATE_RECORDING)
		trouble->flags |= PTLOG_FREEZE_F_STOPPED;

	if (fatal || was != PTLOG_STATE_OFF) {
		if (is_news(trouble))
			freeze = take_slot(fatal);
		ptlog_arch_freeze(trouble->ip);
		if (freeze)
			describe(freeze, trouble, tsc);
		ptlog_arch_wait(trouble->ip);
	}
	raw_local_irq_restore(flags);
}

/* Known in advance, so that perf's buffers are not overwritten by the printing. */
static u32 oops_flags(void)
{
	bool fatal = panic_on_oops || in_interrupt() || !current->pid || is_global_init(current);

	return PTLOG_FREEZE_F_TRAP | (fatal ? PTLOG_FREEZE_F_FATAL : 0);
}

/* An exception in the kernel that nothing will fix up. */
void ptlog_oops(enum ptlog_freeze_reason reason, const char *name, struct pt_regs *regs,
		unsigned int trap, unsigned long error_code, unsigned long address)
{
	struct trouble trouble = {
		.reason = reason,
		.flags = oops_flags(),
		.culprit = PTLOG_THIS_CPU,
		.regs = regs,
		.trap = trap,
		.error_code = error_code,
		.address = address,
		.name = name,
	};

	freeze_for(&trouble);
}

/* A BUG() or WARN() has trapped. */
void ptlog_bug(struct pt_regs *regs, const char *file, unsigned int line, bool warning)
{
	struct trouble trouble = {
		.reason = PTLOG_FREEZE_BUG,
		.flags = oops_flags(),
		.culprit = PTLOG_THIS_CPU,
		.regs = regs,
		.trap = PTLOG_ARCH_BUG_TRAP,
		.file = file,
		.line = line,
	};

	if (warning)
		ptlog_alarm(PTLOG_FREEZE_WARN, regs, PTLOG_THIS_CPU, panic_on_warn);
	else
		freeze_for(&trouble);
}

/**
 * ptlog_alarm() - a detector is about to report
 * @reason: which
 * @regs: of the code that it interrupted, or NULL
 * @culprit: the CPU at fault, or PTLOG_THIS_CPU
 * @fatal: it will panic. If not, it freezes only if the user asked for that,
 *	and the detector calls ptlog_survived() after its report.
 */
void ptlog_alarm(enum ptlog_freeze_reason reason, struct pt_regs *regs, int culprit, bool fatal)
{
	struct trouble trouble = {
		.reason = reason,
		.flags = fatal ? PTLOG_FREEZE_F_FATAL : 0,
		.culprit = culprit,
		.regs = regs,
		.ip = _RET_IP_,
	};

	if (fatal || READ_ONCE(ptlog_policy.alarms) & BIT(reason))
		freeze_for(&trouble);
}

/* The start of a panic, which was called from @ip. */
void ptlog_panic(unsigned long ip)
{
	struct trouble trouble = {
		.reason = PTLOG_FREEZE_PANIC,
		.flags = PTLOG_FREEZE_F_FATAL,
		.culprit = PTLOG_THIS_CPU,
		.ip = ip,
	};

	freeze_for(&trouble);
}

/* The same panic, once it has formatted its text. */
void ptlog_panic_message(const char *message)
{
	struct ptlog_freeze *freeze = NULL;

	while ((freeze = next_freeze(freeze))) {
		if (freeze->reason == PTLOG_FREEZE_PANIC && is_open(freeze) && !*freeze->message)
			strscpy(freeze->message, message);
	}
	ptlog_kept_flush(ptlog_status, sizeof(*ptlog_status));
}

/* The current task has reported its trouble, and the kernel carries on. */
void ptlog_survived(void)
{
	struct ptlog_freeze *freeze = NULL;

	while ((freeze = next_freeze(freeze))) {
		if (!is_open(freeze) || freeze->flags & PTLOG_FREEZE_F_FATAL)
			continue;
		freeze->flags |= PTLOG_FREEZE_F_SURVIVED;
		ptlog_kept_flush(freeze, sizeof(*freeze));
		if (!(freeze->flags & PTLOG_FREEZE_F_STOPPED))
			continue;
		printk_deferred("ptlog: the trace is frozen; 'ptlog report' shows it, 'ptlog arm' starts anew\n");
		ptlog_announce_freeze();
	}
}

static void freeze_on_request(enum ptlog_freeze_reason reason, unsigned long ip)
{
	struct trouble trouble = { .reason = reason, .culprit = PTLOG_THIS_CPU, .ip = ip };

	if (READ_ONCE(ptlog_status->state) != PTLOG_STATE_RECORDING)
		return;
	freeze_for(&trouble);
	ptlog_survived();
}

/**
 * ptlog_freeze() - stop the flight recorder on all CPUs, and carry on
 *
 * Put this where something has gone wrong that is no crash. The rings then end
 * here until the recorder is armed again. Later calls do nothing.
 *
 * Context: Any, but for noinstr code.
 */
noinline void ptlog_freeze(void)
{
	freeze_on_request(PTLOG_FREEZE_CALL, _RET_IP_);
}
EXPORT_SYMBOL_GPL(ptlog_freeze);

void ptlog_freeze_for_user(void)
{
	freeze_on_request(PTLOG_FREEZE_USER, _RET_IP_);
}

/* The recorder is off, so only a fatal freeze could be writing. */
void ptlog_forget_freezes(void)
{
	if (READ_ONCE(ptlog_dying))
		return;
	ptlog_status->earlier_freezes += ptlog_status->nr_freezes;
	memset(ptlog_status->freezes, 0, sizeof(ptlog_status->freezes));
	WRITE_ONCE(ptlog_status->nr_freezes, 0);
}
