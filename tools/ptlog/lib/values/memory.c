// SPDX-License-Identifier: GPL-2.0
#include "lib/values/memory.h"

/* No address of either half of the address space has this bit and not the one above it. */
#define RELATIVE	(1ULL << 62)
#define KERNEL_SPACE	(ALL_BITS << 56)
/* No one instruction writes more than a huge page. */
#define RANGE_MAX	(2U << 20)

/**
 * struct placed_line - a line at a known address; each mask has a bit for each GRANULE
 * @line: its accesses so far
 * @stable_from: for each GRANULE, the last node that is known to change it
 * @later: what it holds afterwards, if @has_later
 * @has_later: @later has been fetched
 * @rewritten: the mask of those that change more than once
 * @distrusted: the mask of those whose later values have been contradicted
 * @is_stack: the stack pointer has led to it
 */
struct placed_line {
	struct line line;
	u32 stable_from[GRANULES];
	struct later_line later;
	bool has_later;
	u8 rewritten;
	u8 distrusted;
	bool is_stack;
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

/* Where an access goes, or 0 if that is not to be followed. */
static inline u64 key_of(const struct memory *memory, const struct node *node)
{
	const struct node *nodes = memory->trail->nodes;
	struct bits address = bits_of(nodes, node->a);
	struct ref root;

	if (address.known == ALL_BITS) {
		if (address.value >= KERNEL_SPACE)
			return address.value;
		return memory->is_program && address.value < -KERNEL_SPACE ? address.value : 0;
	}
	root = root_of(nodes, node->a);
	return RELATIVE | (u64)root.node << 32 | ((u32)root.offset ^ 0x80000000);
}

static inline unsigned int granule_mask(unsigned int offset, unsigned int size)
{
	return (2U << (offset + size - 1) / GRANULE) - (1U << offset / GRANULE);
}

#define for_each_granule(i, offset, size) \
	for (unsigned int i = (offset) / GRANULE; i * GRANULE < (offset) + (size); i++)

u64 memory_time(const struct memory *memory, u32 index)
{
	size_t after = partition_point(i, memory->nr_moments, memory->moments[i].node <= index);

	return after ? memory->moments[after - 1].tsc : 0;
}

bool memory_is_tie(const struct memory *memory, u32 older, u32 newer)
{
	const struct node *nodes = memory->trail->nodes;

	return nodes[older].lane != nodes[newer].lane &&
	       memory_time(memory, newer) - memory_time(memory, older) < memory->tie;
}

static inline void revoke_link(struct trail *trail, u32 index)
{
	struct node *node = &trail->nodes[index];

	if (node->flags & NODE_F_USED)
		trail->marks[index] |= MARK_REVOKED;
	node->flags &= ~(NODE_F_USED | NODE_F_DONE);
}

/* Another CPU's access to the same word may have come just after the store @index. */
static void mind_race(struct memory *memory, u32 rival, u32 index)
{
	struct node *nodes = memory->trail->nodes;

	if (!memory_is_tie(memory, rival, index))
		return;
	if (nodes[rival].op == NODE_LOAD) {
		revoke_link(memory->trail, rival);
		nodes[rival].flags |= NODE_F_BANNED;
	} else {
		nodes[index].flags |= NODE_F_BANNED;
	}
}

static inline void note_change(struct placed_line *line, unsigned int granule, u32 index)
{
	u32 *stable_from = &line->stable_from[granule];

	if (*stable_from && *stable_from != index)
		line->rewritten |= 1U << granule;
	*stable_from = max(*stable_from, index);
}

/* The part of a store that lies in one line. */
static inline void store_part(struct memory *memory, u32 index, u64 key, unsigned int size,
			      u32 linkable)
{
	struct line *line = lines_get(lines_for(memory, key), key & -(u64)LINE_SIZE);
	const struct node *nodes = memory->trail->nodes;

	for_each_granule(i, key % LINE_SIZE, size) {
		u32 rival = line->last[i];

		if (rival && unlikely(nodes[rival].lane != nodes[index].lane))
			mind_race(memory, rival, index);
		line->last[i] = linkable;
		if (!is_relative(key))
			note_change(placed(line), i, index);
	}
	if (!is_relative(key) && nodes[index].flags & NODE_F_STACK)
		placed(line)->is_stack = true;
}

static inline void visit_store(struct memory *memory, u32 index, struct node *node, u64 key)
{
	unsigned int room = LINE_SIZE - key % LINE_SIZE;

	node->at = key % LINE_SIZE;
	if (likely(node->size <= room)) {
		store_part(memory, index, key, node->size, index);
	} else {
		store_part(memory, index, key, room, 0);
		store_part(memory, index, key + room, node->size - room, 0);
	}
}

/* How many bytes a fill or a copy writes. If that is unknown, up to a page are in doubt. */
static u64 range_length(const struct node *nodes, const struct node *node, bool *is_exact)
{
	struct bits length = bits_of(nodes, node->b);
	u64 most = length.value | ~length.known;

	*is_exact = length.known == ALL_BITS;
	return min_t(u64, most, *is_exact ? RANGE_MAX : PAGE_BYTES);
}

/* Only the lines that some other access has made are looked at. */
static void visit_range(struct memory *memory, u32 index, const struct node *node, u64 key)
{
	const struct node *nodes = memory->trail->nodes;
	bool is_exact;
	u64 length = range_length(nodes, node, &is_exact);

	for (u64 done = 0, size; done < length; done += size) {
		unsigned int offset = (key + done) % LINE_SIZE;
		struct line *line = lines_find(lines_for(memory, key), key + done - offset);

		size = min_t(u64, length - done, LINE_SIZE - offset);
		if (!line)
			continue;
		for_each_granule(i, offset, size) {
			bool whole = i * GRANULE >= offset && (i + 1) * GRANULE <= offset + size;

			/* A buffer on a stack ends before the words that were pushed. */
			if (!is_exact && nodes[line->last[i]].flags & NODE_F_STACK)
				return;
			line->last[i] = is_exact && whole && node->op == NODE_FILL ? index : 0;
			if (!is_relative(key))
				note_change(placed(line), i, index);
		}
	}
}

/* The earlier access that has all the bytes of the load @node, or 0. */
static inline u32 find_source(const struct node *nodes, const struct node *node,
			      const struct line *line)
{
	u32 source = line->last[node->at / GRANULE];
	const struct node *found = &nodes[source];

	for_each_granule(i, node->at, node->size)
		if (line->last[i] != source)
			return 0;
	if (found->op == NODE_FILL)
		return found->aux ? 0 : source;
	return node->at >= found->at && node->at + node->size <= found->at + found->size ? source : 0;
}

static inline bool may_link(const struct memory *memory, u32 source, u32 index)
{
	const struct node *from = &memory->trail->nodes[source], *to = &memory->trail->nodes[index];

	if (to->flags & NODE_F_BANNED || (from->op != NODE_LOAD && from->flags & NODE_F_BANNED))
		return false;
	if (unlikely(source < memory->gap) &&
	    (!(to->flags & NODE_F_STACK) || memory->trail->nodes[memory->gap].lane == to->lane))
		return false;
	return likely(from->lane == to->lane) || from->op == NODE_LOAD ||
	       !memory_is_tie(memory, source, index);
}

/* A fill tells what a load gets only if all its bytes are alike. */
static void follow_fill(struct trail *trail, u32 index, const struct node *fill)
{
	struct bits data = trail->nodes[fill->c].bits;
	u64 mask = size_mask(fill->size), pattern = (data.value & 0xff) * (ALL_BITS / 0xff);

	if (has_bits(data, mask) && !((data.value ^ pattern) & mask))
		learn(trail, ref_to(index), pattern, size_mask(trail->nodes[index].size));
}

static inline void follow_link(struct trail *trail, u32 index, struct node *node)
{
	const struct node *source = &trail->nodes[node->c];
	struct ref data = access_data(trail->nodes, node->c);
	struct bits stored = bits_of(trail->nodes, data);
	unsigned int shift = 8 * node->aux;
	u64 mask = size_mask(node->size);

	node->flags |= NODE_F_USED;
	trail_use(trail, 2 * index,
		  node->flags & source->flags & NODE_F_STACK ? TRUST_STACK : TRUST_LINK);
	if (unlikely(source->op == NODE_FILL)) {
		follow_fill(trail, index, source);
		return;
	}
	learn(trail, ref_to(index), stored.value >> shift, stored.known >> shift & mask);
	if (has_bits(stored, mask << shift))
		node->flags |= NODE_F_DONE;
	else
		learn(trail, data, node->bits.value << shift, (node->bits.known & mask) << shift);
}

static inline void set_link(struct memory *memory, u32 index, struct node *node, u32 source)
{
	const struct node *nodes = memory->trail->nodes;
	u8 *marks = &memory->trail->marks[index];

	if (source != node->c)
		revoke_link(memory->trail, index);
	else if (node->flags & NODE_F_DONE && !(*marks & MARK_STALE))
		return;
	node->flags &= ~NODE_F_DONE;
	node->c = source;
	node->aux = source ? node->at - nodes[source].at : 0;
	node->b = small(0);
	if (source && node->size == sizeof(u64) && nodes[source].op != NODE_FILL)
		node->b = root_of(nodes, access_data(nodes, source));
	if (source && !(*marks & MARK_REVOKED))
		follow_link(memory->trail, index, node);
}

/* The trust that the access @index may have in later memory; TRUST_CODE for none at all. */
static inline enum trust later_trust(struct memory *memory, u32 index, struct placed_line *line,
				     unsigned int offset)
{
	const struct node *node = &memory->trail->nodes[index];
	unsigned int granules = granule_mask(offset, node->size);
	u32 bytes = byte_mask(offset, node->size);
	bool is_constant = later_is_read_only(memory->later, line->line.key);

	if (line->distrusted & granules || (index < memory->last_gap && !is_constant))
		return TRUST_CODE;
	for_each_granule(i, offset, node->size)
		if (index < line->stable_from[i])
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
	if ((line->later.changed & bytes) == bytes)
		return TRUST_LINK;
	/* What changed often while the trace ran has changed again since. */
	return line->is_stack || line->rewritten & granules ? TRUST_CODE : TRUST_DUMP;
}

static inline void take_later(struct memory *memory, u32 index, struct placed_line *line,
			      unsigned int offset)
{
	enum trust trust = later_trust(memory, index, line, offset);
	unsigned int size = memory->trail->nodes[index].size;
	u64 value = 0;

	if (!trust)
		return;
	memcpy(&value, line->later.bytes + offset, size);
	trail_use(memory->trail, 2 * index + RULE_LATER, trust);
	learn(memory->trail, access_data(memory->trail->nodes, index), value, size_mask(size));
}

static inline bool fits_line(const struct node *node, u64 key)
{
	return key && key % LINE_SIZE + node->size <= LINE_SIZE;
}

static inline void visit_load(struct memory *memory, u32 index, struct node *node, u64 key)
{
	const struct node *nodes = memory->trail->nodes;
	struct line *line;
	u32 source;

	if (unlikely(!fits_line(node, key))) {
		set_link(memory, index, node, 0);
		return;
	}
	line = lines_get(lines_for(memory, key), key & -(u64)LINE_SIZE);
	node->at = key % LINE_SIZE;
	source = find_source(nodes, node, line);
	set_link(memory, index, node, source && may_link(memory, source, index) ? source : 0);
	if (!node->c || nodes[source].size == node->size) {
		for_each_granule(i, node->at, node->size)
			line->last[i] = index;
	}
	if (is_relative(key))
		return;
	placed(line)->is_stack |= node->flags & NODE_F_STACK;
	if (memory->uses_later && node->bits.known != ALL_BITS)
		take_later(memory, index, placed(line), node->at);
}

void memory_begin_sweep(struct memory *memory)
{
	for (u32 i = 0; i < memory->placed.nr; i++) {
		struct line *line = lines_at(&memory->placed, i);

		memset(line->last, 0, sizeof(line->last));
	}
	lines_empty(&memory->relative);
	memory->gap = 0;
}

void memory_forwards(struct memory *memory, u32 index)
{
	struct node *node = &memory->trail->nodes[index];
	u64 key = key_of(memory, node);

	if (node->op == NODE_LOAD) {
		visit_load(memory, index, node, key);
	} else if (node->op == NODE_GAP) {
		memory->gap = index;
		memory->last_gap = max(memory->last_gap, index);
	} else if (key && node->op == NODE_STORE) {
		visit_store(memory, index, node, key);
	} else if (key) {
		visit_range(memory, index, node, key);
	}
}

/* The line of an access at a known address, or NULL. */
static inline struct placed_line *line_of(struct memory *memory, u32 index, unsigned int *offset)
{
	const struct node *node = &memory->trail->nodes[index];
	u64 key = key_of(memory, node);

	*offset = key % LINE_SIZE;
	if (is_relative(key) || !fits_line(node, key))
		return NULL;
	return placed(lines_find(&memory->placed, key - *offset));
}

void memory_backwards(struct memory *memory, u32 index)
{
	struct node *nodes = memory->trail->nodes, *node = &nodes[index];
	struct placed_line *line;
	unsigned int offset;

	if (node->op == NODE_LOAD) {
		if (node->c && !(memory->trail->marks[index] & MARK_REVOKED))
			follow_link(memory->trail, index, node);
	} else if (node->op == NODE_STORE && memory->uses_later &&
		   !has_bits(bits_of(nodes, node->b), size_mask(node->size))) {
		line = line_of(memory, index, &offset);
		if (line && line->stable_from[offset / GRANULE] == index)
			take_later(memory, index, line, offset);
	}
}

void memory_read_only(struct memory *memory, u32 index)
{
	const struct node *node = &memory->trail->nodes[index];
	struct bits address = bits_of(memory->trail->nodes, node->a);

	if (address.known == ALL_BITS && later_is_read_only(memory->later, address.value) &&
	    fits_line(node, address.value))
		take_later(memory, index,
			   placed(lines_get(&memory->placed, address.value & -(u64)LINE_SIZE)),
			   address.value % LINE_SIZE);
}

bool memory_allows_later(void *memory, u32 index)
{
	unsigned int offset;
	struct placed_line *line = line_of(memory, index, &offset);

	return line && later_trust(memory, index, line, offset);
}

void memory_distrust(struct memory *memory, u32 index)
{
	unsigned int offset;
	struct placed_line *line = line_of(memory, index, &offset);

	if (line)
		line->distrusted |= granule_mask(offset, memory->trail->nodes[index].size);
}

static void undo_load(struct memory *memory, u32 index)
{
	const struct node *node = &memory->trail->nodes[index];
	unsigned int offset;
	struct placed_line *line = line_of(memory, index, &offset);
	u32 bytes = byte_mask(offset, node->size);

	if (line && (line->later.changed & bytes) == bytes && node->bits.known == ALL_BITS) {
		memcpy(line->later.bytes + offset, &node->bits.value, node->size);
		line->later.known |= bytes;
	}
}

static void undo_write(struct memory *memory, const struct node *node, u64 key)
{
	bool is_exact;
	u64 length = node->op == NODE_STORE ? node->size :
					      range_length(memory->trail->nodes, node, &is_exact);

	for (u64 done = 0, size; done < length; done += size) {
		unsigned int offset = (key + done) % LINE_SIZE;
		struct line *line = lines_find(&memory->placed, key + done - offset);

		size = min_t(u64, length - done, LINE_SIZE - offset);
		if (line) {
			placed(line)->later.changed |= byte_mask(offset, size);
			placed(line)->later.known &= ~byte_mask(offset, size);
		}
	}
	if (node->op != NODE_STORE)
		later_forget(memory->later, key, length);
}

/* From here on, @line->later has only what is to be written back. */
static void begin_undo(struct placed_line *line)
{
	line->later.is_stack = line->is_stack;
	line->later.known &= line->later.changed;
	for (unsigned int i = 0; i < GRANULES; i++) {
		if (line->distrusted >> i & 1) {
			line->later.changed |= byte_mask(i * GRANULE, GRANULE);
			line->later.known &= ~byte_mask(i * GRANULE, GRANULE);
		}
	}
}

void memory_undo(struct memory *memory, u32 nr)
{
	const struct node *nodes = memory->trail->nodes;

	if (memory->last_gap) {
		later_cut_off(memory->later);
		return;
	}
	for (u32 i = 0; i < memory->placed.nr; i++)
		begin_undo(placed(lines_at(&memory->placed, i)));
	while (--nr) {
		u64 key = node_writes(&nodes[nr]) ? key_of(memory, &nodes[nr]) : 0;

		if (nodes[nr].op == NODE_LOAD)
			undo_load(memory, nr);
		else if (key && !is_relative(key))
			undo_write(memory, &nodes[nr], key);
	}
	for (u32 i = 0; i < memory->placed.nr; i++) {
		const struct placed_line *line = placed(lines_at(&memory->placed, i));

		if (line->later.changed || line->is_stack)
			later_put(memory->later, line->line.key, &line->later);
	}
}

void memory_reset(struct memory *memory)
{
	lines_empty(&memory->placed);
	memory->last_gap = 0;
	memory->uses_later = false;
}

void memory_init(struct memory *memory, struct trail *trail, struct later_memory *later)
{
	*memory = (struct memory){ .trail = trail, .later = later };
	lines_init(&memory->placed, sizeof(struct placed_line));
	lines_init(&memory->relative, sizeof(struct line));
}

void memory_free(struct memory *memory)
{
	lines_free(&memory->placed);
	lines_free(&memory->relative);
}
