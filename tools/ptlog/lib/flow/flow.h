/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface of the decoder, which turns a stream into events.
 *
 *	decoder = decoder_new(&code, NULL, NULL);
 *	flow = flow_open(decoder, &stream, &(struct flow_options){ .level = FLOW_CALLS });
 *	while ((nr = flow_read(flow, &events)))
 *		...
 *	flow_close(flow);
 *	decoder_free(decoder);
 *
 * Nothing here fails: what cannot be decoded is a FLOW_GAP. A flow ends early if
 * its scope is cancelled. One thread uses a decoder and its flows. Any number
 * of flows may be open; they share its cache of code, and without threads each
 * takes about 20 KiB.
 */
#ifndef PTLOG_FLOW_FLOW_H
#define PTLOG_FLOW_FLOW_H

#include "lib/flow/event.h"
#include "lib/program/code.h"
#include "lib/source/chunk.h"

enum flow_level {
	FLOW_CALLS,	/* all but FLOW_NOT_TAKEN, and direct jumps within a function */
	FLOW_BLOCKS,	/* everything: each instruction is in the @run of one event */
	FLOW_GAPS,	/* only FLOW_GAP, for a reader that wants flow_totals() */
};

/**
 * struct flow_options - what to decode
 * @level: which events to give
 * @begin: the byte offset to start at: 0, or the start of a chunk
 * @end: the offset to stop at: the start of a later chunk, or 0 for the end of the stream
 * @resume: the caller also reads the events before @begin, so it needs no FLOW_SYNC there
 * @threads: how many threads decode, the reader's included; 0 means 1
 * @own_cache: the flow has a cache of its own, so any thread may open, read and close it
 * @packets: NULL, or for a PT stream an array with a count for each &enum packet_type. The
 *	flow has added its packets to it once flow_read() returns 0. This gives the same
 *	counts as scan_count(), without a second pass over the stream.
 * @progress: the name of the stage to pass to progress(), or NULL to report no progress
 */
struct flow_options {
	enum flow_level level;
	u64 begin;
	u64 end;
	bool resume;
	unsigned int threads;
	bool own_cache;
	u64 *packets;
	const char *progress;
};

/**
 * struct flow_totals - what has run, at any level; complete once flow_read() has returned 0
 * @insns: the number of instructions
 * @calls: the number of near calls
 * @returns: the number of near returns
 * @interrupts: the number of interrupts and exceptions
 * @unsure: how often code was being patched and more than one version fitted
 */
struct flow_totals {
	u64 insns;
	u64 calls;
	u64 returns;
	u64 interrupts;
	u64 unsure;
};

/*
 * @leaves says which direct jumps leave their function. If it is NULL, FLOW_CALLS has no
 * direct jumps. @code is copied, but the arrays that it points to are not.
 */
struct decoder *decoder_new(const struct code_source *code, leaves_fn *leaves, void *ctx);
void decoder_free(struct decoder *decoder);

/* Read the code at @addr as it was in the @run of @event. Returns how many bytes are known. */
size_t decoder_read(struct decoder *decoder, const struct flow_event *event, u64 addr,
		    void *buf, size_t size);
/* Read the code at @addr as it was at @tsc, or at the end of the trace if @tsc is 0. */
size_t decoder_read_at(struct decoder *decoder, u64 tsc, u64 addr, void *buf, size_t size);

/* @stream must outlive the flow. */
struct flow *flow_open(struct decoder *decoder, const struct pt_stream *stream,
		       const struct flow_options *options);
/* Set @events to the next ones, valid until the next call. Returns their number; 0 at the end. */
size_t flow_read(struct flow *flow, const struct flow_event **events);
const struct flow_totals *flow_totals(const struct flow *flow);
/* About how far into the stream the events so far have got. */
u64 flow_offset(const struct flow *flow);
void flow_close(struct flow *flow);

#endif
