/* SPDX-License-Identifier: GPL-2.0 */
/* Reading files, and writing them whole or not at all. */
#ifndef PTLOG_UTIL_FILE_H
#define PTLOG_UTIL_FILE_H

#include "util/out.h"

/**
 * struct outfile - a file that gets its name only once it is complete
 * @out: write here
 * @path: the final name
 * @temp: the name until then; NULL for a pipe or a device, which is written directly
 * @next: the other unfinished files, which exit() and fatal signals remove
 */
struct outfile {
	struct out out;
	char *path;
	char *temp;
	struct outfile *next;
};

/* The mode is 0600, since traces give away kernel addresses. "-" is stdout. */
struct outfile *outfile_create(const char *path);
/* Get the bytes onto the disk. To write several files or none, close all, then commit all. */
int outfile_close(struct outfile *file);
/* Close @file if need be, and name it. Frees it whatever happens, as does outfile_abort(). */
int outfile_commit(struct outfile *file);
void outfile_abort(struct outfile *file);

/* Open for reading. Refuses a directory, and does not wait for a FIFO's writer. */
int file_open(const char *path);
/* Read at @offset, retrying short reads. Returns how many bytes there were. */
size_t file_read_at(int fd, void *buf, size_t size, u64 offset);
/* All of a file of at most @limit bytes, with a NUL after it. @size may be NULL. */
char *file_slurp(const char *path, size_t limit, size_t *size);
/* All of a file, read-only: mapped if it can be, as a pipe cannot. Undo with munmap(). */
int file_map(const char *path, const u8 **data, size_t *size);

#endif
