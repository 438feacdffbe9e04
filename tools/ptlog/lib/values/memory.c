// SPDX-License-Identifier: GPL-2.0
/* The sweep over all accesses, and what stores do to the lines. */
#include "lib/values/memory.h"

/* No one instruction writes more than a huge page. */
#define RANGE_MAX	(2U << 20)
/* Nothing is mapped below this. */
#define LOWEST_ADDRESS	65536

/* An address that becomes known in the middle of a sweep keeps its relative key until the end. */
static inline u64 sweep_key(struct memory *memory, struct ref address)
{
	struct ref root = root_of(memory->trail->nodes, address);
	u8 *marks = &memory->trail->marks[root.node];

	if (!(*marks & MARK_RELATIVE) && memory->trail->nodes[address.node].bits.known == ALL_BITS)
		return key_of(memory, address);
	*marks |= MARK_RELATIVE;
	return relative_key(root);
}

u64 memory_time(const struct memory *memory, u32 index)
{
	size_t after = partition_point(i, memory->nr_moments, memory->moments[i].node <= index);

	return after ? memory->moments[after - 1].tsc : 0;
}

static inline void note_change(struct placed_line *line, unsigned int offset, unsigned int size,
			       u32 index, u32 site)
{
	for (unsigned int i = offset / GRANULE; i < granule_end(offset, size); i++) {
		if (line->changed[i])
			line->rechanged |= 1U << i;
		line->changed[i] = index;
		line->writer[i] = site;
	}
}

/* The @size bytes of a store, from its byte @from on, that lie in one line. */
static inline void store_part(struct memory *memory, u32 index, u64 key, unsigned int from,
			      unsigned int size)
{
	struct line *line = lines_get(lines_for(memory, key), key & -(u64)LINE_SIZE);
	const struct node *nodes = memory->trail->nodes;
	u32 *last = line->last + key % LINE_SIZE;

	if (memory->nr_lanes > 1 && *last && nodes[node_of(*last)].lane != nodes[index].lane)
		link_mind_race(memory, node_of(*last), index);
	for (unsigned int i = 0; i < size; i++)
		last[i] = byte_of(index, from + i);
	if (is_relative(key))
		return;
	note_change(placed(line), key % LINE_SIZE, size, index, nodes[index].site);
	placed(line)->is_stack |= nodes[index].flags & NODE_F_STACK;
}

static inline void visit_store(struct memory *memory, u32 index, const struct node *node, u64 key)
{
	unsigned int room = LINE_SIZE - key % LINE_SIZE;

	if (is_relative(key) && !(node->flags & NODE_F_STACK))
		memory->blind[node->site] = index;
	if (likely(node->size == sizeof(u64) && room >= sizeof(u64))) {
		store_part(memory, index, key, 0, sizeof(u64));
		return;
	}
	store_part(memory, index, key, 0, min_t(unsigned int, node->size, room));
	if (node->size > room)
		store_part(memory, index, key + room, room, node->size - room);
}

u64 range_length(const struct node *nodes, const struct node *node, bool *is_exact)
{
	struct bits length = bits_of(nodes, node->b);
	u64 most = length.value | ~length.known;

	*is_exact = length.known == ALL_BITS;
	return min_t(u64, most, *is_exact ? RANGE_MAX : PAGE_BYTES);
}

/* &node.c has no offset, so an addition may stand for it. Its operand has the root. */
static struct ref copy_source(const struct node *nodes, const struct node *copy)
{
	const struct node *third = &nodes[copy->c];

	return third->op == NODE_ADD && third->size == sizeof(u64) && !third->b.node &&
	       !third->b.offset ? third->a : ref_to(copy->c);
}

/* Only a copy of something known makes new lines. A range that ends unknown spares a stack. */
static void visit_range(struct memory *memory, u32 index, const struct node *node, u64 key)
{
	const struct node *nodes = memory->trail->nodes;
	u64 from = node->op == NODE_COPY ? sweep_key(memory, copy_source(nodes, node)) : 0;
	bool is_exact;
	u64 length = range_length(nodes, node, &is_exact);

	/* A copy upwards onto itself reads what it has written. */
	if (key - from < length)
		from = 0;
	for (u64 done = 0, size; done < length; done += size) {
		unsigned int offset = (key + done) % LINE_SIZE;
		u32 last[LINE_SIZE], fill = is_exact && node->op == NODE_FILL && !node->aux ?
					    byte_of(index, 0) : 0;
		struct line *line;
		bool copies;

		size = min_t(u64, length - done, LINE_SIZE - offset);
		copies = from && is_exact && link_read_last(memory, from + done, size, last);
		line = copies ? lines_get(lines_for(memory, key), key + done - offset) :
				lines_find(lines_for(memory, key), key + done - offset);
		if (!line)
			continue;
		if (!is_relative(key))
			note_change(placed(line), offset, size, index, node->site);
		for (unsigned int i = 0; i < size; i++) {
			u32 *byte = &line->last[offset + i];

			if (!is_exact && nodes[node_of(*byte)].flags & NODE_F_STACK)
				return;
			*byte = copies ? last[i] : fill;
		}
	}
}

void memory_begin_sweep(struct memory *memory)
{
	for (u32 i = 0; i < memory->placed.nr; i++) {
		struct line *line = lines_at(&memory->placed, i);

		memset(line->last, 0, sizeof(line->last));
	}
	lines_empty(&memory->relative);
	memcpy(memory->last_blind, memory->blind, memory->nr_sites * sizeof(*memory->blind));
	memset(memory->blind, 0, memory->nr_sites * sizeof(*memory->blind));
	trail_clear_marks(memory->trail, MARK_RELATIVE);
	zfree(memory->pieces);
	memory->nr_pieces = 0;
	memory->gap = 0;
	memset(memory->lane_gaps, 0, memory->nr_lanes * sizeof(*memory->lane_gaps));
}

void memory_end_sweep(struct memory *memory)
{
	for (u32 i = 0; i < memory->placed.nr; i++) {
		struct placed_line *line = placed(lines_at(&memory->placed, i));

		memcpy(line->stable_from, line->changed, sizeof(line->changed));
		memset(line->changed, 0, sizeof(line->changed));
		line->restless = line->rechanged;
		line->rechanged = 0;
	}
}

static bool is_wild(const struct memory *memory, const struct node *node, u64 address)
{
	if (address < LOWEST_ADDRESS || address >= -KERNEL_SPACE)
		return true;
	return node->flags & NODE_F_STACK && !memory->is_program;
}

/* For an access that is not followed. It has not faulted, so its address was at worst a user's. */
static void refuse_wild(struct memory *memory, u32 index, const struct node *node)
{
	struct trail *trail = memory->trail;
	u32 doubt = trail->nodes[node->a.node].doubt;

	if (node->op <= NODE_STORE && doubt &&
	    is_wild(memory, node, bits_of(trail->nodes, node->a).value))
		*array_add(trail->conflicts, trail->nr_conflicts) =
			(struct deduction){ doubt, 2 * index, { node->a.node } };
}

void memory_forwards(struct memory *memory, u32 index)
{
	struct node *node = &memory->trail->nodes[index];
	u64 key = sweep_key(memory, node->a);

	if (unlikely(!key))
		refuse_wild(memory, index, node);
	if (node->op == NODE_LOAD) {
		link_load(memory, index, node, key);
		return;
	}
	memory->trail->marks[index] |= MARK_DONE;
	if (node->op == NODE_GAP) {
		memory->gap = index;
		memory->lane_gaps[node->lane] = index;
		memory->last_gap = max(memory->last_gap, index);
	} else if (key && node->op == NODE_STORE) {
		visit_store(memory, index, node, key);
	} else if (key) {
		visit_range(memory, index, node, key);
	}
}

void memory_reset(struct memory *memory)
{
	lines_empty(&memory->placed);
	for (u32 i = 0; memory->watched && i < memory->watched->nr; i++)
		lines_add(&memory->placed, lines_at(memory->watched, i)->key);
	zfree(memory->uses);
	zfree(memory->blind);
	zfree(memory->last_blind);
	zfree(memory->lane_gaps);
	memory->lane_gaps = xcalloc(memory->nr_lanes, sizeof(*memory->lane_gaps));
	memory->blind = xcalloc(memory->nr_sites, sizeof(*memory->blind));
	memory->last_blind = xcalloc(memory->nr_sites, sizeof(*memory->blind));
	memory->nr_uses = 0;
	memory->last_gap = 0;
	memory->admitted = TRUST_RECORD;
}

void memory_init(struct memory *memory, struct trail *trail, struct later_memory *later)
{
	*memory = (struct memory){
		.trail = trail, .later = later, .nr_lanes = 1, .still_lane = -1
	};
	lines_init(&memory->placed, sizeof(struct placed_line));
	lines_init(&memory->relative, sizeof(struct line));
}

void memory_free(struct memory *memory)
{
	lines_free(&memory->placed);
	lines_free(&memory->relative);
	free(memory->pieces);
	free(memory->uses);
	free(memory->blind);
	free(memory->last_blind);
	free(memory->lane_gaps);
}
