// SPDX-License-Identifier: GPL-2.0
/* What the trace unit of each CPU can do. */

#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/export.h>
#include <linux/minmax.h>
#include <linux/processor.h>
#include <linux/string.h>

#include <asm/cpu.h>
#include <asm/cpu_device_id.h>
#include <asm/msr.h>

#include "caps.h"

#define LEAF_FEATURES		0x01
#define LEAF_MORE_FEATURES	0x07
#define LEAF_TRACE		0x14
#define LEAF_CRYSTAL		0x15

#define VENDOR_EBX_INTEL	0x756e6547	/* "Genu" */
#define VMX_MISC_TRACE		BIT_ULL(14)
#define PLATFORM_INFO_RATIO	GENMASK_ULL(15, 8)

struct pt_caps pt_common_caps __ro_after_init;

/**
 * struct cap_field - where CPUID has a capability
 * @name: the name of its file in sysfs
 * @mask: its bits in the CPUID register
 * @word: the index of that register in &pt_caps.cpuid
 * @is_count: the field is a number, and not a set of bits
 */
struct cap_field {
	const char *name;
	u32 mask;
	u8 word;
	bool is_count;
};

#define FIELD(cap, subleaf, reg, bits, count)				\
	[PT_CAP_##cap] = { #cap, bits, (subleaf) * PT_CPUID_REGS_NUM + (reg), count }
#define FLAG(cap, reg, bit)		FIELD(cap, 0, CPUID_##reg, BIT(bit), false)
#define VALUES(cap, reg, low)		FIELD(cap, 1, CPUID_##reg, 0xffffU << (low), false)
#define COUNT(cap, subleaf, bits)	FIELD(cap, subleaf, CPUID_EAX, bits, true)

static const struct cap_field cap_fields[PT_NR_CAPS] = {
	COUNT(max_subleaf, 0, GENMASK(31, 0)),
	COUNT(num_address_ranges, 1, GENMASK(2, 0)),

	FLAG(cr3_filtering, EBX, 0),
	FLAG(psb_cyc, EBX, 1),
	FLAG(ip_filtering, EBX, 2),
	FLAG(mtc, EBX, 3),
	FLAG(ptwrite, EBX, 4),
	FLAG(power_event_trace, EBX, 5),
	FLAG(event_trace, EBX, 7),
	FLAG(tnt_disable, EBX, 8),
	FLAG(topa_output, ECX, 0),
	FLAG(topa_multiple_entries, ECX, 1),
	FLAG(single_range_output, ECX, 2),
	FLAG(output_subsys, ECX, 3),
	FLAG(payloads_lip, ECX, 31),

	VALUES(mtc_periods, EAX, 16),
	VALUES(cycle_thresholds, EBX, 0),
	VALUES(psb_periods, EBX, 16),
};

static u32 cap_get(const u32 *words, enum pt_capabilities cap)
{
	const struct cap_field *field = &cap_fields[cap];

	return (words[field->word] & field->mask) >> __ffs(field->mask);
}

u32 pt_cap(const struct pt_caps *caps, enum pt_capabilities cap)
{
	return cap_get(caps->cpuid, cap);
}

const char *pt_cap_name(enum pt_capabilities cap)
{
	return cap_fields[cap].name;
}

/* CPUID can announce more ranges than the control register has fields for. */
unsigned int pt_caps_nr_ranges(const struct pt_caps *caps)
{
	return min_t(u32, pt_cap(caps, PT_CAP_num_address_ranges), PT_MAX_RANGES);
}

/* Takes from @caps whatever @other lacks. */
void pt_caps_intersect(struct pt_caps *caps, const struct pt_caps *other)
{
	const struct pt_caps own = *caps;
	const struct cap_field *field;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(caps->cpuid); i++)
		caps->cpuid[i] &= other->cpuid[i];

	/* The lesser of two counts has all the bits that they share. */
	for (field = cap_fields; field < cap_fields + PT_NR_CAPS; field++)
		if (field->is_count)
			caps->cpuid[field->word] |= min(own.cpuid[field->word] & field->mask,
							other->cpuid[field->word] & field->mask);
	caps->traces_in_vmx &= other->traces_in_vmx;
	caps->needs_branch_en |= other->needs_branch_en;
}

/* Whether each configuration that suits @subset suits @caps too. */
bool pt_caps_include(const struct pt_caps *caps, const struct pt_caps *subset)
{
	struct pt_caps shared = *subset;

	pt_caps_intersect(&shared, caps);
	return !memcmp(shared.cpuid, subset->cpuid, sizeof(shared.cpuid)) &&
	       shared.needs_branch_en == subset->needs_branch_en;
}

static bool cpu_has_leaf(unsigned int leaf)
{
	return cpuid_ebx(0) == VENDOR_EBX_INTEL && cpuid_eax(0) >= leaf;
}

static bool cpu_has_trace(void)
{
	return cpu_has_leaf(LEAF_TRACE) &&
	       (cpuid_ebx(LEAF_MORE_FEATURES) & BIT(X86_FEATURE_INTEL_PT % 32));
}

static bool cpu_traces_in_vmx(void)
{
	u64 misc;

	return (cpuid_ecx(LEAF_FEATURES) & BIT(X86_FEATURE_VMX % 32)) &&
	       !rdmsrl_safe(MSR_IA32_VMX_MISC, &misc) && (misc & VMX_MISC_TRACE);
}

static bool cpu_is_broadwell(void)
{
	u32 signature = cpuid_eax(LEAF_FEATURES);
	u32 vfm = IFM(x86_family(signature), x86_model(signature));

	return vfm == INTEL_BROADWELL || vfm == INTEL_BROADWELL_G ||
	       vfm == INTEL_BROADWELL_X || vfm == INTEL_BROADWELL_D;
}

static void read_subleaf(struct pt_caps *caps, unsigned int subleaf)
{
	u32 *word = &caps->cpuid[subleaf * PT_CPUID_REGS_NUM];

	cpuid_count(LEAF_TRACE, subleaf, &word[CPUID_EAX], &word[CPUID_EBX],
		    &word[CPUID_ECX], &word[CPUID_EDX]);
}

/* Returns whether this CPU has a unit that can be used: PT with ToPA output. */
bool pt_caps_probe(struct pt_caps *caps)
{
	struct pt_caps found = {};

	if (cpu_has_trace()) {
		read_subleaf(&found, 0);
		if (pt_cap(&found, PT_CAP_max_subleaf))
			read_subleaf(&found, 1);
		found.traces_in_vmx = cpu_traces_in_vmx();
		found.needs_branch_en = cpu_is_broadwell();
	}
	*caps = found;
	return pt_cap(caps, PT_CAP_topa_output);
}

void pt_clock_probe(struct pt_clock *clock)
{
	u64 info;

	*clock = (struct pt_clock){};
	if (cpu_has_trace() && !rdmsrl_safe(MSR_PLATFORM_INFO, &info))
		clock->max_nonturbo_ratio = FIELD_GET(PLATFORM_INFO_RATIO, info);
	if (cpu_has_leaf(LEAF_CRYSTAL)) {
		clock->tsc_art_numerator = cpuid_ebx(LEAF_CRYSTAL);
		clock->tsc_art_denominator = cpuid_eax(LEAF_CRYSTAL);
	}
}

/* KVM asks about a guest's CPUID with this one, and about the host's with the next. */
u32 intel_pt_validate_cap(u32 *caps, enum pt_capabilities cap)
{
	return cap_get(caps, cap);
}
EXPORT_SYMBOL_GPL(intel_pt_validate_cap);

u32 intel_pt_validate_hw_cap(enum pt_capabilities cap)
{
	return pt_cap(&pt_common_caps, cap);
}
EXPORT_SYMBOL_GPL(intel_pt_validate_hw_cap);
