// SPDX-License-Identifier: GPL-2.0-or-later
/* The modelled CPUs, and the CPUID leaves and read-only MSRs that describe them. */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "model.h"

#define MSR_PLATFORM_INFO	0xce
#define MISC_ENABLE_PERFMON	BIT(7)
#define MISC_ENABLE_NO_BTS	BIT(11)
#define MISC_ENABLE_NO_PEBS	BIT(12)

#define PMU_VERSION		2
#define PMU_EVENTS		7

static const struct pt_caps broadwell = { 0, 0x1, 0x1 };
static const struct pt_caps skylake = { 1, 0xf, 0x7, 0x02490002, 0x003f3fff };
static const struct pt_caps icelake = { 1, 0xf, 0x7, 0x02490002, 0x003f1fff };
static const struct pt_caps gracemont = { 1, 0x1ff, 0x80000007, 0x02490002, 0x003fffff };

#define SKYLAKE		.signature = 0x506e3, .max_leaf = 0x16, .crystal_khz = 24000, \
			.bus_ratio = 0x28
#define GRACEMONT	.signature = 0xb06e0, .max_leaf = 0x20, .crystal_khz = 38400, \
			.bus_ratio = 0x11, .arch_capabilities = 0x180fd6b, .pt = &gracemont

static const struct trace_part parts[] = {
	{ "broadwell", .signature = 0x306d4, .max_leaf = 0x14, .bus_ratio = 0x10, .pt = &broadwell,
	  .pt_suspends_bts = true, .fup_before_enable = true, .needs_branch_en = true,
	  .vmx_stops_pt = true },
	{ "skylake", SKYLAKE, .pt = &skylake, .pt_suspends_bts = true, .fup_before_enable = true },
	{ "icelake", .signature = 0x706e5, .max_leaf = 0x1b, .crystal_khz = 38400,
	  .bus_ratio = 0x0f, .arch_capabilities = 0x2b, .pt = &icelake, .fup_before_enable = true },
	{ "gracemont", GRACEMONT },
	/* The boot CPU has more, which catches software that asks only that one. */
	{ "mixed", GRACEMONT, .pt_odd = &icelake },
	{ "none", SKYLAKE },
};

const struct trace_part *trace_find_part(const char *name, Error **errp)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!strcmp(name, parts[i].name))
			return &parts[i];
	}

	error_setg(errp, "there is no model of the CPU '%s'", name);
	error_append_hint(errp, "The models are:");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		error_append_hint(errp, " %s", parts[i].name);
	error_append_hint(errp, "\n");
	return NULL;
}

static void set_leaf(CPUX86State *env, uint32_t eax, uint32_t ebx, uint32_t ecx, uint32_t edx)
{
	env->regs[R_EAX] = eax;
	env->regs[R_EBX] = ebx;
	env->regs[R_ECX] = ecx;
	env->regs[R_EDX] = edx;
}

static void set_pt_leaf(CPUX86State *env, const struct pt_caps *caps, uint32_t subleaf)
{
	if (!caps || subleaf > caps->max_subleaf)
		set_leaf(env, 0, 0, 0, 0);
	else if (subleaf)
		set_leaf(env, caps->eax1, caps->ebx1, 0, 0);
	else
		set_leaf(env, caps->max_subleaf, caps->ebx, caps->ecx, 0);
}

void x86_trace_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf)
{
	const struct trace_clock *clock = &env->trace->clock;
	const struct trace_part *part = env->trace->part;

	switch (leaf) {
	case 1:
		env->regs[R_ECX] |= CPUID_EXT_PDCM;
		if (part->pt) {
			env->regs[R_ECX] |= CPUID_EXT_DTES64 | CPUID_EXT_DSCPL;
			env->regs[R_EDX] |= CPUID_DTS;
		}
		break;
	case 7:
		if (!subleaf)
			env->regs[R_EBX] |= CPUID_7_0_EBX_TSC_ADJUST;
		if (!subleaf && part->pt)
			env->regs[R_EBX] |= CPUID_7_0_EBX_INTEL_PT;
		if (!subleaf && part->arch_capabilities)
			env->regs[R_EDX] |= CPUID_7_0_EDX_ARCH_CAPABILITIES;
		break;
	case 0xa:
		set_leaf(env, PMU_EVENTS << 24 | PMU_WIDTH << 16 | PMU_GENERAL << 8 | PMU_VERSION,
			 0, 0, PMU_WIDTH << 5 | PMU_FIXED);
		break;
	case 0x14:
		set_pt_leaf(env, env->trace->pt.caps, subleaf);
		break;
	case 0x15:
		/* Given the crystal's rate, Linux would derive rates that QEMU's timers lack. */
		if (part->crystal_khz)
			set_leaf(env, clock->denominator, clock->numerator, 0, 0);
		break;
	}
}

enum x86_trace_access trace_part_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value)
{
	switch (msr) {
	case MSR_PLATFORM_INFO:
		*value = t->part->bus_ratio << 8;
		return X86_TRACE_DONE;
	case MSR_IA32_ARCH_CAPABILITIES:
		*value = t->part->arch_capabilities;
		return X86_TRACE_DONE;
	case MSR_IA32_MISC_ENABLE:
		*value = t->env->msr_ia32_misc_enable | MISC_ENABLE_PERFMON | MISC_ENABLE_NO_PEBS |
			 (t->part->pt ? 0 : MISC_ENABLE_NO_BTS);
		return X86_TRACE_DONE;
	default:
		return X86_TRACE_NOT_OURS;
	}
}
