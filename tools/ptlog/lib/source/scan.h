/* SPDX-License-Identifier: GPL-2.0 */
/* Lists the packets of a stream, and the stretches that hold none. This needs no code. */
#ifndef PTLOG_SOURCE_SCAN_H
#define PTLOG_SOURCE_SCAN_H

#include "lib/source/clock.h"

/**
 * struct scan_item - a packet, or a gap
 * @offset: its byte offset in the stream
 * @size: its length in bytes
 * @tsc: the time once the packet is taken into account, or 0
 * @cause: the cause of the gap, or GAP_NONE for a packet
 * @packet: the packet, if @cause is GAP_NONE
 */
struct scan_item {
	u64 offset;
	u64 size;
	u64 tsc;
	enum gap_cause cause;
	struct packet packet;
};

/**
 * struct scan - a pass over some chunks
 * @stream: the stream that they are part of
 * @in: reads the packets up to the next PSB, break or stretch of zeros
 * @clock: the time at @in
 * @end: the byte offset at which the pass ends
 * @breaks_from: the breaks before this offset have been dealt with
 * @started: the bytes before the first PSB have been dealt with
 */
struct scan {
	const struct pt_stream *stream;
	struct packet_reader in;
	struct clock clock;
	u64 end;
	u64 breaks_from;
	bool started;
};

/* @begin and @end are the starts of chunks, or 0 and the stream's size. */
void scan_init(struct scan *scan, const struct pt_stream *stream, u64 begin, u64 end);
bool scan_next(struct scan *scan, struct scan_item *item);

/* Add the packets of @stream to @counts, by type. Up to @threads threads share the work. */
void scan_count(const struct pt_stream *stream, unsigned int threads, u64 counts[NR_PACKET_TYPES]);

/*
 * Set @end to the first PSB, break or stretch of zeros of @stream. Returns why
 * nothing can be read before it, or GAP_NONE if nothing is lost.
 */
enum gap_cause scan_lead(const struct pt_stream *stream, u64 *end);

#endif
