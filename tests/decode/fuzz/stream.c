// SPDX-License-Identifier: GPL-2.0
/* Packets, flow, BTS and versions of code. The input is a &struct setup, then the stream. */
#include <assert.h>

#include "fuzz.h"
#include "lib/flow/flow.h"
#include "lib/source/scan.h"

#define CODE_START	0x1000

struct setup {
	u8 code[256];
	u8 flags;
	u8 model;
	u8 ctl[6];
	u8 changes[4][8];
	u8 breaks[2][2];
	u8 pauses[2][2];
};

static size_t read_code(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	const struct setup *setup = ctx;

	if (addr - CODE_START >= sizeof(setup->code))
		return 0;
	size = min(size, sizeof(setup->code) - (addr - CODE_START));
	memcpy(buf, setup->code + (addr - CODE_START), size);
	return size;
}

static bool leaves(void *ctx, u64 from, u64 to)
{
	return from / 64 != to / 64;
}

static void check_packets(const struct pt_stream *stream)
{
	u64 counts[NR_PACKET_TYPES] = {}, end = 0;
	struct scan_item item;
	struct scan scan;

	scan_count(stream, 1, counts);
	scan_init(&scan, stream, 0, stream->size);
	while (scan_next(&scan, &item)) {
		assert(item.offset == end);
		end += item.size;
		if (!item.cause)
			counts[item.packet.type]--;
	}
	assert(end == stream->size);
	for (int type = 0; type < NR_PACKET_TYPES; type++)
		assert(!counts[type]);
}

static u64 count_insns(struct decoder *decoder, const struct pt_stream *stream,
		       enum flow_level level)
{
	struct flow *flow = flow_open(decoder, stream, &(struct flow_options){ level });
	const struct flow_event *events;
	u64 insns = 0;
	size_t nr;

	while ((nr = flow_read(flow, &events))) {
		for (const struct flow_event *event = events; event < events + nr; event++) {
			insns += event->insns;
			assert(event->kind < NR_FLOW_KINDS);
			assert(event->kind != FLOW_GAP ||
			       event->gap.offset + event->gap.bytes <= stream->size);
			assert(level != FLOW_BLOCKS || !event->insns || flow_is_insn(event));
		}
	}
	assert(insns == flow_totals(flow)->insns);
	flow_close(flow);
	return insns;
}

static void decode(const struct setup *setup, const struct pt_stream *stream)
{
	struct code_change changes[ARRAY_SIZE(setup->changes)];
	struct code_source code = {
		.read = read_code,
		.ctx = (void *)setup,
		.per_cr3 = setup->flags & 2,
		.initial = setup->flags & 4,
		.changes = changes,
		.nr_changes = ARRAY_SIZE(changes),
		.known_from = setup->flags & 8 ? 20000 : 0,
		.known_until = setup->flags & 16 ? 40000 : 0,
	};
	struct decoder *decoder;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		const u8 *is = setup->changes[i];

		changes[i] = (struct code_change){
			.addr = CODE_START + is[0],
			.len = is[1] / 2,
			.cpu = is[1] & 1,
			.old = is[2] < 128 ? setup->code + is[2] : NULL,
			.new = is[3] < 128 ? setup->code + is[3] : NULL,
			.tsc_before = is[4] << 8,
			.tsc_after = is[5] << 8,
			.ip = is[6] ? CODE_START + is[6] : 0,
		};
	}
	decoder = decoder_new(&code, leaves, NULL);
	count_insns(decoder, stream, FLOW_BLOCKS);
	count_insns(decoder, stream, FLOW_CALLS);
	decoder_free(decoder);
}

int fuzz_one(const u8 *data, size_t size)
{
	const struct setup *setup = (const void *)data;
	struct stream_break breaks[2];
	struct stream_pause pauses[2];
	struct pt_stream stream = { .breaks = breaks, .pauses = pauses };

	if (size < sizeof(*setup))
		return 0;
	stream.format = setup->flags & 1 ? STREAM_BTS : STREAM_PT;
	stream.data = data + sizeof(*setup);
	stream.size = size - sizeof(*setup);
	stream.config = (struct pt_config){
		6, setup->model, load_le(setup->ctl, 6) | (u64)(setup->ctl[5] >> 7) << 55,
		{ { CODE_START, CODE_START + 100 } }, 100, 2, 20
	};
	for (int i = 0; i < 2; i++) {
		u64 offset = setup->breaks[i][0] * 4;

		/* As in any input that has been opened, breaks are in order and do not overlap. */
		if (offset && (!stream.nr_breaks || offset >= breaks[0].offset + breaks[0].size))
			breaks[stream.nr_breaks++] = (struct stream_break){
				offset, setup->breaks[i][1], GAP_MISSING_PAGE
			};
		if (setup->pauses[i][0])
			pauses[stream.nr_pauses++] = (struct stream_pause){
				setup->pauses[i][0] << 8, setup->pauses[i][1] << 8, GAP_PERF
			};
	}
	if (stream.format == STREAM_PT)
		check_packets(&stream);
	decode(setup, &stream);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	return spoil(data, size, &seed);
}
