/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Carries values through memory. A load is linked to the access before it that has the
 * same bytes, and a word that no later store changes is taken from later memory.
 * Both assume that nothing has changed the word unseen.
 */
#ifndef PTLOG_VALUES_MEMORY_H
#define PTLOG_VALUES_MEMORY_H

#include "lib/values/lines.h"
#include "lib/values/trail.h"

/* From @node and @step on, the time is @tsc. */
struct moment {
	u32 node;
	u32 step;
	u64 tsc;
};

/**
 * struct memory - the accesses of one graph
 * @trail: takes what is learnt
 * @later: memory after the graph's last node
 * @is_program: user addresses are those of one program. Otherwise they are not followed.
 * @moments: the times of the nodes
 * @nr_moments: the number of elements in @moments
 * @tie: accesses of two CPUs that are fewer ticks apart are in no known order
 * @placed: the lines whose addresses are known, as &struct placed_line
 * @relative: those that are only known to lie at an offset from some node
 * @gap: the latest NODE_GAP that the sweep has passed
 * @last_gap: the latest of all
 * @uses_later: loads may take their values from @later
 */
struct memory {
	struct trail *trail;
	struct later_memory *later;
	bool is_program;
	const struct moment *moments;
	size_t nr_moments;
	u64 tie;
	struct lines placed;
	struct lines relative;
	u32 gap;
	u32 last_gap;
	bool uses_later;
};

void memory_init(struct memory *memory, struct trail *trail, struct later_memory *later);
void memory_free(struct memory *memory);
/* For a new graph. */
void memory_reset(struct memory *memory);

/* A sweep forwards: this, then the next for each node from NODE_LOAD on. */
void memory_begin_sweep(struct memory *memory);
void memory_forwards(struct memory *memory, u32 index);
/* In a sweep backwards, which follows one forwards. */
void memory_backwards(struct memory *memory, u32 index);
/* For a load, before anything is assumed: take it from the kernel's constants. */
void memory_read_only(struct memory *memory, u32 index);

/* An allowed_fn. */
bool memory_allows_later(void *memory, u32 index);
/* What the access @index took from later memory has been contradicted. */
void memory_distrust(struct memory *memory, u32 index);
/* Move &memory.later back over the first @nr nodes, which are all that there are. */
void memory_undo(struct memory *memory, u32 nr);

u64 memory_time(const struct memory *memory, u32 index);
/* Whether the clock cannot tell that node @older came before node @newer. */
bool memory_is_tie(const struct memory *memory, u32 older, u32 newer);

#endif
