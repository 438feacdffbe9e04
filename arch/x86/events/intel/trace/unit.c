// SPDX-License-Identifier: GPL-2.0
/*
 * The owner of each CPU's trace unit.
 *
 * At any point, an NMI may take the recorder's claim away or freeze the unit.
 * Both only ever stop a trace. So whoever sets TraceEn looks at the claims
 * again afterwards, and no lock is needed. An NMI may also look into the
 * recorder's ring, which leaves the unit as it was. It may start the recorder
 * only if it has interrupted no change: see pt_unit_is_changing().
 */

#define pr_fmt(fmt) "intel_pt: " fmt

#include <linux/export.h>
#include <linux/perf_event.h>
#include <linux/printk.h>
#include <linux/smp.h>
#include <linux/string.h>

#include <asm/intel_pt.h>

#include "unit_perf.h"

/* Repeated, this is a value that none of the registers can hold. */
#define UNKNOWN_BYTE	0xaa

DEFINE_PER_CPU(struct pt_unit, pt_unit) = { .claims = BIT(PT_OWNER_OFFLINE) };

static enum pt_owner highest_claim(const struct pt_unit *unit)
{
	return __fls(READ_ONCE(unit->claims) | BIT(PT_OWNER_NOBODY));
}

/* May be called from anywhere, about any CPU. */
enum pt_owner pt_unit_owner(int cpu)
{
	return highest_claim(per_cpu_ptr(&pt_unit, cpu));
}

/* Likewise. Returns NULL if @cpu has no unit, or was never up. */
const struct pt_caps *pt_unit_caps(int cpu)
{
	const struct pt_unit *unit = per_cpu_ptr(&pt_unit, cpu);

	return unit->present ? &unit->caps : NULL;
}

static u32 range_msr(unsigned int n)
{
	return MSR_IA32_RTIT_ADDR0_A + 2 * n;
}

void pt_unit_load_ranges(struct pt_unit *unit, const struct pt_msrs *msrs)
{
	unsigned int n;

	for (n = 0; n < PT_MAX_RANGES; n++) {
		if (!(msrs->ctl & pt_range_ctl(n, PT_RANGE_FILTER | PT_RANGE_STOP)))
			continue;
		pt_unit_write(range_msr(n), &unit->hw.ranges[n].first, msrs->ranges[n].first);
		pt_unit_write(range_msr(n) + 1, &unit->hw.ranges[n].last, msrs->ranges[n].last);
	}
}

static void recorder_has_stopped(struct pt_unit *unit, enum pt_owner to)
{
	if (unit->recorder.status & PT_STATUS_ENDED)
		this_cpu_and(pt_unit.claims, ~BIT(PT_OWNER_RECORDER));
	pt_recorder_stopped(&unit->recorder, to);
	/* Last, so that an NMI before it finishes the job. */
	barrier();
	WRITE_ONCE(unit->loaded, PT_OWNER_NOBODY);
}

static void recorder_off(struct pt_unit *unit)
{
	pt_unit_disable(unit);
	pt_unit_read_back(unit, &unit->recorder, true);
	recorder_has_stopped(unit, highest_claim(unit));
}

static void recorder_on(struct pt_unit *unit)
{
	/* With a byte count of 0, the first packet is a PSB. */
	unit->recorder.status = 0;
	pt_recorder_starting(&unit->recorder);
	pt_unit_enable(unit, PT_OWNER_RECORDER, &unit->recorder);
	if (highest_claim(unit) != PT_OWNER_RECORDER)
		recorder_off(unit);
}

/* Starts or stops the recorder, as the claims now have it. */
void pt_unit_settle(struct pt_unit *unit)
{
	enum pt_owner owner;
	bool recording;

	pt_unit_begin_change();
	recording = READ_ONCE(unit->loaded) == PT_OWNER_RECORDER;
	owner = highest_claim(unit);
	if (owner == PT_OWNER_RECORDER) {
		if (!recording)
			recorder_on(unit);
	} else if (recording) {
		recorder_off(unit);
	} else if ((READ_ONCE(unit->claims) & BIT(PT_OWNER_RECORDER)) &&
		   owner != PT_OWNER_FROZEN) {
		pt_recorder_waiting(owner);
	}
	pt_unit_end_change();
}

static void claim_changed(enum pt_owner who)
{
	pt_unit_settle(this_cpu_ptr(&pt_unit));
	if (who > PT_OWNER_PERF)
		pt_session_owner_changed();
	if (who >= PT_OWNER_OFFLINE)
		bts_session_owner_changed();
}

/* For the parties that keep the unit off. Claims do not nest. */
void pt_unit_claim(enum pt_owner who)
{
	if (this_cpu_read(pt_unit.claims) & BIT(who))
		return;
	this_cpu_or(pt_unit.claims, BIT(who));
	claim_changed(who);
}

void pt_unit_release(enum pt_owner who)
{
	if (!(this_cpu_read(pt_unit.claims) & BIT(who)))
		return;
	this_cpu_and(pt_unit.claims, ~BIT(who));
	claim_changed(who);
}

/*
 * Forgets what the registers held, since firmware or another kernel has had
 * them, and stops a trace that was left running. A claim must keep ours off.
 */
void pt_unit_reset(void)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	if (!unit->present)
		return;

	memset(&unit->hw, UNKNOWN_BYTE, sizeof(unit->hw));
	rdmsrl(MSR_IA32_RTIT_CTL, unit->hw.ctl);
	if (unit->hw.ctl & RTIT_CTL_TRACEEN) {
		pt_unit_disable(unit);
		pr_info("stopped a trace that was left running on CPU %d\n", smp_processor_id());
	}
}

/**
 * pt_unit_cpu_up() - take charge of the unit of a CPU that is coming up
 *
 * Works from the top of setup_arch(), and on other CPUs once they can take an
 * exception. Further calls do nothing until the CPU has been down again.
 *
 * Return: whether the CPU has a unit.
 */
bool pt_unit_cpu_up(void)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	if (unit->claims & BIT(PT_OWNER_OFFLINE)) {
		unit->present = pt_caps_probe(&unit->caps);
		unit->has_common_caps = pt_caps_include(&unit->caps, &pt_common_caps);
		pt_unit_reset();
		pt_unit_release(PT_OWNER_OFFLINE);
	}
	return unit->present;
}

static void drop_recorder(struct pt_unit *unit)
{
	this_cpu_and(pt_unit.claims, ~BIT(PT_OWNER_RECORDER));
	if (READ_ONCE(unit->loaded) == PT_OWNER_RECORDER)
		recorder_off(unit);
}

/*
 * Makes the recorder's claim: it traces with @msrs whenever nobody else wants
 * the unit, each time from where it left off. @msrs->status is ignored.
 */
void pt_unit_start_recorder(const struct pt_msrs *msrs)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	if (!unit->present)
		return;

	drop_recorder(unit);
	unit->recorder = *msrs;
	unit->recorder.status = 0;
	barrier();
	this_cpu_or(pt_unit.claims, BIT(PT_OWNER_RECORDER));
	pt_unit_settle(unit);
}

/* Ends that claim, and returns where the recorder last stopped. Safe in an NMI. */
void pt_unit_stop_recorder(struct pt_msrs *msrs)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	pt_unit_begin_change();
	drop_recorder(unit);
	*msrs = unit->recorder;
	pt_unit_end_change();
}

static bool recorder_is_loaded(const struct pt_unit *unit)
{
	return READ_ONCE(unit->loaded) == PT_OWNER_RECORDER &&
	       !pt_unit_claimed_from(unit, PT_OWNER_FROZEN);
}

/**
 * pt_unit_peek() - look into the recorder's ring while it stands still
 * @look: gets where the recorder is, or NULL if it has stopped and said where;
 *	and whether it was writing until now
 * @arg: for @look
 *
 * Safe in an NMI, at any point. The trace ends and goes on within this one
 * call, so a decoder misses only @look and loses no frame.
 */
void pt_unit_peek(void (*look)(const struct topa_cursor *at, bool writing, void *arg), void *arg)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);
	u64 off = unit->recorder.ctl & ~(u64)RTIT_CTL_TRACEEN;
	bool loaded, writing = false;
	struct topa_cursor at;

	pt_unit_begin_change();
	loaded = recorder_is_loaded(unit);
	if (loaded) {
		writing = __rdmsr(MSR_IA32_RTIT_CTL) & RTIT_CTL_TRACEEN;
		native_wrmsrl(MSR_IA32_RTIT_CTL, off);
		at.base = __rdmsr(MSR_IA32_RTIT_OUTPUT_BASE);
		at.mask_ptrs = __rdmsr(MSR_IA32_RTIT_OUTPUT_MASK);
	}

	look(loaded ? &at : NULL, writing, arg);

	if (writing && recorder_is_loaded(unit)) {
		u64 ended = __rdmsr(MSR_IA32_RTIT_STATUS) & PT_STATUS_ENDED;

		/* With a byte count of 0, the first packet is a PSB. */
		native_wrmsrl(MSR_IA32_RTIT_STATUS, ended);
		native_wrmsrl(MSR_IA32_RTIT_CTL, off | RTIT_CTL_TRACEEN);
		if (!recorder_is_loaded(unit))
			native_wrmsrl(MSR_IA32_RTIT_CTL, off);
	}
	pt_unit_end_change();
}

/*
 * KVM calls these two around each stay in a guest, with interrupts off. They
 * only clear and set TraceEn: an entry in the journal for each exit would
 * evict the task switches. A decoder knows the gap by the function in which
 * the trace ends, so the writes must stay inline.
 *
 * The VMCS's lists of MSRs could do the writes too, but an exit would then
 * restart a trace that an NMI has stopped since the lists were filled.
 */
void intel_pt_guest_enter(void)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	this_cpu_or(pt_unit.claims, BIT(PT_OWNER_GUEST));
	if (READ_ONCE(unit->loaded) == PT_OWNER_RECORDER)
		native_wrmsrl(MSR_IA32_RTIT_CTL, unit->recorder.ctl & ~(u64)RTIT_CTL_TRACEEN);
}
EXPORT_SYMBOL_GPL(intel_pt_guest_enter);

void intel_pt_guest_exit(void)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	pt_unit_begin_change();
	this_cpu_and(pt_unit.claims, ~BIT(PT_OWNER_GUEST));
	if (recorder_is_loaded(unit)) {
		native_wrmsrl(MSR_IA32_RTIT_CTL, unit->recorder.ctl | RTIT_CTL_TRACEEN);
		if (highest_claim(unit) != PT_OWNER_RECORDER)
			recorder_off(unit);
	} else if (highest_claim(unit) == PT_OWNER_RECORDER) {
		recorder_on(unit);
	}
	pt_unit_end_change();
}
EXPORT_SYMBOL_GPL(intel_pt_guest_exit);

/* The accessors here have no tracepoints, which a dying kernel is better without. */
static void stop_and_read(struct pt_msrs *msrs)
{
	msrs->ctl = __rdmsr(MSR_IA32_RTIT_CTL);
	if (msrs->ctl & RTIT_CTL_TRACEEN) {
		u64 off = msrs->ctl & ~(u64)RTIT_CTL_TRACEEN;

		native_wrmsrl(MSR_IA32_RTIT_CTL, off);
		/* The CPU that reads the dump must see the last packets. */
		wmb();
	}
	msrs->status = __rdmsr(MSR_IA32_RTIT_STATUS);
	msrs->output.base = __rdmsr(MSR_IA32_RTIT_OUTPUT_BASE);
	msrs->output.mask_ptrs = __rdmsr(MSR_IA32_RTIT_OUTPUT_MASK);
}

/**
 * pt_unit_freeze() - stop the unit for good, whoever has it
 * @msrs: the control register as the first call found it, and the status and
 *	output registers after the stop. All 0 on a CPU without a unit.
 *
 * Safe in an NMI, at any point of the code above, any number of times. Whether
 * a trace runs is asked of the hardware.
 */
void pt_unit_freeze(struct pt_msrs *msrs)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);
	bool first = !pt_unit_claimed_from(unit, PT_OWNER_FROZEN);

	this_cpu_or(pt_unit.claims, BIT(PT_OWNER_FROZEN));
	*msrs = (struct pt_msrs){};
	if (!unit->present)
		return;

	stop_and_read(msrs);
	if (first)
		unit->frozen_ctl = msrs->ctl;
	msrs->ctl = unit->frozen_ctl;

	/* Once only: if the recorder faults, the way into kdump must not meet that again. */
	if (first && READ_ONCE(unit->loaded) == PT_OWNER_RECORDER) {
		unit->recorder.status = msrs->status;
		unit->recorder.output = msrs->output;
		recorder_has_stopped(unit, PT_OWNER_FROZEN);
	}
}
