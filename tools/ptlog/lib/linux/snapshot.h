/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the data of a recording: CPUs' snapshots, and kernel memory. */
#ifndef PTLOG_LINUX_SNAPSHOT_H
#define PTLOG_LINUX_SNAPSHOT_H

#include "lib/input/snapshot.h"

/*
 * The end of @stream, which is one of @in->streams. It is all zeros unless the trace goes on up
 * to the freeze. What @snapshot points to is put in @arena.
 */
void snapshot_read(struct input *in, const struct input_stream *stream,
		   struct cpu_snapshot *snapshot, struct arena *arena);

/*
 * Kernel memory as the dump has it. False if any of it is missing. A running kernel's memory has
 * moved on since the trace, so only what is read-only there can be read.
 */
bool data_read(struct input *in, u64 addr, void *buf, size_t size);

/* Whether there is any such memory. */
static inline bool data_is_available(const struct input *in)
{
	return in->program.space.image || in->nr_saved_pages;
}

/* From now on, keep a list of the pages of a dump or a running kernel that data_read() reads. */
void data_watch(struct input *in);
/* Their addresses, sorted, to be freed. Returns how many there are. */
size_t data_watched(struct input *in, u64 **pages);

#endif
