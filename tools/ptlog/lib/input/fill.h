/* SPDX-License-Identifier: GPL-2.0 */
/* For the readers that fill in an input. Its users need only input.h. */
#ifndef PTLOG_INPUT_FILL_H
#define PTLOG_INPUT_FILL_H

#include "lib/base/escape.h"
#include "lib/input/input.h"
#include "lib/source/tsc_steps.h"

/* Limits on what an input may claim, each well above what a kernel makes. */
#define MAX_STREAM_BYTES	(4ULL << 30)
#define MAX_EXCERPTS		256U

/**
 * struct stream_origin - where a stream's bytes come from
 * @load: fills @memory and the stream; NULL if the bytes are always there
 * @from_image: @load reads them from a buffer in the image
 * @memory: the bytes, while they are loaded
 * @mapped: they are a mapping of a file
 * @pinned: they cannot be loaded again
 * @unsure: in a ring that never stopped, how many of the last bytes may be old
 * @overrun: how many of those have been found to be, and are left out
 * @settled: @overrun is known
 * @offsets: for the TSC packets of its buffer
 * @ring_offsets: for those of @ring
 * @ring: for a copy, the ring that it was taken from; else all zeros
 * @until: for a ring that stands in for a copy, the TSC of the failure; else 0
 * @truncations: for a buffer of perf, how many bytes before its head it has been full
 * @nr_truncations: the number of elements in @truncations
 * @excerpts: &input_stream.excerpts, for changing them
 * @returns: &input_stream.returns, for changing them
 * @breaks: &pt_stream.breaks, for changing them
 * @pauses: &pt_stream.pauses, for changing them
 * @switches: &input_stream.switches, for changing them
 * @fingerprint: in a saved trace, from stream_fingerprint()
 * @snapshot: in a saved trace, the CPU at the end of the stream; or NULL
 * @pieces: in a saved trace, the offsets of the blocks that hold it
 * @nr_pieces: the number of elements in @pieces
 */
struct stream_origin {
	void (*load)(struct input *in, struct input_stream *stream);
	bool from_image;
	u8 *memory;
	bool mapped;
	bool pinned;
	u64 unsure;
	u64 overrun;
	bool settled;
	struct tsc_offsets offsets;
	struct tsc_offsets ring_offsets;
	struct ptlog_buffer ring;
	u64 until;
	u64 *truncations;
	size_t nr_truncations;
	struct ptlog_excerpt *excerpts;
	u64 *returns;
	struct stream_break *breaks;
	struct stream_pause *pauses;
	struct task_switch *switches;
	u64 fingerprint;
	const struct cpu_snapshot *snapshot;
	u64 *pieces;
	size_t nr_pieces;
};

/* Make the uapi structures of @in safe to use, and number its failures. */
void input_adopt_kernel(struct input *in);

/* stream.c */
void stream_add_break(struct input_stream *stream, u64 offset, u64 size, enum gap_cause cause);
/* NULL if it is out of order, and so left out. */
struct task_switch *stream_add_switch(struct input_stream *stream, u64 tsc,
				      const struct ptlog_task *prev, const struct ptlog_task *next);
void stream_add_excerpt(struct input_stream *stream, const struct ptlog_excerpt *excerpt);
void stream_add_return(struct input_stream *stream, u64 addr);
/* The last pause, if it has not ended; else NULL. */
struct stream_pause *stream_open_pause(const struct input_stream *stream);
/* Whether its bytes and its switches can be read from the image at any time. */
bool stream_is_in_dump(const struct input_stream *stream);
/* If so, let go of them. */
void stream_unload(struct input_stream *stream);
void stream_free(struct input_stream *stream);
/* Drop the streams that are not @wanted, and sort the rest. */
void keep_streams(struct input *in, bool (*wanted)(const struct input_stream *, const void *),
		  const void *arg);

/* stops.c: the gap that an &enum ptlog_stop_cause leaves in a stream. */
enum gap_cause gap_of_stop(u32 cause);

/* failure.c: give each failure its freezes and its number. */
void failures_gather(struct input *in);
/* Show @failure, as it was left; unlike input_select(), this reads nothing. */
void failure_enter(struct input *in, const struct failure *failure);
/* Enter each in turn, and then the one that was shown. */
void failures_visit(struct input *in, void (*visit)(struct input *, void *), void *ctx);
/* Enter the one that @word names, as &input_spec.failure does. */
int failure_choose(struct input *in, const char *word);

#endif
