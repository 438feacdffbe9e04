// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that outlives a warm reset. Boots take turns with its two halves:
 *
 *	| root | seal | stores, tables ...   ... rings | the previous boot's record |
 *
 * A reset does not write the caches back, and a triple fault gives no warning,
 * so each change is flushed as it is made.
 */
#define pr_fmt(fmt) "ptlog: " fmt

#include <linux/bitmap.h>
#include <linux/io.h>
#include <linux/memblock.h>
#include <linux/printk.h>
#include <linux/string.h>

#include "internal.h"

/* In the last word of a directory's page: a later boot has begun its own record. */
#define SUPERSEDED	0x5245444c4f4c5450ULL	/* "PTLOLDER" */

static phys_addr_t half __ro_after_init;
static u64 half_size __ro_after_init;
static unsigned long *used_pages __ro_after_init;
static struct ptlog_directory *previous __ro_after_init;

bool ptlog_is_kept(void)
{
	return half_size;
}

/* Of this boot's half; 0 without kept memory. */
u64 ptlog_kept_size(void)
{
	return half_size;
}

/* How much of that is free. */
u64 ptlog_kept_room(void)
{
	if (!ptlog_is_kept())
		return 0;
	return half_size - PFN_PHYS(bitmap_weight(used_pages, PHYS_PFN(half_size)));
}

bool ptlog_has_previous(void)
{
	return previous;
}

/*
 * What has to be aligned comes from the top down, and all else from the bottom
 * up, so that no room is lost between them. Returns the number of pages if
 * there is none.
 */
static unsigned long find_room(u64 size, u64 align)
{
	unsigned long pages = PHYS_PFN(half_size), nr = PHYS_PFN(size);
	phys_addr_t phys;

	if (align == PAGE_SIZE || size > half_size)
		return bitmap_find_next_zero_area(used_pages, pages, 0, nr, 0);

	for (phys = round_down(half + half_size - size, align); phys - half < half_size;
	     phys -= align) {
		unsigned long first = PHYS_PFN(phys - half);

		if (find_next_bit(used_pages, first + nr, first) == first + nr)
			return first;
	}
	return pages;
}

phys_addr_t ptlog_kept_alloc(u64 size, u64 align)
{
	unsigned long first;

	if (!ptlog_is_kept())
		return 0;

	first = find_room(size, align);
	if (first + PHYS_PFN(size) > PHYS_PFN(half_size)) {
		pr_warn_once("the kept memory is too small: part of the record will not outlive a reset\n");
		return 0;
	}
	bitmap_set(used_pages, first, PHYS_PFN(size));
	return half + PFN_PHYS(first);
}

bool ptlog_kept_free(phys_addr_t phys, u64 size)
{
	if (phys - half >= half_size)
		return false;

	/* No later boot is to find a trace that was meant to be gone. */
	memset(phys_to_virt(phys), 0, size);
	ptlog_kept_flush(phys_to_virt(phys), size);
	bitmap_clear(used_pages, PHYS_PFN(phys - half), PHYS_PFN(size));
	return true;
}

/* Follows each change to the record. Safe in any context. */
void ptlog_kept_flush(const void *addr, size_t size)
{
	if (!ptlog_is_kept())
		return;

	if (ptlog_status->flags & PTLOG_STATUS_SEALED) {
		ptlog_status->flags &= ~PTLOG_STATUS_SEALED;
		ptlog_arch_flush(&ptlog_status->flags, sizeof(ptlog_status->flags));
	}
	ptlog_arch_flush(addr, size);
}

static bool any_cpu_writes(void)
{
	unsigned int cpu;

	for (cpu = 0; cpu < ptlog_root->directory.cpus.count; cpu++)
		if (ptlog_cpus[cpu].stop_cause == PTLOG_STOP_NONE)
			return true;
	return false;
}

/*
 * Checksums each page, so that the next boot can tell which the firmware spoiled.
 * It does nothing until the last CPU has stopped.
 */
void ptlog_kept_seal(void)
{
	const struct ptlog_rec_kept *kept = &ptlog_root->directory.kept;
	u64 size = kept->seal_pages * sizeof(u64), *seal = phys_to_virt(kept->seal_phys);
	unsigned long page;

	if (!ptlog_is_kept() || any_cpu_writes())
		return;

	/* The flag is in a sealed page, so it comes first; until then, 0 is "not checked". */
	memset(seal, 0, size);
	ptlog_status->flags |= PTLOG_STATUS_SEALED;

	for_each_set_bit(page, used_pages, kept->seal_pages) {
		phys_addr_t phys = half + PFN_PHYS(page);

		/* The directory has a checksum of its own, and the next boot marks its page. */
		if (page && phys - kept->seal_phys >= size)
			seal[page] = ptlog_checksum(phys_to_virt(phys), PAGE_SIZE);
		ptlog_arch_flush(phys_to_virt(phys), PAGE_SIZE);
	}
	ptlog_arch_flush(seal, size);
}

static const struct ptlog_rec_table *previous_table(enum ptlog_record_type type)
{
	const struct ptlog_rec_table *table;
	size_t at;

	if (!previous || previous->version < PTLOG_OLDEST_VERSION ||
	    previous->version > PTLOG_VERSION ||
	    previous->size < sizeof(*previous) || previous->size > PAGE_SIZE ||
	    previous->checksum != ptlog_directory_checksum(previous))
		return NULL;

	for (at = sizeof(*previous); at + sizeof(*table) <= previous->size;
	     at += table->header.size) {
		table = (void *)previous + at;
		if (table->header.type == type)
			return table;
		if (!table->header.size)
			break;
	}
	return NULL;
}

/**
 * ptlog_previous_row() - look into the previous boot's record
 * @type: which table
 * @row: which of its rows
 * @size: how much of the row the caller will touch
 *
 * Return: NULL, or a row that lies within that record but may hold anything.
 */
void *ptlog_previous_row(enum ptlog_record_type type, unsigned int row, size_t size)
{
	const struct ptlog_rec_table *table = previous_table(type);
	u64 offset;

	if (!table || row >= table->count || table->row_size < size)
		return NULL;
	offset = table->rows_phys + (u64)row * table->row_size - virt_to_phys(previous);
	return offset <= half_size - size ? (void *)previous + offset : NULL;
}

static u64 * __init mark_of(struct ptlog_directory *directory)
{
	return (void *)directory + PAGE_SIZE - sizeof(u64);
}

/*
 * The directory at @phys, unless a later boot has superseded it. Without that mark, a
 * boot whose record was lost would be mistaken for the boot before it.
 */
static struct ptlog_directory * __init last_record_at(phys_addr_t phys)
{
	struct ptlog_directory *directory = phys_to_virt(phys);

	if (directory->magic != PTLOG_MAGIC || *mark_of(directory) == SUPERSEDED)
		return NULL;
	return directory;
}

/**
 * ptlog_kept_init() - move the directory to kept memory, and allocate from there
 * @start: reserved RAM, page-aligned
 * @size: a multiple of two pages
 */
void __init ptlog_kept_init(phys_addr_t start, u64 size)
{
	struct ptlog_directory *low = last_record_at(start);
	struct ptlog_directory *high = last_record_at(start + size / 2);
	struct ptlog_rec_kept kept = {
		.range_phys = start,
		.range_size = size,
		.seal_pages = PHYS_PFN(size / 2),
	};
	phys_addr_t root;

	used_pages = memblock_alloc(bitmap_size(kept.seal_pages), sizeof(long));
	if (!used_pages)
		return;

	previous = high && (!low || high->generation > low->generation) ? high : low;
	half_size = size / 2;
	half = low && previous == low ? start + half_size : start;

	root = ptlog_kept_alloc(sizeof(*ptlog_root), PAGE_SIZE);
	kept.seal_phys = ptlog_kept_alloc(PAGE_ALIGN(kept.seal_pages * sizeof(u64)), PAGE_SIZE);
	kept.previous_phys = previous ? virt_to_phys(previous) : 0;
	ptlog_directory_move(root, previous ? previous->generation + 1 : 1, &kept);

	if (previous) {
		*mark_of(previous) = SUPERSEDED;
		ptlog_arch_flush(mark_of(previous), sizeof(u64));
		pr_info("the previous boot left a record; see ptlog report --previous-boot\n");
	}
}
