/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Notes: pointers that the kernel logs, so that a reader of the trace can work
 * out the values in code that has left no registers behind.
 * See Documentation/trace/ptlog/recorder.rst.
 */
#ifndef _LINUX_PTLOG_NOTE_H
#define _LINUX_PTLOG_NOTE_H

#include <linux/jump_label.h>
#include <linux/percpu-defs.h>
#include <linux/preempt.h>
#include <linux/types.h>

struct task_struct;

#ifdef CONFIG_PTLOG

/**
 * struct ptlog_note_ring - the newest notes of one CPU
 * @mask: one less than the number of @slots. It lies with them, so that one store
 *	can give a CPU another ring, even in the middle of a note.
 * @slots: the notes, each at its number & @mask
 */
struct ptlog_note_ring {
	u32 mask;
	u64 slots[];
};

/**
 * struct ptlog_note_cursor - where a CPU's next note goes
 * @ring: valid from before the first note on. It is freed after an RCU grace period.
 * @count: how many notes the CPU has taken since the boot, modulo 2^32
 */
struct ptlog_note_cursor {
	struct ptlog_note_ring *ring;
	u32 count;
} __aligned(16);

DECLARE_PER_CPU(struct ptlog_note_cursor, ptlog_note_cursor);
DECLARE_STATIC_KEY_FALSE(ptlog_noting);

#include <asm/ptlog_note.h>

/**
 * ptlog_note() - log a pointer for the reader of the trace
 * @pointer: a kernel pointer, or NULL; never data that belongs to a user
 *
 * Context: Any, but for noinstr code.
 */
static __always_inline void ptlog_note(const void *pointer)
{
	if (static_branch_unlikely(&ptlog_noting)) {
		preempt_disable_notrace();
		ptlog_arch_note(pointer);
		preempt_enable_notrace();
	}
}

extern bool ptlog_journaling;
void __ptlog_switch(const struct task_struct *prev, const struct task_struct *next);

/* Logs a task switch. The caller has interrupts off, and is on the stack of @next. */
static __always_inline void ptlog_switch(const struct task_struct *prev,
					 const struct task_struct *next)
{
	if (!ptlog_journaling)
		return;
	__ptlog_switch(prev, next);
	if (static_branch_unlikely(&ptlog_noting))
		ptlog_arch_note_switch(prev, next);
}

#else

static inline void ptlog_note(const void *pointer) { }
static inline void ptlog_switch(const struct task_struct *prev, const struct task_struct *next) { }

#endif /* CONFIG_PTLOG */
#endif /* _LINUX_PTLOG_NOTE_H */
