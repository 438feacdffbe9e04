// SPDX-License-Identifier: GPL-2.0
/* Takes a solved window's stores back, so that later memory is that at the end of the next. */
#include "lib/values/memory.h"

static void undo_load(struct memory *memory, const struct node *node, u64 key)
{
	unsigned int offset = key % LINE_SIZE;
	struct line *line = lines_find(&memory->placed, key - offset);
	u32 bytes = byte_mask(offset, node->size);

	if (line && fits_line(node, key) && (placed(line)->later.changed & bytes) == bytes &&
	    node->bits.known == ALL_BITS) {
		memcpy(placed(line)->later.bytes + offset, &node->bits.value, node->size);
		placed(line)->later.known |= bytes;
	}
}

static void forget(struct placed_line *line, u32 bytes)
{
	line->later.changed |= bytes;
	line->later.known &= ~bytes;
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
		if (line)
			forget(placed(line), byte_mask(offset, size));
		else if (node->op == NODE_STORE)
			later_forget(memory->later, key + done, size);
	}
	if (node->op != NODE_STORE)
		later_forget(memory->later, key, length);
}

/* From here on, @line->later has only what is to be written back. */
static void begin_undo(struct placed_line *line)
{
	line->later.is_stack = line->is_stack;
	line->later.known &= line->later.changed;
	for (unsigned int i = 0; i < GRANULES; i++)
		if (line->cut[i])
			forget(line, byte_mask(i * GRANULE, GRANULE));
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
		const struct node *node = &nodes[nr];
		u64 key = node->op >= NODE_LOAD ? key_of(memory, node->a) : 0;

		if (!key || is_relative(key))
			continue;
		if (node->op == NODE_LOAD)
			undo_load(memory, node, key);
		else if (node_writes(node))
			undo_write(memory, node, key);
	}
	for (u32 i = 0; i < memory->placed.nr; i++) {
		const struct placed_line *line = placed(lines_at(&memory->placed, i));

		if (line->later.changed || line->is_stack)
			later_put(memory->later, line->line.key, &line->later);
	}
}
