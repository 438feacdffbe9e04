/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a trace buffer, in order. */
#ifndef PTLOG_LINUX_RING_H
#define PTLOG_LINUX_RING_H

#include "lib/input/fill.h"

/* ring.c: the bytes of the stream's buffer; and those with all that splice_older() adds. */
void ring_read(struct input *in, struct input_stream *stream);
void ring_load(struct input *in, struct input_stream *stream);
/* When the trace begins, from its first few pages; 0 if they do not tell. */
u64 ring_first_time(struct input *in, const struct input_stream *stream);
/* When the oldest stream of any failure begins, or 0. */
u64 input_first_time(struct input *in);

/* splice.c */
void splice_older(struct input *in, struct input_stream *stream);

/**
 * struct ring_order - where the trace begins and ends in a ring that was never stopped
 * @oldest: the offset of its first byte
 * @valid: how many bytes it has, @unsure included
 * @unsure: how many of the last ones may be left over from the lap before
 * @wrapped: the ring has been written all round
 */
struct ring_order {
	u64 oldest;
	u64 valid;
	u64 unsure;
	bool wrapped;
};

/* ring_head.c */
void ring_order(struct ring_order *order, const u8 *ring, u64 size, u64 ctl);

#endif
