// SPDX-License-Identifier: GPL-2.0
/* The output of "makedumpfile -F": the writes that would have made a dump, one after another. */
#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include "image/image.h"
#include "util/file.h"
#include "util/term.h"

#define FLAT_HEADER	4096
#define COPY_SIZE	(256 * 1024UL)
/*
 * A writer skips only the room for bitmaps and page descriptors, 194 bits for each
 * page, and it has written one of those bits by then. So even a cut stream stays
 * within this many times its own size.
 */
#define MAX_GROWTH	256

/* Both are big-endian, and all ones in the last. */
struct flat_write {
	u64 offset;
	u64 size;
};

static int create_temporary(void)
{
	char *path = xasprintf("%s/ptlog.XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0 && !getenv("TMPDIR")) {
		strcpy(path, "/tmp/ptlog.XXXXXX");
		fd = mkostemp(path, O_CLOEXEC);
	}
	if (fd >= 0)
		unlink(path);
	free(path);
	return fd;
}

static int write_at(int fd, const char *data, size_t size, u64 offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = pwrite(fd, data + done, size - done, offset + done);

		if (wrote < 0)
			return -1;
		done += wrote;
	}
	return 0;
}

/* A stream that is cut or damaged ends there, and gives a dump that is cut. */
static int replay(int from, int to, char *buffer)
{
	u64 total = lseek(from, 0, SEEK_END), at = FLAT_HEADER;
	struct flat_write write;

	while (file_read_at(from, &write, sizeof(write), at) == sizeof(write)) {
		u64 offset = be64toh(write.offset), left = be64toh(write.size);

		if (!left || offset / MAX_GROWTH > total)
			break;
		for (at += sizeof(write); left;) {
			size_t got = file_read_at(from, buffer, min(left, COPY_SIZE), at);

			if (!got)
				return 0;
			if (write_at(to, buffer, got, offset))
				return -1;
			offset += got;
			at += got;
			left -= got;
			progress("unpacking", at, total);
		}
	}
	return 0;
}

int flattened_unpack(const char *name, int fd)
{
	char *buffer = xmalloc(COPY_SIZE);
	int unpacked = create_temporary();

	if (unpacked < 0 || replay(fd, unpacked, buffer)) {
		fail_errno("%s is a flattened dump, and cannot be unpacked into a temporary file",
			   name);
		remedy("set TMPDIR to a folder with room, or convert it: makedumpfile -R NEW < %s",
		       name);
		if (unpacked >= 0)
			close(unpacked);
		unpacked = -1;
	}
	progress_end();
	free(buffer);
	return unpacked;
}
