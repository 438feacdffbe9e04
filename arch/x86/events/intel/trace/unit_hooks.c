// SPDX-License-Identifier: GPL-2.0
/* What happens elsewhere in the kernel, turned into claims on the trace unit. */

#include <linux/cpuhotplug.h>
#include <linux/cpumask.h>
#include <linux/export.h>
#include <linux/init.h>
#include <linux/irqflags.h>
#include <linux/perf_event.h>
#include <linux/smp.h>

#include "../../perf_event.h"
#include "pmu.h"
#include "unit_perf.h"

static DEFINE_PER_CPU(unsigned int, lbr_events);
static bool shutting_down;

/*
 * An LBR or BTS-sampling event is being scheduled in. Up to Skylake, TraceEn
 * silently suspends those. perf keeps its own PT events away from them, but
 * does not know of the recorder.
 */
void intel_pt_lbr_add(struct perf_event *event)
{
	if (x86_pmu.lbr_pt_coexist || this_cpu_inc_return(lbr_events) > 1)
		return;

	intel_trace_note_borrower(event);
	pt_unit_claim(PT_OWNER_LBR);
}

void intel_pt_lbr_del(void)
{
	if (!x86_pmu.lbr_pt_coexist && !this_cpu_dec_return(lbr_events))
		pt_unit_release(PT_OWNER_LBR);
}

/* KVM calls this before VMXON and after VMXOFF. */
void intel_pt_handle_vmx(int on)
{
	guard(irqsave)();

	/* On a CPU that is coming up, KVM gets here before pt_unit_online(). */
	if (!pt_unit_cpu_up() || this_cpu_read(pt_unit.caps.traces_in_vmx))
		return;

	if (on)
		pt_unit_claim(PT_OWNER_VMX);
	else
		pt_unit_release(PT_OWNER_VMX);
}
EXPORT_SYMBOL_GPL(intel_pt_handle_vmx);

void cpu_emergency_stop_pt(void)
{
	struct pt_msrs msrs;

	pt_unit_freeze(&msrs);
	bts_session_freeze();
}

static int pt_unit_online(unsigned int cpu)
{
	guard(irqsave)();

	if (READ_ONCE(shutting_down))
		pt_unit_claim(PT_OWNER_SHUTDOWN);
	pt_unit_cpu_up();
	return 0;
}

/* Later than any hotplug callback, so that the trace covers those. */
void intel_pt_cpu_dying(void)
{
	guard(irqsave)();

	pt_unit_claim(PT_OWNER_OFFLINE);
}

/* Suspend, hibernation and a kexec jump. Interrupts are off, the other CPUs offline. */
void intel_pt_suspend(void)
{
	pt_unit_claim(PT_OWNER_SUSPEND);
}

void intel_pt_resume(void)
{
	pt_unit_reset();
	pt_unit_release(PT_OWNER_SUSPEND);
}

/* A task that has a buffer may come to any CPU before that is stopped. */
static bool may_trace(int cpu, void *unused)
{
	return (READ_ONCE(per_cpu(pt_unit.claims, cpu)) & BIT(PT_OWNER_RECORDER)) ||
	       aux_rings_exist();
}

static void claim_for_shutdown(void *unused)
{
	pt_unit_claim(PT_OWNER_SHUTDOWN);
}

/* INIT leaves TraceEn set, so a trace would run on into the next kernel's memory. */
void intel_pt_shutdown(void)
{
	WRITE_ONCE(shutting_down, true);
	aux_rings_refuse_new();
	on_each_cpu_cond(may_trace, claim_for_shutdown, NULL, true);
}

/*
 * The per-CPU areas are copies of the one that the boot CPU started with, and
 * the recorder may have been running in that.
 */
static int __init pt_unit_clear_copies(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (!cpu_online(cpu))
			per_cpu(pt_unit, cpu) = (struct pt_unit){ .claims = BIT(PT_OWNER_OFFLINE) };
	return 0;
}
early_initcall(pt_unit_clear_copies);

static int __init pt_unit_init(void)
{
	int cpu, state;

	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/x86/intel/trace:online",
				  pt_unit_online, NULL);
	if (state < 0)
		return state;

	/* A task may run on any CPU, so perf can offer only what they all have. */
	pt_common_caps = per_cpu(pt_unit, cpumask_first(cpu_online_mask)).caps;
	for_each_online_cpu(cpu) {
		pt_caps_intersect(&pt_common_caps, &per_cpu(pt_unit, cpu).caps);
		per_cpu(pt_unit, cpu).has_common_caps = true;
	}

	return pt_pmu_register();
}
arch_initcall(pt_unit_init);
