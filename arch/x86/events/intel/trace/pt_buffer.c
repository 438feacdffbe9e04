// SPDX-License-Identifier: GPL-2.0
/* Where in an AUX area PT may write, and what it wrote. */

#include <linux/gfp.h>
#include <linux/io.h>
#include <linux/perf_event.h>

#include "pt_buffer.h"

/*
 * The hardware stops and interrupts only at the end of a region. With this
 * many, little of the ring lies unused before the reader's tail.
 */
#define PT_MIN_REGIONS	8

static int pt_buffer_add_window(struct pt_buffer *buffer, const struct perf_event *event)
{
	struct topa_table *window = aux_ring_alloc_page(event);

	if (!window)
		return -ENOMEM;

	window->phys = virt_to_phys(window);
	window->entries[1] = window->phys | TOPA_END;
	buffer->window = window;
	return 0;
}

/* A snapshot on a @single_entry CPU must be one chunk, which the core sees to. */
struct pt_buffer *pt_buffer_create(const struct perf_event *event, void **pages, int nr_pages,
				   bool snapshot, bool single_entry)
{
	struct pt_buffer *buffer = aux_ring_alloc_page(event);
	int err;

	if (!buffer)
		return NULL;

	err = aux_ring_init(&buffer->ring, event, pages, nr_pages, snapshot,
			    snapshot || single_entry ? 1 : PT_MIN_REGIONS);
	if (!err && single_entry && !snapshot)
		err = pt_buffer_add_window(buffer, event);
	if (err) {
		pt_buffer_destroy(buffer);
		return NULL;
	}

	if (!buffer->window)
		buffer->several_tables = buffer->ring.topa.first != buffer->ring.topa.last;
	/* No region ends here, so the first marks count as new. */
	buffer->stop_at = 1;
	buffer->truncated_at = ULONG_MAX;
	return buffer;
}

void pt_buffer_destroy(struct pt_buffer *buffer)
{
	free_page((unsigned long)buffer->window);
	aux_ring_destroy(&buffer->ring);
	free_page((unsigned long)buffer);
}

static u64 *entry_ending_at(const struct aux_ring *ring, unsigned long position)
{
	u32 index;
	struct topa_table *table = aux_ring_table(ring, position - 1, &index);

	return &table->entries[index];
}

static noinline void pt_buffer_move_marks(struct pt_buffer *buffer, unsigned long stop_at,
					  unsigned long interrupt_at)
{
	const struct aux_ring *ring = &buffer->ring;

	*entry_ending_at(ring, buffer->stop_at) &= ~(TOPA_STOP | TOPA_INT);
	*entry_ending_at(ring, buffer->interrupt_at) &= ~TOPA_INT;
	*entry_ending_at(ring, stop_at) |= TOPA_STOP | TOPA_INT;
	*entry_ending_at(ring, interrupt_at) |= TOPA_INT;
	buffer->stop_at = stop_at;
	buffer->interrupt_at = interrupt_at;
}

/*
 * STOP guards what the reader has not seen, and INT wakes it:
 *
 *	     head         wakeup                    tail
 *	|####v...|........|.v......|........|........|..v#####|
 *	                          INT              STOP
 *
 * If the wakeup lies further on, INT comes a region before STOP all the same.
 * The reader has usually moved by then, so STOP moves on too and nothing is
 * lost:
 *
 *	     head                        tail     wakeup
 *	|####v...|........|........|........|..v#####|#v######|
 *	                          INT     STOP
 *
 * With one region left, the two fall together.
 */
static void pt_buffer_mark(struct pt_buffer *buffer, unsigned long wakeup)
{
	const struct aux_ring *ring = &buffer->ring;
	unsigned long stop_at = ring->head + ring->room;
	unsigned long interrupt_at = stop_at;

	if (ring->room > ring->region_size) {
		interrupt_at -= ring->region_size;
		if (wakeup - ring->head < interrupt_at - ring->head)
			interrupt_at = round_up(wakeup, ring->region_size);
	}
	if (stop_at != buffer->stop_at || interrupt_at != buffer->interrupt_at)
		pt_buffer_move_marks(buffer, stop_at, interrupt_at);
}

/* The bytes from the head to the end of the last region that is free as a whole. */
static unsigned long pt_buffer_free_bytes(const struct aux_ring *ring,
					  const struct perf_output_handle *handle)
{
	/* The core holds one byte back, but copes with a ring that is quite full. */
	unsigned long free = handle->size + 1;
	unsigned long over = (handle->head + free) & (ring->region_size - 1);

	return free > over ? free - over : 0;
}

/*
 * Shows the hardware the region at the head. One whose PMI has come would reach
 * STOP without another, so the rest of that is filled with PADs.
 */
static noinline bool pt_buffer_open_window(struct pt_buffer *buffer,
					   struct perf_output_handle *handle, unsigned long free)
{
	struct aux_ring *ring = &buffer->ring;
	unsigned long left = aux_ring_left_in_region(ring, ring->head);
	struct topa_table *table;
	u32 index;

	if (left <= PT_EARLY_PMI_BYTES) {
		memset(aux_ring_address(ring, aux_ring_offset(ring, ring->head)), 0, left);
		ring->head += left;
		if (free == left)
			return false;
		perf_aux_output_skip(handle, left);
	}

	table = aux_ring_table(ring, ring->head, &index);
	buffer->window->entries[0] = table->entries[index] | TOPA_STOP | TOPA_INT;
	buffer->stop_at = ring->head + aux_ring_left_in_region(ring, ring->head);
	return true;
}

static noinline void pt_buffer_truncate(struct pt_buffer *buffer, struct perf_output_handle *handle,
					unsigned long position)
{
	perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
	aux_ring_note_truncation(&buffer->ring, position);
	buffer->truncated_at = position;
}

/**
 * pt_buffer_open() - prepare for the transaction that the core has just begun
 * @buffer: the buffer
 * @handle: the transaction
 * @cursor: where the hardware is to start
 *
 * Return: false if the reader has left too little room. The transaction is then
 * truncated, and has to end at the ring's head, which padding may have moved.
 */
bool pt_buffer_open(struct pt_buffer *buffer, struct perf_output_handle *handle,
		    struct topa_cursor *cursor)
{
	struct aux_ring *ring = &buffer->ring;
	unsigned long room = ring->snapshot ? ring->size : pt_buffer_free_bytes(ring, handle);
	u32 index = 0;

	ring->head = handle->head;
	if (likely(room && !buffer->window)) {
		cursor->base = aux_ring_table(ring, ring->head, &index)->phys;
	} else if (room && pt_buffer_open_window(buffer, handle, room)) {
		cursor->base = buffer->window->phys;
		room = buffer->stop_at - ring->head;
	} else {
		pt_buffer_truncate(buffer, handle, ring->head);
		return false;
	}
	cursor->mask_ptrs = topa_mask_ptrs(index, ring->head & (ring->region_size - 1));
	/* A crash believes @cursor once there is room. */
	barrier();
	ring->room = room;

	if (!ring->snapshot && !buffer->window)
		pt_buffer_mark(buffer, handle->wakeup);
	return true;
}

static __always_inline unsigned long cursor_offset(const struct pt_buffer *buffer,
						   const struct topa_cursor *cursor)
{
	const struct aux_ring *ring = &buffer->ring;
	unsigned long offset = topa_cursor_byte(cursor);

	if (unlikely(buffer->window))
		return offset + buffer->stop_at - ring->region_size;

	offset += (unsigned long)topa_cursor_index(cursor) << ring->region_shift;
	if (unlikely(buffer->several_tables))
		offset += ((struct topa_table *)phys_to_virt(cursor->base))->start;
	return offset;
}

/* Returns the offset of @cursor in an open buffer. A freeze asks too. */
notrace unsigned long pt_buffer_tell(const struct pt_buffer *buffer,
				     const struct topa_cursor *cursor)
{
	return aux_ring_offset(&buffer->ring, cursor_offset(buffer, cursor));
}

/**
 * pt_buffer_close() - account for what the hardware wrote
 * @buffer: an open buffer
 * @handle: its transaction, which gets its flags and, for a snapshot, its head
 * @msrs: the registers after the stop
 *
 * Return: the size for perf_aux_output_end().
 */
unsigned long pt_buffer_close(struct pt_buffer *buffer, struct perf_output_handle *handle,
			      const struct pt_msrs *msrs)
{
	struct aux_ring *ring = &buffer->ring;
	unsigned long end = cursor_offset(buffer, &msrs->output);
	unsigned long size = aux_ring_offset(ring, end - ring->head);

	if (ring->snapshot) {
		/* Laps cannot be counted, so the ABI has an offset and the whole ring. */
		handle->head = aux_ring_offset(ring, end);
		ring->head = handle->head;
		size = ring->size;
	} else {
		if (unlikely(pt_buffer_hit_stop(buffer, msrs))) {
			pt_buffer_truncate(buffer, handle, buffer->stop_at);
			size = ring->room;
		}
		ring->head += size;
	}
	/* A crash believes the head once there is no room. */
	barrier();
	ring->room = 0;
	return size;
}
