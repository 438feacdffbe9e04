// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/base.h"
#include "lib/base/file.h"

bool is_pipe(const char *path)
{
	struct stat st;

	return is_stdin(path) || (!stat(path, &st) && S_ISFIFO(st.st_mode));
}

int fail_open(const char *path)
{
	fail_errno("cannot open %s", path);
	if (errno == EACCES || errno == EPERM)
		return remedy("dumps and traces are for root only: try sudo");
	return errno == ENOENT ? remedy("check the file's name") : -1;
}

int file_open(const char *path)
{
	int fd = is_stdin(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
		 open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat st;

	if (fd >= 0 && !fstat(fd, &st) && S_ISDIR(st.st_mode)) {
		close(fd);
		fd = -1;
		errno = EISDIR;
	}
	if (fd < 0)
		return fail_open(path);
	if (!is_stdin(path))
		fcntl(fd, F_SETFL, 0);
	return fd;
}

ssize_t file_read(int fd, void *buf, size_t size)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	ssize_t got;

	do
		got = poll(&ready, 1, -1) < 0 ? -1 : read(fd, buf, size);
	while (got < 0 && (errno == EINTR || errno == EAGAIN));
	return got;
}

size_t file_read_at(int fd, void *buf, size_t size, u64 offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, buf + done, size - done, offset + done);

		if (got > 0)
			done += got;
		else if (!got || errno != EINTR)
			break;
	}
	return done;
}

char *file_slurp(const char *path, size_t limit, size_t *size)
{
	int fd = file_open(path);
	struct out text;
	ssize_t got;

	if (fd < 0)
		return NULL;
	out_init(&text, -1);
	do {
		got = file_read(fd, out_reserve(&text, BUFSIZ), BUFSIZ);
		text.pos += max(got, 0L);
	} while (got > 0 && out_offset(&text) <= limit);

	if (got < 0)
		fail_errno("cannot read %s", path);
	else if (got)
		fail("too_large", "%s is larger than %zu bytes", path, limit);
	close(fd);
	if (got) {
		out_free(&text);
		return NULL;
	}
	if (size)
		*size = out_offset(&text);
	out_char(&text, '\0');
	return text.start;
}

/* Frees @wide, which begins with its byte order mark. */
static char *from_utf16(const char *path, char *wide, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = 2 * *size;
	char *text = xmalloc(room + 1), *from = wide, *to = text;
	bool good = converter != (iconv_t)-1 &&
		    iconv(converter, &from, size, &to, &room) != (size_t)-1;

	if (!good)
		fail_errno("cannot read %s as UTF-16", path);
	if (converter != (iconv_t)-1)
		iconv_close(converter);
	free(wide);
	*to = '\0';
	*size = to - text;
	if (!good)
		free(text);
	return good ? text : NULL;
}

char *file_slurp_text(const char *path, size_t limit, size_t *size)
{
	char *text = file_slurp(path, limit, size);

	if (text && (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2)))
		return from_utf16(path, text, size);
	if (text && !strncmp(text, "\xef\xbb\xbf", 3)) {
		*size -= 3;
		memmove(text, text + 3, *size + 1);
	}
	return text;
}

int file_map(const char *name, int fd, const u8 **data, size_t *size)
{
	struct stat st;

	*size = fstat(fd, &st) ? 0 : st.st_size;
	*data = *size ? mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (*data == MAP_FAILED)
		fail_errno("cannot map %s", name);
	close(fd);
	return *data == MAP_FAILED ? -1 : 0;
}
