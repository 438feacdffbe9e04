/* SPDX-License-Identifier: GPL-2.0 */
/* A map from the address of a line of memory to a record that begins with a &struct line. */
#ifndef PTLOG_VALUES_LINES_H
#define PTLOG_VALUES_LINES_H

#include "lib/values/later.h"

/**
 * struct line - LINE_SIZE bytes, during a sweep from the oldest node to the newest
 * @key: their address
 * @last: for each byte, the latest access that has it, as byte_of() gives it; or 0
 */
struct line {
	u64 key;
	u32 last[LINE_SIZE];
};

/* Byte number @byte of what the access @node has moved. */
static inline u32 byte_of(u32 node, unsigned int byte)
{
	return node * sizeof(u64) + byte;
}

static inline u32 node_of(u32 byte)
{
	return byte / sizeof(u64);
}

/**
 * struct lines - the map. Unlike a &struct hash_table, it is quick to empty and to go through.
 * @records: in the order in which they were added; they move when one is
 * @record_size: the bytes of each
 * @nr: how many there are
 * @slots: open addressing: 0, or one more than the index of a record
 * @bits: there are 1 << @bits slots, and room for half as many records
 */
struct lines {
	void *records;
	size_t record_size;
	u32 nr;
	u32 *slots;
	unsigned int bits;
};

void lines_init(struct lines *lines, size_t record_size);
void lines_empty(struct lines *lines);
void lines_free(struct lines *lines);
/* The new record is zeroed. */
struct line *lines_add(struct lines *lines, u64 key);

static inline struct line *lines_at(const struct lines *lines, u32 index)
{
	return lines->records + index * lines->record_size;
}

static inline struct line *lines_find(const struct lines *lines, u64 key)
{
	u32 mask = (1U << lines->bits) - 1;

	for (u32 slot = hash_u64(key, lines->bits); lines->slots[slot]; slot = (slot + 1) & mask) {
		struct line *line = lines_at(lines, lines->slots[slot] - 1);

		if (likely(line->key == key))
			return line;
	}
	return NULL;
}

static inline struct line *lines_get(struct lines *lines, u64 key)
{
	return lines_find(lines, key) ?: lines_add(lines, key);
}

#endif
