// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/flow/chunk_cursor.h"
#include "lib/source/errata.h"

void cursor_init(struct chunk_cursor *cursor, const struct pt_stream *stream, u64 begin,
		 bool resumed)
{
	*cursor = (struct chunk_cursor){
		.in.pos = stream->data + begin,
		.in.end = stream->data + begin,
		.in.errata = errata_of(&stream->config),
		.stream = stream,
		.begin = begin,
		.end = chunk_after(stream, begin),
		.breaks_from = begin ? begin + 1 : 0,
		.resumed = resumed,
	};
}

static const u8 *next_stop(const struct chunk_cursor *cursor, u64 offset)
{
	return cursor->stream->data + stream_next_stop(cursor->stream, offset, cursor->breaks_from);
}

void cursor_open_segment(struct chunk_cursor *cursor, const struct packet_reader *after)
{
	cursor->in = *after;
	cursor->in.end = next_stop(cursor, cursor_offset(cursor));
}

void cursor_skip_from(struct chunk_cursor *cursor, u64 offset)
{
	cursor->in.end = next_stop(cursor, offset);
	cursor->in.pos = cursor->in.end;
}

static bool has_ended(const struct stream_pause *pause, u64 tsc)
{
	return pause->end && pause->end <= tsc;
}

/* Each restart of tracing writes a TSC packet, so at most one pause lies between two of them. */
const struct stream_pause *cursor_next_pause(const struct chunk_cursor *cursor)
{
	const struct pt_stream *stream = cursor->stream;
	size_t next = partition_point(i, stream->nr_pauses,
				      has_ended(&stream->pauses[i], cursor->last_tsc));

	return cursor->last_tsc && next < stream->nr_pauses ? &stream->pauses[next] : NULL;
}

const struct stream_pause *cursor_note_tsc(struct chunk_cursor *cursor, u64 tsc)
{
	const struct stream_pause *pause = cursor_next_pause(cursor);

	cursor->last_tsc = tsc;
	return pause && has_ended(pause, tsc) ? pause : NULL;
}

bool cursor_output_ends(const struct chunk_cursor *cursor)
{
	const struct stream_pause *pause = cursor_next_pause(cursor);
	u64 end = cursor_segment_end(cursor);

	return end == cursor_piece_end(cursor) || cursor_zeros_at(cursor, end) ||
	       (pause && has_ended(pause, chunk_time(cursor->stream, end)));
}
