/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the rest of QEMU tells the model of the trace hardware. Each call is
 * for the CPU's own thread, and only if x86_trace_present().
 */
#ifndef X86_TRACE_HOOKS_H
#define X86_TRACE_HOOKS_H

#include "cpu.h"
#include "system/tcg.h"

#ifdef CONFIG_USER_ONLY
#define X86_TRACE_BUILT		false
#else
#define X86_TRACE_BUILT		tcg_enabled()
#endif

/* Constant where the model is not built, so that the calls are dropped. */
#define x86_trace_present(env)	(X86_TRACE_BUILT && (env)->trace)

enum x86_trace_access {
	X86_TRACE_NOT_OURS,
	X86_TRACE_DONE,
	X86_TRACE_FAULT,
};

enum x86_trace_near {
	X86_TRACE_NOT_TAKEN,
	X86_TRACE_TAKEN,
	X86_TRACE_JUMP,
	X86_TRACE_CALL,
	X86_TRACE_INDIRECT_JUMP,
	X86_TRACE_INDIRECT_CALL,
	X86_TRACE_RETURN,
};

/* Amends the registers that CPUID has just set. */
void x86_trace_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf);
enum x86_trace_access x86_trace_rdmsr(CPUX86State *env, uint32_t msr, uint64_t *value);
enum x86_trace_access x86_trace_wrmsr(CPUX86State *env, uint32_t msr, uint64_t value);
uint64_t x86_trace_rdtsc(CPUX86State *env);
/* Sets EDX:EAX, or returns false if ECX names no counter. */
bool x86_trace_rdpmc(CPUX86State *env);

/* These follow the change of state; @from is the EIP before it. */
void x86_trace_interrupt(CPUX86State *env, target_ulong from, int vector, bool is_exception);
void x86_trace_init(CPUX86State *env, target_ulong from);
void x86_trace_sipi(CPUX86State *env);

/* These precede it. */
void x86_trace_external(CPUX86State *env, int vector);
void x86_trace_smi(CPUX86State *env);
void x86_trace_mwait(CPUX86State *env, target_ulong from);
void x86_trace_shutdown(CPUX86State *env);

#endif
