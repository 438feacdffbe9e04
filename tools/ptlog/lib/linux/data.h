/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the kernel's memory by its virtual addresses. */
#ifndef PTLOG_LINUX_DATA_H
#define PTLOG_LINUX_DATA_H

#include "lib/input/input.h"
#include "lib/memory/paging.h"

/*
 * Kernel memory as the dump has it. False if any of it is missing. A running kernel's memory has
 * moved on since the trace, so only what is read-only there can be read.
 */
bool data_read(struct input *in, u64 addr, void *buf, size_t size);

/* Whether the CPU takes @addr for an address at all. */
static inline bool data_is_canonical(const struct input *in, u64 addr)
{
	return is_canonical(addr, in->kernel.paging_levels == 5 ? 5 : 4);
}

/* Whether a dump's page tables show that @addr has no memory. */
bool data_is_unmapped(struct input *in, u64 addr);

/* Whether there is any such memory. */
static inline bool data_is_available(const struct input *in)
{
	return in->program.space.image || in->nr_saved_pages;
}

/* From now on, keep a list of the pages of a dump or a running kernel that data_read() reads. */
void data_watch(struct input *in);
/* Their addresses, sorted, to be freed. Returns how many there are. */
size_t data_watched(struct input *in, u64 **pages);

#endif
