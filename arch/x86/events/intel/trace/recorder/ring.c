// SPDX-License-Identifier: GPL-2.0
/* The recorder's buffers. They raise no interrupts, so a ring is just memory and one table. */

#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "recorder.h"

static bool one_region_only(void)
{
	return !pt_cap(pt_unit_caps(0), PT_CAP_topa_multiple_entries);
}

/* The size to use for @size, if a single region can be no larger than @limit. */
u64 pt_ring_fit_size(u64 size, u64 limit)
{
	return one_region_only() ? rounddown_pow_of_two(min(size, limit)) : size;
}

static u64 region_size(u64 entry)
{
	return (u64)TOPA_MIN_REGION << ((entry & TOPA_SIZE) >> __ffs64(TOPA_SIZE));
}

/* Each piece is a power of two, and so takes one entry. */
static void add_pieces(struct pt_ring *ring, u64 size, int node)
{
	u64 piece = PAGE_SIZE << MAX_PAGE_ORDER;

	while (ring->topa.size < size && piece >= PAGE_SIZE &&
	       ring->topa.first->nr_regions < TOPA_TABLE_REGIONS) {
		phys_addr_t phys;

		piece = rounddown_pow_of_two(min(piece, size - ring->topa.size));
		phys = ptlog_alloc(piece, piece, node);
		if (phys)
			topa_add_memory(&ring->topa, phys, piece);
		else
			piece /= 2;
	}
}

/* @size has been through pt_ring_fit_size(). */
int pt_ring_alloc(struct pt_ring *ring, u64 size, int node)
{
	phys_addr_t table = ptlog_alloc(sizeof(struct topa_table), PAGE_SIZE, node);

	*ring = (struct pt_ring) { };
	if (!table)
		return -ENOMEM;
	topa_add_table(&ring->topa, ptlog_virt(table), table);

	ring->base = ptlog_alloc(size, one_region_only() ? size : PAGE_SIZE, node);
	if (ring->base)
		topa_add_memory(&ring->topa, ring->base, size);
	else if (slab_is_available() && !one_region_only())
		add_pieces(ring, size, node);

	if (ring->topa.size == size)
		return 0;
	pt_ring_free(ring);
	return -ENOMEM;
}

void pt_ring_free(struct pt_ring *ring)
{
	struct topa_table *table = ring->topa.first;
	unsigned int i;

	if (!table)
		return;

	ptlog_free(ring->base, ring->topa.size);
	for (i = 0; !ring->base && i < table->nr_regions; i++)
		ptlog_free(table->entries[i] & TOPA_ADDRESS, region_size(table->entries[i]));
	ptlog_free(table->phys, sizeof(*table));
	*ring = (struct pt_ring) { };
}

/* The byte at @offset; @len gets how many from there on are contiguous. */
u8 *pt_ring_at(const struct pt_ring *ring, u64 offset, u64 *len)
{
	struct topa_cursor cursor;
	u64 entry;

	topa_seek(&ring->topa, offset, &cursor);
	entry = ring->topa.first->entries[topa_cursor_index(&cursor)];
	*len = region_size(entry) - topa_cursor_byte(&cursor);
	return ptlog_virt((entry & TOPA_ADDRESS) + topa_cursor_byte(&cursor));
}

/*
 * The registers do not say whether a ring has wrapped, and zeros are packets.
 * This may itself be traced, so it is a string instruction and not a loop.
 */
void pt_ring_poison(const struct pt_ring *ring)
{
	u64 offset, len;

	for (offset = 0; offset < ring->topa.size; offset += len) {
		void *piece = pt_ring_at(ring, offset, &len);

		memset64(piece, REPEAT_BYTE(PTLOG_POISON), len / sizeof(u64));
		ptlog_kept_flush(piece, len);
		if (!irqs_disabled())
			cond_resched();
	}
}

/* Makes @ring stop or wrap at its end, and puts it in @buffer as empty. */
void pt_ring_describe(struct pt_ring *ring, struct ptlog_buffer *buffer, bool once)
{
	topa_set_stop(&ring->topa, once);
	ptlog_kept_flush(ring->topa.first, sizeof(*ring->topa.first));

	*buffer = (struct ptlog_buffer) {
		.kind = PTLOG_BUFFER_RECORDER,
		.layout = ring->base ? PTLOG_LAYOUT_CONTIGUOUS : PTLOG_LAYOUT_TOPA,
		.flags = PTLOG_BUFFER_F_STOPPED | (once ? PTLOG_BUFFER_F_ONCE : 0),
		.base_phys = ring->base ?: ring->topa.first->phys,
		.size = ring->topa.size,
	};
}

/* Writing has stopped at @head. @end is the last PT_RING_END_SIZE bytes of the ring. */
void pt_ring_note_stop(struct ptlog_buffer *buffer, u64 head, const u8 *end)
{
	u64 ahead = min_t(u64, buffer->size - head, PT_RING_END_SIZE);
	bool lapped = memchr_inv(end + PT_RING_END_SIZE - ahead, PTLOG_POISON, ahead);

	/* No packet has that much payload, so real trace cannot pass for poison. */
	buffer->head = head;
	buffer->valid = lapped ? buffer->size : head;
	buffer->flags |= PTLOG_BUFFER_F_STOPPED | (lapped ? PTLOG_BUFFER_F_WRAPPED : 0);
}
