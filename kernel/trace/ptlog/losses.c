// SPDX-License-Identifier: GPL-2.0
/*
 * The pages of code whose history is not whole, so that a loss costs only the
 * trace that runs through them. The store is a hash table with two parts, for
 * vmlinux and for all other code. The first row of each stands for all of its
 * code, and takes over the oldest losses when the other rows are used up.
 */
#include <linux/hash.h>

#include "journal.h"

#define NR_ROWS		(PTLOG_NR_LOSSES / 2)
#define NR_PROBES	8

/* Until its type says that it is a loss, a row is padding. */
void ptlog_losses_init(void)
{
	struct ptlog_store *store = ptlog_loss_store;

	while (store->head < PTLOG_LOSSES_SIZE) {
		struct ptlog_entry_loss *row;

		row = ptlog_store_reserve(store, PTLOG_ENTRY_PAD, sizeof(*row), false);
		if (!row)
			break;
		ptlog_store_commit(store, &row->header);
	}
}

static void start_row(struct ptlog_entry_loss *row, u64 address, u64 size)
{
	WRITE_ONCE(row->header.type, PTLOG_ENTRY_PAD);
	barrier();
	row->header.tsc = 0;
	row->address = address;
	row->size = size;
	row->forward_tsc = 0;
	/* A live reader that sees the type also sees the rest. */
	smp_store_release(&row->header.type, PTLOG_ENTRY_LOSS);
}

static void widen(struct ptlog_entry_loss *row, u64 until_tsc, u64 forward_tsc)
{
	row->header.tsc = max(row->header.tsc, until_tsc);
	row->forward_tsc = min_not_zero(row->forward_tsc, forward_tsc);
	ptlog_kept_flush(row, sizeof(*row));
}

static void give_up_row(struct ptlog_entry_loss *all, const struct ptlog_entry_loss *row,
			bool in_vmlinux)
{
	unsigned long start = (unsigned long)(in_vmlinux ? _text : _end);
	unsigned long end = in_vmlinux ? (unsigned long)_end : ULONG_MAX;

	if (all->header.type != PTLOG_ENTRY_LOSS)
		start_row(all, start, end - start);
	widen(all, row->header.tsc, row->forward_tsc);
}

/* The cost of evicting @row, whose loss then applies to all code. A newer loss costs more. */
static u64 price_of(const struct ptlog_entry_loss *row)
{
	return row->forward_tsc ? U64_MAX : row->header.tsc;
}

static struct ptlog_entry_loss *row_of(u64 page)
{
	struct ptlog_entry_loss *rows = ptlog_virt(ptlog_loss_store->data_phys), *cheapest = NULL;
	bool in_vmlinux = ptlog_in_vmlinux(page);
	u32 hash = hash_64(page >> PAGE_SHIFT, 32);
	unsigned int i;

	rows += in_vmlinux ? 0 : NR_ROWS;
	for (i = 0; i < NR_PROBES; i++) {
		struct ptlog_entry_loss *row = &rows[1 + (hash + i) % (NR_ROWS - 1)];

		if (row->header.type != PTLOG_ENTRY_LOSS)
			start_row(row, page, PAGE_SIZE);
		if (row->address == page)
			return row;
		if (!cheapest || price_of(row) < price_of(cheapest))
			cheapest = row;
	}
	give_up_row(rows, cheapest, in_vmlinux);
	start_row(cheapest, page, PAGE_SIZE);
	return cheapest;
}

/**
 * ptlog_lose_code() - note that the journal lacks a change
 * @addr: the first byte that it changed
 * @len: how many bytes it changed
 * @until_tsc: when it was complete
 * @forward_tsc: when it began, if what it wrote is still in force; else 0
 */
void ptlog_lose_code(u64 addr, u64 len, u64 until_tsc, u64 forward_tsc)
{
	u64 page;

	if (ptlog_loss_store->head < PTLOG_LOSSES_SIZE) {
		ptlog_store_lose(ptlog_code_store, until_tsc);
		return;
	}
	for (page = addr & PAGE_MASK; page < addr + len; page += PAGE_SIZE)
		widen(row_of(page), until_tsc, forward_tsc);
}

void ptlog_lose_sites(const struct ptlog_entry_sites *sites, u64 forward_tsc)
{
	struct ptlog_site site = { };
	u64 noted = 0;

	while (ptlog_next_site(sites, &site)) {
		u64 last_page = (site.address + site.length - 1) & PAGE_MASK;

		if (last_page != noted || site.address < noted)
			ptlog_lose_code(site.address, site.length, sites->end_tsc, forward_tsc);
		noted = last_page;
	}
}
