/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Zeros are padding in both formats, so a page of a buffer that was wiped would
 * pass unseen. These tell it from the padding that CPUs and drivers write. They
 * look only near the reader, so that a long stream need not be read first.
 */
#ifndef PTLOG_SOURCE_ZEROS_H
#define PTLOG_SOURCE_ZEROS_H

#include "lib/source/stream.h"

/* A driver pads at most 512 bytes at the end of a region, and a CPU a few as it stops. */
#define PT_ZEROS_MIN	2048

/* The start of the first PT_ZEROS_MIN zeros in a row within [@from, @to), or @to. */
u64 zeros_find(const struct pt_stream *stream, u64 from, u64 to);

/**
 * struct bts_zeros - a stretch of zeros among BTS records
 * @begin: the first record that has lost an address to it
 * @end: the record after the last such
 * @page: it is as long as a page, which both padding and a wiped page can be
 * @lost: no driver pads like this
 */
struct bts_zeros {
	u64 begin;
	u64 end;
	bool page;
	bool lost;
};

/* The zeros in the addresses of the record at @offset, if any. A long stretch comes in parts. */
struct bts_zeros zeros_in_bts(const struct pt_stream *stream, u64 offset);

#endif
