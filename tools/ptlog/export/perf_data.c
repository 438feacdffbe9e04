// SPDX-License-Identifier: GPL-2.0
/* A perf.data file, as tools/perf/Documentation/perf.data-file-format.txt describes it. */
#include <linux/perf_event.h>

#include "export/export.h"

#define PERF_MAGIC		0x32454c4946524550ULL	/* "PERFILE2" */
#define RECORD_AUXTRACE_INFO	70
#define RECORD_AUXTRACE		71
#define AUXTRACE_INTEL_PT	1
#define FEATURE_ARCH		6
#define FEATURE_NRCPUS		7
#define FEATURE_AUXTRACE	18
#define SWITCHES_CPU_WIDE	3

#define PMU_TYPE		8
#define EVENT_ID		1
#define TIME_SHIFT		20
#define CTL_USER		(1ULL << 3)
#define CTL_NO_RET_COMPRESSION	(1ULL << 11)
#define CTL_MTC_FREQ		(0xfULL << 14)
#define CTL_CONFIG		(PT_CTL_CYC | PT_CTL_MTC | PT_CTL_TSC | CTL_NO_RET_COMPRESSION | \
				 CTL_MTC_FREQ | PT_CTL_EVENT | PT_CTL_NO_TNT)
#define MAX_POKE		4096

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

struct sample_id {
	u32 pid;
	u32 tid;
	u64 time;
	u32 cpu;
	u32 reserved;
	u64 id;
};

/**
 * struct writer - the records in the making
 * @timeline: for its input and decoder
 * @out: where to; NULL while they are only being measured
 * @size: their bytes so far
 * @since: see export_perf()
 * @start: the TSC at the first packet
 * @mult: with TIME_SHIFT, turns ticks into ns
 * @zero: the time at TSC 0
 */
struct writer {
	struct timeline *timeline;
	struct out *out;
	u64 size;
	u64 since;
	u64 start;
	u64 mult;
	u64 zero;
};

static u64 perf_time(const struct writer *writer, u64 tsc)
{
	return writer->zero + (u64)((__uint128_t)tsc * writer->mult >> TIME_SHIFT);
}

/* Padded to eight bytes. */
static void put(struct writer *writer, const void *data, size_t size)
{
	static const u64 zeros;

	writer->size += round_up(size, 8);
	if (!writer->out)
		return;
	out_block(writer->out, data, size);
	out_bytes(writer->out, &zeros, -size % 8);
}

static void put_record(struct writer *writer, u32 type, u16 misc, const void *body, size_t size,
		       const struct sample_id *id)
{
	struct perf_event_header header = {
		.type = type,
		.misc = misc,
		.size = sizeof(header) + round_up(size, 8) + (id ? sizeof(*id) : 0),
	};

	put(writer, &header, sizeof(header));
	put(writer, body, size);
	if (id)
		put(writer, id, sizeof(*id));
}

static struct sample_id sample_id(const struct writer *writer, const struct ptlog_task *who,
				  int cpu, u64 tsc)
{
	return (struct sample_id){
		.pid = who ? who->tgid : 0,
		.tid = who ? who->pid : 0,
		.time = tsc ? perf_time(writer, tsc) : 0,
		.cpu = cpu,
		.id = EVENT_ID,
	};
}

static void put_settings(struct writer *writer, const struct pt_config *config)
{
	const u64 info[] = {
		AUXTRACE_INTEL_PT, PMU_TYPE,
		TIME_SHIFT, writer->mult, writer->zero, true,
		PT_CTL_TSC, CTL_NO_RET_COMPRESSION, SWITCHES_CPU_WIDE,
		false, true,		/* no snapshot; a buffer for each CPU */
		PT_CTL_MTC, CTL_MTC_FREQ, config->tsc_ctc_num, config->tsc_ctc_den,
		PT_CTL_CYC, config->nonturbo_ratio,
		0,			/* the length of a filter's text */
		!!(config->ctl & PT_CTL_EVENT),
	};

	put_record(writer, RECORD_AUXTRACE_INFO, 0, info, sizeof(info), NULL);
}

static void put_kernel_map(struct writer *writer)
{
	const struct ptlog_rec_kernel *kernel = &writer->timeline->in->kernel;
	struct sample_id id = sample_id(writer, NULL, 0, 0);
	const struct {
		u32 pid, tid;
		u64 start, len, reference;
		char name[24];
	} map = {
		-1, 0, kernel->text, kernel->text_end - kernel->text, kernel->text,
		"[kernel.kallsyms]_text"
	};

	put_record(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &map, sizeof(map), &id);
}

static void put_name(struct writer *writer, const struct ptlog_task *who, int cpu, u64 tsc)
{
	struct sample_id id = sample_id(writer, who, cpu, tsc);
	struct ptlog_task body = { .pid = who->tgid, .tgid = who->pid };

	memcpy(body.comm, who->comm, sizeof(body.comm));
	if (who->pid)
		put_record(writer, PERF_RECORD_COMM, 0, &body, sizeof(body), &id);
}

static void put_switch(struct writer *writer, const struct task_switch *change, int cpu)
{
	struct sample_id out = sample_id(writer, &change->prev, cpu, change->tsc);
	struct sample_id in = sample_id(writer, &change->next, cpu, change->tsc);

	put_name(writer, &change->next, cpu, change->tsc);
	put_record(writer, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT, &in,
		   2 * sizeof(u32), &out);
	put_record(writer, PERF_RECORD_SWITCH_CPU_WIDE, 0, &out, 2 * sizeof(u32), &in);
}

static void put_tasks(struct writer *writer, const struct input_stream *stream, u64 begin)
{
	const struct ptlog_task *first = input_task_at(writer->timeline->in, stream, begin);
	struct sample_id id = sample_id(writer, first, stream->pt.cpu, writer->start - 1);

	if (first)
		put_name(writer, first, stream->pt.cpu, 0);
	put_record(writer, PERF_RECORD_ITRACE_START, 0, &id, 2 * sizeof(u32), &id);
	for (size_t i = 0; i < stream->nr_switches; i++)
		if (stream->switches[i].tsc > begin)
			put_switch(writer, &stream->switches[i], stream->pt.cpu);
}

static void put_packets(struct writer *writer, const struct pt_stream *pt, u64 from, u64 to)
{
	const struct {
		u64 size, offset, reference;
		u32 index, tid, cpu, reserved;
	} body = { round_up(to - from, 8), from, writer->start, pt->cpu, -1, pt->cpu, 0 };

	if (from >= to)
		return;
	put_record(writer, RECORD_AUXTRACE, 0, &body, sizeof(body), NULL);
	put(writer, pt->data + from, to - from);
}

static void put_stream(struct writer *writer, struct input_stream *stream)
{
	const struct pt_stream *pt = input_stream_get(writer->timeline->in, stream);
	u64 from = writer->since ? chunk_at_time(pt, writer->since) : 0;

	put_tasks(writer, stream, chunk_time(pt, from));
	for (size_t i = 0; i < pt->nr_breaks; i++) {
		const struct stream_break *hole = &pt->breaks[i];

		if (!hole->size || hole->offset + hole->size <= from)
			continue;
		put_packets(writer, pt, from, hole->offset);
		from = hole->offset + hole->size;
	}
	put_packets(writer, pt, from, pt->size);
	input_stream_put(writer->timeline->in, stream);
}

static void put_change(struct writer *writer, const struct code_change *change)
{
	struct sample_id id = sample_id(writer, NULL, max(change->cpu, 0), change->tsc_before);
	struct decoder *decoder = writer->timeline->decoder;
	struct {
		u64 addr;
		u16 old_len, new_len;
		u8 bytes[MAX_POKE];
	} poke;

	for (u32 done = 0; done < change->len; done += MAX_POKE) {
		poke.addr = change->addr + done;
		poke.old_len = 0;
		poke.new_len = min_t(u32, change->len - done, MAX_POKE);
		if (change->new)
			memcpy(poke.bytes, change->new + done, poke.new_len);
		else
			poke.new_len = decoder_read_at(decoder, change->tsc_after + 1, poke.addr,
						       poke.bytes, poke.new_len);
		if (!poke.new_len)
			return;
		put_record(writer, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, &poke,
			   offsetof(typeof(poke), bytes) + poke.new_len, &id);
	}
}

static void put_records(struct writer *writer)
{
	struct input *in = writer->timeline->in;

	put_settings(writer, &in->streams[0].pt.config);
	put_kernel_map(writer);
	for (size_t i = 0; i < in->nr_streams; i++)
		put_stream(writer, &in->streams[i]);
	for (size_t i = 0; i < in->code.nr_changes; i++) {
		const struct code_change *change = &in->code.changes[i];

		if (change->tsc_after >= writer->start && (change->new || !change->old))
			put_change(writer, change);
	}
}

static void put_start(struct out *out, u64 ctl, u64 data_size)
{
	const struct file_start start = {
		.magic = PERF_MAGIC,
		.header_size = offsetof(struct file_start, id),
		.attr_size = sizeof(start.attr) + sizeof(start.ids),
		.attrs = { offsetof(struct file_start, attr),
			   sizeof(start.attr) + sizeof(start.ids) },
		.data = { sizeof(start), data_size },
		.features = { 1 << FEATURE_ARCH | 1 << FEATURE_NRCPUS | 1 << FEATURE_AUXTRACE },
		.id = EVENT_ID,
		.attr = {
			.type = PMU_TYPE,
			.size = sizeof(start.attr),
			.config = ctl & CTL_CONFIG,
			.sample_period = 1,
			.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
			.exclude_user = !(ctl & CTL_USER),
			.sample_id_all = 1,
			.context_switch = 1,
			.text_poke = 1,
		},
		.ids = { offsetof(struct file_start, id), sizeof(start.id) },
	};

	out_bytes(out, &start, sizeof(start));
}

/* The index of trace records is empty, so perf finds them by reading the file. */
static void put_features(struct out *out, u32 nr_cpus)
{
	struct features {
		struct file_section sections[3];
		u32 arch_len;
		char arch[12];
		u32 nr_cpus[2];
		u64 nr_indexed;
	} features = { .arch_len = sizeof(features.arch), .arch = "x86_64",
		       .nr_cpus = { nr_cpus, nr_cpus } };
	const size_t bounds[] = {
		offsetof(struct features, arch_len), offsetof(struct features, nr_cpus),
		offsetof(struct features, nr_indexed), sizeof(features)
	};

	for (size_t i = 0; i < ARRAY_SIZE(features.sections); i++)
		features.sections[i] = (struct file_section){ out_offset(out) + bounds[i],
							      bounds[i + 1] - bounds[i] };
	out_bytes(out, &features, sizeof(features));
}

void perf_write_data(struct out *out, struct timeline *timeline, u64 since, u64 start)
{
	const struct input *in = timeline->in;
	struct writer writer = {
		.timeline = timeline,
		.since = since,
		.start = start,
		.mult = ((1000000ULL << TIME_SHIFT) / (in->clock.tsc_khz ?: 1000000)) ?: 1,
	};
	u64 before_anchor = perf_time(&writer, in->clock.anchor_tsc) - perf_time(&writer, start);

	/* The times of the kernel's log, unless the trace begins before its clock did. */
	if ((s64)before_anchor < (s64)in->clock.anchor_ns)
		writer.zero = in->clock.anchor_ns - perf_time(&writer, in->clock.anchor_tsc);

	put_records(&writer);
	put_start(out, in->streams[0].pt.config.ctl, writer.size);
	writer.out = out;
	put_records(&writer);
	put_features(out, max(cpu_limit(in), in->nr_cpus));
}
