// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/base.h"
#include "lib/base/out.h"

#define OUT_BUFFER	(64 * 1024UL)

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

char *out_finish_string(struct out *out)
{
	char *text;

	out_char(out, '\0');
	text = xstrdup(out->start);
	out_free(out);
	return text;
}

static void write_failed(struct out *out)
{
	out->error = errno;
	if (out->on_error)
		out->on_error(out);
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

void out_make_room(struct out *out, size_t size)
{
	size_t capacity = out->end - out->start;
	size_t used;

	out_flush(out);
	used = out->pos - out->start;
	if (capacity - used >= size)
		return;

	capacity = max(2 * capacity, used + size);
	out->start = xrealloc(out->start, capacity, 1);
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
