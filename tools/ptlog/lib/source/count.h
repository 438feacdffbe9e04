/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts packets by type, a chunk at a time. The decoder can pass on its own counts for
 * the stretches that it has split into packets anyway. The counter reads all the rest
 * itself, so the result does not depend on what the decoder does.
 */
#ifndef PTLOG_SOURCE_COUNT_H
#define PTLOG_SOURCE_COUNT_H

#include "lib/source/outcomes.h"
#include "lib/source/scan.h"

/**
 * struct packet_counter - the counts of some chunks; all zeros is a counter with none
 * @scan: the place in the current chunks up to which the packets are counted
 * @counts: the number of packets of each &enum packet_type
 */
struct packet_counter {
	struct scan scan;
	u64 counts[NR_PACKET_TYPES];
};

/* Start on the bytes from @begin to @end, as for scan_init(). The counts are kept. */
void counter_start(struct packet_counter *counter, const struct pt_stream *stream, u64 begin,
		   u64 end);
/* Count up to the packets that @outcomes was read from, and take its counts for those. */
void counter_add_outcomes(struct packet_counter *counter, const struct outcomes *outcomes);
/* Count the rest of those bytes. */
void counter_finish(struct packet_counter *counter);
/* Add the counts to @counts, and set them to 0. */
void counter_collect(struct packet_counter *counter, u64 counts[NR_PACKET_TYPES]);

#endif
