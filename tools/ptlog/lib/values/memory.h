/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Carries values through memory. A load is linked to the accesses before it that have the
 * same bytes, and a word that no later store changes is taken from later memory.
 * Both assume that nothing has changed the word unseen.
 */
#ifndef PTLOG_VALUES_MEMORY_H
#define PTLOG_VALUES_MEMORY_H

#include "lib/values/lines.h"
#include "lib/values/trail.h"

#define GRANULE		4
#define GRANULES	(LINE_SIZE / GRANULE)

/* No address of either half of the address space has this bit and not the one above it. */
#define RELATIVE	(1ULL << 62)

/* From @node and @step on, the time is @tsc. */
struct moment {
	u32 node;
	u32 step;
	u64 tsc;
};

/**
 * struct placed_line - a line at a known address
 * @line: its accesses so far
 * @stable_from: for each GRANULE, the last node that changed it in the last whole sweep
 * @changed: likewise, so far in this one
 * @cut: for each GRANULE, a node before which it is known to have changed unseen; or 0
 * @writer: for each GRANULE, the &node.site of the last store that was seen there
 * @later: what it holds afterwards, if @has_later
 * @has_later: @later has been fetched
 * @restless: a bit for each GRANULE that changed more than once in the last whole sweep
 * @rechanged: likewise, so far in this one
 * @is_stack: the stack pointer has led to it
 */
struct placed_line {
	struct line line;
	u32 stable_from[GRANULES];
	u32 changed[GRANULES];
	u32 cut[GRANULES];
	u32 writer[GRANULES];
	struct later_line later;
	bool has_later;
	u8 restless;
	u8 rechanged;
	bool is_stack;
};

/**
 * struct piece - some bytes of a load, and the earlier access that has them
 * @source: their first, as byte_of() gives it
 * @at: its place in the load
 * @size: how many they are
 * @is_last: the load has no more pieces
 */
struct piece {
	u32 source;
	u8 at;
	u8 size;
	bool is_last;
};

/**
 * struct later_use - an access has taken its value from later memory
 * @node: the access
 * @line: the index of the line in &memory.placed
 * @offset: where in the line
 * @size: how many bytes
 * @is_final: the line ends up with the data of @node. Else @node is a load of those bytes.
 */
struct later_use {
	u32 node;
	u32 line;
	u8 offset;
	u8 size;
	bool is_final;
};

/* What @node has taken from later memory was contradicted at the node @where. */
struct blame {
	u32 node;
	u32 where;
};

/**
 * struct memory - the accesses of one graph
 * @trail: takes what is learnt
 * @later: memory after the graph's last node
 * @is_program: user addresses are those of one program. Otherwise they are not followed.
 * @nr_lanes: how many lanes there are
 * @still_lane: the lane whose CPU has hardly run between its trace and the dump, or -1
 * @moments: the times of the nodes
 * @nr_moments: the number of elements in @moments
 * @tie: accesses of two CPUs that are fewer ticks apart are in no known order
 * @placed: the lines whose addresses are known, as &struct placed_line
 * @watched: if set, @placed has these lines even if only a fill or a copy writes them
 * @relative: those that are only known to lie at an offset from some node
 * @pieces: of the loads that have NODE_F_PIECED
 * @nr_pieces: the number of elements in @pieces
 * @uses: those that stand
 * @nr_uses: the number of elements in @uses
 * @blames: those that later_use_check() has yet to act on
 * @nr_blames: the number of elements in @blames
 * @blind: for each &node.site, its latest store to an unknown address in this sweep; or 0
 * @last_blind: likewise, at the end of the sweep before
 * @nr_sites: the number of elements in each of those
 * @gap: the latest NODE_GAP that the sweep has passed
 * @last_gap: the latest of all
 * @lane_gaps: as @gap, for each lane
 * @admitted: the weakest kind of assumption that may be made
 */
struct memory {
	struct trail *trail;
	struct later_memory *later;
	bool is_program;
	size_t nr_lanes;
	int still_lane;
	const struct moment *moments;
	size_t nr_moments;
	u64 tie;
	struct lines placed;
	const struct lines *watched;
	struct lines relative;
	struct piece *pieces;
	size_t nr_pieces;
	struct later_use *uses;
	size_t nr_uses;
	struct blame *blames;
	size_t nr_blames;
	u32 *blind;
	u32 *last_blind;
	size_t nr_sites;
	u32 gap;
	u32 last_gap;
	u32 *lane_gaps;
	enum trust admitted;
};

static inline struct placed_line *placed(struct line *line)
{
	return (struct placed_line *)line;
}

static inline bool is_relative(u64 key)
{
	return key >> 62 == 1;
}

static inline struct lines *lines_for(struct memory *memory, u64 key)
{
	return is_relative(key) ? &memory->relative : &memory->placed;
}

static inline u64 relative_key(struct ref root)
{
	return RELATIVE | (u64)root.node << 32 | ((u32)root.offset ^ 0x80000000);
}

/* The key in a &struct lines of the byte at @address; 0 if it is not to be followed. */
static inline u64 key_of(const struct memory *memory, struct ref address)
{
	const struct node *nodes = memory->trail->nodes;
	struct bits bits = nodes[address.node].bits;
	u64 value = bits.value + address.offset;

	if (bits.known == ALL_BITS)
		return is_kernel_pointer(value) || (memory->is_program && value < -KERNEL_SPACE) ?
		       value : 0;
	return relative_key(root_of(nodes, address));
}

/* The trust in an assumption that spans so many @nodes. */
static inline unsigned int trust_over(enum trust trust, u32 nodes)
{
	return trust + 31 - __builtin_clz(nodes | 1);
}

static inline bool fits_line(const struct node *node, u64 key)
{
	return key && key % LINE_SIZE + node->size <= LINE_SIZE;
}

/* One more than the last GRANULE that has any of @size bytes at @offset. */
static inline unsigned int granule_end(unsigned int offset, unsigned int size)
{
	return DIV_ROUND_UP(offset + size, GRANULE);
}

void memory_init(struct memory *memory, struct trail *trail, struct later_memory *later);
void memory_free(struct memory *memory);
/* For a new graph. */
void memory_reset(struct memory *memory);

/* A sweep forwards calls memory_forwards() for each node from NODE_LOAD on. */
void memory_begin_sweep(struct memory *memory);
void memory_forwards(struct memory *memory, u32 index);
void memory_end_sweep(struct memory *memory);

/* How many bytes a fill or a copy writes. If that is unknown, up to a page are in doubt. */
u64 range_length(const struct node *nodes, const struct node *node, bool *is_exact);
u64 memory_time(const struct memory *memory, u32 index);

/* link.c. For the load @node, number @index, at @key. */
void link_load(struct memory *memory, u32 index, struct node *node, u64 key);
/* For a load, in a sweep backwards, which follows one forwards. */
void link_backwards(struct memory *memory, u32 index);
/* The access @rival, of another CPU, may have come just after the store @index. */
void link_mind_race(struct memory *memory, u32 rival, u32 index);
/* Copy &line.last of the @size bytes at @key to @last. Returns whether any is not 0. */
bool link_read_last(struct memory *memory, u64 key, unsigned int size, u32 *last);

/* later_use.c. For the load @index, which is at @offset in @line. */
void later_use_load(struct memory *memory, u32 index, struct placed_line *line,
		    unsigned int offset);
/* For a load, before anything is assumed: take it from the kernel's constants. */
void later_use_constant(struct memory *memory, u32 index);
/* After a sweep forwards: the last store to each byte has left what is there later. */
void later_use_final(struct memory *memory);
/* What the access @index has taken was contradicted at the node @where. */
void later_use_blame(struct memory *memory, u32 index, u32 where);
/* Give MARK_OUTDATED to the uses that no longer hold. */
void later_use_check(struct memory *memory);

/* undo.c: move &memory.later back over the first @nr nodes, which are all that there are. */
void memory_undo(struct memory *memory, u32 nr);

#endif
