/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a dump, whether they lie in its file in order or flattened. */
#ifndef PTLOG_MEMORY_DUMP_FILE_H
#define PTLOG_MEMORY_DUMP_FILE_H

#include "lib/base/base.h"

#define FLAT_MAGIC	"makedumpfile"

/**
 * struct extent - a stretch of a flattened dump
 * @start: its offset in the dump
 * @end: the offset after its last byte
 * @at: where it is in the file
 */
struct extent {
	u64 start;
	u64 end;
	u64 at;
};

/**
 * struct dump_file - one file of a dump
 * @name: for messages
 * @fd: the open file
 * @size: the length of the dump; for a flattened one, as "makedumpfile -R" would write it
 * @flattened: it is read through @extents
 * @cut: it is flattened, and lacks the mark of its end
 * @extents: in order, and without overlaps
 * @nr_extents: the number of elements in @extents
 */
struct dump_file {
	const char *name;
	int fd;
	u64 size;
	bool flattened;
	bool cut;
	struct extent *extents;
	size_t nr_extents;
};

/* Takes over @fd. Call dump_file_close() even if it fails. */
int dump_file_open(struct dump_file *file, const char *name, int fd);
void dump_file_close(struct dump_file *file);
bool dump_file_has_magic(const struct dump_file *file, const char *magic);

/* How many bytes there were before the first one that the file lacks. */
size_t dump_file_read(const struct dump_file *file, void *buf, size_t size, u64 offset);
/* The same for a table, in which what a flattened dump's writer has skipped is zeros. */
size_t dump_file_read_table(const struct dump_file *file, void *buf, size_t size, u64 offset);
/* The first offset from @offset on that is in no hole, or INT64_MAX. */
u64 dump_file_next(const struct dump_file *file, u64 offset);

/* flattened.c: find the extents of a file of @file->size bytes, and set the dump's size. */
int flattened_index(struct dump_file *file);

#endif
