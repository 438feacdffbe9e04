/* SPDX-License-Identifier: GPL-2.0 */
/* Steps of the TSC, as at a resume: packets have the bare TSC, and all other times an offset. */
#ifndef PTLOG_SOURCE_TSC_STEPS_H
#define PTLOG_SOURCE_TSC_STEPS_H

#include "lib/source/stream.h"

/**
 * struct tsc_offsets - what is to be added to the TSC packets of a buffer
 * @newest: to those after the last step
 * @earlier: with @has_earlier, to those between the last two steps
 * @since_step: if not 0, the last step was so many bytes ago, or else whole laps more
 * @has_earlier: see @earlier
 * @marked: it may have a &struct ptlog_clock_mark at each step, as the recorder writes them
 * @unmarked: it may have steps that show only as the time going back, as perf's do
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

/* The first mark that lies wholly in [@from, @end), or @end. */
const u8 *mark_find(const u8 *from, const u8 *end);
/* The one that was written last, or NULL. */
const u8 *mark_find_newest(const u8 *from, const u8 *end);
/* What a TSC packet would have said at the end of the trace before @mark. */
u64 mark_end(const u8 *mark);

#endif
