/* SPDX-License-Identifier: GPL-2.0 */
/* What an input knows of data: each CPU's state at the end of its trace, and the dump's memory. */
#ifndef PTLOG_INPUT_SNAPSHOT_H
#define PTLOG_INPUT_SNAPSHOT_H

#include "lib/input/input.h"

/* As many notes as the kernel keeps for a CPU with its largest rings. */
#define MAX_SLOTS	(1U << 20)

/**
 * struct memory_piece - memory as it was when a trace ended
 * @addr: the address of its first byte
 * @size: how many bytes there are
 * @data: the bytes
 */
struct memory_piece {
	u64 addr;
	size_t size;
	const u8 *data;
};

/* A CPU that was on the stack of an interrupt or an exception also has its task's stack. */
enum { PIECE_STACK, PIECE_TASK_STACK, PIECE_PER_CPU, PIECE_NOTE_CURSOR, NR_PIECES };

/**
 * struct cpu_snapshot - a CPU at the end of its trace; what is not known is 0
 * @has_regs: @regs is valid
 * @regs: as &ptlog_cpu_state.regs
 * @gs_base: what the kernel's GS adds to an address on this CPU
 * @pieces: what the crash path has overwritten in the dump
 * @shared: likewise, of the variables that all CPUs share
 * @nr_shared: the number of elements in @shared
 * @note_counter: the per-CPU address of the count of notes, without @gs_base. Each XADD to it
 *	takes one note, of the value in RAX, as &struct ptlog_notes describes.
 * @notes_taken: that count when the trace ended
 * @notes: the newest notes, oldest first. The last has the number @notes_taken - 1.
 * @nr_notes: the number of elements in @notes
 */
struct cpu_snapshot {
	bool has_regs;
	struct ptlog_regs regs;
	u64 gs_base;
	struct memory_piece pieces[NR_PIECES];
	const struct ptlog_word *shared;
	size_t nr_shared;
	u64 note_counter;
	u32 notes_taken;
	const u64 *notes;
	size_t nr_notes;
};

#endif
