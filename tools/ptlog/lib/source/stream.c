// SPDX-License-Identifier: GPL-2.0
#include "lib/source/stream.h"

static const struct {
	const char *name;
	const char *text;
} causes[NR_GAP_CAUSES] = {
	[GAP_NONE]	   = { "none", "nothing is missing" },
	[GAP_OVERFLOW]	   = { "overflow", "the CPU dropped packets" },
	[GAP_WRAP]	   = { "wrap", "the ring was overwritten up to here" },
	[GAP_NO_SYNC]	   = { "no_sync", "no PSB comes before these bytes" },
	[GAP_CORRUPT]	   = { "corrupt", "the trace is corrupt" },
	[GAP_MISMATCH]	   = { "mismatch", "the trace does not fit the code" },
	[GAP_NO_CODE]	   = { "no_code", "the code is unknown" },
	[GAP_JOURNAL]	   = { "journal", "the journal has lost the code of that time" },
	[GAP_MISSING_PAGE] = { "missing_page", "part of the buffer is not in the dump" },
	[GAP_ZEROS]	   = { "zeros", "the buffer holds zeros in place of trace" },
	[GAP_GUEST]	   = { "guest", "a virtual machine ran" },
	[GAP_FILTERED]	   = { "filtered", "code outside the address ranges ran" },
	[GAP_NO_TNT]	   = { "no_tnt", "recorded without TNT, so the exact flow is unknown" },
	[GAP_PERF]	   = { "perf", "the trace unit was lent to perf" },
	[GAP_VMX]	   = { "vmx", "this CPU cannot trace in VMX operation" },
	[GAP_LBR_BTS]	   = { "lbr_bts", "the trace unit yielded to LBR or BTS" },
	[GAP_STOPPED]	   = { "stopped", "tracing was stopped" },
	[GAP_OVERWRITTEN]  = { "overwritten", "the trace after this excerpt was overwritten" },
	[GAP_REPORT]	   = { "report", "the recorder paused while a warning was printed" },
	[GAP_TRUNCATED]	   = { "truncated", "perf's buffer was full" },
};

const char *gap_cause_name(enum gap_cause cause)
{
	return causes[cause < NR_GAP_CAUSES ? cause : GAP_CORRUPT].name;
}

const char *gap_cause_text(enum gap_cause cause)
{
	return causes[cause < NR_GAP_CAUSES ? cause : GAP_CORRUPT].text;
}

void config_set_cpu(struct pt_config *config, u32 signature)
{
	u32 family = signature >> 8 & 0xf;

	config->family = family + (family == 0xf ? signature >> 20 & 0xff : 0);
	config->model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
}

bool config_has_filter(const struct pt_config *config)
{
	for (int i = 0; i < PT_RANGES; i++)
		if (PT_CTL_ADDR_CFG(config->ctl, i) == PT_ADDR_FILTER)
			return true;
	return false;
}

bool config_traces(const struct pt_config *config, u64 ip)
{
	for (int i = 0; i < PT_RANGES; i++)
		if (PT_CTL_ADDR_CFG(config->ctl, i) == PT_ADDR_FILTER &&
		    ip >= config->ranges[i][0] && ip <= config->ranges[i][1])
			return true;
	return !config_has_filter(config);
}

void stream_truncate(struct pt_stream *stream, u64 size)
{
	stream->size = size;
	while (stream->nr_breaks && stream->breaks[stream->nr_breaks - 1].offset >= size)
		stream->nr_breaks--;
}
