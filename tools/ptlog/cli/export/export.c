// SPDX-License-Identifier: GPL-2.0
/* What the formats share. */
#include "cli/export/export.h"

u64 export_start(struct input *in, u64 since)
{
	u64 start = 0;

	for (size_t i = 0; i < in->nr_streams; i++) {
		const struct pt_stream *pt = input_stream_get(in, &in->streams[i]);
		u64 tsc = chunk_time(pt, since ? chunk_at_time(pt, since) : 0);

		if (tsc && (!start || tsc < start))
			start = tsc;
		input_stream_put(in, &in->streams[i]);
	}
	return start;
}
