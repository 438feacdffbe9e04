/* SPDX-License-Identifier: GPL-2.0 */
/* Writing the fields of a saved trace's records. */
#ifndef PTLOG_SESSION_SAVED_WRITER_H
#define PTLOG_SESSION_SAVED_WRITER_H

#include <zstd.h>

#include "lib/session/saved.h"

/**
 * struct writer - a file being written
 * @in: what goes into it
 * @out: the file
 * @flags: SAVED_F_*
 * @zstd: the compressor
 * @block: records that are not written yet
 * @record: the fields of the one being made
 */
struct writer {
	struct input *in;
	struct out *out;
	u32 flags;
	ZSTD_CCtx *zstd;
	struct out block;
	struct out record;
};

void writer_open(struct writer *writer, struct input *in, struct out *out, u32 flags);
/* The fields since the last call become one record. */
void end_record(struct writer *writer, enum saved_record_type type);
/* What has been written then ends with a whole block. */
void writer_close(struct writer *writer);

static inline void put_leb128(struct out *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		out_char(out, value | 0x80);
	out_char(out, value);
}

static inline void number(struct writer *writer, u64 value)
{
	put_leb128(&writer->record, value);
}

/* A difference, which is short whichever its sign. */
static inline void delta(struct writer *writer, u64 value, u64 base)
{
	number(writer, (value - base) << 1 ^ (s64)(value - base) >> 63);
}

static inline void bytes(struct writer *writer, const void *data, size_t size)
{
	number(writer, data ? size : 0);
	out_block(&writer->record, data, data ? size : 0);
}

static inline void string(struct writer *writer, const char *text)
{
	bytes(writer, text, strlen(text));
}

#endif
