// SPDX-License-Identifier: GPL-2.0
/* Links each load to the accesses before it that have its bytes, and carries bits both ways. */
#include "lib/values/memory.h"

/* For nodes of two lanes: whether the clock cannot tell that @older came first. */
static bool is_tie(const struct memory *memory, u32 older, u32 newer)
{
	return memory_time(memory, newer) - memory_time(memory, older) < memory->tie;
}

static inline void revoke_links(struct trail *trail, u32 index)
{
	struct node *node = &trail->nodes[index];

	if (node->flags & NODE_F_USED)
		trail->marks[index] |= MARK_REVOKED;
	node->flags &= ~NODE_F_USED;
}

void link_mind_race(struct memory *memory, u32 rival, u32 index)
{
	struct node *nodes = memory->trail->nodes;

	if (!is_tie(memory, rival, index))
		return;
	if (nodes[rival].op == NODE_LOAD) {
		revoke_links(memory->trail, rival);
		nodes[rival].flags |= NODE_F_BANNED;
	} else {
		nodes[index].flags |= NODE_F_BANNED;
	}
}

bool link_read_last(struct memory *memory, u64 key, unsigned int size, u32 *last)
{
	u32 any = 0;

	for (unsigned int done = 0, part; done < size; done += part) {
		unsigned int offset = (key + done) % LINE_SIZE;
		const struct line *line = lines_find(lines_for(memory, key), key + done - offset);

		part = min(size - done, LINE_SIZE - offset);
		for (unsigned int i = 0; i < part; i++) {
			last[done + i] = line ? line->last[offset + i] : 0;
			any |= last[done + i];
		}
	}
	return any;
}

/* Whether the word at @offset in @line has changed between two of its accesses, or may have. */
static inline bool has_changed(const struct memory *memory, const struct placed_line *line,
			       unsigned int offset, u32 older, u32 newer)
{
	u32 cut = line->cut[offset / GRANULE], writer = line->writer[offset / GRANULE];

	return (older < cut && cut <= newer) ||
	       (writer && !line->is_stack && memory->blind[writer] > older);
}

static inline bool is_private(const struct node *a, const struct node *b)
{
	return a->flags & b->flags & NODE_F_PRIVATE;
}

static inline bool may_link(const struct memory *memory, u32 source, u32 index,
			    const struct placed_line *line, unsigned int offset)
{
	const struct node *from = &memory->trail->nodes[source], *to = &memory->trail->nodes[index];

	if (!source || (memory->admitted < TRUST_LINK && !is_private(from, to)) ||
	    (from->op != NODE_LOAD && from->flags & NODE_F_BANNED) ||
	    (line && has_changed(memory, line, offset, source, index)))
		return false;
	/* Something has been pushed there since, at an address that was not known. */
	if (from->flags & NODE_F_POP && to->flags & NODE_F_STACK)
		return false;
	/* A gap of another CPU spares this one's stack. */
	if (unlikely(source < memory->gap) &&
	    (!(to->flags & NODE_F_STACK) || source < memory->lane_gaps[to->lane]))
		return false;
	return likely(from->lane == to->lane) || from->op == NODE_LOAD ||
	       !is_tie(memory, source, index);
}

/* Returns whether the source has all the bits of the piece. */
static inline bool follow_piece(struct trail *trail, u32 index, struct piece piece)
{
	struct node *node = &trail->nodes[index];
	const struct node *source = &trail->nodes[node_of(piece.source)];
	struct ref data = access_data(trail->nodes, node_of(piece.source));
	struct bits stored = bits_of(trail->nodes, data);
	unsigned int from = 8 * (piece.source % sizeof(u64)), to = 8 * piece.at;
	u64 mask = size_mask(piece.size);

	node->flags |= NODE_F_USED;
	trail->source = node_of(piece.source);
	trail_use(trail, 2 * index, is_private(node, source) ? TRUST_PRIVATE :
				    trust_over(TRUST_LINK, index - trail->source));
	/* A fill tells what a load gets only if all its bytes are alike. */
	if (unlikely(source->op == NODE_FILL)) {
		if (is_uniform(stored, source->size))
			learn(trail, ref_to(index), (stored.value & 0xff) * (ALL_BITS / 0xff),
			      mask << to);
		return has_bits(stored, size_mask(source->size));
	}
	learn(trail, ref_to(index), stored.value >> from << to,
	      (stored.known >> from & mask) << to);
	if (has_bits(stored, mask << from))
		return true;
	learn(trail, data, node->bits.value >> to << from, (node->bits.known >> to & mask) << from);
	return false;
}

static inline void follow_links(struct memory *memory, u32 index, struct node *node)
{
	bool is_done = true;

	if (memory->trail->marks[index] & MARK_REVOKED || !(node->c || node->flags & NODE_F_PIECED))
		return;
	if (likely(node->c)) {
		is_done = follow_piece(memory->trail, index, (struct piece){
			byte_of(node->c, node->aux), 0, node->size, true
		});
	} else {
		const struct piece *piece = &memory->pieces[node->b.offset];

		do
			is_done &= follow_piece(memory->trail, index, *piece);
		while (!piece++->is_last);
	}
	if (is_done)
		memory->trail->marks[index] |= MARK_DONE;
}

static inline void set_root(const struct trail *trail, struct node *node)
{
	const struct node *nodes = trail->nodes;

	if (node->size == sizeof(u64) && nodes[node->c].op != NODE_FILL)
		node->b = root_of(nodes, access_data(nodes, node->c));
}

/*
 * Returns whether there is work to do on the load @index, which now has these @links.
 * A ban lasts for as long as they stay the same.
 */
static inline bool set_links(struct trail *trail, u32 index, struct node *node, u32 links)
{
	u32 data = node->c ? access_data(trail->nodes, node->c).node : 0;

	if (links != node->links) {
		revoke_links(trail, index);
		node->flags &= ~NODE_F_BANNED;
	} else if (node->c && (node->flags & (NODE_F_USED | NODE_F_BANNED)) == NODE_F_USED &&
		   !((trail->marks[index] | trail->marks[data]) & MARK_NEWS)) {
		set_root(trail, node);
		return false;
	}
	trail->marks[index] &= ~MARK_DONE;
	node->flags &= ~NODE_F_PIECED;
	node->links = links;
	node->b = small(0);
	node->c = 0;
	return !(node->flags & NODE_F_BANNED);
}

/* All the bytes of the load are those of one access, from @source on; or of none, with 0. */
static inline void link_whole(struct memory *memory, u32 index, struct node *node, u32 source)
{
	if (!set_links(memory->trail, index, node, source) || !source)
		return;
	node->c = node_of(source);
	node->aux = source % sizeof(u64);
	set_root(memory->trail, node);
	follow_links(memory, index, node);
}

/* How many of @size bytes, from @last on, belong to one access. */
static inline unsigned int run_length(const struct node *nodes, const u32 *last, unsigned int size)
{
	u32 stride = *last && nodes[node_of(*last)].op != NODE_FILL;
	unsigned int length = 1;

	while (length < size && last[length] == *last + stride * length &&
	       node_of(last[length]) == node_of(*last))
		length++;
	return length;
}

static void link_pieces(struct memory *memory, u32 index, struct node *node, const u32 *last,
			const struct placed_line *line, unsigned int offset)
{
	size_t first = memory->nr_pieces;
	u32 links = 0;

	for (unsigned int at = 0, size; at < node->size; at += size) {
		size = run_length(memory->trail->nodes, last + at, node->size - at);
		if (!may_link(memory, node_of(last[at]), index, line, (offset + at) % LINE_SIZE))
			continue;
		if (size == node->size) {
			link_whole(memory, index, node, *last);
			return;
		}
		*array_add(memory->pieces, memory->nr_pieces) =
			(struct piece){ last[at], at, size, false };
		links = ((links ^ last[at]) + at + 8 * size) * (u32)GOLDEN_RATIO | 1U << 31;
	}
	if (links)
		memory->pieces[memory->nr_pieces - 1].is_last = true;
	if (!set_links(memory->trail, index, node, links))
		return;
	node->b = small(first);
	node->flags |= links ? NODE_F_PIECED : 0;
	follow_links(memory, index, node);
}

static inline bool is_one_access(const u32 *last, unsigned int size)
{
	u32 differ = (*last % sizeof(u64) + size - 1) / sizeof(u64);

	for (unsigned int i = 1; i < size; i++)
		differ |= last[i] ^ (*last + i);
	return !differ;
}

static inline void load_in_line(struct memory *memory, u32 index, struct node *node, u64 key,
				unsigned int size)
{
	struct line *line = lines_get(lines_for(memory, key), key & -(u64)LINE_SIZE);
	struct placed_line *known = is_relative(key) ? NULL : placed(line);
	unsigned int offset = key % LINE_SIZE;
	u32 *last = line->last + offset;

	if (likely(is_one_access(last, size)))
		link_whole(memory, index, node,
			   may_link(memory, node_of(*last), index, known, offset) ? *last : 0);
	else
		link_pieces(memory, index, node, last, known, offset);

	/* A look at a part of a word leaves the word whole. */
	if (!node->c || size == sizeof(u64) || memory->trail->nodes[node->c].size <= size) {
		for (unsigned int i = 0; i < size; i++)
			last[i] = byte_of(index, i);
	}
	if (!known)
		return;
	known->is_stack |= node->flags & NODE_F_STACK;
	if (memory->admitted >= TRUST_DUMP && node->bits.known != ALL_BITS)
		later_use_load(memory, index, known, offset);
}

void link_load(struct memory *memory, u32 index, struct node *node, u64 key)
{
	u32 last[sizeof(u64)];

	if (likely(fits_line(node, key) && node->size == sizeof(u64)))
		load_in_line(memory, index, node, key, sizeof(u64));
	else if (fits_line(node, key))
		load_in_line(memory, index, node, key, node->size);
	else if (key && link_read_last(memory, key, node->size, last))
		link_pieces(memory, index, node, last, NULL, 0);
	else
		link_whole(memory, index, node, 0);
}

void link_backwards(struct memory *memory, u32 index)
{
	follow_links(memory, index, &memory->trail->nodes[index]);
}
