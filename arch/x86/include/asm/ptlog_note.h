/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_PTLOG_NOTE_H
#define _ASM_X86_PTLOG_NOTE_H

#include <linux/percpu.h>

#include <asm/current.h>

/*
 * A reader finds notes in the trace by these very instructions, so they are
 * part of the format: see &struct ptlog_notes. The XADD claims a slot, so an
 * interrupt may take notes of its own anywhere in between. It names the
 * counter as an immediate, since a compiler may hold an "m" address in a register.
 */
static __always_inline void ptlog_arch_note(const void *value)
{
	struct ptlog_note_ring *ring;
	unsigned long slot = 1;

	asm volatile("xaddl %k[slot], " __force_percpu_arg(a[counter]) "\n\t"
		     "movq " __percpu_arg([from]) ", %[ring]\n\t"
		     "andl %c[mask](%[ring]), %k[slot]\n\t"
		     "movq %[value], %c[slots](%[ring], %[slot], 8)"
		     : [slot] "+&r" (slot), [ring] "=&r" (ring),
		       "+m" (__my_cpu_var(ptlog_note_cursor.count))
		     : [value] "a" (value), [from] "m" (__my_cpu_var(ptlog_note_cursor.ring)),
		       [counter] "i" (&ptlog_note_cursor.count),
		       [mask] "i" (offsetof(struct ptlog_note_ring, mask)),
		       [slots] "i" (offsetof(struct ptlog_note_ring, slots)));
}

/*
 * A reader learns a variable from the load that feeds a note. So the last three tell it the
 * task and the stack of all that ran since the switch before, however long ago that was.
 */
static __always_inline void ptlog_arch_note_switch(const struct task_struct *prev,
						   const struct task_struct *next)
{
	ptlog_arch_note(next);
	ptlog_arch_note((void *)current_stack_pointer);
	ptlog_arch_note(prev);
	ptlog_arch_note(this_cpu_read(pcpu_hot.current_task));
	ptlog_arch_note((void *)this_cpu_read(pcpu_hot.top_of_stack));
}

#endif /* _ASM_X86_PTLOG_NOTE_H */
