/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Buffered output, fast enough for a line per instruction. Writers check
 * nothing: a failure sticks in @error, for whoever closes the file.
 */
#ifndef PTLOG_BASE_OUT_H
#define PTLOG_BASE_OUT_H

#include <string.h>

#include "lib/base/error.h"
#include "lib/base/escape.h"

/**
 * struct out - a buffer in front of a file, or a growing one in memory
 * @pos: where the next byte goes
 * @end: the end of the buffer
 * @start: the start of the buffer
 * @flushed: how many bytes have left it
 * @fd: the file, or -1
 * @error: the errno of the first write that failed
 * @on_error: if set, called when @error is
 * @colour: the text may have escape sequences for colours
 */
struct out {
	char *pos;
	char *end;
	char *start;
	u64 flushed;
	int fd;
	int error;
	void (*on_error)(struct out *out);
	bool colour;
};

/* With @fd -1 the bytes stay in memory, from @out->start to @out->pos. */
void out_init(struct out *out, int fd);
void out_flush(struct out *out);
void out_free(struct out *out);
/* Free @out, which is in memory, and return its text as a string that the caller frees. */
char *out_finish_string(struct out *out);
void out_make_room(struct out *out, size_t size);

/* Room for @size bytes. Write them with put_*(), then store the new end in @out->pos. */
static inline char *out_reserve(struct out *out, size_t size)
{
	if (unlikely((size_t)(out->end - out->pos) < size))
		out_make_room(out, size);
	return out->pos;
}

/* How many bytes have been written in all. */
static inline u64 out_offset(const struct out *out)
{
	return out->flushed + (out->pos - out->start);
}

/* These need room for 20 bytes or @width, and return the new end. */
char *put_dec(char *to, u64 value, unsigned int width);	/* padded with spaces */
char *put_hex(char *to, u64 value, unsigned int width);	/* padded with zeros, no "0x" */
/* Write the digits of @value so that they end at @end. Returns their start. */
char *put_digits_before(char *end, u64 value);

/* Like out_bytes(), but does not copy a large block through the buffer. */
void out_block(struct out *out, const void *data, size_t size);
/* In a regular file, zeros that take no room. Something must be written after them. */
void out_hole(struct out *out, size_t size);

static inline void out_bytes(struct out *out, const void *data, size_t size)
{
	memcpy(out_reserve(out, size), data, size);
	out->pos += size;
}

static inline void out_char(struct out *out, char c)
{
	*out_reserve(out, 1) = c;
	out->pos++;
}

static inline void out_str(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text));
}

static inline void out_spaces(struct out *out, size_t nr)
{
	memset(out_reserve(out, nr), ' ', nr);
	out->pos += nr;
}

static inline void out_dec(struct out *out, u64 value, unsigned int width)
{
	out->pos = put_dec(out_reserve(out, 20 + width), value, width);
}

static inline void out_hex(struct out *out, u64 value, unsigned int width)
{
	out->pos = put_hex(out_reserve(out, 20 + width), value, width);
}

/* Untrusted text. The strings of a struct input are escaped already. */
void out_text(struct out *out, const char *text);
void out_printf(struct out *out, const char *fmt, ...) __printf(2, 3);

#endif
