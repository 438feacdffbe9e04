// SPDX-License-Identifier: GPL-2.0
/* Counting packets, with vectors where the host has them. */
#include "lib/base/base.h"
#include "lib/base/pipeline.h"
#include "lib/source/chunk.h"
#include "lib/source/scan.h"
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
	u64 begin = first_chunk(stream, offset), *counts = result;
	struct scan_item item;
	struct scan scan;

	memset(counts, 0, NR_PACKET_TYPES * sizeof(*counts));
	if (begin == end)
		return true;
	scan_init(&scan, stream, begin, stream_find_psb(stream, end, stream->size));
	while (scan_next(&scan, &item)) {
		if (!item.cause)
			counts[item.packet.type]++;
		count_windows(&scan.in, counts);
	}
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
