/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is kept for one thread: its newest branches, and the code that it has
 * mapped lately. The kernel overwrites both, so nothing is read, and nothing
 * grows, while the program runs. Read them only while the thread is stopped.
 */
#ifndef PTLOG_CLI_RUN_RING_H
#define PTLOG_CLI_RUN_RING_H

#include "cli/run/source.h"

/**
 * struct run_ring - the mapped buffers; all zeros if the thread has none
 * @trace: the event of the branches. BTS writes to its data pages.
 * @aux: where PT writes
 * @maps: the event that notes mappings
 */
struct run_ring {
	struct perf_event_mmap_page *trace;
	u8 *aux;
	struct perf_event_mmap_page *maps;
};

/**
 * struct run_trace - a copy of a ring; all zeros is that of none
 * @data: the oldest byte first; allocated
 * @size: the length of @data
 * @wrapped: older ones were overwritten
 * @head: where in the ring the next byte was to go
 */
struct run_trace {
	u8 *data;
	size_t size;
	bool wrapped;
	u64 head;
};

/**
 * struct run_mapping - executable memory
 * @start: its address
 * @size: its length
 * @offset: in its file
 * @path: as /proc/PID/maps has it; allocated
 */
struct run_mapping {
	u64 start;
	u64 size;
	u64 offset;
	char *path;
};

/* A list that grows with array_add(). */
struct run_mappings {
	struct run_mapping *items;
	size_t nr;
};

/* Start to trace a thread. @size is a power of two, and at least a page. */
int ring_open(struct run_ring *ring, const struct run_source *source, pid_t tid, size_t size);
void ring_close(struct run_ring *ring);

void ring_read_trace(const struct run_ring *ring, const struct run_source *source,
		     struct run_trace *trace);
void trace_free(struct run_trace *trace);
/* How many bytes at the start of @later repeat the end of @earlier; 0 if some between are lost. */
size_t trace_overlap(const struct run_trace *earlier, const struct run_trace *later);
/* Add the mappings that the thread has made lately, the newest first. */
void ring_read_mappings(const struct run_ring *ring, struct run_mappings *list);
/* The rate of the TSC, or 0. */
u32 ring_tsc_khz(const struct run_ring *ring);

#endif
