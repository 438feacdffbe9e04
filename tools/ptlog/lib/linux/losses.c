// SPDX-License-Identifier: GPL-2.0
/* The stretches of code to which the journal has lost changes. */
#include "lib/linux/changes.h"

#define MAX_LOSSES	65536
#define MAX_WIDE	8

static int by_address(const void *left, const void *right)
{
	const struct ptlog_entry_loss * const *a = left, * const *b = right;

	return compare_u64((*a)->address, (*b)->address);
}

static bool add_loss(struct losses *losses, const struct ptlog_entry_loss *loss)
{
	if (loss->size == PAGE_BYTES && !(loss->address % PAGE_BYTES) &&
	    losses->nr_pages < MAX_LOSSES)
		*array_add(losses->pages, losses->nr_pages) = loss;
	else if (loss->size <= UINT32_MAX && losses->nr_wide < MAX_WIDE)
		*array_add(losses->wide, losses->nr_wide) = loss;
	else
		return false;
	return true;
}

void losses_read(struct losses *losses, struct input *in, const struct entries *entries)
{
	const struct ptlog_entry *entry;

	*losses = (struct losses){ };
	for (size_t at = 0; (entry = entries_next(entries, &at));) {
		const struct ptlog_entry_loss *loss = entry_as(entry, ptlog_entry_loss);

		if (loss && entry->type == PTLOG_ENTRY_LOSS && !add_loss(losses, loss))
			in->program.code.known_from =
				max_t(u64, in->program.code.known_from, entry->tsc);
	}
	array_sort(losses->pages, losses->nr_pages, sizeof(*losses->pages), by_address);
}

void losses_free(struct losses *losses)
{
	free(losses->pages);
	free(losses->wide);
}

u64 losses_until(const struct losses *losses, u64 addr, u32 len)
{
	u64 page = round_down(addr, PAGE_BYTES);
	size_t next = partition_point(i, losses->nr_pages, losses->pages[i]->address < page);
	u64 until = 0;

	for (; next < losses->nr_pages && losses->pages[next]->address < addr + len; next++)
		until = max_t(u64, until, losses->pages[next]->header.tsc);
	for (size_t i = 0; i < losses->nr_wide; i++) {
		if (addr - losses->wide[i]->address < losses->wide[i]->size)
			until = max_t(u64, until, losses->wide[i]->header.tsc);
	}
	return until;
}
