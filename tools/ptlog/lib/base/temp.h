/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of what cannot be read where it is. They hold kernel memory, so they
 * have mode 0600 and no name. Pages of zeros take no room in them.
 */
#ifndef PTLOG_BASE_TEMP_H
#define PTLOG_BASE_TEMP_H

#include <sys/types.h>

/* Returns how many of @size bytes it has read, 0 at the end, or -1 after fail(). */
typedef ssize_t temp_source(void *ctx, void *buf, size_t size);

/* A file in $TMPDIR with all that @source gives, or -1. @name is for messages. */
int temp_copy(const char *name, temp_source *source, void *ctx);

/*
 * Write to the file *@fd in $TMPDIR, which is made if that is -1. @what is for messages.
 * Returns 0, or -1 after fail().
 */
int temp_write(int *fd, const char *what, const void *data, size_t size, off_t offset);

#endif
