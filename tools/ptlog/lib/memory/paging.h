/* SPDX-License-Identifier: GPL-2.0 */
/* Virtual addresses, through the page tables in an image. */
#ifndef PTLOG_MEMORY_PAGING_H
#define PTLOG_MEMORY_PAGING_H

#include "lib/memory/image.h"

/**
 * struct address_space - page tables
 * @image: where they are
 * @root: the top one, as CR3 names it
 * @mask: bits of an entry that are not part of the address
 * @levels: 4 or 5
 */
struct address_space {
	struct image *image;
	u64 root;
	u64 mask;
	unsigned int levels;
};

/**
 * struct translation - what an address maps to
 * @phys: the physical address
 * @size: how many bytes from there on are mapped alike, or are likewise unmapped
 * @executable: no level forbids it
 * @writable: no level forbids it
 */
struct translation {
	u64 phys;
	u64 size;
	bool executable;
	bool writable;
};

/* For page tables of so many @levels. */
static inline bool is_canonical(u64 addr, unsigned int levels)
{
	s64 top = (s64)addr >> (11 + 9 * levels);

	return !top || top == -1;
}

/* Even when it returns false, @result->size is valid. */
bool translate(const struct address_space *space, u64 addr, struct translation *result);

/* Like image_read(). */
size_t read_virtual(const struct address_space *space, u64 addr, void *buf, size_t size);

#endif
