/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Zeros are padding in both formats, so a page of a buffer that was wiped would
 * go unnoticed. These functions tell it from the padding that CPUs and drivers
 * write. They look only near the reader, so a long stream need not be read first.
 */
#ifndef PTLOG_SOURCE_ZEROS_H
#define PTLOG_SOURCE_ZEROS_H

#include "lib/source/stream.h"

/* A driver pads at most 512 bytes at the end of a region, and a CPU a few as it stops. */
#define PT_ZEROS_MIN	2048

/* Returns the start of the first PT_ZEROS_MIN zeros in a row within [@from, @to), or @to. */
u64 zeros_find(const struct pt_stream *stream, u64 from, u64 to);

/**
 * struct bts_zeros - a stretch of zeros among BTS records
 * @begin: the offset of the first record that has zeros for an address
 * @end: the offset of the record after the last such record
 * @page: the zeros are at least a page long. They may be padding or a wiped page.
 * @lost: no driver pads like this, so records have been wiped
 */
struct bts_zeros {
	u64 begin;
	u64 end;
	bool page;
	bool lost;
};

/* Returns the zeros around the addresses of the record at @offset. Long ones come in parts. */
struct bts_zeros zeros_in_bts(const struct pt_stream *stream, u64 offset);

#endif
