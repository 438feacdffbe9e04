/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stream falls into chunks of about CHUNK_SIZE bytes, each of which decodes
 * by itself. Where they start depends on the bytes alone. So the events are
 * the same whether one reads from the start, only the tail, or with threads.
 */
#ifndef PTLOG_STREAM_CHUNK_H
#define PTLOG_STREAM_CHUNK_H

#include "stream/stream.h"

#define CHUNK_SIZE	16384

/* The start of the first chunk after @offset, or the stream's size. */
u64 chunk_after(const struct pt_stream *stream, u64 offset);
/* The start of the last chunk before @offset, or 0. */
u64 chunk_before(const struct pt_stream *stream, u64 offset);

/* The TSC at the first PSB of the chunk at @offset, or 0. */
u64 chunk_time(const struct pt_stream *stream, u64 offset);
/* The start of the last chunk that begins no later than @tsc, or 0. */
u64 chunk_at_time(const struct pt_stream *stream, u64 tsc);

/* The break that starts at @offset, or NULL. */
const struct stream_break *stream_break_at(const struct pt_stream *stream, u64 offset);

/* The first PSB that lies wholly in [@from, @end), or @end. */
const u8 *psb_find(const u8 *from, const u8 *end);

#endif
