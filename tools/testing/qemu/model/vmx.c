// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * TCG has no VMX, so a test plays a virtual machine through MSRs that only the
 * model has. The guest is any code of the host's, and runs with the host's
 * paging and privilege. Only the trace hardware and RDTSC see it as a guest.
 */

#include "qemu/osdep.h"
#include "model.h"
#include "exec/address-spaces.h"

enum {
	MSR_PLAY_VMCS = 0x76780000,
	MSR_PLAY_TSC_OFFSET,
	MSR_PLAY_GUEST_CR3,
	MSR_PLAY_ENTRY_LOAD,
	MSR_PLAY_EXIT_LOAD,
	MSR_PLAY_RUN,
};

#define VMX_MISC_PT		BIT(14)
#define LIST_ENTRY_SIZE		16

static uint64_t *find_register(struct vmx *vmx, uint32_t msr)
{
	switch (msr) {
	case MSR_PLAY_VMCS:
		return &vmx->vmcs;
	case MSR_PLAY_TSC_OFFSET:
		return &vmx->tsc_offset;
	case MSR_PLAY_GUEST_CR3:
		return &vmx->guest_cr3;
	case MSR_PLAY_ENTRY_LOAD:
		return &vmx->entry_load;
	case MSR_PLAY_EXIT_LOAD:
		return &vmx->exit_load;
	default:
		return NULL;
	}
}

enum x86_trace_access vmx_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value)
{
	uint64_t *reg = find_register(&t->vmx, msr);

	if (reg)
		*value = *reg;
	else if (msr == MSR_PLAY_RUN)
		*value = t->vmx.exit_reason;
	else if (msr == MSR_IA32_VMX_MISC)
		*value = t->part->pt && !t->part->vmx_stops_pt ? VMX_MISC_PT : 0;
	else
		return X86_TRACE_NOT_OURS;
	return X86_TRACE_DONE;
}

/* VMXON and VMPTRLD in one; with 0, VMXOFF. */
static void load_vmcs(struct x86_trace *t, uint64_t vmcs, uint64_t ip)
{
	if (vmcs && t->part->vmx_stops_pt)
		pt_wrmsr(&t->pt, MSR_IA32_RTIT_CTL, t->pt.ctl & ~PT_CTL_TRACE, ip);
	if (t->pt.trigger_en)
		pt_load_vmcs(&t->pt, vmcs, ip);
	t->vmx.vmcs = vmcs;
}

enum x86_trace_access vmx_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value, uint64_t ip)
{
	uint64_t *reg = find_register(&t->vmx, msr);

	if (msr == MSR_PLAY_RUN) {
		if (!t->vmx.vmcs || !(t->env->hflags & HF_CS64_MASK))
			return X86_TRACE_FAULT;
		t->vmx.guest_ip = value;
		t->vmx.entering = true;
	} else if (msr == MSR_PLAY_VMCS) {
		if (value % 4096)
			return X86_TRACE_FAULT;
		load_vmcs(t, value, ip);
	} else if (reg) {
		*reg = value;
	} else {
		return X86_TRACE_NOT_OURS;
	}
	return X86_TRACE_DONE;
}

/* @list has the number of entries in its low bits. */
static void load_msrs(struct x86_trace *t, uint64_t list, uint64_t ip)
{
	uint64_t entry = ROUND_DOWN(list, LIST_ENTRY_SIZE);

	for (int n = 0; n < list % LIST_ENTRY_SIZE; n++, entry += LIST_ENTRY_SIZE)
		trace_write_msr(t, ldl_le_phys(&address_space_memory, entry),
				ldq_le_phys(&address_space_memory, entry + 8), ip);
}

/* Traces an entry or an exit, after which the CPU is at @far->to. */
static void cross(struct x86_trace *t, uint64_t list, const struct pt_far *far)
{
	load_msrs(t, list, far->from);
	if (t->pt.trigger_en)
		pt_leave_side(&t->pt, far->from);

	t->vmx.non_root = far->type == PT_FAR_VM_ENTRY;
	t->env->eip = far->to;
	trace_log(t, t->vmx.non_root ? "vm_entry" : "vm_exit", "ctl", t->pt.ctl, NULL);

	if ((t->pt.ctl & PT_CTL_TRACE) && !t->pt.started)
		pt_start(&t->pt, far->to, far->to);
	else if (t->pt.trigger_en)
		pt_far(&t->pt, far);
}

/* The WRMSR at @from enters the guest, and the exit will lead to @next. */
void vmx_enter(struct x86_trace *t, uint64_t from, uint64_t next)
{
	struct pt_far far = { .type = PT_FAR_VM_ENTRY, .from = from, .to = t->vmx.guest_ip };
	struct vmx *vmx = &t->vmx;

	vmx->entering = false;
	vmx->host_ip = next;
	memcpy(vmx->host_regs, t->env->regs, sizeof(vmx->host_regs));
	cross(t, vmx->entry_load, &far);
}

/* The guest's instruction at @from does not run. */
void vmx_exit(struct x86_trace *t, uint64_t from, enum vmx_exit_reason reason)
{
	struct pt_far far = { .type = PT_FAR_VM_EXIT, .from = from, .to = t->vmx.host_ip };
	struct vmx *vmx = &t->vmx;

	vmx->exit_reason = reason;
	memcpy(t->env->regs, vmx->host_regs, sizeof(vmx->host_regs));
	cross(t, vmx->exit_load, &far);
}
