// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/mman.h>

#include "lib/base/base.h"
#include "lib/base/escape.h"

#define ARENA_BLOCK	(64 * 1024UL)
#define ARRAY_FIRST	8UL
#define HUGE_PAGE	(2UL << 20)
#define TEXT_MAX	2048UL

struct arena_block {
	struct arena_block *previous;
	char data[];
};

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ?: 1));
}

void *xmemalign(size_t alignment, size_t size)
{
	return checked(aligned_alloc(alignment, size));
}

void *xmalloc_huge(size_t nr, size_t size)
{
	size_t bytes = round_up(nr * size, HUGE_PAGE);
	void *memory;

	if (nr * size < 2 * HUGE_PAGE)
		return xmalloc(nr * size);
	memory = xmemalign(HUGE_PAGE, bytes);
	madvise(memory, bytes, MADV_HUGEPAGE);
	return memory;
}

void *xcalloc(size_t nr, size_t size)
{
	return checked(calloc(nr ?: 1, size ?: 1));
}

void *xrealloc(void *old, size_t nr, size_t size)
{
	return checked(reallocarray(old, nr ?: 1, size ?: 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xasprintf(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}

void *array_make_room(void *array, size_t nr, size_t size)
{
	if (!nr)
		array = xrealloc(array, ARRAY_FIRST, size);
	else if (nr >= ARRAY_FIRST && !(nr & (nr - 1)))
		array = xrealloc(array, 2 * nr, size);
	memset(array + nr * size, 0, size);
	return array;
}

void array_sort(void *array, size_t nr, size_t size, int (*cmp)(const void *, const void *))
{
	for (size_t i = 1; i < nr; i++) {
		if (cmp(array + (i - 1) * size, array + i * size) > 0) {
			qsort(array, nr, size, cmp);
			return;
		}
	}
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = round_up(size, sizeof(void *));
	if (!arena->block || size > arena->left) {
		struct arena_block *block = xcalloc(1, sizeof(*block) + max(size, ARENA_BLOCK));

		arena->left = max(size, ARENA_BLOCK);
		block->previous = arena->block;
		arena->block = block;
	}
	arena->left -= size;
	return arena->block->data + arena->left;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return memcpy(arena_alloc(arena, size), data, size);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}

const char *arena_text(struct arena *arena, const char *text, size_t len)
{
	char safe[ESCAPE_MAX * TEXT_MAX];

	len = escape_text(safe, text, strnlen(text, min(len, TEXT_MAX)));
	return memcpy(arena_alloc(arena, len + 1), safe, len);
}

void arena_free(struct arena *arena)
{
	while (arena->block) {
		struct arena_block *block = arena->block;

		arena->block = block->previous;
		free(block);
	}
}
