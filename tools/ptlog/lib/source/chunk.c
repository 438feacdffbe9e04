// SPDX-License-Identifier: GPL-2.0
/*
 * A chunk of PT starts at the first PSB of each CHUNK_SIZE bytes that have one.
 * A PSB that was written while a guest ran does not count, since it gives no time.
 */
#include "lib/base/base.h"
#include "lib/source/chunk.h"
#include "lib/source/errata.h"
#include "lib/source/psb.h"
#include "lib/source/zeros.h"

#define BTS_CHUNK	(CHUNK_SIZE / BTS_RECORD_SIZE * BTS_RECORD_SIZE)

const struct stream_break *stream_break_from(const struct pt_stream *stream, u64 offset)
{
	size_t next = partition_point(i, stream->nr_breaks, stream->breaks[i].offset < offset);

	return next < stream->nr_breaks ? &stream->breaks[next] : NULL;
}

u64 stream_piece_end(const struct pt_stream *stream, u64 offset)
{
	const struct stream_break *brk = stream_break_from(stream, offset);

	return brk ? min_t(u64, brk->offset, stream->size) : stream->size;
}

u64 stream_break_end(const struct pt_stream *stream, const struct stream_break *brk)
{
	if (brk->offset >= stream->size || brk->size >= stream->size - brk->offset)
		return stream->size;
	return brk->offset + brk->size;
}

u64 stream_skip_break(const struct pt_stream *stream, u64 offset)
{
	const struct stream_break *next = stream_break_from(stream, offset + 1);
	size_t before = next ? (size_t)(next - stream->breaks) : stream->nr_breaks;

	if (!before)
		return offset;
	return max(offset, stream_break_end(stream, &stream->breaks[before - 1]));
}

u64 stream_find_psb(const struct pt_stream *stream, u64 from, u64 to)
{
	while (from < to) {
		u64 start = stream_skip_break(stream, from), end, found;

		if (start > from) {
			from = start;
			continue;
		}
		/* The two bytes after a PSB show whether its pattern ends there. */
		end = min_t(u64, stream_piece_end(stream, from + 1), to + PSB_SIZE + 2);
		if (end <= from)
			break;
		found = psb_find(stream->data + from, stream->data + end) - stream->data;
		if (found < end)
			return min(found, to);
		from = end;
	}
	return to;
}

u64 stream_next_stop(const struct pt_stream *stream, u64 offset, u64 breaks_from)
{
	u64 psb = stream_find_psb(stream, offset, stream_piece_end(stream, breaks_from));

	return zeros_find(stream, offset, max(offset, psb));
}

bool stream_stops_at_zeros(const struct pt_stream *stream, u64 stop, u64 breaks_from)
{
	return stop < stream_piece_end(stream, breaks_from) && !stream->data[stop];
}

static u64 find_start(const struct pt_stream *stream, u64 from, u64 to)
{
	for (; (from = stream_find_psb(stream, from, to)) < to; from += PSB_SIZE) {
		const struct packet_reader after = {
			.pos = stream->data + from + PSB_SIZE,
			.end = stream->data + stream_piece_end(stream, from + PSB_SIZE),
			.errata = errata_of(&stream->config),
		};

		if (!psb_is_of_guest(after))
			return from;
	}
	return to;
}

u64 chunk_after(const struct pt_stream *stream, u64 offset)
{
	u64 window = offset - offset % CHUNK_SIZE, first;

	if (offset >= stream->size)
		return stream->size;
	if (stream->format == STREAM_BTS)
		return min_t(u64, offset - offset % BTS_CHUNK + BTS_CHUNK, stream->size);

	first = find_start(stream, window, stream->size);
	if (first > offset)
		return first;
	return find_start(stream, window + CHUNK_SIZE, stream->size);
}

u64 chunk_before(const struct pt_stream *stream, u64 offset)
{
	offset = min_t(u64, offset, stream->size);
	if (stream->format == STREAM_BTS)
		return offset ? (offset - 1) / BTS_CHUNK * BTS_CHUNK : 0;

	while (offset) {
		u64 window = (offset - 1) / CHUNK_SIZE * CHUNK_SIZE;
		u64 first = find_start(stream, window, offset);

		if (first < offset)
			return first;
		offset = window;
	}
	return 0;
}

u64 chunk_time(const struct pt_stream *stream, u64 offset)
{
	struct clock clock;
	struct psb psb;

	if (stream->format == STREAM_BTS)
		return 0;
	offset = stream_find_psb(stream, offset, stream->size);
	if (offset >= stream->size)
		return 0;
	clock_init(&clock, &stream->config);
	psb_read(&psb, stream, offset, &clock);
	return psb.tsc;
}

u64 chunk_at_time(const struct pt_stream *stream, u64 tsc)
{
	u64 low = 0, high = stream->size;

	/* All chunks from @high on begin too late. So does one whose time is unknown. */
	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;
		u64 chunk = chunk_after(stream, middle - 1);
		u64 time = chunk < high ? chunk_time(stream, chunk) : 0;

		if (time && time <= tsc)
			low = chunk;
		else
			high = middle;
	}
	return low;
}
