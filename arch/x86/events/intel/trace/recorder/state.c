// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's registers and stack at the end of its trace. The CPU runs on while the
 * oops prints, so those in the dump are later, and do not fit the trace.
 */
#include <linux/magic.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include <asm/stacktrace.h>

#include "recorder.h"

/* How many bytes of a stack lie above @sp. The stack pointer may be what has gone wrong. */
static unsigned long stack_in_use(unsigned long sp)
{
	unsigned long base = round_down(sp, THREAD_SIZE), cr2 = native_read_cr2(), magic;
	struct stack_info info;

	if (get_stack_info_noinstr((unsigned long *)sp, current, &info))
		return (unsigned long)info.end - sp;

	/* __switch_to() runs on the next task's stack before that task becomes current. */
	if (get_kernel_nofault(magic, (unsigned long *)base)) {
		/* An oops has yet to print it. */
		native_write_cr2(cr2);
		return 0;
	}
	return magic == STACK_END_MAGIC ? base + THREAD_SIZE - sp : 0;
}

/* @regs may be NULL, for a CPU whose trace has ended before. User mode's are not ours to keep. */
void early_pt_save_state(struct ptlog_cpu_state *state, struct pt_regs *regs)
{
	state->tsc = 0;
	if (regs && !user_mode(regs)) {
		ptlog_arch_describe_regs(&state->regs, regs);
		state->gs_base = cpu_kernelmode_gs_base(raw_smp_processor_id());
		state->cr2 = native_read_cr2();
		state->cr3 = __native_read_cr3();
		state->stack_size = min(stack_in_use(regs->sp), sizeof(state->stack));
		/* Unchecked, since KASAN has redzones in the stack. */
		__memcpy(state->stack, (void *)regs->sp, state->stack_size);
		state->tsc = ptlog_clock();
	}
	ptlog_kept_flush(state, sizeof(*state));
}
