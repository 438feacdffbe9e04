/* SPDX-License-Identifier: GPL-2.0 */
/* Reading files. */
#ifndef PTLOG_BASE_FILE_H
#define PTLOG_BASE_FILE_H

#include <sys/types.h>

#include "lib/base/out.h"

static inline bool is_stdin(const char *path)
{
	return !strcmp(path, "-");
}

/* Whether @path is standard input or a pipe, and so cannot be opened a second time. */
bool is_pipe(const char *path);
/* Open for reading; "-" is stdin. Refuses a directory, and does not wait for a FIFO's writer. */
int file_open(const char *path);
/* Say why @path did not open, from errno. Returns -1. */
int fail_open(const char *path);
/* Like read(), but it waits for a FIFO's first writer, and goes on after a signal. */
ssize_t file_read(int fd, void *buf, size_t size);
/* Read at @offset, retrying short reads. Returns how many bytes there were. */
size_t file_read_at(int fd, void *buf, size_t size, u64 offset);
/* All of a file of at most @limit bytes, with a NUL after it. @size may be NULL. */
char *file_slurp(const char *path, size_t limit, size_t *size);
/* The same for a text, which may have a byte order mark and be UTF-16. It comes as UTF-8. */
char *file_slurp_text(const char *path, size_t limit, size_t *size);
/* Map all of a file, read-only, and close it. Undo with munmap(). */
int file_map(const char *name, int fd, const u8 **data, size_t *size);

#endif
