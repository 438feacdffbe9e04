/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tables of physical addresses (ToPA): a ring of tables whose entries name the
 * regions of a buffer, in order.
 *
 *	first -> [ region | region | ... | END ] -> [ region | END ] -+
 *	  ^-----------------------------------------------------------+
 *
 * The caller supplies the tables, so this works before any allocator does. The
 * hardware caches entries: change a ring only while no CPU traces into it.
 *
 * A CPU without topa_multiple_entries takes only a ring of one region.
 */
#ifndef _INTEL_TRACE_TOPA_H
#define _INTEL_TRACE_TOPA_H

#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/sizes.h>
#include <linux/types.h>

#define TOPA_END		BIT_ULL(0)
#define TOPA_INT		BIT_ULL(2)
#define TOPA_STOP		BIT_ULL(4)
#define TOPA_SIZE		GENMASK_ULL(9, 6)
#define TOPA_ADDRESS		GENMASK_ULL(51, 12)

#define TOPA_MIN_REGION		SZ_4K
#define TOPA_MAX_REGION		SZ_128M

/* Regions in a full table. */
#define TOPA_TABLE_REGIONS	507

/**
 * struct topa_table - one page; the hardware reads no further than END
 * @entries: @nr_regions regions, then END
 * @nr_regions: how many entries come before END
 * @start: the offset in the buffer of the first region
 * @phys: the physical address of this table
 * @next: the table that END names
 */
struct topa_table {
	u64 entries[TOPA_TABLE_REGIONS + 1];
	u64 nr_regions;
	u64 start;
	u64 phys;
	struct topa_table *next;
} __aligned(SZ_4K);

/**
 * struct topa - a ring of tables; all zero is an empty one
 * @first: the table with offset 0
 * @last: the table that takes the next region
 * @size: of all regions, in bytes
 */
struct topa {
	struct topa_table *first;
	struct topa_table *last;
	u64 size;
};

/**
 * struct topa_cursor - a place in a ring, as the hardware names it
 * @base: IA32_RTIT_OUTPUT_BASE: the table
 * @mask_ptrs: IA32_RTIT_OUTPUT_MASK_PTRS: the entry, and the byte in its region
 */
struct topa_cursor {
	u64 base;
	u64 mask_ptrs;
};

static inline u64 topa_region_size(u64 entry)
{
	return (u64)TOPA_MIN_REGION << FIELD_GET(TOPA_SIZE, entry);
}

static inline u64 topa_mask_ptrs(u32 index, u32 byte)
{
	return (u64)byte << 32 | index << 7 | 0x7f;
}

static inline u32 topa_cursor_index(const struct topa_cursor *cursor)
{
	return (u32)cursor->mask_ptrs >> 7;
}

static inline u32 topa_cursor_byte(const struct topa_cursor *cursor)
{
	return cursor->mask_ptrs >> 32;
}

void topa_add_table(struct topa *topa, struct topa_table *table, phys_addr_t phys);
u64 topa_add_memory(struct topa *topa, phys_addr_t phys, u64 size);
void topa_set_stop(struct topa *topa, bool stop);
void topa_seek(const struct topa *topa, u64 offset, struct topa_cursor *cursor);
s64 topa_tell(const struct topa *topa, const struct topa_cursor *cursor);

#endif /* _INTEL_TRACE_TOPA_H */
