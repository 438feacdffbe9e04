// SPDX-License-Identifier: GPL-2.0
/*
 * Stops every CPU's trace. No CPU can do that for another, so each gets an NMI:
 * one of our own, since that of the shoot-down works once and halts its target.
 */
#include <linux/delay.h>
#include <linux/kexec.h>
#include <linux/panic_notifier.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#include <asm/apic.h>

#include "../perf_crash.h"
#include "recorder.h"

/* For a CPU that is in an NMI handler, or in the firmware. */
#define PATIENCE_US	(250 * USEC_PER_MSEC)

/* An NMI of ours is on its way, and has to be claimed however late it comes. */
static DEFINE_PER_CPU(bool, nmi_expected);

/* A CPU has been waited for in vain once since the kernel began to die. */
static bool out_of_patience;

static u32 flags_wanted(void)
{
	return PTLOG_CPU_F_ANSWERED | (READ_ONCE(ptlog_dying) ? PTLOG_CPU_F_FATAL : 0);
}

static bool has_answered(int cpu)
{
	return !(flags_wanted() & ~READ_ONCE(ptlog_cpus[cpu].flags));
}

/* Stops the recorder or, if the kernel is dying, whoever has the unit. */
static void answer(unsigned long ip)
{
	int cpu = raw_smp_processor_id();
	struct ptlog_cpu *row = &ptlog_cpus[cpu];
	u32 flags = flags_wanted();
	struct pt_msrs msrs;
	u64 debugctl = 0;

	if (has_answered(cpu))
		return;
	if (flags & PTLOG_CPU_F_FATAL)
		intel_trace_freeze_perf(&msrs, &debugctl, &row->perf);
	else
		pt_recorder_stop(&msrs);

	row->msrs = (struct ptlog_msrs) {
		.ctl = msrs.ctl,
		.status = msrs.status,
		.output_base = msrs.output.base,
		.output_mask_ptrs = msrs.output.mask_ptrs,
		.debugctl = debugctl,
	};
	if (!(row->flags & PTLOG_CPU_F_ANSWERED)) {
		row->freeze_tsc = ptlog_arch_clock();
		row->freeze_ip = ip;
		ptlog_describe_task(&row->freeze_task, current);
	}
	set_mask_bits(&row->flags, 0, flags | PTLOG_CPU_F_ASKED);
	ptlog_kept_flush(row, sizeof(*row));
}

/* Called for each NMI. Returns 1 if one of ours was due. */
int early_pt_nmi(struct pt_regs *regs)
{
	if (!this_cpu_read(nmi_expected))
		return 0;
	this_cpu_write(nmi_expected, false);

	/* It may have been armed again since. */
	if (READ_ONCE(ptlog_status->state) == PTLOG_STATE_FROZEN || READ_ONCE(ptlog_dying))
		answer(regs->ip);
	return 1;
}

static void ask(int cpu)
{
	set_mask_bits(&ptlog_cpus[cpu].flags, 0, PTLOG_CPU_F_ASKED);
	ptlog_kept_flush(&ptlog_cpus[cpu].flags, sizeof(ptlog_cpus[cpu].flags));
	/* Two NMIs could arrive apart, and the second would be nobody's. */
	if (!xchg(per_cpu_ptr(&nmi_expected, cpu), true))
		__apic_send_IPI(cpu, NMI_VECTOR);
}

static bool has_trace_hardware(void)
{
	return pt_unit_caps(0) || boot_cpu_has(X86_FEATURE_BTS);
}

void ptlog_arch_freeze(unsigned long ip)
{
	int cpu;

	answer(ip);
	for_each_online_cpu(cpu)
		if (has_trace_hardware() && !has_answered(cpu))
			ask(cpu);
}

static bool all_have_answered(void)
{
	int cpu;

	for_each_online_cpu(cpu)
		if (READ_ONCE(ptlog_cpus[cpu].flags) & PTLOG_CPU_F_ASKED && !has_answered(cpu))
			return false;
	return true;
}

void ptlog_arch_wait(unsigned long ip)
{
	unsigned int us;

	for (us = 0; !out_of_patience && !all_have_answered(); us++) {
		if (us == PATIENCE_US) {
			out_of_patience = READ_ONCE(ptlog_dying);
			break;
		}
		/* In an NMI, this CPU would not hear of another's fatal freeze. */
		answer(ip);
		udelay(1);
	}
}

/* From the shoot-down, which also reaches a CPU that spins in an NMI handler. */
void early_pt_crash_cpu(struct pt_regs *regs)
{
	answer(regs->ip);
}

/* The last line of defence: kdump is about to start, whatever the way here was. */
void early_pt_crash(struct pt_regs *regs)
{
	ptlog_alarm(PTLOG_FREEZE_KDUMP, regs, PTLOG_THIS_CPU, true);
	ptlog_kept_seal();
}

/* The other CPUs have stopped by now, and pstore is yet to take the log. */
static int after_panic(struct notifier_block *block, unsigned long event, void *message)
{
	ptlog_kept_seal();
	if (early_pt_settings.summary && !kexec_crash_loaded())
		early_pt_print_summary();
	return NOTIFY_DONE;
}

void __init early_pt_watch_panics(void)
{
	static struct notifier_block last = { .notifier_call = after_panic, .priority = INT_MIN };

	atomic_notifier_chain_register(&panic_notifier_list, &last);
}
