/* SPDX-License-Identifier: GPL-2.0 */
/* Notes: trouble with an input that did not make it useless, kept for whoever asks. */
#ifndef PTLOG_BASE_NOTES_H
#define PTLOG_BASE_NOTES_H

#include "include/libptlog.h"
#include "lib/base/base.h"

#define MAX_NOTES	32

/**
 * struct notes - a list of them, to which any thread may add
 * @all: oldest first. A note does not move or change once it is there.
 * @nr: how many; read it with notes_count()
 * @lock: held to add one
 * @arena: their strings
 */
struct notes {
	struct ptlog_note all[MAX_NOTES];
	size_t nr;
	pthread_mutex_t lock;
	struct arena arena;
};

void notes_init(struct notes *notes);
void notes_free(struct notes *notes);

/* @code is a word like that of an error. A note that is there already is not added again. */
void note_add(struct notes *notes, const char *code, const char *fmt, ...) __printf(3, 4);
/* Turn the latest failure into a note. */
void note_failure(struct notes *notes);

static inline size_t notes_count(const struct notes *notes)
{
	return __atomic_load_n(&notes->nr, __ATOMIC_ACQUIRE);
}

#endif
