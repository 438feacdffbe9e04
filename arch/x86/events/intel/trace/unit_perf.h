/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's side of the unit. It is inline because it runs on each context switch
 * of a traced task. The caller keeps its own NMI handlers out; only a freeze
 * can come in between.
 */
#ifndef _INTEL_TRACE_UNIT_PERF_H
#define _INTEL_TRACE_UNIT_PERF_H

#include <asm/barrier.h>
#include <asm/msr.h>

#include "unit.h"

void pt_unit_settle(struct pt_unit *unit);
void pt_unit_load_ranges(struct pt_unit *unit, const struct pt_msrs *msrs);

/* The drivers define these: a claim that outranks perf's has come or gone. */
void pt_session_owner_changed(void);
#ifdef CONFIG_INTEL_TRACE_BTS_PMU
void bts_session_owner_changed(void);
#else
static inline void bts_session_owner_changed(void) { }
#endif

static inline bool pt_unit_claimed_from(const struct pt_unit *unit, enum pt_owner lowest)
{
	return READ_ONCE(unit->claims) >= BIT(lowest);
}

/* BTS is not part of the unit, but has to stop for the same reasons, less VMX. */
static inline bool pt_unit_bars_bts(void)
{
	return this_cpu_read(pt_unit.claims) >= BIT(PT_OWNER_OFFLINE);
}

static __always_inline void pt_unit_write(u32 msr, u64 *known, u64 value)
{
	if (*known != value) {
		*known = value;
		wrmsrl(msr, value);
	}
}

/* Gives the registers to @who, and sets TraceEn. */
static __always_inline void pt_unit_enable(struct pt_unit *unit, enum pt_owner who,
					   const struct pt_msrs *msrs)
{
	pt_unit_write(MSR_IA32_RTIT_OUTPUT_BASE, &unit->hw.output.base, msrs->output.base);
	pt_unit_write(MSR_IA32_RTIT_OUTPUT_MASK, &unit->hw.output.mask_ptrs,
		      msrs->output.mask_ptrs);
	pt_unit_write(MSR_IA32_RTIT_STATUS, &unit->hw.status, msrs->status);
	if (unlikely(msrs->ctl & PT_CTL_RANGES))
		pt_unit_load_ranges(unit, msrs);

	unit->hw.ctl = msrs->ctl | RTIT_CTL_TRACEEN;
	WRITE_ONCE(unit->loaded, who);
	wrmsrl(MSR_IA32_RTIT_CTL, msrs->ctl | RTIT_CTL_TRACEEN);
}

static __always_inline void pt_unit_disable(struct pt_unit *unit)
{
	unit->hw.ctl &= ~(u64)RTIT_CTL_TRACEEN;
	wrmsrl(MSR_IA32_RTIT_CTL, unit->hw.ctl);
	/* That flushed the packets. Other CPUs must see them before any new head. */
	wmb();
}

/* Only a ring of several tables can have changed OUTPUT_BASE. */
static __always_inline void pt_unit_read_back(struct pt_unit *unit, struct pt_msrs *msrs,
					      bool several_tables)
{
	if (several_tables) {
		rdmsrl(MSR_IA32_RTIT_OUTPUT_BASE, msrs->output.base);
		unit->hw.output.base = msrs->output.base;
	}
	rdmsrl(MSR_IA32_RTIT_OUTPUT_MASK, msrs->output.mask_ptrs);
	unit->hw.output.mask_ptrs = msrs->output.mask_ptrs;
	rdmsrl(MSR_IA32_RTIT_STATUS, msrs->status);
	unit->hw.status = msrs->status;
}

/* For PT_OWNER_PERF and PT_OWNER_BTS, which displace nobody but the recorder. */
static __always_inline void pt_unit_perf_claim(struct pt_unit *unit, enum pt_owner who)
{
	this_cpu_or(pt_unit.claims, BIT(who));
	if (READ_ONCE(unit->claims) & BIT(PT_OWNER_RECORDER))
		pt_unit_settle(unit);
}

static __always_inline void pt_unit_perf_release(struct pt_unit *unit, enum pt_owner who)
{
	this_cpu_and(pt_unit.claims, ~BIT(who));
	if (READ_ONCE(unit->claims) & BIT(PT_OWNER_RECORDER))
		pt_unit_settle(unit);
}

/* Traces with @unit->perf, or returns false if perf is outranked. */
static __always_inline bool pt_unit_perf_on(struct pt_unit *unit)
{
	if (unlikely(pt_unit_claimed_from(unit, PT_OWNER_PERF + 1)))
		return false;

	pt_unit_enable(unit, PT_OWNER_PERF, &unit->perf);
	/* A freeze may have come between the check and the write. */
	if (unlikely(pt_unit_claimed_from(unit, PT_OWNER_FROZEN)))
		pt_unit_disable(unit);
	return true;
}

/* Pauses the trace. It writes nothing under VMX, where TraceEn is clear already. */
static __always_inline void pt_unit_perf_off(struct pt_unit *unit)
{
	if (likely(unit->hw.ctl & RTIT_CTL_TRACEEN))
		pt_unit_disable(unit);
}

/* Pauses the trace and brings @unit->perf up to date. */
static __always_inline void pt_unit_perf_save(struct pt_unit *unit, bool several_tables)
{
	if (unlikely(unit->loaded != PT_OWNER_PERF))
		return;

	pt_unit_perf_off(unit);
	pt_unit_read_back(unit, &unit->perf, several_tables);
	/* A freeze takes the position from @unit->perf once it sees this. */
	barrier();
	WRITE_ONCE(unit->loaded, PT_OWNER_NOBODY);
}

#endif /* _INTEL_TRACE_UNIT_PERF_H */
