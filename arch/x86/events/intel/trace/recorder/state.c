// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's registers and stack at the end of its trace. The CPU runs on while the
 * oops prints, so those in the dump are later, and do not fit the trace.
 */
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/string.h>

#include <asm/stacktrace.h>

#include "recorder.h"

/* @regs may be NULL, for a CPU whose trace has ended before. User mode's are not ours to keep. */
void early_pt_save_state(struct ptlog_cpu_state *state, struct pt_regs *regs)
{
	struct stack_info info;

	state->tsc = 0;
	if (regs && !user_mode(regs)) {
		ptlog_arch_describe_regs(&state->regs, regs);
		state->gs_base = cpu_kernelmode_gs_base(raw_smp_processor_id());
		state->cr2 = native_read_cr2();
		state->cr3 = __native_read_cr3();
		state->stack_size = 0;
		/* The stack pointer may be what has gone wrong. */
		if (get_stack_info_noinstr((unsigned long *)regs->sp, current, &info))
			state->stack_size = min((unsigned long)info.end - regs->sp,
						sizeof(state->stack));
		/* Unchecked, since KASAN has redzones in the stack. */
		__memcpy(state->stack, (void *)regs->sp, state->stack_size);
		state->tsc = ptlog_clock();
	}
	ptlog_kept_flush(state, sizeof(*state));
}
