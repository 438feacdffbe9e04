// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/source/chunk.h"
#include "lib/source/packet.h"
#include "lib/source/zeros.h"

#define WIPED_MIN	4096
#define WORD		8
/*
 * A driver pads the room that it had kept for the PMI's skid, and the record that
 * straddles two regions. The flags of the record before them may be 0 too.
 */
#define BTS_ZEROS_MAX	(171 * BTS_RECORD_SIZE + WORD)

u64 zeros_find(const struct pt_stream *stream, u64 from, u64 to)
{
	/* A stretch that is long enough covers one of these probes. */
	for (u64 probe = from + PT_ZEROS_MIN - 1; probe < to; probe += PT_ZEROS_MIN) {
		u64 begin = probe + 1, end = probe + 1;

		while (begin > from && !stream->data[begin - 1])
			begin--;
		while (begin < end && end - begin < PT_ZEROS_MIN && end < to && !stream->data[end])
			end++;
		if (end - begin >= PT_ZEROS_MIN)
			return begin;
	}
	return to;
}

static bool is_zero(const struct pt_stream *stream, u64 offset)
{
	return offset + WORD <= stream->size && !load_le(stream->data + offset, WORD);
}

struct bts_zeros zeros_in_bts(const struct pt_stream *stream, u64 offset)
{
	u64 word = is_zero(stream, offset) ? offset : offset + WORD, begin = word, end = word;
	bool page, torn;

	if (!is_zero(stream, word))
		return (struct bts_zeros){};
	while (begin && word - begin <= BTS_ZEROS_MAX && is_zero(stream, begin - WORD))
		begin -= WORD;
	while (end - word <= BTS_ZEROS_MAX && is_zero(stream, end))
		end += WORD;

	/* The bytes of a break are zeros too, but a break is a gap with its own cause. */
	page = end - begin >= WIPED_MIN && stream_skip_break(stream, begin) == begin &&
	       stream_piece_end(stream, begin) >= end;
	torn = begin % BTS_RECORD_SIZE == WORD || end % BTS_RECORD_SIZE;
	return (struct bts_zeros){
		.begin = (begin + WORD) / BTS_RECORD_SIZE * BTS_RECORD_SIZE,
		.end = DIV_ROUND_UP(end, BTS_RECORD_SIZE) * BTS_RECORD_SIZE,
		.page = page,
		.lost = page && (torn || end - begin > BTS_ZEROS_MAX),
	};
}
