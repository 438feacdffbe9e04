// SPDX-License-Identifier: GPL-2.0
/* Builds rings of ToPA tables, and converts between offsets and cursors. */

#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/errno.h>

#include "topa.h"

static_assert(sizeof(struct topa_table) == SZ_4K);

static void topa_link(struct topa_table *table, struct topa_table *next)
{
	table->entries[table->nr_regions] = next->phys | TOPA_END;
	table->next = next;
}

/*
 * Appends @table, which is at @phys and need not be zeroed. The hardware takes
 * no empty table, so topa_add_memory() has to follow.
 */
void topa_add_table(struct topa *topa, struct topa_table *table, phys_addr_t phys)
{
	table->nr_regions = 0;
	table->start = topa->size;
	table->phys = phys;

	if (topa->last)
		topa_link(topa->last, table);
	else
		topa->first = table;
	topa->last = table;
	topa_link(table, topa->first);
}

/* A region is a power of two, and aligned to its size. */
static u64 topa_largest_region(u64 phys, u64 size)
{
	u64 fits = BIT_ULL(fls64(size) - 1);

	return BIT_ULL(__ffs64(phys | fits | TOPA_MAX_REGION));
}

/**
 * topa_add_memory() - append contiguous memory, in as few regions as possible
 * @topa: the ring
 * @phys: the address of the memory; a multiple of TOPA_MIN_REGION
 * @size: its length in bytes; a multiple of TOPA_MIN_REGION
 *
 * Return: the bytes taken. If they are fewer than @size, the last table is
 * full or there is none: add one, and go on with the rest.
 */
u64 topa_add_memory(struct topa *topa, phys_addr_t phys, u64 size)
{
	struct topa_table *table = topa->last;
	u64 done = 0;

	if (!table)
		return 0;

	while (size - done >= TOPA_MIN_REGION && table->nr_regions < TOPA_TABLE_REGIONS) {
		u64 region = topa_largest_region(phys + done, size - done);

		table->entries[table->nr_regions++] =
			(phys + done) | FIELD_PREP(TOPA_SIZE, __ffs64(region / TOPA_MIN_REGION));
		done += region;
	}
	topa_link(table, topa->first);
	topa->size += done;
	return done;
}

/* Makes the trace stop after what is now the last region, or wrap there. */
void topa_set_stop(struct topa *topa, bool stop)
{
	u64 *entry = &topa->last->entries[topa->last->nr_regions - 1];

	*entry = stop ? *entry | TOPA_STOP : *entry & ~TOPA_STOP;
}

/* An @offset of the ring's size, or more, gives its first byte. */
void topa_seek(const struct topa *topa, u64 offset, struct topa_cursor *cursor)
{
	const struct topa_table *table = topa->first;
	u32 index = 0;

	if (offset >= topa->size)
		offset = 0;
	while (table != topa->last && table->next->start <= offset)
		table = table->next;

	offset -= table->start;
	while (offset >= topa_region_size(table->entries[index]))
		offset -= topa_region_size(table->entries[index++]);

	cursor->base = table->phys;
	cursor->mask_ptrs = topa_mask_ptrs(index, offset);
}

static const struct topa_table *topa_table_at(const struct topa *topa, u64 phys)
{
	const struct topa_table *table = topa->first;

	while (table && table->phys != phys)
		table = table == topa->last ? NULL : table->next;
	return table;
}

/**
 * topa_tell() - the offset that a cursor stands for
 * @topa: the ring
 * @cursor: any value, so that a crash may pass whatever the registers hold
 *
 * Return: the offset, or -EINVAL if @cursor is not in the ring. The offset is
 * the ring's size after a stop at its end.
 */
s64 topa_tell(const struct topa *topa, const struct topa_cursor *cursor)
{
	const struct topa_table *table = topa_table_at(topa, cursor->base);
	u32 index = topa_cursor_index(cursor), byte = topa_cursor_byte(cursor);
	u64 offset;

	if (!table || index > table->nr_regions)
		return -EINVAL;
	/* A cursor may rest on END, which has no bytes. */
	if (byte > (index < table->nr_regions ? topa_region_size(table->entries[index]) : 0))
		return -EINVAL;

	for (offset = table->start + byte; index--; )
		offset += topa_region_size(table->entries[index]);
	return offset;
}
