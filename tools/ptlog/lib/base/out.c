// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/sockios.h>

#include "lib/base/base.h"
#include "lib/base/out.h"

#define OUT_BUFFER	(64 * 1024UL)
#define DRAIN_POLL_MS	5

static char stdout_buffer[OUT_BUFFER];
static struct out standard = {
	.start = stdout_buffer,
	.pos = stdout_buffer,
	.end = stdout_buffer + OUT_BUFFER,
	.fd = STDOUT_FILENO,
};

struct out *out_stdout(void)
{
	return &standard;
}

void out_init(struct out *out, int fd)
{
	char *buffer = xmalloc(OUT_BUFFER);

	*out = (struct out){ .start = buffer, .pos = buffer, .end = buffer + OUT_BUFFER, .fd = fd };
}

void out_free(struct out *out)
{
	free(out->start);
	*out = (struct out){ .fd = -1 };
}

static void write_failed(struct out *out)
{
	out->error = errno;
	if (out != &standard || (errno == EPIPE && out->keep_status))
		return;
	/* "ptlog calls | head" has done what was asked of it. */
	if (errno == EPIPE)
		exit(EXIT_SUCCESS);
	fail_errno("cannot write to standard output");
	exit(error_print());
}

static void write_all(struct out *out, const char *data, size_t size)
{
	out->flushed += size;
	while (size && !out->error) {
		ssize_t done = write(out->fd, data, size);

		if (done >= 0) {
			data += done;
			size -= done;
		} else if (errno != EINTR) {
			write_failed(out);
		}
	}
}

void out_flush(struct out *out)
{
	size_t used = out->pos - out->start;

	if (out->fd < 0)
		return;
	out->pos = out->start;
	write_all(out, out->start, used);
}

/* A write only fills the buffer of a pipe or socket, and a reader can die with that unread. */
static int await_reader(int fd, bool is_socket)
{
	struct pollfd file = { .fd = fd };
	bool discarded;
	int unread;

	do {
		/* Nothing announces an empty buffer, but this ends early if the reader leaves. */
		if (poll(&file, 1, DRAIN_POLL_MS) < 0 && errno != EINTR)
			return errno;
		if (ioctl(fd, is_socket ? SIOCOUTQ : FIONREAD, &unread))
			return errno;
	} while (unread && !file.revents);

	/* A socket's buffer is also emptied by a reader that leaves, which sets its error. */
	discarded = is_socket && poll(&file, 1, 0) > 0 && file.revents & POLLERR;
	return unread || discarded ? EPIPE : 0;
}

static int make_safe(int fd)
{
	struct stat st;

	if (fstat(fd, &st))
		return errno;
	if (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode))
		return await_reader(fd, S_ISSOCK(st.st_mode));
	/* EINVAL is from a file that has no disk behind it. */
	return fsync(fd) && errno != EINVAL ? errno : 0;
}

int out_close(struct out *out)
{
	if (out->fd < 0)
		return out->error;

	out_flush(out);
	out->error = out->error ?: make_safe(out->fd);
	if (close(out->fd) && !out->error)
		out->error = errno;
	free(out->start);
	*out = (struct out){ .fd = -1, .error = out->error, .flushed = out->flushed };
	return out->error;
}

void out_finish_stdout(void)
{
	standard.keep_status = true;
	out_flush(&standard);
	/* A network file system reports a failed write only when the file is closed. */
	if (standard.flushed && !standard.error && close(dup(standard.fd)))
		write_failed(&standard);
}

void out_make_room(struct out *out, size_t size)
{
	size_t capacity = out->end - out->start;
	size_t used;

	out_flush(out);
	used = out->pos - out->start;
	if (capacity - used >= size)
		return;

	capacity = max(2 * capacity, used + size);
	out->start = xrealloc(out->start == stdout_buffer ? NULL : out->start, capacity, 1);
	out->pos = out->start + used;
	out->end = out->start + capacity;
}

void out_block(struct out *out, const void *data, size_t size)
{
	if (out->fd >= 0 && size >= OUT_BUFFER / 2) {
		out_flush(out);
		write_all(out, data, size);
	} else if (size) {
		out_bytes(out, data, size);
	}
}

void out_hole(struct out *out, size_t size)
{
	out_flush(out);
	out->flushed += size;
	if (!out->error && lseek(out->fd, size, SEEK_CUR) < 0)
		write_failed(out);
}

char *put_digits_before(char *end, u64 value)
{
	/* Two at a time, since each division waits for the one before. */
	for (; value >= 100; value /= 100) {
		u8 pair = value % 100;

		*--end = '0' + pair % 10;
		*--end = '0' + pair / 10;
	}
	*--end = '0' + value % 10;
	if (value >= 10)
		*--end = '0' + value / 10;
	return end;
}

char *put_dec(char *to, u64 value, unsigned int width)
{
	unsigned int digits = 1;

	for (u64 limit = 10; digits < 20 && value >= limit; limit *= 10)
		digits++;
	for (; width > digits; width--)
		*to++ = ' ';
	put_digits_before(to + digits, value);
	return to + digits;
}

char *put_hex(char *to, u64 value, unsigned int width)
{
	unsigned int digits = (67 - __builtin_clzll(value | 1)) / 4;
	char *end = to + max(digits, width);

	for (char *digit = end; digit > to; value >>= 4)
		*--digit = "0123456789abcdef"[value & 15];
	return end;
}

void out_text(struct out *out, const char *text)
{
	size_t len = strlen(text);
	char *to = out_reserve(out, ESCAPE_MAX * len);

	out->pos = to + escape_text(to, text, len);
}

void out_printf(struct out *out, const char *fmt, ...)
{
	size_t needed = 256, room;
	va_list args;

	do {
		out_reserve(out, needed + 1);
		room = out->end - out->pos;
		va_start(args, fmt);
		needed = max(vsnprintf(out->pos, room, fmt, args), 0);
		va_end(args);
	} while (needed >= room);
	out->pos += needed;
}

void out_colour(struct out *out, enum colour colour)
{
	static const char * const codes[] = {
		[COLOUR_NONE]	= "\033[m",
		[COLOUR_BOLD]	= "\033[1m",
		[COLOUR_DIM]	= "\033[2m",
		[COLOUR_RED]	= "\033[1;31m",
		[COLOUR_GREEN]	= "\033[32m",
		[COLOUR_YELLOW]	= "\033[33m",
		[COLOUR_BLUE]	= "\033[34m",
		[COLOUR_CYAN]	= "\033[36m",
	};

	if (out->colour)
		out_str(out, codes[colour]);
}
