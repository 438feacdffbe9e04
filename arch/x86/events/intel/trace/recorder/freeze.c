// SPDX-License-Identifier: GPL-2.0
/* Stops every CPU's trace, and notes where each was. */
#include <linux/kexec.h>
#include <linux/panic_notifier.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#include "../perf_crash.h"
#include "recorder.h"

/* Set if a wait timed out during a crash. Later hooks then do not wait again. */
static bool timed_out;

/* This CPU faulted while it was stopping its trace, so no answer will come. */
static DEFINE_PER_CPU(bool, has_failed);

static u32 flags_wanted(void)
{
	return PTLOG_CPU_F_ANSWERED | (READ_ONCE(ptlog_crashing) ? PTLOG_CPU_F_FATAL : 0);
}

/* Flags that the bug has overwritten must not pass for an answer, or the trace would run on. */
static bool flags_are_damaged(u32 flags)
{
	return flags & ~(PTLOG_CPU_F_ASKED | PTLOG_CPU_F_ANSWERED | PTLOG_CPU_F_FATAL |
			 PTLOG_CPU_F_AUX_LOST);
}

static bool has_answered(int cpu)
{
	u32 flags = READ_ONCE(ptlog_cpus[cpu].flags);

	return !flags_are_damaged(flags) && !(flags_wanted() & ~flags);
}

/* Without the recorder or perf, a CPU is left to crash as in any other kernel. */
static bool has_trace(int cpu)
{
	enum ptlog_state state = READ_ONCE(ptlog_status->state);

	if (!READ_ONCE(ptlog_crashing))
		return state == PTLOG_STATE_FROZEN;
	return state != PTLOG_STATE_OFF || intel_trace_in_use(cpu);
}

/* Stops the recorder or, if the kernel is dying, whoever has the unit. */
static void stop_and_save(const struct ptlog_place *at)
{
	struct ptlog_cpu *row = &ptlog_cpus[raw_smp_processor_id()];
	bool damaged = flags_are_damaged(row->flags);
	bool first = !damaged && !(row->flags & PTLOG_CPU_F_ANSWERED);
	bool writing = row->stop_cause == PTLOG_STOP_NONE;
	u32 flags = flags_wanted();
	struct pt_msrs msrs;
	u64 debugctl = 0;

	if (!(flags & PTLOG_CPU_F_FATAL))
		pt_recorder_stop(&msrs);
	else if (!intel_trace_freeze_perf(&msrs, &debugctl, &row->perf))
		flags |= PTLOG_CPU_F_AUX_LOST;

	row->msrs = (struct ptlog_msrs) {
		.ctl = msrs.ctl,
		.status = msrs.status,
		.output_base = msrs.output.base,
		.output_mask_ptrs = msrs.output.mask_ptrs,
		.debugctl = debugctl,
	};
	if (first) {
		row->freeze_tsc = ptlog_clock();
		row->freeze_ip = at->ip;
		ptlog_describe_task(&row->freeze_task, current);
	}
	if (first && row->state_phys) {
		struct ptlog_cpu_state *state = ptlog_virt(row->state_phys);

		writing |= flags & PTLOG_CPU_F_FATAL && msrs.ctl & RTIT_CTL_TRACEEN;
		ptlog_notes_freeze(&state->notes);
		early_pt_save_state(state, writing ? at->regs : NULL);
	}
	set_mask_bits(&row->flags, damaged ? U32_MAX : 0, flags | PTLOG_CPU_F_ASKED);
	ptlog_kept_flush(row, sizeof(*row));
	/* Last, since it looks at tasks, which may be what is broken. */
	if (first)
		pt_excerpts_prune(at->regs);
}

static bool must_answer(int cpu)
{
	return has_trace(cpu) && !has_answered(cpu);
}

/* Runs under a guard of its own. @at is a &struct ptlog_place. */
void pt_freeze_cpu(void *at, struct pt_regs *here)
{
	if (must_answer(raw_smp_processor_id()))
		stop_and_save(at);
}

/* Follows pt_freeze_cpu(), which may have faulted. Nobody is to wait for this CPU then. */
static void note_outcome(void)
{
	int cpu = raw_smp_processor_id();
	u32 flags = READ_ONCE(ptlog_cpus[cpu].flags);

	if (has_trace(cpu))
		raw_cpu_write(has_failed,
			      flags_are_damaged(flags) || !(flags & PTLOG_CPU_F_ANSWERED));
}

/* Stops this CPU's trace at the request of another CPU. */
void pt_freeze_answer(const struct ptlog_place *at)
{
	ptlog_arch_guard(pt_freeze_cpu, (void *)at);
	note_outcome();
}

void pt_freeze_others(void)
{
	int cpu;

	note_outcome();
	for_each_online_cpu(cpu) {
		if (cpu == raw_smp_processor_id() || !must_answer(cpu))
			continue;
		set_mask_bits(&ptlog_cpus[cpu].flags, 0, PTLOG_CPU_F_ASKED);
		ptlog_kept_flush(&ptlog_cpus[cpu].flags, sizeof(ptlog_cpus[cpu].flags));
		pt_request(cpu, PT_REQUEST_FREEZE);
	}
}

static bool all_have_answered(unsigned int unused)
{
	int cpu;

	for_each_online_cpu(cpu)
		if (READ_ONCE(ptlog_cpus[cpu].flags) & PTLOG_CPU_F_ASKED && !has_answered(cpu) &&
		    !READ_ONCE(per_cpu(has_failed, cpu)))
			return false;
	return true;
}

void pt_freeze_wait(const struct ptlog_place *at)
{
	if (!timed_out && !pt_request_wait(all_have_answered, 0, PT_TIMEOUT_US, at))
		timed_out = READ_ONCE(ptlog_crashing);
}

/* Called from kdump's shoot-down NMI, which also reaches a CPU that spins in an NMI handler. */
void early_pt_crash_cpu(struct pt_regs *regs)
{
	pt_freeze_answer(&(struct ptlog_place) { regs->ip, regs });
}

static void seal(void *unused, struct pt_regs *here)
{
	ptlog_kept_seal();
}

/* kdump is about to start. Freeze now, in case no hook has done so on the way here. */
void early_pt_crash(struct pt_regs *regs)
{
	ptlog_alarm(PTLOG_FREEZE_KDUMP, regs, PTLOG_THIS_CPU, true);
	ptlog_arch_guard(seal, NULL);
}

static void summarize(void *unused, struct pt_regs *here)
{
	early_pt_print_summary();
}

/* The other CPUs have stopped by now, and pstore is yet to take the log. */
static int after_panic(struct notifier_block *block, unsigned long event, void *message)
{
	ptlog_arch_guard(seal, NULL);
	if (early_pt_settings.summary && !kexec_crash_loaded())
		ptlog_arch_guard(summarize, NULL);
	return NOTIFY_DONE;
}

void __init early_pt_register_panic_notifier(void)
{
	static struct notifier_block last = { .notifier_call = after_panic, .priority = INT_MIN };

	atomic_notifier_chain_register(&panic_notifier_list, &last);
}
