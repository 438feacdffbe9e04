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

/* The stack that @sp is in or has overflowed, if any. It may be what has gone wrong. */
static bool find_stack(unsigned long sp, struct stack_info *info)
{
	unsigned long *base = (unsigned long *)round_down(sp, THREAD_SIZE), magic;

	if (get_stack_info_noinstr((unsigned long *)sp, current, info) ||
	    (IS_ENABLED(CONFIG_VMAP_STACK) && get_stack_guard_info((unsigned long *)sp, info)))
		return true;

	/* __switch_to() runs on the next task's stack before that task becomes current. */
	*info = (struct stack_info) { STACK_TYPE_TASK, base, (void *)base + THREAD_SIZE };
	return !get_kernel_nofault(magic, base) && magic == STACK_END_MAGIC;
}

/* Adds the stack from @from up to @end, as far as there is room. Returns how much that was. */
static u32 add_stack(struct ptlog_cpu_state *state, unsigned long from, const void *end)
{
	u32 size = min((unsigned long)end - from, sizeof(state->stack) - state->stack_size);

	/* Unchecked, since KASAN has redzones in the stack. */
	__memcpy(state->stack + state->stack_size, (void *)from, size);
	return size;
}

/* Follows the links from the stack of an interrupt or an exception to that of the task. */
static void save_task_stack(struct ptlog_cpu_state *state, struct stack_info *info)
{
	unsigned int links;

	for (links = 0; links <= N_EXCEPTION_STACKS && info->next_sp; links++) {
		unsigned long sp = (unsigned long)info->next_sp;

		if (!get_stack_info_noinstr(info->next_sp, current, info))
			return;
		if (info->type == STACK_TYPE_TASK) {
			state->task_sp = sp;
			state->task_stack_size = add_stack(state, sp, info->end);
			return;
		}
	}
}

static void save_kernel_mode(struct ptlog_cpu_state *state, struct pt_regs *regs)
{
	struct stack_info info;
	unsigned long begin;

	ptlog_arch_describe_regs(&state->regs, regs);
	state->cr2 = native_read_cr2();
	state->cr3 = __native_read_cr3();
	if (!find_stack(regs->sp, &info))
		return;
	begin = (unsigned long)info.begin;
	state->stack_skip = max(regs->sp, begin) - regs->sp;
	state->stack_size = add_stack(state, regs->sp + state->stack_skip, info.end);
	save_task_stack(state, &info);
}

static void save_per_cpu(struct ptlog_cpu_state *state)
{
	const struct pcpu_hot *hot = raw_cpu_ptr(&pcpu_hot);

	static_assert(sizeof(state->per_cpu) == sizeof(*hot));
	state->per_cpu_address = (unsigned long)hot;
	/* The call depth, which follows, has changed with each call since the trace ended. */
	state->per_cpu_size = cpu_feature_enabled(X86_FEATURE_CALL_DEPTH) ?
			      offsetofend(struct pcpu_hot, cpu_number) : sizeof(*hot);
	memcpy(state->per_cpu, hot, sizeof(*hot));
}

/*
 * Fills in all of @state but the notes, which come first. @regs is NULL for a CPU whose
 * trace has ended before. User mode's registers are not ours to keep.
 */
void early_pt_save_state(struct ptlog_cpu_state *state, struct pt_regs *regs)
{
	unsigned long cr2 = native_read_cr2();

	memset(state, 0, offsetof(struct ptlog_cpu_state, stack));
	state->task_sp = 0;
	state->task_stack_size = 0;
	state->gs_base = cpu_kernelmode_gs_base(raw_smp_processor_id());
	save_per_cpu(state);
	if (regs && !user_mode(regs))
		save_kernel_mode(state, regs);
	ptlog_words_save(&state->shared);
	/* Either may have taken a page fault, and an oops has yet to print CR2. */
	if (native_read_cr2() != cr2)
		native_write_cr2(cr2);
	if (regs)
		state->tsc = ptlog_clock();
	ptlog_kept_flush(state, sizeof(*state));
}
