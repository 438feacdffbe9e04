// SPDX-License-Identifier: GPL-2.0
/*
 * Where in an AUX area BTS may write, and what it wrote.
 *
 * BTS writes to one stretch of virtual memory, so it gets a region at a time.
 * The reader expects a record at each multiple of 24 bytes from the start of
 * the ring, and skips those that are all 0. So the slot that straddles two
 * regions is left empty, as are any that were still free before it:
 *
 *	          region          |        next region
 *	... [record][record][000000|00][record][record] ...
 */

#include <linux/perf_event.h>

#include "bts_buffer.h"

/* Room for the branches between the threshold and the PMI handler's stop. */
#define BTS_SKID_BYTES	(170 * BTS_RECORD_BYTES)

static unsigned long whole_records(unsigned long bytes)
{
	return rounddown(bytes, BTS_RECORD_BYTES);
}

/* Of a small stretch, half is for the skid. */
static unsigned long skid_within(unsigned long bytes)
{
	return likely(bytes >= 2 * BTS_SKID_BYTES) ? BTS_SKID_BYTES : whole_records(bytes / 2);
}

/* Moves the head to the first slot of the next region, if there is more room there. */
static noinline void bts_buffer_next_region(struct aux_ring *ring,
					    struct perf_output_handle *handle, unsigned long left)
{
	unsigned long next = aux_ring_offset(ring, handle->head + left);
	unsigned long straddle = roundup(next, BTS_RECORD_BYTES) - next;

	if (handle->size < left + straddle + whole_records(left) + BTS_RECORD_BYTES)
		return;

	memset(aux_ring_address(ring, aux_ring_offset(ring, handle->head)), 0, left);
	memset(aux_ring_address(ring, next), 0, straddle);
	perf_aux_output_skip(handle, left + straddle);
}

static noinline void bts_buffer_truncate(struct aux_ring *ring, struct perf_output_handle *handle,
					 unsigned long position)
{
	perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
	aux_ring_note_truncation(ring, position);
}

static void bts_buffer_open_snapshot(struct aux_ring *ring, struct debug_store *ds)
{
	unsigned long base = (unsigned long)ring->pages[0];

	ds->bts_buffer_base = base;
	ds->bts_index = base + ring->head;
	ds->bts_absolute_maximum = base + whole_records(ring->size);
	/* Even a circular buffer interrupts at its threshold, so put that out of reach. */
	ds->bts_interrupt_threshold = ds->bts_absolute_maximum + BTS_RECORD_BYTES;
}

/**
 * bts_buffer_open() - prepare for the transaction that the core has just begun
 * @ring: the area; one region if it is for snapshots
 * @handle: the transaction
 * @ds: gets its four BTS fields
 *
 * Return: false if the reader has left too little room. The transaction is then
 * truncated.
 */
bool bts_buffer_open(struct aux_ring *ring, struct perf_output_handle *handle,
		     struct debug_store *ds)
{
	unsigned long left, room, until_pmi, until_wakeup, base;

	if (ring->snapshot) {
		ring->head = handle->head;
		bts_buffer_open_snapshot(ring, ds);
		ring->room = ring->size;
		return true;
	}

	left = aux_ring_left_in_region(ring, handle->head);
	if (unlikely(left < skid_within(ring->region_size) + BTS_RECORD_BYTES)) {
		bts_buffer_next_region(ring, handle, left);
		left = aux_ring_left_in_region(ring, handle->head);
	}
	ring->head = handle->head;
	room = whole_records(min(left, handle->size));
	if (unlikely(!room)) {
		bts_buffer_truncate(ring, handle, ring->head);
		return false;
	}

	until_pmi = room - skid_within(room);
	until_wakeup = handle->wakeup - handle->head;
	if (until_wakeup < until_pmi)
		until_pmi = roundup(until_wakeup, BTS_RECORD_BYTES);

	base = (unsigned long)aux_ring_address(ring, aux_ring_offset(ring, ring->head));
	ds->bts_buffer_base = base;
	ds->bts_index = base;
	ds->bts_absolute_maximum = base + room;
	ds->bts_interrupt_threshold = base + until_pmi;
	/* A crash believes @ds once there is room. */
	barrier();
	ring->room = room;
	return true;
}

/*
 * Returns the offset of the next record, for a freeze. That may come in the
 * midst of a close, so the answer is the same before and after the head moves.
 */
notrace unsigned long bts_buffer_tell(const struct aux_ring *ring, const struct debug_store *ds)
{
	unsigned long written;

	if (ring->snapshot)
		return aux_ring_offset(ring, ds->bts_index - ds->bts_buffer_base);

	/* A region is aligned to its size. */
	written = ring->room ? (ds->bts_index - ring->head) & (ring->region_size - 1) : 0;
	return aux_ring_offset(ring, ring->head + written);
}

/**
 * bts_buffer_close() - account for what the hardware wrote
 * @ring: an open area
 * @handle: its transaction, which gets its flags and, for a snapshot, its head
 * @ds: after the stop
 *
 * Return: the size for perf_aux_output_end().
 */
unsigned long bts_buffer_close(struct aux_ring *ring, struct perf_output_handle *handle,
			       const struct debug_store *ds)
{
	unsigned long written = ds->bts_index - ds->bts_buffer_base;

	if (ring->snapshot) {
		handle->head = written;
		ring->head = written;
		written = ring->size;
	} else {
		if (unlikely(bts_buffer_is_full(ring, ds)))
			bts_buffer_truncate(ring, handle, ring->head + written);
		ring->head += written;
	}
	/* A crash believes the head once there is no room. */
	barrier();
	ring->room = 0;
	return written;
}
