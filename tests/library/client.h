/* SPDX-License-Identifier: GPL-2.0 */
/* A client of libptlog that uses all of it, and writes what it finds as lines of fields. */
#ifndef CLIENT_H
#define CLIENT_H

#include <stdarg.h>
#include <stdio.h>

#include "include/libptlog.h"

/**
 * struct use - one use of the library
 * @path: the input
 * @options: how to open it
 * @parts: a letter for each thing to list: Overview, Packets, Branches, Instructions, Calls,
 *	Report, Symbols
 * @limit: the most items to take from one iterator; 0 for all
 * @out: where to write
 * @error: why it failed
 */
struct use {
	const char *path;
	struct ptlog_options options;
	const char *parts;
	unsigned long limit;
	FILE *out;
	struct ptlog_error error;
};

/* The allocation that takes this to 0 fails. */
extern long allocations_left;

/* The C library's own functions, for allocators.c. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t nr, size_t size);
void *__real_reallocarray(void *old, size_t nr, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__real_strdup(const char *text);
int __real_vasprintf(char **text, const char *format, va_list args);

/* These return 0, or -1 with @use->error. The second opens and closes the input too. */
int list_parts(struct use *use, struct ptlog_input *input);
int use_library(struct use *use);

#endif
