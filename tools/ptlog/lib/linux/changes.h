/* SPDX-License-Identifier: GPL-2.0 */
/* From the journal's entries to the changes that a decoder replays. */
#ifndef PTLOG_LINUX_CHANGES_H
#define PTLOG_LINUX_CHANGES_H

#include "lib/linux/entries.h"

#define PATCH_MARGIN	((u64)1 << 28)	/* TSC ticks; no patch takes so long to reach every CPU */

/**
 * struct losses - the stretches of code whose history is not whole
 * @pages: single pages, by address
 * @nr_pages: the number of elements in @pages
 * @wide: the few that are longer
 * @nr_wide: the number of elements in @wide
 */
struct losses {
	const struct ptlog_entry_loss **pages;
	size_t nr_pages;
	const struct ptlog_entry_loss **wide;
	size_t nr_wide;
};

/* losses.c */
void losses_read(struct losses *losses, struct input *in, const struct entries *entries);
void losses_free(struct losses *losses);
/* The time before which some of the @len bytes at @addr are not known, or 0. */
u64 losses_until(const struct losses *losses, u64 addr, u32 len);

/* changes.c. Each is NULL if @entry is something else, or is too short. */
const struct ptlog_entry_text *entry_as_text(const struct ptlog_entry *entry);
const struct ptlog_entry_sites *entry_as_sites(const struct ptlog_entry *entry);

void changes_add_text(struct input *in, const struct ptlog_entry_text *text);
/* A folded entry has two places among the others. This adds its first, or its @last. */
void changes_add_sites(struct input *in, const struct ptlog_entry_sites *sites, bool last);

#endif
