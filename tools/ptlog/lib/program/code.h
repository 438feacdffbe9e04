/* SPDX-License-Identifier: GPL-2.0 */
/* The code that a trace ran through: an image of it, and the changes made to it over time. */
#ifndef PTLOG_PROGRAM_CODE_H
#define PTLOG_PROGRAM_CODE_H

#include <linux/types.h>

/**
 * struct code_change - bytes that were patched, appeared or were freed
 * @addr: the address of the first byte
 * @len: how many bytes were changed
 * @cpu: the CPU that did it
 * @old: the bytes before; NULL if there was no code, or it is unknown
 * @new: the bytes after; likewise. Where a version is NULL, the neighbouring
 *	change or the image supplies it. So code that appears needs neither,
 *	and code that is freed needs @old.
 * @tsc_before: no CPU saw the change before this
 * @tsc_after: every CPU saw it after this
 * @ip: an instruction that @cpu runs once for each change, after reading
 *	@tsc_before and directly before the store; 0 if there is none. It must not
 *	be a branch. It dates the change in that CPU's own trace exactly.
 * @loss: 1 if changes to these bytes are missing from here on, and -1 where that
 *	ends; such stretches can nest. With neither @old nor @new, this is all
 *	that the change says.
 */
struct code_change {
	u64 addr;
	u32 len;
	int cpu;
	const u8 *old;
	const u8 *new;
	u64 tsc_before;
	u64 tsc_after;
	u64 ip;
	int loss;
};

/* Whether @change only says that other changes are missing. */
static inline bool change_is_bare_loss(const struct code_change *change)
{
	return change->loss && !change->old && !change->new;
}

/**
 * struct stale_space - an address space that had other code than the image shows
 * @root: its top page table
 * @until: the last TSC at which it did
 */
struct stale_space {
	u64 root;
	u64 until;
};

/* Stands for the CR3 of such a space. No page table lies that high. */
#define STALE_CR3	(1ULL << 52)

static inline u64 page_table_root(u64 cr3)
{
	return cr3 & ~0xfffULL;
}

/**
 * struct code_source - where the decoder gets code
 * @read: copy up to @size bytes at @addr from the image, and return how many
 *	there were. @cr3 is 0 unless @per_cr3 is set and @addr is a user address.
 *	With threads it is called from several at once, while the caller of
 *	flow_read() goes on with its own work.
 * @ctx: for @read
 * @per_cr3: user addresses mean different code in different address spaces
 * @stale: in order of root, one for each
 * @nr_stale: the number of elements in @stale
 * @initial: the image predates @changes (a vmlinux), rather than following them (a dump)
 * @changes: in the order in which they were made
 * @nr_changes: the number of elements in @changes
 * @known_from: changes before this TSC were lost; 0 if none were
 * @known_until: changes after this TSC were lost; 0 if none were
 * @int3_entry: the handler of breakpoints (asm_exc_int3), or 0. It tells an
 *	INT3 that ran from an interrupt that came just before it.
 * @guest_entry: the function that turns the trace off for a virtual machine
 * @guest_entry_size: its length, or 0
 */
struct code_source {
	size_t (*read)(void *ctx, u64 cr3, u64 addr, void *buf, size_t size);
	void *ctx;
	bool per_cr3;
	const struct stale_space *stale;
	size_t nr_stale;
	bool initial;
	const struct code_change *changes;
	size_t nr_changes;
	u64 known_from;
	u64 known_until;
	u64 int3_entry;
	u64 guest_entry;
	u64 guest_entry_size;
};

/*
 * Whether a direct jump from @from to @to leaves its function. It is asked once
 * for each jump in the code, under the same rules as &code_source.read.
 */
typedef bool leaves_fn(void *ctx, u64 from, u64 to);

#endif
