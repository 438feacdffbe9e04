/* SPDX-License-Identifier: GPL-2.0 */
/* All the packets of a stream, and the stretches that hold none. It takes no code. */
#ifndef PTLOG_SOURCE_SCAN_H
#define PTLOG_SOURCE_SCAN_H

#include "lib/source/clock.h"

/**
 * struct scan_item - a packet, or a gap
 * @offset: in the stream
 * @size: in bytes
 * @tsc: the time once the packet is taken into account, or 0
 * @cause: GAP_NONE for a packet
 * @packet: the packet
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
 * @stream: their stream
 * @in: up to the next PSB, break or stretch of zeros
 * @clock: the time
 * @end: where the pass ends
 * @breaks_from: the breaks before this offset are behind it
 * @started: the bytes before the first PSB are behind it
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

/* Add the packets of @stream to @counts, by type. Up to @threads share the work. */
void scan_count(const struct pt_stream *stream, unsigned int threads, u64 counts[NR_PACKET_TYPES]);

/*
 * Set @end to the first PSB, break or stretch of zeros of @stream. Returns why
 * nothing can be read before it, or GAP_NONE if nothing is lost.
 */
enum gap_cause scan_lead(const struct pt_stream *stream, u64 *end);

#endif
