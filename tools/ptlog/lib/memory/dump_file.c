// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/memory/dump_file.h"

#define MAGIC_SIZE	16

/* The first extent that ends after @offset, or NULL. */
static const struct extent *extent_from(const struct dump_file *file, u64 offset)
{
	size_t next = partition_point(i, file->nr_extents, file->extents[i].end <= offset);

	return next < file->nr_extents ? &file->extents[next] : NULL;
}

size_t dump_file_read(const struct dump_file *file, void *buf, size_t size, u64 offset)
{
	size_t done = 0, got = 1;

	if (!file->flattened)
		return file_read_at(file->fd, buf, size, offset);

	for (; done < size && got; done += got, offset += got) {
		const struct extent *extent = extent_from(file, offset);

		if (!extent || extent->start > offset)
			break;
		got = file_read_at(file->fd, buf + done, min(size - done, extent->end - offset),
				   extent->at + offset - extent->start);
	}
	return done;
}

u64 dump_file_next(const struct dump_file *file, u64 offset)
{
	const struct extent *extent;
	off_t data;

	if (file->flattened) {
		extent = extent_from(file, offset);
		return extent ? max(offset, extent->start) : INT64_MAX;
	}
	data = lseek(file->fd, offset, SEEK_DATA);
	return data >= 0 ? (u64)data : errno == ENXIO ? INT64_MAX : offset;
}

size_t dump_file_read_table(const struct dump_file *file, void *buf, size_t size, u64 offset)
{
	size_t done = dump_file_read(file, buf, size, offset);

	while (file->flattened && done < size && offset + done < file->size) {
		size_t hole = min(dump_file_next(file, offset + done) - offset, size) - done;

		if (!hole)
			break;
		memset(buf + done, 0, hole);
		done += hole;
		done += dump_file_read(file, buf + done, size - done, offset + done);
	}
	return done;
}

bool dump_file_has_magic(const struct dump_file *file, const char *magic)
{
	char start[MAGIC_SIZE] = "";

	dump_file_read(file, start, sizeof(start), 0);
	return !memcmp(start, magic, strlen(magic));
}

int dump_file_open(struct dump_file *file, const char *name, int fd)
{
	struct stat st;
	/* /proc/kcore does not seek from its end, and a block device has no st_size. */
	off_t size = !fstat(fd, &st) && S_ISREG(st.st_mode) ? st.st_size : lseek(fd, 0, SEEK_END);

	*file = (struct dump_file){ .name = name, .fd = fd, .size = size };
	if (size < 0)
		return fail_errno("cannot read %s", name);
	return dump_file_has_magic(file, FLAT_MAGIC) ? flattened_index(file) : 0;
}

void dump_file_close(struct dump_file *file)
{
	close(file->fd);
	free(file->extents);
}
