/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What goes with a ring, and how large each part is. The ring's size decides all.
 *
 *	ring		| step | step | step | step |	an interrupt ends each step
 *	excerpts	| header | stall | loop | loop | sleep | sleep | ... |
 *	each copy	| header | the CPU's store | excerpts, then the newest trace |
 */
#ifndef _INTEL_TRACE_RECORDER_LAYOUT_H
#define _INTEL_TRACE_RECORDER_LAYOUT_H

#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/ptlog.h>
#include <linux/sizes.h>

#define PT_NR_LOOPS		2
#define PT_MAX_SLEEPERS		32
#define PT_SLEEP_SIZE		SZ_16K

/* The rows of a CPU's excerpts. */
enum {
	PT_ROW_STALL,
	PT_ROW_LOOP,
	PT_ROW_SLEEP = PT_ROW_LOOP + PT_NR_LOOPS,
	PT_MAX_ROWS = PT_ROW_SLEEP + PT_MAX_SLEEPERS
};

enum {
	PT_AREA_EXCERPTS,
	PT_AREA_COPY,
	PT_NR_AREAS = PT_AREA_COPY + PTLOG_NR_COPIES
};

/* How each area begins. */
struct pt_area_header {
	struct ptlog_cpu_state state;
	struct ptlog_excerpt excerpts[PT_MAX_ROWS];
} __aligned(PAGE_SIZE);

/* A quarter of a small ring. In a very large one, the table limits how many there can be. */
static inline u64 pt_step_size(u64 ring)
{
	return max_t(u64, rounddown_pow_of_two(min_t(u64, ring / 4, SZ_512K)),
		     roundup_pow_of_two(ring) / 256);
}

/* No part grows with a ring beyond this, so that the page allocator can supply each area. */
static inline u64 pt_scale(u64 ring)
{
	return min_t(u64, ring, SZ_4M);
}

/* The start of a loop is found to within so much trace. */
static inline u64 pt_window_size(u64 ring)
{
	return clamp_t(u64, pt_step_size(ring) / 4, SZ_8K, SZ_32K);
}

static inline unsigned int pt_nr_rows(u64 ring)
{
	return PT_ROW_SLEEP + clamp_t(u64, ring / SZ_64K, 4, PT_MAX_SLEEPERS);
}

static inline u64 pt_excerpt_size(u64 ring, unsigned int row)
{
	u64 step = pt_step_size(pt_scale(ring)), window = pt_window_size(ring);

	if (row == PT_ROW_STALL)
		return step + window;
	return row < PT_ROW_SLEEP ? max(step / 2, 4 * window) : PT_SLEEP_SIZE;
}

/* Where the trace of @row lies in the area of the excerpts. */
static inline u64 pt_excerpt_offset(u64 ring, unsigned int row)
{
	u64 offset = sizeof(struct pt_area_header);

	while (row--)
		offset += pt_excerpt_size(ring, row);
	return offset;
}

static inline u64 pt_copy_store_size(u64 ring)
{
	return PAGE_ALIGN(pt_scale(ring) / 16);
}

static inline u64 pt_copy_trace_size(u64 ring)
{
	return PAGE_ALIGN(pt_scale(ring) / 4 * 3);
}

static inline u64 pt_area_size(u64 ring, unsigned int area)
{
	if (area == PT_AREA_EXCERPTS)
		return pt_excerpt_offset(ring, pt_nr_rows(ring));
	return sizeof(struct pt_area_header) + pt_copy_store_size(ring) + pt_copy_trace_size(ring);
}

#endif /* _INTEL_TRACE_RECORDER_LAYOUT_H */
