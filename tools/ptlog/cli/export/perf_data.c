// SPDX-License-Identifier: GPL-2.0
/* A perf.data file, as tools/perf/Documentation/perf.data-file-format.txt describes it. */
#include <errno.h>
#include <unistd.h>

#include "cli/export/perf.h"
#include "lib/base/thread.h"

#define PERF_MAGIC		0x32454c4946524550ULL	/* "PERFILE2" */
#define RECORD_AUXTRACE_INFO	70
#define RECORD_AUXTRACE		71
#define AUXTRACE_INTEL_PT	1
#define AUXTRACE_INTEL_BTS	2
#define FEATURE_BUILD_ID	2
#define FEATURE_OSRELEASE	4
#define FEATURE_ARCH		6
#define FEATURE_NRCPUS		7
#define FEATURE_AUXTRACE	18
#define SWITCHES_CPU_WIDE	3

#define PMU_TYPE		8
#define CTL_USER		(1ULL << 3)
#define CTL_NO_RET_COMPRESSION	(1ULL << 11)
#define CTL_MTC_FREQ		(0xfULL << 14)
#define CTL_CONFIG		(PT_CTL_CYC | PT_CTL_MTC | PT_CTL_TSC | CTL_NO_RET_COMPRESSION | \
				 CTL_MTC_FREQ | PT_CTL_EVENT | PT_CTL_NO_TNT)

struct file_section {
	u64 offset;
	u64 size;
};

struct file_start {
	u64 magic;
	u64 header_size;
	u64 attr_size;
	struct file_section attrs;
	struct file_section data;
	struct file_section event_types;
	u64 features[4];
	u64 id;
	struct perf_event_attr attr;
	struct file_section ids;
};

/* In snapshot mode perf does not decode from the end of one piece of PT into the next. */
static void put_settings(const struct perf_export *export, const struct pt_stream *pt)
{
	struct perf_event_header header = { .type = RECORD_AUXTRACE_INFO };
	const struct pt_config *config = &pt->config;
	bool per_cpu = export->in->has_kernel;
	const u64 bts_info[] = {
		AUXTRACE_INTEL_BTS, PMU_TYPE,
		PERF_TIME_SHIFT, export->mult, export->zero, true,
		false,			/* snapshot mode */
	};
	const u64 pt_info[] = {
		AUXTRACE_INTEL_PT, PMU_TYPE,
		PERF_TIME_SHIFT, export->mult, export->zero, true,
		PT_CTL_TSC, CTL_NO_RET_COMPRESSION, per_cpu ? SWITCHES_CPU_WIDE : 0,
		true, per_cpu,		/* snapshot mode; a buffer for each CPU */
		PT_CTL_MTC, CTL_MTC_FREQ, config->tsc_ctc_num, config->tsc_ctc_den,
		PT_CTL_CYC, config->nonturbo_ratio,
		0,			/* the length of a filter's text */
		!!(config->ctl & PT_CTL_EVENT),
	};

	if (pt->format == STREAM_BTS)
		perf_put_record(export->out, header, bts_info, sizeof(bts_info), NULL, NULL);
	else
		perf_put_record(export->out, header, pt_info, sizeof(pt_info), NULL, NULL);
}

/* A stream is a CPU's or a thread's, and the other id is -1. */
static struct sample_id stream_id(const struct perf_export *export,
				  const struct input_stream *stream, u64 tsc)
{
	if (export->in->has_kernel)
		return perf_sample_id(export, NULL, stream->pt.cpu, tsc);
	return perf_sample_id(export, stream_thread(stream), -1, tsc);
}

/*
 * Of BTS, perf never reads the last record, so an empty one is added. And with
 * a reference time of 0 it would decode before it has read the mappings.
 */
static void put_packets(const struct perf_export *export, const struct input_stream *stream,
			u64 from, u64 to)
{
	static const u8 empty[BTS_RECORD_SIZE];
	size_t added = stream->pt.format == STREAM_BTS ? sizeof(empty) : 0;
	struct sample_id id = stream_id(export, stream, 0);
	const struct {
		u64 size, offset, reference;
		u32 index, tid, cpu, reserved;
	} body = {
		round_up(to - from, 8) + added, from, export->start ?: 1,
		stream - export->in->streams, id.tid, id.cpu, 0
	};

	if (from >= to)
		return;
	perf_put_record(export->out, (struct perf_event_header){ .type = RECORD_AUXTRACE }, &body,
			sizeof(body), NULL, NULL);
	perf_put(export->out, stream->pt.data + from, to - from);
	out_bytes(export->out, empty, added);
}

/* perf calls this "Lost trace data". */
static void put_loss(const struct perf_export *export, const struct input_stream *stream,
		     const struct flow_event *gap)
{
	struct sample_id id = stream_id(export, stream, gap->tsc);
	const u64 body[] = { gap->gap.offset, 0, PERF_AUX_FLAG_TRUNCATED };

	perf_put_record(export->out, (struct perf_event_header){ .type = PERF_RECORD_AUX }, body,
			sizeof(body), NULL, &id);
}

/* Whether perf finds a gap of this cause by itself, or has no use for the news. */
static bool perf_sees(enum gap_cause cause)
{
	return cause == GAP_OVERFLOW || cause == GAP_NO_SYNC || cause == GAP_MISMATCH ||
	       cause == GAP_NO_CODE || cause == GAP_GUEST || cause == GAP_FILTERED ||
	       cause == GAP_NO_TNT;
}

/* The bytes of the other gaps are left out, since perf would decode them to wrong branches. */
static void put_stream(const struct perf_export *export, struct input_stream *stream)
{
	const struct pt_stream *pt = input_stream_get(export->in, stream);
	u64 begin = export->since ? chunk_at_time(pt, export->since) : 0, from = begin;
	struct flow *flow = flow_open(export->decoder, pt, &(struct flow_options){
		.level = FLOW_GAPS,
		.begin = begin,
		.threads = default_threads(),
		.progress = "exporting",
	});
	const struct flow_event *gap;

	perf_put_tasks(export, stream, chunk_time(pt, begin));
	for (size_t nr; (nr = flow_read(flow, &gap));) {
		for (; nr--; gap++) {
			u64 end = min_t(u64, gap->gap.offset + gap->gap.bytes, pt->size);

			if (perf_sees(gap->gap.cause))
				continue;
			if (gap->gap.offset > begin)
				put_loss(export, stream, gap);
			put_packets(export, stream, from, min(gap->gap.offset, end));
			from = max(from, end);
		}
	}
	put_packets(export, stream, from, pt->size);
	flow_close(flow);
	input_stream_put(export->in, stream);
}

static void put_string(struct out *out, const char *text)
{
	u32 size = round_up(strlen(text) + 1, 8);

	out_bytes(out, &size, sizeof(size));
	perf_put(out, text, strlen(text) + 1);
}

static void put_release(const struct perf_export *export)
{
	put_string(export->out, export->in->kernel.release);
}

static void put_arch(const struct perf_export *export)
{
	put_string(export->out, "x86_64");
}

static void put_nr_cpus(const struct perf_export *export)
{
	u32 nr = max_t(size_t, export->in->nr_cpus, 1);
	const u32 available_and_online[] = { nr, nr };

	out_bytes(export->out, available_and_online, sizeof(available_and_online));
}

/* The index of trace records is empty, so perf finds them by reading the file. */
static void put_index(const struct perf_export *export)
{
	out_bytes(export->out, &(u64){ 0 }, sizeof(u64));
}

static const struct {
	int bit;
	void (*put)(const struct perf_export *export);
} features[] = {
	{ FEATURE_BUILD_ID, perf_put_build_ids }, { FEATURE_OSRELEASE, put_release },
	{ FEATURE_ARCH, put_arch }, { FEATURE_NRCPUS, put_nr_cpus },
	{ FEATURE_AUXTRACE, put_index },
};

/* Fill in what was left blank because it had to wait for the sizes. */
static void put_at(struct out *out, u64 offset, const void *data, size_t size)
{
	ssize_t done;

	out_flush(out);
	done = pwrite(out->fd, data, size, offset);
	if (done != (ssize_t)size && !out->error)
		out->error = done < 0 ? errno : ENOSPC;
}

/* Returns their bits. */
static u64 put_features(const struct perf_export *export)
{
	struct file_section sections[ARRAY_SIZE(features)] = { };
	struct out *out = export->out;
	u64 table = out_offset(out), bits = 0;

	out_bytes(out, sections, sizeof(sections));
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		sections[i].offset = out_offset(out);
		features[i].put(export);
		sections[i].size = out_offset(out) - sections[i].offset;
		bits |= 1 << features[i].bit;
	}
	put_at(out, table, sections, sizeof(sections));
	return bits;
}

static struct file_start make_start(const struct input *in)
{
	u64 ctl = in->streams[0].pt.config.ctl;
	const struct file_start start = {
		.magic = PERF_MAGIC,
		.header_size = offsetof(struct file_start, id),
		.attr_size = sizeof(start.attr) + sizeof(start.ids),
		.attrs = { offsetof(struct file_start, attr),
			   sizeof(start.attr) + sizeof(start.ids) },
		.data.offset = sizeof(start),
		.id = PERF_EVENT_ID,
		.attr = {
			.type = PMU_TYPE,
			.size = sizeof(start.attr),
			.config = ctl & CTL_CONFIG,
			.sample_period = 1,
			.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
			.exclude_user = in->has_kernel && !(ctl & CTL_USER),
			.exclude_kernel = !in->has_kernel,
			.sample_id_all = 1,
			.context_switch = in->has_kernel,
			.ksymbol = in->has_kernel,
			.text_poke = in->has_kernel,
		},
		.ids = { offsetof(struct file_start, id), sizeof(start.id) },
	};

	return start;
}

/* The times of the kernel's log, unless the trace begins before its clock did. */
static void set_clock(struct perf_export *export)
{
	const struct ptlog_rec_clock *clock = &export->in->clock;
	u64 anchor;

	export->mult = ((1000000ULL << PERF_TIME_SHIFT) / (clock->tsc_khz ?: 1000000)) ?: 1;
	anchor = perf_time(export, clock->anchor_tsc);
	if ((s64)(anchor - perf_time(export, export->start)) < (s64)clock->anchor_ns)
		export->zero = clock->anchor_ns - anchor;
}

void perf_write_data(struct perf_export *export)
{
	struct input *in = export->in;
	struct file_start start = make_start(in);

	set_clock(export);
	out_bytes(export->out, &start, sizeof(start));
	put_settings(export, &in->streams[0].pt);
	for (size_t i = 0; i < in->nr_streams; i++)
		put_stream(export, &in->streams[i]);
	perf_put_code(export);
	start.data.size = out_offset(export->out) - start.data.offset;
	start.features[0] = put_features(export);
	put_at(export->out, 0, &start, sizeof(start));
}
