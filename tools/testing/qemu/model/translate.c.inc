/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The translator's calls to the model of the trace hardware.
 *
 * Near branches are reported only by blocks translated under HF_TRACE_MASK,
 * so they cost nothing while nothing records them. The instructions that can
 * change that flag are always reported; none of them chains to the next block.
 *
 * Every report comes from the last instruction of a block, as it may raise an
 * interrupt. Addresses come from the run-time EIP, since a block can run at
 * several of them.
 */

static void gen_insn(DisasContext *s, X86DecodedInsn *decode)
{
	decode->e.gen(s, decode);
	gen_writeback(s, decode, 0, s->T0);
}

#ifdef CONFIG_USER_ONLY
static void gen_trace_direct(DisasContext *s, enum x86_trace_near kind, target_long diff)
{
}

#define gen_trace_count(s)			do { } while (0)
#define gen_trace_insn(s, env, decode)		gen_insn(s, decode)
#define gen_PTWRITE				NULL
#else

#define HELPER_H "tcg/trace/helpers.h.inc"
#include "exec/helper-proto.h.inc"
#include "exec/helper-gen.h.inc"
#include "exec/helper-info.c.inc"
#undef HELPER_H

typedef void gen_trace_report(TCGv_env env, TCGv from, TCGv next);

/* Goes just before the jump to the next instruction's address plus @diff. */
static void gen_trace_direct(DisasContext *s, enum x86_trace_near kind, target_long diff)
{
	TCGv next, to;

	if (!(s->flags & HF_TRACE_MASK))
		return;

	next = eip_next_tl(s);
	to = tcg_temp_new();
	tcg_gen_addi_tl(to, next, diff);
	if (!CODE64(s) && kind != X86_TRACE_NOT_TAKEN)
		tcg_gen_ext_tl(to, to, s->dflag);
	gen_helper_trace_near(tcg_env, tcg_constant_i32(kind), eip_cur_tl(s), next, to);
}

static void gen_trace_indirect(DisasContext *s, X86DecodedInsn *decode, enum x86_trace_near kind)
{
	TCGv from = eip_cur_tl(s), next = eip_next_tl(s);

	gen_insn(s, decode);
	gen_helper_trace_near(tcg_env, tcg_constant_i32(kind), from, next, cpu_eip);
}

static void gen_trace_after(DisasContext *s, X86DecodedInsn *decode, gen_trace_report *report)
{
	TCGv from = eip_cur_tl(s), next = eip_next_tl(s);

	gen_insn(s, decode);
	translator_io_start(&s->base);
	report(tcg_env, from, next);
}

static void gen_trace_count(DisasContext *s)
{
	TCGv_i64 count;

	/* With RF set, the instruction is being resumed after a fault or a REP iteration. */
	if ((s->flags & (HF_COUNT_MASK | HF_RF_MASK)) != HF_COUNT_MASK)
		return;

	count = tcg_temp_new_i64();
	tcg_gen_ld_i64(count, tcg_env, offsetof(CPUX86State, trace_insns));
	tcg_gen_addi_i64(count, count, 1);
	tcg_gen_st_i64(count, tcg_env, offsetof(CPUX86State, trace_insns));
}

static bool is_far_transfer(X86GenFunc gen)
{
	return gen == gen_CALLF || gen == gen_CALLF_m || gen == gen_JMPF || gen == gen_JMPF_m ||
	       gen == gen_RETF || gen == gen_SYSCALL || gen == gen_SYSRET ||
	       gen == gen_SYSENTER || gen == gen_SYSEXIT;
}

static gen_trace_report *trace_report_of(DisasContext *s, X86DecodedInsn *decode)
{
	X86GenFunc gen = decode->e.gen;

	if (is_far_transfer(gen))
		return gen_helper_trace_far;
	if (gen == gen_IRET)
		return gen_helper_trace_iret;
	if (gen == gen_RSM)
		return gen_helper_trace_rsm;
	if (gen == gen_WRMSR)
		return gen_helper_trace_wrmsr;
	if (decode->op[0].unit == X86_OP_CR && decode->op[0].n == 3)
		return gen_helper_trace_cr3;
	if ((s->flags & HF_TRACE_MASK) && (gen == gen_CLI || gen == gen_STI || gen == gen_POPF))
		return gen_helper_trace_if;
	return NULL;
}

/* Translates an instruction whose operands are loaded, with the report that it needs. */
static void gen_trace_insn(DisasContext *s, CPUX86State *env, X86DecodedInsn *decode)
{
	gen_trace_report *report = x86_trace_present(env) ? trace_report_of(s, decode) : NULL;
	bool near = s->flags & HF_TRACE_MASK;
	X86GenFunc gen = decode->e.gen;

	if (x86_trace_present(env) && gen == gen_HLT)
		gen_helper_trace_hlt(tcg_env, eip_cur_tl(s));

	if (report)
		gen_trace_after(s, decode, report);
	else if (near && gen == gen_JMP_m)
		gen_trace_indirect(s, decode, X86_TRACE_INDIRECT_JUMP);
	else if (near && gen == gen_CALL_m)
		gen_trace_indirect(s, decode, X86_TRACE_INDIRECT_CALL);
	else if (near && gen == gen_RET)
		gen_trace_indirect(s, decode, X86_TRACE_RETURN);
	else
		gen_insn(s, decode);
}

static void gen_PTWRITE(DisasContext *s, X86DecodedInsn *decode)
{
	translator_io_start(&s->base);
	gen_helper_trace_ptwrite(tcg_env, eip_cur_tl(s), s->T0,
				 tcg_constant_i32(1 << decode->op[1].ot));
}
#endif
