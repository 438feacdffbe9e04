// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/base/escape.h"
#include "lib/base/notes.h"

void notes_init(struct notes *notes)
{
	*notes = (struct notes){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void notes_free(struct notes *notes)
{
	arena_free(&notes->arena);
	pthread_mutex_destroy(&notes->lock);
}

static bool has_text(const struct notes *notes, const char *text)
{
	for (size_t i = 0; i < notes->nr; i++) {
		if (!strcmp(notes->all[i].text, text))
			return true;
	}
	return false;
}

void note_add(struct notes *notes, const char *code, const char *fmt, ...)
{
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	sanitize(text);

	scope_lock(&notes->lock);
	if (notes->nr < MAX_NOTES && !has_text(notes, text)) {
		notes->all[notes->nr].code = arena_text(&notes->arena, code, strlen(code));
		notes->all[notes->nr].text = arena_text(&notes->arena, text, sizeof(text));
		__atomic_store_n(&notes->nr, notes->nr + 1, __ATOMIC_RELEASE);
	}
	scope_unlock(&notes->lock);
}

void note_failure(struct notes *notes)
{
	const struct error *error = error_last();

	note_add(notes, error->code, "%s%s%s", error->message, error->remedy[0] ? "; " : "",
		 error->remedy);
}
