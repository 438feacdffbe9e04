// SPDX-License-Identifier: GPL-2.0
/*
 * The bug that has brought the kernel down may have written over the recorder
 * too. An oops in the freeze would then take the place of the panic, and the
 * dump would be lost. So a fault there only ends the work that it comes in.
 */
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/uaccess.h>

#include <asm/ptlog.h>

/* A hook, its own CPU's part, and the same again in an NMI. Any more is recursion. */
#define MAX_DEPTH	4

static DEFINE_PER_CPU(u8, depth);
/* The registers at the innermost guarded call, which lie on its stack. */
static DEFINE_PER_CPU(struct pt_regs *, recovery_regs);

/* Calls @fn with interrupts off, and returns even if it faults. Safe in any context. */
void ptlog_arch_guard(ptlog_guarded_fn *fn, void *arg)
{
	struct pt_regs here = { .cs = __KERNEL_CS, .ss = __KERNEL_DS }, *outer;
	unsigned long flags;
	u8 outer_depth;

	raw_local_irq_save(flags);
	outer_depth = raw_cpu_read(depth);
	outer = raw_cpu_read(recovery_regs);
	if (outer_depth < MAX_DEPTH) {
		raw_cpu_write(depth, outer_depth + 1);
		raw_cpu_write(recovery_regs, &here);
		pagefault_disable();
		ptlog_arch_call_with_regs(arg, &here, fn);
		pagefault_enable();
		raw_cpu_write(recovery_regs, outer);
		raw_cpu_write(depth, outer_depth);
	}
	raw_local_irq_restore(flags);
}

/* Declares that no guarded call which is in progress on this CPU will return. */
void ptlog_arch_forget_guards(void)
{
	this_cpu_write(recovery_regs, NULL);
	if (this_cpu_read(depth) < MAX_DEPTH)
		this_cpu_write(depth, 0);
}

/* Whether the caller is guarded work, or an NMI that has interrupted some. */
bool ptlog_arch_is_guarded(void)
{
	return raw_cpu_read(depth);
}

/**
 * ptlog_arch_recover() - take over an exception in the kernel that nothing has fixed up
 * @regs: the registers at the exception
 *
 * Return: true if it came in a guarded call, from which @regs now returns.
 */
bool ptlog_arch_recover(struct pt_regs *regs)
{
	const struct pt_regs *entry = raw_cpu_read(recovery_regs);

	/* An NMI that has come in the call runs on another stack, and its faults are its own. */
	if (user_mode(regs) || !entry || (unsigned long)entry - regs->sp >= 2 * PAGE_SIZE)
		return false;

	regs->r15 = entry->r15;
	regs->r14 = entry->r14;
	regs->r13 = entry->r13;
	regs->r12 = entry->r12;
	regs->bp = entry->bp;
	regs->bx = entry->bx;
	regs->ip = *(unsigned long *)entry->sp;
	regs->sp = entry->sp + sizeof(unsigned long);
	return true;
}
