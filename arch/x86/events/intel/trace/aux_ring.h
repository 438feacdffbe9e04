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

#include <linux/list.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/types.h>
#include <uapi/linux/ptlog.h>

#include "topa.h"

struct perf_event;

/**
 * struct aux_ring - an AUX area; it starts a page, since a crash must not depend on slab
 * @size: bytes in the area; a power of two
 * @region_size: bytes in each region; a power of two
 * @region_shift: the base-2 logarithm of @region_size
 * @snapshot: the trace overwrites itself, and there is no reader to wait for
 * @head: the core's aux_head, as of the last start or stop
 * @room: the bytes that the hardware may write from @head on; 0 when closed
 * @tables: the tables of @topa, in order
 * @topa: names the regions, for PT and for whoever reads a crash dump
 * @pages: the core's array of the pages' addresses
 * @node: its link in the list of all areas, which rings_lock guards
 * @row: the description of the area for the reader of a crash dump
 */
struct aux_ring {
	unsigned long size;
	unsigned long region_size;
	unsigned int region_shift;
	bool snapshot;
	unsigned long head;
	unsigned long room;
	struct topa_table **tables;
	struct topa topa;
	void **pages;
	struct list_head node;
	struct ptlog_aux row;
};

/* The areas that a CPU's two drivers have started last, until those are freed. */
struct aux_started {
	struct aux_ring *pt;
	struct aux_ring *bts;
};

DECLARE_PER_CPU(struct aux_started, aux_started);

int aux_ring_init(struct aux_ring *ring, const struct perf_event *event, void **pages,
		  int nr_pages, bool snapshot, unsigned int min_regions);
void aux_ring_destroy(struct aux_ring *ring);
int aux_ring_node(const struct perf_event *event);
void *aux_ring_alloc_page(const struct perf_event *event);

#ifdef CONFIG_EARLY_PT
void aux_list_add(struct aux_ring *ring, const struct perf_event *event,
		  enum ptlog_buffer_kind kind, u64 size);
bool aux_list_remove(struct aux_ring *ring);
void aux_ring_note_truncation(struct aux_ring *ring, unsigned long position);

/* @ctl is as &ptlog_buffer.ctl. */
static __always_inline void aux_ring_note_start(struct aux_ring *ring, bool bts, u64 ctl)
{
	ring->row.cpu = raw_smp_processor_id();
	ring->row.buffer.ctl = ctl;
	if (bts)
		this_cpu_write(aux_started.bts, ring);
	else
		this_cpu_write(aux_started.pt, ring);
}
#else
static inline void aux_list_add(struct aux_ring *ring, const struct perf_event *event,
				enum ptlog_buffer_kind kind, u64 size) { }
static inline bool aux_list_remove(struct aux_ring *ring) { return true; }
static inline void aux_ring_note_truncation(struct aux_ring *ring, unsigned long position) { }
static inline void aux_ring_note_start(struct aux_ring *ring, bool bts, u64 ctl) { }
#endif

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
