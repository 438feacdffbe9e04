/* SPDX-License-Identifier: GPL-2.0 */
/* The entries of one store of the journal. */
#ifndef PTLOG_LINUX_ENTRIES_H
#define PTLOG_LINUX_ENTRIES_H

#include "lib/linux/read.h"

/**
 * struct entries - a copy of them, oldest first
 * @data: to be freed
 * @size: bytes of whole, well-formed entries
 * @damaged: newer ones could not be read
 * @overtaken: a running kernel took older ones out while they were being copied
 */
struct entries {
	u8 *data;
	size_t size;
	bool damaged;
	bool overtaken;
};

/* @row_phys is where @store lies, which is brought up to date; 0 if it cannot change. */
void entries_read(struct entries *entries, struct input *in, struct ptlog_store *store,
		  u64 row_phys, const char *what);

/* The first entry from *@at on that is no padding, or NULL. Moves *@at past it. */
const struct ptlog_entry *entries_next(const struct entries *entries, size_t *at);

static inline const void *entry_of_size(const struct ptlog_entry *entry, size_t size)
{
	return entry->size >= size ? entry : NULL;
}

/* @entry as a struct @type, or NULL if it is too short for one. */
#define entry_as(entry, type)	entry_of_size(entry, sizeof(struct type))

#endif
