// SPDX-License-Identifier: GPL-2.0
/* Which accesses may take their values from later memory, and which no longer may. */
#include "lib/values/memory.h"

static inline unsigned int granule_mask(unsigned int offset, unsigned int size)
{
	return (2U << (offset + size - 1) / GRANULE) - (1U << offset / GRANULE);
}

static inline struct placed_line *line_of(const struct memory *memory, const struct later_use *use)
{
	return placed(lines_at(&memory->placed, use->line));
}

/* Whether nothing is known, or suspected, to have changed the bytes of @use since. */
static inline bool has_lasted(const struct memory *memory, const struct later_use *use)
{
	const struct placed_line *line = line_of(memory, use);

	for (unsigned int i = use->offset / GRANULE; i < granule_end(use->offset, use->size); i++) {
		u32 writer = line->is_stack ? 0 : line->writer[i];

		if (use->node < line->cut[i] ||
		    (use->node < line->stable_from[i] && !use->is_final) ||
		    (writer && use->node < max(memory->blind[writer], memory->last_blind[writer])))
			return false;
	}
	for (unsigned int i = 0; use->is_final && i < use->size; i++)
		if (node_of(line->line.last[use->offset + i]) != use->node)
			return false;
	return true;
}

static inline u64 value_of(const struct placed_line *line, const struct later_use *use)
{
	u64 value = 0;

	memcpy(&value, line->later.bytes + use->offset, use->size);
	return value;
}

/* A CPU that runs on reuses its stacks, and changes again what it has changed often. */
static inline enum trust trust_in_dump(const struct memory *memory, const struct later_use *use)
{
	const struct placed_line *line = line_of(memory, use);
	unsigned int granule = use->offset / GRANULE;

	if (later_is_settled(memory->later, line->line.key))
		return TRUST_PRIVATE;
	if (line->is_stack ||
	    ((line->restless | line->rechanged) & granule_mask(use->offset, use->size) &&
	     memory->trail->nodes[use->node].lane != memory->still_lane))
		return TRUST_CODE;
	if (!line->stable_from[granule] && !line->changed[granule] &&
	    value_of(line, use) >= KERNEL_SPACE)
		return TRUST_POINTER;
	return trust_over(use->is_final ? TRUST_FINAL : TRUST_DUMP,
			  memory->trail->nr_nodes - use->node);
}

/* TRUST_CODE stands for no trust at all. */
static inline enum trust trust_of(struct memory *memory, const struct later_use *use)
{
	struct placed_line *line = line_of(memory, use);
	bool is_constant = later_is_read_only(memory->later, line->line.key);
	u32 bytes = byte_mask(use->offset, use->size);

	if ((use->node < memory->last_gap && !is_constant) || !has_lasted(memory, use))
		return TRUST_CODE;
	if (!line->has_later) {
		later_get(memory->later, line->line.key, &line->later);
		line->is_stack |= line->later.is_stack;
		line->has_later = true;
	}
	if ((line->later.known & bytes) != bytes)
		return TRUST_CODE;
	if (is_constant)
		return TRUST_RECORD;
	if ((line->later.changed & bytes) != bytes)
		return trust_in_dump(memory, use);
	/* The freeze has saved it, or a newer window has found it. */
	if (memory->trail->nodes[use->node].flags & NODE_F_PRIVATE)
		return TRUST_PRIVATE;
	return trust_over(TRUST_LINK, memory->trail->nr_nodes - use->node);
}

/* The bytes of @use are those of its access from byte @from on. */
static inline void take(struct memory *memory, struct later_use use, unsigned int from)
{
	struct trail *trail = memory->trail;
	enum trust trust = trust_of(memory, &use);
	size_t before = trail->nr_steps + trail->nr_conflicts;

	if (!trust)
		return;
	trail_use(trail, 2 * use.node + RULE_LATER, trust);
	learn(trail, access_data(trail->nodes, use.node),
	      value_of(line_of(memory, &use), &use) << 8 * from, size_mask(use.size) << 8 * from);
	if (trail->nr_steps + trail->nr_conflicts != before)
		*array_add(memory->uses, memory->nr_uses) = use;
}

void later_use_load(struct memory *memory, u32 index, struct placed_line *line, unsigned int offset)
{
	take(memory, (struct later_use){
		index, line - (struct placed_line *)memory->placed.records, offset,
		memory->trail->nodes[index].size, false
	}, 0);
}

void later_use_constant(struct memory *memory, u32 index)
{
	const struct node *node = &memory->trail->nodes[index];
	u64 key = key_of(memory, node->a);

	if (node->bits.known != ALL_BITS && later_is_read_only(memory->later, key) &&
	    fits_line(node, key))
		later_use_load(memory, index,
			       placed(lines_get(&memory->placed, key & -(u64)LINE_SIZE)),
			       key % LINE_SIZE);
}

static void take_final(struct memory *memory, u32 line)
{
	const u32 *last = lines_at(&memory->placed, line)->last;
	const struct node *nodes = memory->trail->nodes;

	for (unsigned int at = 0, size; at < LINE_SIZE; at += size) {
		u32 node = node_of(last[at]), from = last[at] % sizeof(u64);

		size = 1;
		while (at + size < LINE_SIZE && from + size < sizeof(u64) &&
		       last[at + size] == last[at] + size)
			size++;
		if (node && nodes[node].op != NODE_FILL &&
		    !has_bits(bits_of(nodes, access_data(nodes, node)),
			      size_mask(size) << 8 * from))
			take(memory, (struct later_use){ node, line, at, size, true }, from);
	}
}

void later_use_final(struct memory *memory)
{
	for (u32 line = 0; memory->admitted >= TRUST_FINAL && line < memory->placed.nr; line++)
		take_final(memory, line);
}

void later_use_blame(struct memory *memory, u32 index, u32 where)
{
	*array_add(memory->blames, memory->nr_blames) = (struct blame){ index, max(index, where) };
	memory->trail->marks[index] |= MARK_OUTDATED;
}

static int compare_blames(const void *a, const void *b)
{
	const struct blame *x = a, *y = b;

	return compare_u64(x->node, y->node) ?: compare_u64(x->where, y->where);
}

/* The word had another value until the last place at which this use was contradicted. */
static void cut_at_blame(struct memory *memory, const struct later_use *use)
{
	size_t after = partition_point(i, memory->nr_blames, memory->blames[i].node <= use->node);
	struct placed_line *line = line_of(memory, use);

	if (!after || memory->blames[after - 1].node != use->node)
		return;
	for (unsigned int i = use->offset / GRANULE; i < granule_end(use->offset, use->size); i++)
		line->cut[i] = max(line->cut[i], memory->blames[after - 1].where + 1);
}

void later_use_check(struct memory *memory)
{
	u8 *marks = memory->trail->marks;
	size_t kept = 0;

	array_sort(memory->blames, memory->nr_blames, sizeof(*memory->blames), compare_blames);
	for (size_t i = 0; memory->nr_blames && i < memory->nr_uses; i++)
		if (marks[memory->uses[i].node] & MARK_OUTDATED)
			cut_at_blame(memory, &memory->uses[i]);
	zfree(memory->blames);
	memory->nr_blames = 0;

	for (size_t i = 0; i < memory->nr_uses; i++) {
		const struct later_use *use = &memory->uses[i];

		if (!trust_of(memory, use))
			marks[use->node] |= MARK_OUTDATED;
		else
			memory->uses[kept++] = *use;
	}
	memory->nr_uses = kept;
}
