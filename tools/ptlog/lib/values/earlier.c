// SPDX-License-Identifier: GPL-2.0
#include "lib/values/earlier.h"

/**
 * struct earlier_line - each mask has a bit for each byte
 * @line: its key
 * @wanted: the bytes that are still looked for
 * @known: those that have been found
 * @bytes: their values
 */
struct earlier_line {
	struct line line;
	u32 wanted;
	u32 known;
	u8 bytes[LINE_SIZE];
};

static struct earlier_line *line_at(const struct lines *earlier, u32 index)
{
	return (struct earlier_line *)lines_at(earlier, index);
}

void earlier_init(struct lines *earlier, const struct window *window)
{
	lines_init(earlier, sizeof(struct earlier_line));
	for (u32 i = 1; !window->memory.last_gap && i < window->graph.nr; i++) {
		const struct node *node = &window->graph.nodes[i];
		struct earlier_line *line;
		u64 key;

		if (node->op != NODE_LOAD || node->bits.known == ALL_BITS || node->c)
			continue;
		key = key_of(&window->memory, node->a);
		if (!key || is_relative(key))
			continue;
		line = (struct earlier_line *)lines_get(earlier, key & -(u64)LINE_SIZE);
		line->wanted |= byte_mask(key % LINE_SIZE, node->size);
	}
}

/* False if the byte at @offset in @line is unknown at the end of the window. */
static bool last_value(const struct memory *memory, const struct placed_line *line,
		       unsigned int offset, u8 *value)
{
	const struct node *nodes = memory->trail->nodes;
	u32 last = line->line.last[offset], index = node_of(last);
	u32 writer = line->writer[offset / GRANULE];
	struct bits bits = bits_of(nodes, access_data(nodes, index));
	unsigned int byte = nodes[index].op == NODE_FILL ? 0 : last % sizeof(u64);

	*value = bits.value >> 8 * byte;
	if (index <= memory->last_gap || index < line->cut[offset / GRANULE] ||
	    (writer && index < memory->blind[writer]))
		return false;
	if (nodes[index].op == NODE_FILL)
		return is_uniform(bits, nodes[index].size);
	return has_bits(bits, 0xffULL << 8 * byte);
}

static void take_line(struct earlier_line *to, const struct memory *memory,
		      const struct placed_line *line)
{
	for (u32 left = to->wanted; left; left &= left - 1) {
		unsigned int offset = __builtin_ctz(left), granule = offset / GRANULE;

		if (last_value(memory, line, offset, &to->bytes[offset]))
			to->known |= 1U << offset;
		else if (!line->stable_from[granule] && !line->cut[granule] && !memory->last_gap)
			continue;
		to->wanted &= ~(1U << offset);
	}
}

void earlier_take(struct lines *earlier, const struct window *window)
{
	for (u32 i = 0; i < earlier->nr; i++) {
		struct earlier_line *to = line_at(earlier, i);

		take_line(to, &window->memory,
			  placed(lines_find(&window->memory.placed, to->line.key)));
	}
}

static void store_line(const struct earlier_line *line, struct graph *graph)
{
	for (unsigned int offset = 0, size; offset < LINE_SIZE; offset += size ?: 1) {
		struct ref address, data;
		u64 value = 0;

		size = min_t(unsigned int, __builtin_ctzll(~(u64)(line->known >> offset)),
			     sizeof(value) - offset % sizeof(value));
		if (!size)
			continue;
		memcpy(&value, line->bytes + offset, size);
		graph_make_room(graph);
		address = graph_constant(graph, line->line.key + offset);
		data = graph_constant(graph, value);
		graph_add(graph, NODE_STORE, size, address, data, 0);
	}
}

void earlier_store(const struct lines *earlier, struct window *window)
{
	window_begin_step(window, 0, &(struct cpu){ }, STEP_EDGE, NULL);
	for (u32 i = 0; i < earlier->nr; i++)
		store_line(line_at(earlier, i), &window->graph);
}
