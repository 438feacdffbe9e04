// SPDX-License-Identifier: GPL-2.0
#include "lib/memory/paging.h"

#define PTE_PRESENT	(1ULL << 0)
#define PTE_WRITABLE	(1ULL << 1)
#define PTE_LARGE	(1ULL << 7)
#define PTE_NX		(1ULL << 63)
#define PTE_ADDRESS	(PHYS_LIMIT - PAGE_BYTES)

bool translate(const struct address_space *space, u64 addr, struct translation *result)
{
	u64 entry = space->root;

	*result = (struct translation){ .size = PAGE_BYTES, .executable = true, .writable = true };
	if (!is_canonical(addr, space->levels))
		return image_miss(space->image, FAULT_UNMAPPED, addr);

	for (unsigned int level = space->levels; ; level--) {
		unsigned int shift = 3 + 9 * level;
		u64 table = entry & PTE_ADDRESS & ~space->mask, span = 1ULL << shift;

		result->size = span - addr % span;
		if (!image_get(space->image, table + (addr >> shift) % 512 * sizeof(entry), &entry,
			       sizeof(entry)))
			return false;
		if (!(entry & PTE_PRESENT))
			return image_miss(space->image, FAULT_UNMAPPED, addr);
		if (entry & PTE_NX)
			result->executable = false;
		if (!(entry & PTE_WRITABLE))
			result->writable = false;
		if (level == 1 || (level <= 3 && entry & PTE_LARGE)) {
			result->phys = (entry & PTE_ADDRESS & ~space->mask & -span) + addr % span;
			return true;
		}
	}
}

size_t read_virtual(const struct address_space *space, u64 addr, void *buf, size_t size)
{
	struct translation where;
	size_t done = 0;

	while (done < size && translate(space, addr + done, &where)) {
		size_t wanted = min(size - done, where.size);
		size_t got = image_read(space->image, where.phys, buf + done, wanted);

		done += got;
		if (got < wanted)
			break;
	}
	return done;
}
