/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/linkage.h>

#include <asm/nospec-branch.h>
#include <asm/ptrace-abi.h>

/*
 * void ptlog_arch_call_with_regs(void *arg, struct pt_regs *regs, ptlog_guarded_fn *fn)
 *
 * Goes on in fn(arg, regs), with regs as the registers are at the jump. The
 * segments and orig_ax are left to the caller.
 */
SYM_FUNC_START(ptlog_arch_call_with_regs)
	movq	%r15, R15(%rsi)
	movq	%r14, R14(%rsi)
	movq	%r13, R13(%rsi)
	movq	%r12, R12(%rsi)
	movq	%rbp, RBP(%rsi)
	movq	%rbx, RBX(%rsi)
	movq	%r11, R11(%rsi)
	movq	%r10, R10(%rsi)
	movq	%r9, R9(%rsi)
	movq	%r8, R8(%rsi)
	movq	%rcx, RCX(%rsi)
	movq	%rdx, RDX(%rsi)
	movq	%rsi, RSI(%rsi)
	movq	%rdi, RDI(%rsi)
	movq	%rsp, RSP(%rsi)
	pushfq
	popq	EFLAGS(%rsi)
	leaq	1f(%rip), %rax
	movq	%rax, RAX(%rsi)
	movq	%rax, RIP(%rsi)
1:	ANNOTATE_NOENDBR
	JMP_NOSPEC rdx
SYM_FUNC_END(ptlog_arch_call_with_regs)
