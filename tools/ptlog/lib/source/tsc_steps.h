/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A step is a jump of the TSC, such as at a resume. TSC packets have the bare TSC, but
 * all other times that the kernel records include an offset that makes up for the steps.
 */
#ifndef PTLOG_SOURCE_TSC_STEPS_H
#define PTLOG_SOURCE_TSC_STEPS_H

#include "lib/source/stream.h"

/**
 * struct tsc_offsets - what is to be added to the TSC packets of a buffer
 * @newest: the offset for the packets after the last step
 * @earlier: the offset for the packets between the last two steps
 * @since_step: if not 0, the bytes written since the last step, less any whole laps of
 *	the ring
 * @has_earlier: @earlier is known
 * @marked: the buffer may have a &struct ptlog_clock_mark at each step, as the recorder's do
 * @unmarked: the buffer may have steps that show only as the time going back, as perf's do
 */
struct tsc_offsets {
	u64 newest;
	u64 earlier;
	u64 since_step;
	bool has_earlier;
	bool marked;
	bool unmarked;
};

static inline bool tsc_offsets_matter(const struct tsc_offsets *offsets)
{
	return offsets->newest || offsets->marked || offsets->unmarked;
}

/*
 * Add the offsets to the packets of @pt, whose bytes must be writable. The
 * marks, and TSC packets whose offset is unknown, become padding.
 */
void steps_undo(const struct pt_stream *pt, const struct tsc_offsets *offsets);

/* Returns the first clock mark that lies wholly in [@from, @end), or @end. */
const u8 *mark_find(const u8 *from, const u8 *end);
/* Returns the clock mark in that range that was written last, or NULL. */
const u8 *mark_find_newest(const u8 *from, const u8 *end);
/* Returns what a TSC packet would have said at the end of the trace before @mark. */
u64 mark_end(const u8 *mark);

#endif
