/* SPDX-License-Identifier: GPL-2.0 */
/* Where in an AUX area PT may write, and what it wrote. Nothing here touches an MSR. */
#ifndef _INTEL_TRACE_PT_BUFFER_H
#define _INTEL_TRACE_PT_BUFFER_H

#include "aux_ring.h"
#include "unit.h"

struct perf_output_handle;

/* With single-entry ToPA, the PMI comes this near to the end of a region, at most. */
#define PT_EARLY_PMI_BYTES	512

/**
 * struct pt_buffer - an AUX area of an intel_pt event
 * @ring: the area
 * @window: on a CPU with single-entry ToPA, the table that the hardware sees.
 *	It has one region of the ring at a time. NULL if the ring itself will do.
 * @several_tables: the hardware may move from one table to another
 * @stop_at: the position where the region with STOP ends
 * @interrupt_at: the position where the other region with INT ends
 * @truncated_at: the position where trace was last lost; what follows needs a PSB
 */
struct pt_buffer {
	struct aux_ring ring;
	struct topa_table *window;
	bool several_tables;
	unsigned long stop_at;
	unsigned long interrupt_at;
	unsigned long truncated_at;
};

/* A TraceStop range sets Stopped too, but anywhere in a region. */
static __always_inline bool pt_buffer_hit_stop(const struct pt_buffer *buffer,
					       const struct pt_msrs *msrs)
{
	return (msrs->status & RTIT_STATUS_STOPPED) && !buffer->ring.snapshot &&
	       topa_cursor_byte(&msrs->output) == buffer->ring.region_size;
}

struct pt_buffer *pt_buffer_create(const struct perf_event *event, void **pages, int nr_pages,
				   bool snapshot, bool single_entry);
void pt_buffer_destroy(struct pt_buffer *buffer);

bool pt_buffer_open(struct pt_buffer *buffer, struct perf_output_handle *handle,
		    struct topa_cursor *cursor);
unsigned long pt_buffer_close(struct pt_buffer *buffer, struct perf_output_handle *handle,
			      const struct pt_msrs *msrs);
unsigned long pt_buffer_tell(const struct pt_buffer *buffer, const struct topa_cursor *cursor);

#endif /* _INTEL_TRACE_PT_BUFFER_H */
