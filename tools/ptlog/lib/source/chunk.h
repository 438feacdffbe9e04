/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stream is divided into chunks of about CHUNK_SIZE bytes, each of which can be
 * decoded alone. Where they start depends only on the bytes. So the events are the
 * same whether one reads from the start, reads only the tail, or uses threads.
 */
#ifndef PTLOG_SOURCE_CHUNK_H
#define PTLOG_SOURCE_CHUNK_H

#include "lib/source/stream.h"

#define CHUNK_SIZE	16384

/* Returns the start of the first chunk after @offset, or the stream's size. */
u64 chunk_after(const struct pt_stream *stream, u64 offset);
/* Returns the start of the last chunk before @offset, or 0. */
u64 chunk_before(const struct pt_stream *stream, u64 offset);

/* Returns the TSC at the first PSB of the chunk at @offset, or 0. */
u64 chunk_time(const struct pt_stream *stream, u64 offset);
/* Returns the start of the last chunk that begins no later than @tsc, or 0. */
u64 chunk_at_time(const struct pt_stream *stream, u64 tsc);

/* Returns the first break that starts at or after @offset, or NULL. */
const struct stream_break *stream_break_from(const struct pt_stream *stream, u64 offset);
/* Returns where the first break at or after @offset starts, or the stream's size. */
u64 stream_piece_end(const struct pt_stream *stream, u64 offset);
/* Returns where @brk ends, but at most the stream's size. */
u64 stream_break_end(const struct pt_stream *stream, const struct stream_break *brk);
/* Returns the first byte from @offset on that lies in no break. */
u64 stream_skip_break(const struct pt_stream *stream, u64 offset);
/* Returns the first PSB that starts in [@from, @to) and touches no break, or @to. */
u64 stream_find_psb(const struct pt_stream *stream, u64 from, u64 to);
/*
 * Returns how far packets can be read from @offset: to the next PSB, break or stretch
 * of zeros. The reader has dealt with the breaks before @breaks_from already.
 */
u64 stream_next_stop(const struct pt_stream *stream, u64 offset, u64 breaks_from);
/* Whether zeros are the reason for @stop, which stream_next_stop() gave. */
bool stream_stops_at_zeros(const struct pt_stream *stream, u64 stop, u64 breaks_from);

/* Returns the first PSB that lies wholly in [@from, @end), or @end. */
const u8 *psb_find(const u8 *from, const u8 *end);

#endif
