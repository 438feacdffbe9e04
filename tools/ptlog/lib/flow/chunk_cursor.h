/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decoder's place in one chunk of a stream. The chunk is read in segments:
 * a segment is the packets up to the next PSB, break or stretch of zeros.
 */
#ifndef PTLOG_FLOW_CHUNK_CURSOR_H
#define PTLOG_FLOW_CHUNK_CURSOR_H

#include "lib/source/chunk.h"
#include "lib/source/packet.h"

/**
 * struct chunk_cursor - a place in a chunk, and in the stream's breaks and pauses
 * @in: reads the packets of the current segment
 * @stream: the stream that the chunk is part of
 * @begin: the byte offset at which the chunk starts
 * @end: the byte offset at which the next chunk starts
 * @breaks_from: the breaks before this offset have been dealt with
 * @last_tsc: the time in the latest TSC packet, or 0. The pauses that had ended
 *	by then have been dealt with.
 * @resumed: the reader of the events has had those of the chunk before this one
 */
struct chunk_cursor {
	struct packet_reader in;
	const struct pt_stream *stream;
	u64 begin;
	u64 end;
	u64 breaks_from;
	u64 last_tsc;
	bool resumed;
};

/* Go to the chunk at byte offset @begin. The current segment is then empty. */
void cursor_init(struct chunk_cursor *cursor, const struct pt_stream *stream, u64 begin,
		 bool resumed);
/* Start a segment with the reader @after, which has just read a PSB+. */
void cursor_open_segment(struct chunk_cursor *cursor, const struct packet_reader *after);
/* Go to the first PSB, break or stretch of zeros from @offset on. */
void cursor_skip_from(struct chunk_cursor *cursor, u64 offset);

/* Returns the first pause that had not ended at the latest TSC packet, or NULL. */
const struct stream_pause *cursor_next_pause(const struct chunk_cursor *cursor);
/* A TSC packet has given the time @tsc. Returns the pause that it shows to be over, or NULL. */
const struct stream_pause *cursor_note_tsc(struct chunk_cursor *cursor, u64 tsc);
/* Whether the CPU stopped writing where the segment ends, or what it wrote next is lost. */
bool cursor_output_ends(const struct chunk_cursor *cursor);

static inline u64 cursor_offset(const struct chunk_cursor *cursor)
{
	return cursor->in.pos - cursor->stream->data;
}

static inline u64 cursor_segment_end(const struct chunk_cursor *cursor)
{
	return cursor->in.end - cursor->stream->data;
}

static inline void cursor_seek(struct chunk_cursor *cursor, u64 offset)
{
	cursor->in.pos = cursor->stream->data + offset;
}

/* Returns the first break that has not been dealt with, or NULL. */
static inline const struct stream_break *cursor_next_break(const struct chunk_cursor *cursor)
{
	return stream_break_from(cursor->stream, cursor->breaks_from);
}

/* Returns the offset of that break, or else the size of the stream. */
static inline u64 cursor_piece_end(const struct chunk_cursor *cursor)
{
	return stream_piece_end(cursor->stream, cursor->breaks_from);
}

static inline void cursor_pass_break(struct chunk_cursor *cursor, const struct stream_break *brk)
{
	cursor->breaks_from = brk->offset + 1;
}

/* Whether a stretch of zeros is what ends a segment at @offset. */
static inline bool cursor_zeros_at(const struct chunk_cursor *cursor, u64 offset)
{
	return stream_stops_at_zeros(cursor->stream, offset, cursor->breaks_from);
}

#endif
