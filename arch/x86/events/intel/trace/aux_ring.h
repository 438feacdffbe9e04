/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's AUX area, cut into regions of one size.
 *
 * The core allocates the area in chunks of whatever sizes it can get. Each is
 * a multiple of the smallest, so regions of that size are contiguous too, and
 * finding a place in the ring is arithmetic instead of a search.
 *
 *	chunks	|               |       |       |               |
 *	regions	|   0   |   1   |   2   |   3   |   4   |   5   |
 */
#ifndef _INTEL_TRACE_AUX_RING_H
#define _INTEL_TRACE_AUX_RING_H

#include <linux/mm.h>
#include <linux/types.h>

#include "topa.h"

struct perf_event;

/**
 * struct aux_ring - an AUX area
 * @size: in bytes; a power of two
 * @region_size: likewise
 * @region_shift: its logarithm
 * @snapshot: the trace overwrites itself, and there is no reader to wait for
 * @head: the core's aux_head, as of the last start or stop
 * @tables: those of @topa, in order
 * @topa: names the regions, for PT and for whoever reads a crash dump
 * @pages: the core's array of the pages' addresses
 * @event: the event that mapped the area; only for comparing
 */
struct aux_ring {
	unsigned long size;
	unsigned long region_size;
	unsigned int region_shift;
	bool snapshot;
	unsigned long head;
	struct topa_table **tables;
	struct topa topa;
	void **pages;
	const struct perf_event *event;
};

int aux_ring_init(struct aux_ring *ring, const struct perf_event *event, void **pages,
		  int nr_pages, bool snapshot, unsigned int min_regions);
void aux_ring_destroy(struct aux_ring *ring);
int aux_ring_node(const struct perf_event *event);
struct topa_table *aux_ring_alloc_table(const struct perf_event *event);

/* A position counts bytes for ever, as aux_head does. An offset is within the ring. */
static inline unsigned long aux_ring_offset(const struct aux_ring *ring, unsigned long position)
{
	return position & (ring->size - 1);
}

/* Good up to the end of the region. */
static inline void *aux_ring_address(const struct aux_ring *ring, unsigned long offset)
{
	return ring->pages[offset >> PAGE_SHIFT] + offset_in_page(offset);
}

static inline unsigned long aux_ring_left_in_region(const struct aux_ring *ring,
						    unsigned long position)
{
	return ring->region_size - (position & (ring->region_size - 1));
}

/* Returns the table that has the region of @position, and its entry's index. */
static inline struct topa_table *aux_ring_table(const struct aux_ring *ring,
						unsigned long position, u32 *index)
{
	u32 region = aux_ring_offset(ring, position) >> ring->region_shift;

	if (likely(region < TOPA_TABLE_REGIONS)) {
		*index = region;
		return ring->topa.first;
	}
	*index = region % TOPA_TABLE_REGIONS;
	return ring->tables[region / TOPA_TABLE_REGIONS];
}

#endif /* _INTEL_TRACE_AUX_RING_H */
