// SPDX-License-Identifier: GPL-2.0-or-later
/* The RTIT MSRs, and every reason for which an access to one raises #GP. */

#include "qemu/osdep.h"
#include "model.h"

#define FIELD_MASK(field)	MAKE_64BIT_MASK(field, 4)
#define STATUS_ENABLES		MAKE_64BIT_MASK(0, 3)
#define BYTE_COUNT_SHIFT	32
#define BYTE_COUNT_BITS		17
#define MASK_PTRS_ONES		0x7f

static const struct {
	uint32_t ebx;
	uint64_t ctl;
} optional_controls[] = {
	{ PT_EBX_CR3, PT_CTL_CR3 },
	{ PT_EBX_PSB_CYC,
	  PT_CTL_CYC | FIELD_MASK(PT_CTL_CYC_THRESH) | FIELD_MASK(PT_CTL_PSB_FREQ) },
	{ PT_EBX_MTC, PT_CTL_MTC | FIELD_MASK(PT_CTL_MTC_FREQ) },
	{ PT_EBX_PTWRITE, PT_CTL_PTW | PT_CTL_FUP_ON_PTW },
	{ PT_EBX_POWER, PT_CTL_POWER },
	{ PT_EBX_PRESERVE, PT_CTL_PRESERVE },
	{ PT_EBX_EVENT, PT_CTL_EVENT },
	{ PT_EBX_NO_TNT, PT_CTL_NO_TNT },
};

static unsigned int range_count(const struct pt_caps *caps)
{
	return caps->ebx & PT_EBX_RANGES ? extract32(caps->eax1, 0, 3) : 0;
}

/* No modelled CPU has the trace transport, so FabricEn is never among them. */
static uint64_t defined_controls(const struct pt_caps *caps)
{
	uint64_t defined = PT_CTL_TRACE | PT_CTL_OS | PT_CTL_USER | PT_CTL_TSC | PT_CTL_NO_RETC |
			   PT_CTL_BRANCH | (caps->ecx & PT_ECX_TOPA ? PT_CTL_TOPA : 0);

	for (size_t i = 0; i < ARRAY_SIZE(optional_controls); i++) {
		if (caps->ebx & optional_controls[i].ebx)
			defined |= optional_controls[i].ctl;
	}
	for (unsigned int n = 0; n < range_count(caps); n++)
		defined |= FIELD_MASK(PT_CTL_RANGE(n));
	return defined;
}

static bool fields_are_legal(const struct pt_caps *caps, uint64_t ctl)
{
	if ((caps->ebx & PT_EBX_MTC) && !(caps->eax1 & BIT(16 + pt_field(ctl, PT_CTL_MTC_FREQ))))
		return false;
	if ((caps->ebx & PT_EBX_PSB_CYC) &&
	    (!(caps->ebx1 & BIT(pt_field(ctl, PT_CTL_CYC_THRESH))) ||
	     !(caps->ebx1 & BIT(16 + pt_field(ctl, PT_CTL_PSB_FREQ)))))
		return false;

	for (int n = 0; n < PT_RANGES; n++) {
		if (pt_field(ctl, PT_CTL_RANGE(n)) > PT_RANGE_STOP)
			return false;
	}
	return true;
}

static bool ctl_is_legal(struct pt *pt, uint64_t ctl)
{
	if ((ctl & ~defined_controls(pt->caps)) || !fields_are_legal(pt->caps, ctl))
		return false;
	if (!(ctl & PT_CTL_TRACE))
		return true;
	if (pt->ctl & PT_CTL_TRACE)
		return ctl == pt->ctl;
	if (pt_cpu(pt)->vmx.vmcs && pt_cpu(pt)->part->vmx_stops_pt)
		return false;
	if (!(ctl & PT_CTL_TOPA) && !(pt->caps->ecx & PT_ECX_SINGLE_RANGE))
		return false;
	return (ctl & PT_CTL_BRANCH) || !pt_cpu(pt)->part->needs_branch_en;
}

static bool write_ctl(struct pt *pt, uint64_t ctl, uint64_t ip)
{
	if (!ctl_is_legal(pt, ctl))
		return false;
	/* The last packets still follow the old value. */
	if (!(ctl & PT_CTL_TRACE))
		pt_stop(pt, ip);
	pt->ctl = ctl;
	return true;
}

static uint64_t read_status(struct pt *pt)
{
	uint64_t status = pt->status | pt->filter_en | pt->context_en << 1 | pt->trigger_en << 2;

	if (pt->caps->ebx & PT_EBX_PSB_CYC)
		status = deposit64(status, BYTE_COUNT_SHIFT, BYTE_COUNT_BITS, pt->byte_count);
	return status;
}

static bool write_status(struct pt *pt, uint64_t value)
{
	uint64_t flags = PT_STATUS_ERROR | PT_STATUS_STOPPED, count = 0;

	if (pt->caps->ebx & PT_EBX_PRESERVE)
		flags |= PT_STATUS_PEND_PSB | PT_STATUS_PEND_PMI;
	if (pt->caps->ebx & PT_EBX_PSB_CYC)
		count = MAKE_64BIT_MASK(BYTE_COUNT_SHIFT, BYTE_COUNT_BITS);
	if (value & ~(STATUS_ENABLES | flags | count))
		return false;

	pt->status = value & flags;
	pt->byte_count = value >> BYTE_COUNT_SHIFT;
	return true;
}

static bool is_rtit(uint32_t msr)
{
	return msr == MSR_IA32_RTIT_OUTPUT_BASE || msr == MSR_IA32_RTIT_OUTPUT_MASK ||
	       (msr >= MSR_IA32_RTIT_CTL && msr <= MSR_IA32_RTIT_CR3_MATCH) ||
	       (msr >= MSR_IA32_RTIT_ADDR0_A && msr <= MSR_IA32_RTIT_ADDR3_B);
}

/* NULL if CPUID does not enumerate this RTIT MSR. */
static uint64_t *find_register(struct pt *pt, uint32_t msr)
{
	unsigned int bound = msr - MSR_IA32_RTIT_ADDR0_A;

	if (!pt->caps)
		return NULL;

	switch (msr) {
	case MSR_IA32_RTIT_CTL:
		return &pt->ctl;
	case MSR_IA32_RTIT_STATUS:
		return &pt->status;
	case MSR_IA32_RTIT_OUTPUT_BASE:
		return &pt->output.base_msr;
	case MSR_IA32_RTIT_OUTPUT_MASK:
		return &pt->output.mask_ptrs_msr;
	case MSR_IA32_RTIT_CR3_MATCH:
		return pt->caps->ebx & PT_EBX_CR3 ? &pt->cr3_match : NULL;
	default:
		return bound / 2 < range_count(pt->caps) ? &pt->ranges[bound / 2][bound % 2] : NULL;
	}
}

static bool address_is_legal(struct pt *pt, uint32_t msr, uint64_t value)
{
	struct x86_trace *t = pt_cpu(pt);

	switch (msr) {
	case MSR_IA32_RTIT_OUTPUT_BASE:
		return !extract64(value, 0, 7) && !(value >> env_archcpu(t->env)->phys_bits);
	case MSR_IA32_RTIT_OUTPUT_MASK:
		return true;
	case MSR_IA32_RTIT_CR3_MATCH:
		return !extract64(value, 0, 5);
	default:
		return trace_is_canonical(t, value);
	}
}

enum x86_trace_access pt_rdmsr(struct pt *pt, uint32_t msr, uint64_t *value)
{
	uint64_t *reg;

	if (!is_rtit(msr))
		return X86_TRACE_NOT_OURS;
	reg = find_register(pt, msr);
	if (!reg)
		return X86_TRACE_FAULT;

	if (pt->trigger_en && !pt_cpu(pt)->options.hold)
		pt_output_update_msrs(pt);
	*value = msr == MSR_IA32_RTIT_STATUS ? read_status(pt) : *reg;
	return X86_TRACE_DONE;
}

static bool write_register(struct pt *pt, uint32_t msr, uint64_t value, uint64_t ip)
{
	uint64_t *reg = find_register(pt, msr);

	if (!reg)
		return false;
	if (msr == MSR_IA32_RTIT_CTL)
		return write_ctl(pt, value, ip);
	if (pt->ctl & PT_CTL_TRACE)
		return false;
	if (msr == MSR_IA32_RTIT_STATUS)
		return write_status(pt, value);
	if (!address_is_legal(pt, msr, value))
		return false;

	*reg = msr == MSR_IA32_RTIT_OUTPUT_MASK ? value | MASK_PTRS_ONES : value;
	return true;
}

enum x86_trace_access pt_wrmsr(struct pt *pt, uint32_t msr, uint64_t value, uint64_t ip)
{
	if (!is_rtit(msr))
		return X86_TRACE_NOT_OURS;
	return write_register(pt, msr, value, ip) ? X86_TRACE_DONE : X86_TRACE_FAULT;
}

void pt_reset(struct pt *pt, bool cold)
{
	if (!pt->caps)
		return;

	/* What has been traced reaches memory, but nothing marks its end. */
	if (pt->trigger_en) {
		pt_flush_tnt(pt);
		pt_output_stop(pt);
	}
	pt->ctl &= ~PT_CTL_TRACE;
	pt->started = false;
	pt->context_en = false;
	pt->filter_en = false;
	pt->resume_after_smm = false;
	pt->timer_tsc = 0;

	if (cold || !(pt->caps->ebx & PT_EBX_RANGES))
		*pt = (struct pt){ .caps = pt->caps, .output.mask_ptrs_msr = MASK_PTRS_ONES };

	if (cold && pt_cpu(pt)->options.left_on) {
		pt->ctl = PT_CTL_TRACE | PT_CTL_OS | PT_CTL_TOPA | PT_CTL_BRANCH;
		pt->status = PT_STATUS_STOPPED;
		pt->started = true;
	}
}
