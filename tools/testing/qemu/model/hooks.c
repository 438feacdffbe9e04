// SPDX-License-Identifier: GPL-2.0-or-later
/* Hands what a CPU does to PT, BTS and the PMU. */

#include "qemu/osdep.h"
#include "model.h"
#include "exec/cpu-common.h"
#include "tcg/helper-tcg.h"

#define HELPER_H "tcg/trace/helpers.h.inc"
#include "exec/helper-proto.h.inc"
#undef HELPER_H

/* What PT calls the address of the instruction at @eip. */
static uint64_t pt_ip(struct x86_trace *t, target_ulong eip)
{
	return t->pt.caps && (t->pt.caps->ecx & PT_ECX_LIP) ? t->cs_base + eip : eip;
}

static void follow_cs(struct x86_trace *t)
{
	t->cs_base = t->env->hflags & HF_CS64_MASK ? 0 : t->env->segs[R_CS].base;
}

/*
 * Chooses how the code that follows is translated. Not for a near branch:
 * its block would be chained for good to one that is translated otherwise.
 */
static void choose_translation(struct x86_trace *t)
{
	uint32_t flags = 0;

	if (t->pmu.counts_flow)
		flags = HF_TRACE_MASK | HF_COUNT_MASK;
	else if ((t->pt.trigger_en && t->pt.context_en) || bts_records(t))
		flags = HF_TRACE_MASK;
	t->env->hflags = (t->env->hflags & ~(HF_TRACE_MASK | HF_COUNT_MASK)) | flags;
}

void helper_trace_near(CPUX86State *env, uint32_t kind, target_ulong from, target_ulong next,
		       target_ulong to)
{
	struct x86_trace *t = env->trace;

	if (unlikely(t->pmu.counts_flow))
		pmu_branch(t);
	if (unlikely(t->bts.on) && kind != X86_TRACE_NOT_TAKEN)
		bts_branch(t, t->cs_base + from, t->cs_base + to);
	if (likely(t->pt.trigger_en && t->pt.context_en)) {
		uint64_t base = unlikely(t->cs_base) ? pt_ip(t, 0) : 0;

		pt_near(&t->pt, kind, base + from, base + next, base + to);
	}
}

static void far_transfer(struct x86_trace *t, target_ulong from, struct pt_far far)
{
	uint64_t linear_from = t->cs_base + from;

	far.from = pt_ip(t, from);
	follow_cs(t);
	far.to = pt_ip(t, t->env->eip);

	pmu_set_state(t, t->awaits_sipi);
	if (t->bts.on)
		bts_branch(t, linear_from, t->cs_base + t->env->eip);
	if (t->pt.trigger_en)
		pt_far(&t->pt, &far);
	choose_translation(t);
}

static void far_instruction(struct x86_trace *t, target_ulong from, enum pt_far_type type)
{
	if (t->pmu.counts_flow)
		pmu_branch(t);
	far_transfer(t, from, (struct pt_far){ .type = type });
}

void helper_trace_far(CPUX86State *env, target_ulong from, target_ulong next)
{
	far_instruction(env->trace, from, PT_FAR_PLAIN);
}

void helper_trace_iret(CPUX86State *env, target_ulong from, target_ulong next)
{
	far_instruction(env->trace, from, PT_FAR_IRET);
}

/* An interrupt or NMI is about to be delivered, and it is the host that gets it. */
void x86_trace_external(CPUX86State *env, int vector)
{
	struct x86_trace *t = env->trace;

	if (t->vmx.non_root)
		vmx_exit(t, env->eip, vector == EXCP02_NMI ? VMX_EXIT_NMI : VMX_EXIT_INTERRUPT);
	if (vector == EXCP02_NMI)
		trace_log(t, "nmi", "ip", (uint64_t)env->eip, NULL);
}

void x86_trace_interrupt(CPUX86State *env, target_ulong from, int vector, bool is_exception)
{
	struct pt_far far = {
		.type = PT_FAR_INTERRUPT,
		.vector = vector,
		.page_fault = is_exception && vector == EXCP0E_PAGE,
	};

	if (is_exception)
		bts_exception(env->trace, vector);
	far_transfer(env->trace, from, far);
}

/* INIT ends BTS, and changes no register of PT or the PMU. */
void x86_trace_init(CPUX86State *env, target_ulong from)
{
	struct x86_trace *t = env->trace;

	trace_log(t, "init", "ctl", t->pt.ctl, NULL);
	bts_reset(t);
	t->vmx = (struct vmx){};
	t->awaits_sipi = env_cpu(env)->halted;
	far_transfer(t, from, (struct pt_far){ .type = PT_FAR_INIT });
}

void x86_trace_sipi(CPUX86State *env)
{
	struct pt_far far = { .type = PT_FAR_SIPI, .vector = env->segs[R_CS].selector >> 8 };
	struct x86_trace *t = env->trace;

	if (!t->awaits_sipi)
		return;
	t->awaits_sipi = false;
	far_transfer(t, 0, far);
}

void x86_trace_smi(CPUX86State *env)
{
	struct x86_trace *t = env->trace;

	pt_smi(&t->pt, pt_ip(t, env->eip));
}

void helper_trace_rsm(CPUX86State *env, target_ulong from, target_ulong next)
{
	struct x86_trace *t = env->trace;

	follow_cs(t);
	pmu_set_state(t, false);
	pt_rsm(&t->pt, pt_ip(t, env->eip));
	choose_translation(t);
}

void x86_trace_shutdown(CPUX86State *env)
{
	struct x86_trace *t = env->trace;

	if (t->pt.trigger_en)
		pt_shutdown(&t->pt, pt_ip(t, env->eip));
}

void helper_trace_cr3(CPUX86State *env, target_ulong from, target_ulong next)
{
	struct x86_trace *t = env->trace;

	if (t->pt.trigger_en) {
		pt_write_cr3(&t->pt, pt_ip(t, from), pt_ip(t, next));
		choose_translation(t);
	}
}

void helper_trace_if(CPUX86State *env, target_ulong from, target_ulong next)
{
	struct x86_trace *t = env->trace;

	if (t->pt.trigger_en && (t->pt.ctl & PT_CTL_EVENT))
		pt_write_if(&t->pt, pt_ip(t, from), pt_ip(t, next));
}

static void fall_asleep(struct x86_trace *t, target_ulong from, bool mwait)
{
	pmu_set_state(t, true);
	if (t->pt.trigger_en)
		pt_sleep(&t->pt, pt_ip(t, from), mwait);
}

void helper_trace_hlt(CPUX86State *env, target_ulong from)
{
	fall_asleep(env->trace, from, false);
}

void x86_trace_mwait(CPUX86State *env, target_ulong from)
{
	fall_asleep(env->trace, from, true);
}

void helper_trace_ptwrite(CPUX86State *env, target_ulong from, target_ulong payload, uint32_t size)
{
	struct x86_trace *t = env->trace;

	/* Not for the translator to say: CPUs that differ share their blocks. */
	if (!t || !t->pt.caps || !(t->pt.caps->ebx & PT_EBX_PTWRITE))
		raise_exception_ra(env, EXCP06_ILLOP, GETPC());
	if (t->pt.trigger_en)
		pt_ptwrite(&t->pt, pt_ip(t, from), payload, size);
}

enum x86_trace_access x86_trace_rdmsr(CPUX86State *env, uint32_t msr, uint64_t *value)
{
	struct x86_trace *t = env->trace;
	enum x86_trace_access access;

	access = pt_rdmsr(&t->pt, msr, value) ?: bts_rdmsr(t, msr, value) ?:
		 pmu_rdmsr(t, msr, value) ?: vmx_rdmsr(t, msr, value) ?:
		 trace_clock_rdmsr(t, msr, value) ?: trace_part_rdmsr(t, msr, value);
	if (access == X86_TRACE_FAULT)
		trace_log(t, "gp", "msr", (uint64_t)msr, NULL);
	return access;
}

enum x86_trace_access trace_write_msr(struct x86_trace *t, uint32_t msr, uint64_t value,
				      uint64_t ip)
{
	enum x86_trace_access access;

	access = pt_wrmsr(&t->pt, msr, value, ip) ?: bts_wrmsr(t, msr, value) ?:
		 pmu_wrmsr(t, msr, value) ?: trace_clock_wrmsr(t, msr, value);
	if (access == X86_TRACE_FAULT)
		trace_log(t, "gp", "msr", (uint64_t)msr, "value", value, NULL);
	return access;
}

enum x86_trace_access x86_trace_wrmsr(CPUX86State *env, uint32_t msr, uint64_t value)
{
	struct x86_trace *t = env->trace;
	uint64_t ip = pt_ip(t, env->eip);

	/* A guest's WRMSR does nothing but exit. */
	if (t->vmx.non_root)
		return X86_TRACE_DONE;
	return vmx_wrmsr(t, msr, value, ip) ?: trace_write_msr(t, msr, value, ip);
}

static G_NORETURN void enter_or_exit(struct x86_trace *t, target_ulong from, target_ulong next)
{
	if (t->vmx.entering)
		vmx_enter(t, from, next);
	else
		vmx_exit(t, from, VMX_EXIT_WRMSR);
	choose_translation(t);
	/* The block would go on to the next instruction. */
	cpu_loop_exit_noexc(env_cpu(t->env));
}

/* The WRMSR has completed, and only now is the next instruction known. */
void helper_trace_wrmsr(CPUX86State *env, target_ulong from, target_ulong next)
{
	struct x86_trace *t = env->trace;

	if (t->vmx.entering || t->vmx.non_root)
		enter_or_exit(t, from, next);
	if ((t->pt.ctl & PT_CTL_TRACE) && !t->pt.started)
		pt_start(&t->pt, pt_ip(t, from), pt_ip(t, next));
	choose_translation(t);
}

bool x86_trace_rdpmc(CPUX86State *env)
{
	uint64_t value;

	if (!pmu_rdpmc(env->trace, env->regs[R_ECX], &value))
		return false;
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
	return true;
}
