// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/base/base.h"
#include "lib/base/temp.h"

#define BLOCK		4096UL
#define COPY_SIZE	(64 * 1024UL)
/* Other programs need the disk too. Leave them this much, or a twentieth of a small one. */
#define SPARE_BYTES	(64ULL << 20)

static int create_in(const char *folder)
{
	char *path = xasprintf("%s/ptlog.XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	free(path);
	return fd;
}

/* /tmp is often in memory, and a dump is large. */
static int create(const char **folder)
{
	const char *chosen = getenv("TMPDIR");

	if (chosen && *chosen)
		*folder = chosen;
	else
		*folder = access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
	return create_in(*folder);
}

static int check_room(int fd)
{
	struct statvfs disk;

	if (fstatvfs(fd, &disk) || disk.f_bavail >= disk.f_blocks / 20 ||
	    disk.f_bavail * disk.f_frsize >= SPARE_BYTES)
		return 0;
	errno = ENOSPC;
	return -1;
}

static int write_at(int fd, const char *data, size_t size, u64 offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = check_room(fd) ?:
				pwrite(fd, data + done, size - done, offset + done);

		if (wrote < 0)
			return -1;
		done += wrote;
	}
	return 0;
}

static int write_sparse(int fd, const char *data, size_t size, u64 offset)
{
	static const char zeros[BLOCK];
	size_t start = 0, length;

	for (size_t at = 0; at < size; at += length) {
		length = min(size - at, BLOCK - (offset + at) % BLOCK);
		if (memcmp(data + at, zeros, length))
			continue;
		if (write_at(fd, data + start, at - start, offset + start))
			return -1;
		start = at + length;
	}
	return write_at(fd, data + start, size - start, offset + start);
}

int temp_copy(const char *name, temp_source *source, void *ctx)
{
	char *buffer = xmalloc(COPY_SIZE);
	const char *folder;
	int fd = create(&folder);
	ssize_t got = 1;
	u64 size = 0;

	while (fd >= 0 && (got = source(ctx, buffer, COPY_SIZE)) > 0 &&
	       !write_sparse(fd, buffer, got, size))
		size += got;
	free(buffer);
	if (!got && !ftruncate(fd, size))
		return fd;

	if (got >= 0) {
		fail_errno("cannot write a temporary copy of %s in %s", name, folder);
		remedy("set TMPDIR to a folder with room; a plain file needs no copy");
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

int temp_write(int *fd, const char *what, const void *data, size_t size, off_t offset)
{
	const char *folder;

	if (*fd < 0)
		*fd = create(&folder);
	if (*fd >= 0 && !write_at(*fd, data, size, offset))
		return 0;
	fail_errno("cannot keep %s in a temporary file", what);
	return remedy("set TMPDIR to a folder with room");
}
