/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that decode the chunks of one stream ahead of its reader. */
#ifndef PTLOG_FLOW_PARALLEL_H
#define PTLOG_FLOW_PARALLEL_H

#include "lib/flow/block.h"

/**
 * struct batch - some events, all of one chunk
 * @events: the first of them
 * @nr: how many there are, which may be 0
 * @offset: how far the stream has been decoded
 */
struct batch {
	struct flow_event *events;
	size_t nr;
	u64 offset;
};

/* Returns NULL if threads would not help. @options->end must not be 0. */
struct parallel *parallel_start(struct block_store *blocks, const struct pt_stream *stream,
				const struct flow_options *options);
/* Get the next batch, which is the caller's until the next call. Returns false at the end. */
bool parallel_read(struct parallel *parallel, struct batch *batch);
/* End the threads, and add their counts to @totals and to &flow_options.packets. */
void parallel_stop(struct parallel *parallel, struct flow_totals *totals);

#endif
