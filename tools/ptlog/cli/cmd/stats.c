// SPDX-License-Identifier: GPL-2.0
/* ptlog stats */
#include "cli/cmd/command.h"
#include "cli/listing/lister.h"
#include "lib/base/parse.h"
#include "lib/base/pipeline.h"
#include "lib/base/thread.h"
#include "lib/source/scan.h"

#define LABEL		"  %-14s"
#define PACKETS_A_LINE	4
#define GAPS_KEPT	64
/* Threads take whole streams if there are this many for each, and none is longer than this. */
#define STREAMS_MIN	4
#define STREAM_MAX	(8 << 20)

/**
 * struct stats - what there is to count in a stream
 * @stream: the stream that was counted
 * @packets: by type
 * @records: of BTS
 * @first_tsc: the time of the first PSB, or 0
 * @last_tsc: the time of the last packet, or 0
 * @totals: of the flow
 * @gaps: by cause: how many, their bytes, and the first
 * @nr_gaps: of all causes
 * @kept: the first GAPS_KEPT of them
 */
struct stats {
	const struct pt_stream *stream;
	u64 packets[NR_PACKET_TYPES];
	u64 records;
	u64 first_tsc;
	u64 last_tsc;
	struct flow_totals totals;
	struct {
		u64 nr;
		u64 bytes;
		struct flow_event first;
	} gaps[NR_GAP_CAUSES];
	u64 nr_gaps;
	struct flow_event *kept;
};

/**
 * struct stats_run - a run of the command
 * @in: the input
 * @decoder: for its code
 * @out: the output
 * @json: its document, or NULL for text
 * @stats: of each stream; &stats.stream is set once it has been counted
 */
struct stats_run {
	struct input *in;
	struct decoder *decoder;
	struct out *out;
	struct json *json;
	struct stats *stats;
};

static bool only_packets;

static const struct command_option options[] = {
	{ 0, "packets", OPTION_FLAG, &only_packets, NULL, "count packets, and follow no code" },
	{ }
};

static void count_packets(struct stats *stats, unsigned int threads)
{
	const struct pt_stream *stream = stats->stream;
	struct scan_item item;
	struct scan scan;

	if (stream->format == STREAM_BTS) {
		for (u64 at = 0; stream->size - at >= BTS_RECORD_SIZE; at += BTS_RECORD_SIZE)
			stats->records += !!load_le(stream->data + at, 8);
		return;
	}
	/* Otherwise count_flow() counts them on its way. */
	if (only_packets)
		scan_count(stream, threads, stats->packets);
	stats->first_tsc = chunk_time(stream, 0);
	scan_init(&scan, stream, chunk_at_time(stream, UINT64_MAX), stream->size);
	while (stats->first_tsc && scan_next(&scan, &item))
		stats->last_tsc = item.tsc ?: stats->last_tsc;
}

static void json_gaps(struct json *json, const struct flow_event *gaps, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		json_object(json, NULL);
		json_gap(json, &gaps[i]);
		json_end(json);
	}
}

static void note_gap(struct stats *stats, const struct flow_event *gap)
{
	if (!stats->gaps[gap->gap.cause].nr++)
		stats->gaps[gap->gap.cause].first = *gap;
	stats->gaps[gap->gap.cause].bytes += gap->gap.bytes;
	if (stats->nr_gaps < GAPS_KEPT)
		*array_add(stats->kept, stats->nr_gaps) = *gap;
	else
		stats->nr_gaps++;
}

static void count_flow(struct stats *stats, struct decoder *decoder, unsigned int threads,
		       struct json *json)
{
	struct flow *flow = flow_open(decoder, stats->stream, &(struct flow_options){
		.level = FLOW_GAPS,
		.threads = threads,
		.own_cache = true,
		.packets = stats->stream->format == STREAM_PT ? stats->packets : NULL,
		.progress = "decoding",
	});
	const struct flow_event *gaps;
	size_t nr;

	while ((nr = flow_read(flow, &gaps))) {
		for (size_t i = 0; i < nr; i++)
			note_gap(stats, &gaps[i]);
		if (json)
			json_gaps(json, gaps, nr);
	}
	stats->totals = *flow_totals(flow);
	flow_close(flow);
}

/* There is no bound to the gaps, so @json, if there is one, gets each as it comes. */
static void count(struct stats_run *all, size_t index, unsigned int threads, struct json *json)
{
	struct stats *stats = &all->stats[index];

	free(stats->kept);
	*stats = (struct stats){ .stream = &all->in->streams[index].pt };
	count_packets(stats, threads);
	if (!only_packets)
		count_flow(stats, all->decoder, threads, json);
}

static void json_counts(struct json *json, const struct stats *stats)
{
	json_object(json, "packets");
	for (int type = PACKET_PAD; type < NR_PACKET_TYPES; type++)
		json_uint(json, packet_name(type), stats->packets[type]);
	json_end(json);
	if (stats->stream->format == STREAM_BTS)
		json_uint(json, "records", stats->records);
	json_tsc(json, "first_tsc", stats->first_tsc);
	json_tsc(json, "last_tsc", stats->last_tsc);
	if (only_packets)
		return;
	json_uint(json, "instructions", stats->totals.insns);
	json_uint(json, "calls", stats->totals.calls);
	json_uint(json, "returns", stats->totals.returns);
	json_uint(json, "interrupts", stats->totals.interrupts);
	json_uint(json, "unsure", stats->totals.unsure);
}

static void json_stream(struct stats_run *all, size_t index, bool counted)
{
	const struct input_stream *stream = &all->in->streams[index];
	const struct stats *stats = &all->stats[index];
	struct json *json = all->json;

	json_object(json, NULL);
	json_int(json, "cpu", stream->pt.cpu);
	json_string(json, "buffer",
		    stream->buffer.kind ? buffer_kind_name(stream->buffer.kind) : NULL);
	json_string(json, "format", stream->pt.format == STREAM_BTS ? "bts" : "pt");
	json_uint(json, "bytes", stream->pt.size);
	json_bool(json, "wrapped", stream->pt.wrapped);
	if (!only_packets)
		json_array(json, "gaps");
	if (counted)
		json_gaps(json, stats->kept, stats->nr_gaps);
	else
		count(all, index, default_threads(), json);
	if (!only_packets)
		json_end(json);
	json_counts(json, stats);
	json_end(json);
}

static void put_packets(struct out *out, const struct stats *stats)
{
	unsigned int nr = 0;

	for (int type = PACKET_PAD; type < NR_PACKET_TYPES; type++) {
		if (!stats->packets[type])
			continue;
		if (nr % PACKETS_A_LINE)
			out_str(out, ", ");
		else
			out_printf(out, "%s" LABEL, nr ? ",\n" : "", nr ? "" : "packets");
		out_printf(out, "%" PRIu64 " %s", stats->packets[type], packet_name(type));
		nr++;
	}
	if (nr)
		out_char(out, '\n');
	if (stats->stream->format == STREAM_BTS)
		out_printf(out, LABEL "%" PRIu64 "\n", "records", stats->records);
}

static void put_flow(struct out *out, const struct stats *stats)
{
	const char *label = "gaps";

	out_printf(out, LABEL "%" PRIu64 "\n", "instructions", stats->totals.insns);
	out_printf(out, LABEL "%" PRIu64 "\n", "calls", stats->totals.calls);
	out_printf(out, LABEL "%" PRIu64 "\n", "returns", stats->totals.returns);
	out_printf(out, LABEL "%" PRIu64 "\n", "interrupts", stats->totals.interrupts);
	if (stats->totals.unsure)
		out_printf(out, LABEL "%" PRIu64 " blocks, which ran while they were patched\n",
			   "unsure", stats->totals.unsure);
	for (int cause = 0; cause < NR_GAP_CAUSES; cause++) {
		const struct flow_event *first = &stats->gaps[cause].first;

		if (!stats->gaps[cause].nr)
			continue;
		out_printf(out, LABEL "%" PRIu64 " of %" PRIu64 " bytes in all: ", label,
			   stats->gaps[cause].nr, stats->gaps[cause].bytes);
		out_printf(out, "%s (offset 0x%" PRIx64, gap_cause_text(cause), first->gap.offset);
		if (first->from)
			out_printf(out, ", address 0x%" PRIx64, first->from);
		out_str(out, stats->gaps[cause].nr > 1 ? ", and later)\n" : ")\n");
		label = "";
	}
	if (*label)
		out_printf(out, LABEL "none\n", label);
}

static void put_stream(struct stats_run *all, size_t index, bool counted)
{
	const struct input_stream *stream = &all->in->streams[index];
	const struct stats *stats = &all->stats[index];
	struct out *out = all->out;
	char size[FORMAT_MAX];

	if (!counted)
		count(all, index, default_threads(), NULL);
	out_printf(out, "%s%s %d: %s of %s", index ? "\n" : "",
		   stream_thread(stream) ? "Thread" : "CPU", stream->pt.cpu,
		   format_size(size, stream->pt.size),
		   stream->pt.format == STREAM_BTS ? "BTS" : "PT");
	if (stream->buffer.kind > PTLOG_BUFFER_RECORDER)
		out_str(out, " from perf");
	if (stream->pt.wrapped)
		out_str(out, ", wrapped");
	if (stats->first_tsc && stats->last_tsc > stats->first_tsc) {
		out_str(out, ", over ");
		describe_span(out, all->in, stats->last_tsc - stats->first_tsc);
	}
	out_char(out, '\n');
	put_packets(out, stats);
	if (!only_packets)
		put_flow(out, stats);
}

/* The result is the stream's own element of &stats_run.stats. */
static bool count_ahead(void *ctx, unsigned int worker, u64 index, void *unused)
{
	struct stats_run *all = ctx;

	input_stream_get(all->in, &all->in->streams[index]);
	count(all, index, 1, NULL);
	input_stream_put(all->in, &all->in->streams[index]);
	return true;
}

static void show(struct stats_run *all, size_t index)
{
	struct stats *stats = &all->stats[index];
	bool counted = stats->stream && (!all->json || stats->nr_gaps <= GAPS_KEPT);

	if (!counted)
		input_stream_get(all->in, &all->in->streams[index]);
	if (all->json)
		json_stream(all, index, counted);
	else
		put_stream(all, index, counted);
	if (!counted)
		input_stream_put(all->in, &all->in->streams[index]);
	free(stats->kept);
}

/* To share out each of many short streams, threads would spend much of their time starting. */
static bool has_many_short_streams(const struct input *in, unsigned int threads)
{
	for (size_t i = 0; i < in->nr_streams; i++)
		if (in->streams[i].pt.size > STREAM_MAX || in->streams[i].buffer.size > STREAM_MAX)
			return false;
	return threads > 1 && in->nr_streams >= STREAMS_MIN * threads;
}

static int run(struct input *in, const struct args *args)
{
	unsigned int threads = default_threads();
	struct pipeline *ahead = NULL;
	struct json json;
	struct stats_run all = {
		.in = in,
		.decoder = decoder_new(&in->program.code, NULL, NULL),
		.out = args->out,
		.json = args->json ? &json : NULL,
		.stats = xcalloc(in->nr_streams, sizeof(struct stats)),
	};

	if (args->json) {
		json_document(&json, args->out);
		json_array(&json, "streams");
	}
	if (has_many_short_streams(in, threads))
		ahead = pipeline_start(in->nr_streams, threads, 0, count_ahead, &all);
	for (size_t i = 0; i < in->nr_streams; i++) {
		if (ahead)
			pipeline_next(ahead);
		show(&all, i);
	}
	if (ahead)
		pipeline_stop(ahead);
	if (args->json)
		json_finish(&json);
	free(all.stats);
	decoder_free(all.decoder);
	return 0;
}

const struct command cmd_stats = {
	.name = "stats",
	.summary = "count the packets, instructions and gaps of each CPU's trace",
	.description = "The packets are counted even if there is no code to decode against.",
	.example = "ptlog stats vmcore",
	.flags = CMD_INPUT | CMD_JSON,
	.options = options,
	.run = run,
};
