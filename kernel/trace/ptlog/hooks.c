// SPDX-License-Identifier: GPL-2.0
/*
 * The hooks that the kernel calls as soon as it notices a failure.
 *
 * A ring holds milliseconds, and one line on a serial console takes as long, so
 * each hook makes the trace safe before its caller prints. If the kernel is sure
 * to die, the rings stop. If not, they are copied and go on, and a panic that
 * follows adopts the copy. So no caller has to guess how its report will end.
 *
 * Nothing here takes a lock or allocates, and little stack is used: it runs in
 * NMIs, and on several CPUs at once. A fault in it only ends the hook.
 */
#include <linux/export.h>
#include <linux/panic.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "trigger.h"

struct ptlog_policy ptlog_policy;

static bool must_stop(const struct ptlog_trigger *trigger, enum ptlog_state state)
{
	if (trigger->flags & PTLOG_FREEZE_F_FATAL)
		return true;
	if (state == PTLOG_STATE_OFF)
		return false;
	if (trigger->reason == PTLOG_FREEZE_USER || trigger->reason == PTLOG_FREEZE_CALL ||
	    READ_ONCE(ptlog_policy.stops) & BIT(trigger->reason))
		return true;
	/* Frozen rings have nothing to copy, but the failure is still worth a record. */
	return !ptlog_is_warning(trigger->reason) &&
	       (state == PTLOG_STATE_FROZEN || !ptlog_can_copy());
}

/* Every hook calls this through the guard. @arg is its &struct ptlog_trigger. */
void ptlog_keep_trace(void *arg, struct pt_regs *here)
{
	enum ptlog_state state = READ_ONCE(ptlog_status->state);
	struct ptlog_trigger trigger = *(struct ptlog_trigger *)arg;
	const struct ptlog_freeze *first;
	bool has_copy;

	trigger.uptime_ns = local_clock();
	trigger.tsc = ptlog_clock();
	trigger.at.regs = trigger.regs ?: here;
	if (trigger.regs)
		trigger.at.ip = instruction_pointer(trigger.regs);

	has_copy = ptlog_copy_continue(&trigger);
	first = has_copy ? NULL : ptlog_pause_cause(&trigger);
	if (must_stop(&trigger, state))
		return ptlog_freeze_for(&trigger, first);
	if (has_copy || state != PTLOG_STATE_RECORDING ||
	    (first && ptlog_is_warning(trigger.reason)))
		return;
	if (!ptlog_can_copy() || !ptlog_copy_take(&trigger, first))
		ptlog_pause_for(&trigger);
}

/* These are the tests by which oops_end() and make_task_dead() decide to panic. */
static u32 oops_flags(void)
{
	bool fatal = panic_on_oops || in_interrupt() || !current->pid || is_global_init(current);

	return PTLOG_FREEZE_F_TRAP | (fatal ? PTLOG_FREEZE_F_FATAL : 0);
}

/* An exception in the kernel that nothing will fix up. */
void ptlog_oops(enum ptlog_freeze_reason reason, const char *name, struct pt_regs *regs,
		unsigned int trap, unsigned long error_code, unsigned long address)
{
	struct ptlog_trigger trigger = {
		.reason = reason,
		.flags = oops_flags(),
		.culprit = PTLOG_THIS_CPU,
		.regs = regs,
		.trap = trap,
		.error_code = error_code,
		.address = address,
		.name = name,
	};

	ptlog_arch_guard(ptlog_keep_trace, &trigger);
	/* If the stack overflowed inside another hook, that hook will never return. */
	ptlog_arch_forget_guards();
}

/* A BUG() or WARN() has trapped. */
void ptlog_bug(struct pt_regs *regs, const char *file, unsigned int line, bool warning)
{
	struct ptlog_trigger trigger = {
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
		ptlog_arch_guard(ptlog_keep_trace, &trigger);
}

/**
 * ptlog_alarm() - a detector is about to report
 * @reason: which detector it is
 * @regs: the registers of the code that it interrupted, or NULL
 * @culprit: the CPU at fault, or PTLOG_THIS_CPU
 * @fatal: it is certain to panic. False is always safe for the recorder; true
 *	also keeps perf's buffers from being overwritten by the report.
 *
 * A detector that does not panic calls ptlog_survived() after its report.
 */
void ptlog_alarm(enum ptlog_freeze_reason reason, struct pt_regs *regs, int culprit, bool fatal)
{
	struct ptlog_trigger trigger = {
		.reason = reason,
		.flags = fatal ? PTLOG_FREEZE_F_FATAL : 0,
		.culprit = culprit,
		.regs = regs,
		.at.ip = _RET_IP_,
	};

	ptlog_arch_guard(ptlog_keep_trace, &trigger);
}

/* The detector of hung tasks is about to report @task, and then calls ptlog_survived(). */
void ptlog_hung_task(const struct task_struct *task)
{
	struct ptlog_trigger trigger = {
		.reason = PTLOG_FREEZE_HUNG_TASK,
		.culprit = PTLOG_THIS_CPU,
		.at.ip = _RET_IP_,
		.error_code = ptlog_task_switches(task),
		.address = task->pid,
		.name = task->comm,
	};

	ptlog_arch_guard(ptlog_keep_trace, &trigger);
}

/* The start of a panic, which was called from @ip. */
void ptlog_panic(unsigned long ip)
{
	struct ptlog_trigger trigger = {
		.reason = PTLOG_FREEZE_PANIC,
		.flags = PTLOG_FREEZE_F_FATAL,
		.culprit = PTLOG_THIS_CPU,
		.at.ip = ip,
	};

	ptlog_arch_guard(ptlog_keep_trace, &trigger);
}

static void add_message(void *message, struct pt_regs *here)
{
	ptlog_freeze_message(*(const char **)message);
}

/* Adds the text of the panic, once that has been formatted. */
void ptlog_panic_message(const char *message)
{
	ptlog_arch_guard(add_message, &message);
}

static void end_report(void *unused, struct pt_regs *here)
{
	ptlog_pause_survived();
	ptlog_copy_survived();
	ptlog_freeze_survived();
}

/* The current task has printed its report, and the kernel carries on. */
void ptlog_survived(void)
{
	ptlog_arch_guard(end_report, NULL);
}

static void freeze_if_writing(void *ip, struct pt_regs *here)
{
	if (ptlog_cpus[raw_smp_processor_id()].stop_cause == PTLOG_STOP_NONE)
		ptlog_freeze_this_cpu(&(struct ptlog_place) { (unsigned long)ip, here });
}

/* Stops this CPU's trace if another CPU has begun a freeze. */
void ptlog_poll(void)
{
	if (READ_ONCE(ptlog_status->state) == PTLOG_STATE_FROZEN)
		ptlog_arch_guard(freeze_if_writing, __builtin_return_address(0));
}

static void freeze_on_request(enum ptlog_freeze_reason reason, unsigned long ip)
{
	struct ptlog_trigger trigger = { .reason = reason, .culprit = PTLOG_THIS_CPU, .at.ip = ip };

	if (READ_ONCE(ptlog_status->state) != PTLOG_STATE_RECORDING)
		return;
	ptlog_arch_guard(ptlog_keep_trace, &trigger);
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
