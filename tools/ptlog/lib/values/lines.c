// SPDX-License-Identifier: GPL-2.0
#include "lib/values/lines.h"

#define FIRST_BITS	10

static void enter(struct lines *lines, u32 index)
{
	u32 slot = hash_u64(lines_at(lines, index)->key, lines->bits);

	while (lines->slots[slot])
		slot = (slot + 1) & ((1U << lines->bits) - 1);
	lines->slots[slot] = index + 1;
}

static void resize(struct lines *lines, unsigned int bits)
{
	lines->records = xrealloc(lines->records, 1UL << (bits - 1), lines->record_size);
	zfree(lines->slots);
	lines->slots = xcalloc(1UL << bits, sizeof(*lines->slots));
	lines->bits = bits;
	for (u32 i = 0; i < lines->nr; i++)
		enter(lines, i);
}

void lines_init(struct lines *lines, size_t record_size)
{
	*lines = (struct lines){ .record_size = record_size };
	resize(lines, FIRST_BITS);
}

void lines_empty(struct lines *lines)
{
	memset(lines->slots, 0, sizeof(*lines->slots) << lines->bits);
	lines->nr = 0;
}

void lines_free(struct lines *lines)
{
	free(lines->records);
	free(lines->slots);
}

struct line *lines_add(struct lines *lines, u64 key)
{
	struct line *line;

	if (lines->nr == 1U << (lines->bits - 1))
		resize(lines, lines->bits + 1);
	line = memset(lines_at(lines, lines->nr), 0, lines->record_size);
	line->key = key;
	enter(lines, lines->nr++);
	return line;
}
