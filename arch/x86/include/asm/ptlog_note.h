/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_PTLOG_NOTE_H
#define _ASM_X86_PTLOG_NOTE_H

#include <linux/percpu.h>

/*
 * A reader finds notes in the trace by these very instructions, so they are
 * part of the format: see &struct ptlog_notes. The XADD claims a slot, so an
 * interrupt may take notes of its own anywhere in between.
 */
static __always_inline void ptlog_arch_note(const void *value)
{
	struct ptlog_note_ring *ring;
	unsigned long slot = 1;

	asm volatile("xaddl %k[slot], " __percpu_arg([count]) "\n\t"
		     "movq " __percpu_arg([from]) ", %[ring]\n\t"
		     "andl %c[mask](%[ring]), %k[slot]\n\t"
		     "movq %[value], %c[slots](%[ring], %[slot], 8)"
		     : [slot] "+&r" (slot), [ring] "=&r" (ring),
		       [count] "+m" (__my_cpu_var(ptlog_note_cursor.count))
		     : [value] "a" (value), [from] "m" (__my_cpu_var(ptlog_note_cursor.ring)),
		       [mask] "i" (offsetof(struct ptlog_note_ring, mask)),
		       [slots] "i" (offsetof(struct ptlog_note_ring, slots)));
}

#endif /* _ASM_X86_PTLOG_NOTE_H */
