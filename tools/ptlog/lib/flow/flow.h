/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From streams to events.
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
	FLOW_GAPS,	/* only FLOW_GAP, for the sake of flow_totals() */
};

/**
 * struct flow_options - what to decode
 * @level: which events
 * @begin: 0, or the start of a chunk
 * @end: the start of a later chunk, or 0 for the end of the stream
 * @resume: the events before @begin are read too, so give no FLOW_SYNC there
 * @threads: how many threads decode, the reader's included; 0 means 1
 * @apart: the flow shares no cache, so any thread may open, read and close it
 * @progress: if set, the stage by which the work is known to progress()
 */
struct flow_options {
	enum flow_level level;
	u64 begin;
	u64 end;
	bool resume;
	unsigned int threads;
	bool apart;
	const char *progress;
};

/**
 * struct flow_totals - counts, at any level; complete when flow_read() has returned 0
 * @insns: instructions
 * @calls: near calls
 * @returns: near returns
 * @interrupts: interrupts and exceptions
 * @unsure: how often code was being patched and more than one version fitted
 */
struct flow_totals {
	u64 insns;
	u64 calls;
	u64 returns;
	u64 interrupts;
	u64 unsure;
};

/* Without @leaves, FLOW_CALLS has no direct jumps. @code is copied, its changes are not. */
struct decoder *decoder_new(const struct code_source *code, leaves_fn *leaves, void *ctx);
void decoder_free(struct decoder *decoder);

/* The code at @addr as the @run of @event saw it. Returns how many bytes are known. */
size_t decoder_read(struct decoder *decoder, const struct flow_event *event, u64 addr,
		    void *buf, size_t size);
/* The code at @addr as it was at @tsc, or at the end if @tsc is 0. */
size_t decoder_read_at(struct decoder *decoder, u64 tsc, u64 addr, void *buf, size_t size);

/* @stream must outlive the flow. */
struct flow *flow_open(struct decoder *decoder, const struct pt_stream *stream,
		       const struct flow_options *options);
/* The next events, valid until the next call, and their number; 0 at the end. */
size_t flow_read(struct flow *flow, const struct flow_event **events);
const struct flow_totals *flow_totals(const struct flow *flow);
void flow_close(struct flow *flow);

#endif
