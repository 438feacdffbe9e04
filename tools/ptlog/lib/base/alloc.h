/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Allocation that never returns NULL: it calls out_of_memory(), which ends the scope.
 * Bound any size that comes from the input before passing it here.
 */
#ifndef PTLOG_BASE_ALLOC_H
#define PTLOG_BASE_ALLOC_H

#include "lib/base/error.h"

void *xmalloc(size_t size);
void *xmemalign(size_t alignment, size_t size);
/* For an array that is about to be filled: a large one is spared most of its page faults. */
void *xmalloc_huge(size_t nr, size_t size);
void *xcalloc(size_t nr, size_t size);
void *xrealloc(void *old, size_t nr, size_t size);
char *xstrdup(const char *text);
char *xasprintf(const char *fmt, ...) __printf(1, 2);

/* For a pointer that is about to be replaced by an allocation, which may not return. */
#define zfree(pointer)	({ typeof(pointer) *at_ = &(pointer); free(*at_); *at_ = NULL; })

void *array_make_room(void *array, size_t nr, size_t size);

/*
 * Append a zeroed element to @array, which has @nr, and yield its address.
 * The capacity follows from @nr, so the array must have grown only this way.
 */
#define array_add(array, nr) ({						\
	typeof(array) *array_ = &(array);				\
	typeof(nr) *nr_ = &(nr);					\
									\
	*array_ = array_make_room(*array_, *nr_, sizeof(**array_));	\
	*array_ + (*nr_)++;						\
})

/* A list that grows with array_add(), and does not own its strings. */
struct strings {
	const char **items;
	size_t nr;
};

/* qsort() that accepts an empty array at NULL, and is quick on one that is in order. */
void array_sort(void *array, size_t nr, size_t size, int (*cmp)(const void *, const void *));

static inline int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* Many small blocks that are freed together. All zeros is an empty arena. */
struct arena {
	struct arena_block *block;
	size_t left;
};

/* The memory is zeroed, and aligned for pointers. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
/* A string of at most @len bytes of untrusted @text, escaped. */
const char *arena_text(struct arena *arena, const char *text, size_t len);
void arena_free(struct arena *arena);

#endif
