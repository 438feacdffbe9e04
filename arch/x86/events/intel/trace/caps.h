/* SPDX-License-Identifier: GPL-2.0 */
/* What the trace unit of each CPU can do. */
#ifndef _INTEL_TRACE_CAPS_H
#define _INTEL_TRACE_CAPS_H

#include <linux/types.h>

/* For the next header, which declares nothing that it uses. */
struct perf_event;

#include <asm/intel_pt.h>

#define PT_NR_CAPS	(PT_CAP_psb_periods + 1)

/* The control register has room for this many address ranges. */
#define PT_MAX_RANGES	4

/**
 * struct pt_caps - the capabilities of one CPU, or those that several share
 * @cpuid: leaf 0x14: EAX to EDX of sub-leaf 0, then of sub-leaf 1. All zero
 *	on a CPU without PT.
 * @traces_in_vmx: tracing may go on after VMXON
 * @needs_branch_en: erratum BDM106: enabling without BranchEn is a #GP
 */
struct pt_caps {
	u32 cpuid[PT_CPUID_LEAVES * PT_CPUID_REGS_NUM];
	bool traces_in_vmx;
	bool needs_branch_en;
};

/**
 * struct pt_clock - the ratios that a decoder needs; 0 is unknown
 * @max_nonturbo_ratio: the TSC's rate, as a multiple of the bus clock
 * @tsc_art_numerator: the numerator of the ratio of the TSC to the crystal clock
 * @tsc_art_denominator: the denominator of that ratio
 */
struct pt_clock {
	u32 max_nonturbo_ratio;
	u32 tsc_art_numerator;
	u32 tsc_art_denominator;
};

/* These two ask the CPU that they run on, and work before it is identified. */
bool pt_caps_probe(struct pt_caps *caps);
void pt_clock_probe(struct pt_clock *clock);

u32 pt_cap(const struct pt_caps *caps, enum pt_capabilities cap);
const char *pt_cap_name(enum pt_capabilities cap);
unsigned int pt_caps_nr_ranges(const struct pt_caps *caps);
void pt_caps_intersect(struct pt_caps *caps, const struct pt_caps *other);
bool pt_caps_include(const struct pt_caps *caps, const struct pt_caps *subset);

/* What all CPUs that were up at boot have; set by pt_unit_init(). */
extern struct pt_caps pt_common_caps;

#endif /* _INTEL_TRACE_CAPS_H */
