// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/entries.h"

#define ENTRY_ALIGN	8
/* Well above what a kernel makes. */
#define MAX_STORE_BYTES	(1ULL << 30)

static size_t well_formed(const u8 *data, size_t size)
{
	size_t at = 0;

	while (size - at >= ENTRY_ALIGN) {
		u32 length = *(const u32 *)(data + at);

		if (!length || length % ENTRY_ALIGN || length > size - at)
			break;
		at += length;
	}
	return at;
}

/* A running kernel may have evicted entries while they were being copied. */
static void drop_evicted(struct entries *entries, struct image *image, struct ptlog_store *store,
			 u64 row_phys)
{
	struct ptlog_store now;
	u64 evicted;

	if (!row_phys || !image_get(image, row_phys, &now, sizeof(now)))
		return;
	evicted = now.data_phys == store->data_phys ? now.tail - store->tail : entries->size;
	evicted = min(evicted, entries->size);
	entries->overtaken = evicted;
	entries->size -= evicted;
	memmove(entries->data, entries->data + evicted, entries->size);
	store->lost = now.lost;
	store->lost_tsc = now.lost_tsc;
}

void entries_read(struct entries *entries, struct input *in, struct ptlog_store *store,
		  u64 row_phys, const char *what)
{
	struct image *image = in->image;
	u64 used = store->head - store->tail, start, first;

	*entries = (struct entries){ };
	if (!store->data_phys || !used)
		return;
	if (used > store->size || store->size > min_t(u64, MAX_STORE_BYTES, image->end)) {
		input_note(in, "damaged", "the record of %s was overwritten", what);
		entries->damaged = true;
		return;
	}

	start = store->tail % store->size;
	first = min_t(u64, used, store->size - start);
	entries->data = xmalloc(used);
	entries->size = image_read(image, store->data_phys + start, entries->data, first);
	if (entries->size == first)
		entries->size += image_read(image, store->data_phys, entries->data + first,
					    used - first);
	entries->damaged = entries->size < used;
	if (entries->damaged) {
		image_fail(image, what);
		input_note_failure(in);
	}

	drop_evicted(entries, image, store, row_phys);
	used = entries->size;
	entries->size = well_formed(entries->data, used);
	if (entries->size < used && !entries->damaged) {
		input_note(in, "damaged", "part of %s was overwritten", what);
		entries->damaged = true;
	}
}

const struct ptlog_entry *entries_next(const struct entries *entries, size_t *at)
{
	while (*at < entries->size) {
		const struct ptlog_entry *entry = (const void *)(entries->data + *at);

		*at += entry->size;
		if (entry->size >= sizeof(*entry) && entry->type != PTLOG_ENTRY_PAD)
			return entry;
	}
	return NULL;
}
