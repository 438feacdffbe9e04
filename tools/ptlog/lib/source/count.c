// SPDX-License-Identifier: GPL-2.0
/* Counting packets, with vectors where the host has them. */
#include "lib/base/base.h"
#include "lib/base/pipeline.h"
#include "lib/source/chunk.h"
#include "lib/source/count.h"
#include "lib/source/window.h"

#define PIECE_SIZE	(4 * CHUNK_SIZE)

#ifdef __x86_64__
static WITH_AVX2 void count_with_avx2(struct packet_reader *in, u64 *counts)
{
	struct packet_window window;

	for (window_init(&window, in); window_load(&window); window_advance(&window)) {
		const u8 *packet;

		while ((packet = window_next_other(&window))) {
			struct packet_shape shape = packet_shapes[*packet];

			if (unlikely(!shape.size)) {
				window_stop(&window, packet);
				break;
			}
			counts[shape.type]++;
			window_skip_other(&window, packet, shape.size);
		}
		counts[PACKET_PAD] += __builtin_popcountll(window.starts & window.pads);
		counts[PACKET_TNT8] += __builtin_popcountll(window.starts & window.tnts);
		counts[PACKET_CYC] += __builtin_popcountll(window.starts & window.cycs);
		counts[PACKET_MTC] += __builtin_popcountll(window.starts & window.mtcs);
	}
	in->pos = window_position(&window);
}

/* Count as many packets as can be counted without the parser, and move @in past them. */
static void count_windows(struct packet_reader *in, u64 *counts)
{
	if (window_is_usable(in))
		count_with_avx2(in, counts);
}
#else
static void count_windows(struct packet_reader *in, u64 *counts)
{
}
#endif

void counter_start(struct packet_counter *counter, const struct pt_stream *stream, u64 begin,
		   u64 end)
{
	scan_init(&counter->scan, stream, begin, end);
}

/* Count the packets that start before @until, or else up to the end of the scan. */
static void count_until(struct packet_counter *counter, const u8 *until)
{
	struct scan *scan = &counter->scan;
	struct scan_item item;

	while (scan->in.pos < until && scan_next(scan, &item)) {
		struct packet_reader in = scan->in;

		if (!item.cause)
			counter->counts[item.packet.type]++;
		in.end = min(in.end, until);
		count_windows(&in, counter->counts);
		scan->in.pos = in.pos;
	}
}

void counter_add_outcomes(struct packet_counter *counter, const struct outcomes *outcomes)
{
	struct packet_reader *in = &counter->scan.in;

	count_until(counter, outcomes->begin);
	/* In a damaged stream, the scan may not see a packet start there at all. */
	if (in->pos != outcomes->begin || in->end < outcomes->end || in->item_size)
		return;
	in->pos = outcomes->end;
	counter->counts[PACKET_PAD] += outcomes->nr_pads;
	counter->counts[PACKET_TNT8] += outcomes->nr_tnts;
	counter->counts[PACKET_TIP] += outcomes->nr_tips;
	counter->counts[PACKET_MTC] += outcomes->nr_mtcs;
	counter->counts[PACKET_CYC] += outcomes->nr_cycs;
}

void counter_finish(struct packet_counter *counter)
{
	const struct pt_stream *stream = counter->scan.stream;

	count_until(counter, stream->data + stream->size);
}

void counter_collect(struct packet_counter *counter, u64 counts[NR_PACKET_TYPES])
{
	for (int type = 0; type < NR_PACKET_TYPES; type++)
		counts[type] += counter->counts[type];
	memset(counter->counts, 0, sizeof(counter->counts));
}

/* Returns the offset of the first PSB in the piece at @offset, or else the piece's end. */
static u64 first_chunk(const struct pt_stream *stream, u64 offset)
{
	return offset ? stream_find_psb(stream, offset, min(offset + PIECE_SIZE, stream->size)) : 0;
}

/* Count the packets from the first PSB of a piece to the first PSB after the piece. */
static bool count_piece(void *ctx, unsigned int worker, u64 index, void *result)
{
	const struct pt_stream *stream = ctx;
	u64 offset = index * PIECE_SIZE, end = min(offset + PIECE_SIZE, stream->size);
	u64 begin = first_chunk(stream, offset);
	struct packet_counter counter = {};

	if (begin != end) {
		counter_start(&counter, stream, begin, stream_find_psb(stream, end, stream->size));
		counter_finish(&counter);
	}
	memcpy(result, counter.counts, sizeof(counter.counts));
	return true;
}

void scan_count(const struct pt_stream *stream, unsigned int threads, u64 counts[NR_PACKET_TYPES])
{
	u64 nr = DIV_ROUND_UP(stream->size, PIECE_SIZE);
	struct pipeline *pipeline;

	pipeline = pipeline_start(nr, min_t(u64, threads, stream->size / PIECE_SIZE),
				  NR_PACKET_TYPES * sizeof(*counts), count_piece, (void *)stream);
	for (u64 i = 0; i < nr && progress("counting", i, nr); i++) {
		const u64 *found = pipeline_next(pipeline);

		for (int type = 0; type < NR_PACKET_TYPES; type++)
			counts[type] += found[type];
	}
	pipeline_stop(pipeline);
	progress_end();
}
