/* SPDX-License-Identifier: GPL-2.0 */
/* Compressed files and archives, through libarchive. */
#ifndef PTLOG_BASE_PACKED_H
#define PTLOG_BASE_PACKED_H

#include <linux/types.h>
#include <sys/types.h>

enum packing {
	PACKING_NONE,
	PACKING_COMPRESSED,	/* gzip, bzip2, xz, lz4 or zstd */
	PACKING_ARCHIVE,	/* tar or zip, compressed or not */
};

/**
 * struct packed - a file that is being unpacked
 * @packing: what libarchive takes it for
 * @member: in an archive, the path of the regular file that is being read; NULL after the last
 * @damage: libarchive's words for why the bytes ended early, or ""
 * @name: for messages
 * @library: libarchive, as dlopen() gives it
 * @archive: its reader
 * @entry: its description of the member
 * @fd: the file, or -1 if the bytes are in memory
 * @done: how many bytes of this member have been read
 * @room: during packed_copy(), how many more bytes may be unpacked
 */
struct packed {
	enum packing packing;
	const char *member;
	char damage[128];
	const char *name;
	void *library;
	struct archive *archive;
	struct archive_entry *entry;
	int fd;
	u64 done;
	u64 *room;
};

/*
 * Both go to the first member, and need packed_close() only if they succeed.
 * @fd is at its start, and is left there.
 */
int packed_open(struct packed *packed, const char *name, int fd);
int packed_open_memory(struct packed *packed, const char *name, const void *data, size_t size);
void packed_close(struct packed *packed);

/* Go to an archive's next member. */
void packed_next(struct packed *packed);
/* The next bytes, unpacked: fewer than @size only at the end, or with @packed->damage. */
size_t packed_read(struct packed *packed, void *buf, size_t size);

/*
 * Fill @head with the first bytes of the compressed file @fd, unpacked, and pad it
 * with zeros. It is left alone if @fd is not compressed, which @packing tells.
 */
int packed_peek(const char *name, int fd, void *head, size_t size, enum packing *packing);

/* The most that a packed file of @size bytes may hold. No dump compresses better. */
u64 packed_limit(u64 size);
/* A temporary file with the unpacked bytes, or -1. It takes their number from @room. */
int packed_copy(struct packed *packed, u64 *room);

#endif
