// SPDX-License-Identifier: GPL-2.0
/* The parts that all records of a perf.data file have. */
#include "cli/export/perf.h"

u64 perf_time(const struct perf_export *export, u64 tsc)
{
	return export->zero + (u64)((__uint128_t)tsc * export->mult >> PERF_TIME_SHIFT);
}

struct sample_id perf_sample_id(const struct perf_export *export, const struct ptlog_task *who,
				int cpu, u64 tsc)
{
	return (struct sample_id){
		.pid = who ? who->tgid ?: who->pid : -1U,
		.tid = who ? who->pid : -1U,
		.time = tsc ? perf_time(export, tsc) : 0,
		.cpu = cpu,
		.id = PERF_EVENT_ID,
	};
}

static void pad(struct out *out, size_t size)
{
	static const u64 zeros;

	out_bytes(out, &zeros, -size % 8);
}

void perf_put(struct out *out, const void *data, size_t size)
{
	out_block(out, data, size);
	pad(out, size);
}

void perf_put_record(struct out *out, struct perf_event_header header, const void *body,
		     size_t size, const char *text, const struct sample_id *id)
{
	size_t text_size = text ? strlen(text) + 1 : 0;

	header.size = sizeof(header) + round_up(size + text_size, 8) + (id ? sizeof(*id) : 0);
	out_bytes(out, &header, sizeof(header));
	out_bytes(out, body, size);
	if (text)
		out_bytes(out, text, text_size);
	pad(out, size + text_size);
	if (id)
		out_bytes(out, id, sizeof(*id));
}
