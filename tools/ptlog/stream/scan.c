// SPDX-License-Identifier: GPL-2.0
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "stream/chunk.h"
#include "stream/errata.h"
#include "stream/scan.h"
#include "util/util.h"

void scan_init(struct scan *scan, const struct pt_stream *stream, u64 begin, u64 end)
{
	*scan = (struct scan){
		.stream = stream,
		.in.pos = stream->data + begin,
		.in.end = stream->data + begin,
		.in.errata = errata_of(&stream->config),
		.end = end,
		.breaks_from = begin ? begin + 1 : 0,
		.started = begin,
	};
	clock_init(&scan->clock, &stream->config);
}

enum gap_cause scan_lead_cause(const struct pt_stream *stream, u64 psb)
{
	if (stream->wrapped)
		return GAP_WRAP;
	for (u64 i = 0; i < psb; i++)
		if (stream->data[i])
			return GAP_NO_SYNC;
	return GAP_NONE;
}

/* The first PSB or break from @offset on. */
static u64 next_stop(const struct scan *scan, u64 offset)
{
	u64 piece_end = stream_piece_end(scan->stream, scan->breaks_from);

	return max(offset, stream_find_psb(scan->stream, offset, piece_end));
}

static bool give_gap(struct scan *scan, struct scan_item *item, enum gap_cause cause, u64 end)
{
	scan->in.pos = scan->stream->data + end;
	scan->in.end = scan->in.pos;
	item->cause = cause;
	item->size = end - item->offset;
	item->tsc = scan->clock.now;
	return true;
}

bool scan_next(struct scan *scan, struct scan_item *item)
{
	const struct pt_stream *stream = scan->stream;

	item->offset = scan->in.pos - stream->data;
	if (!scan->started) {
		u64 first = next_stop(scan, 0);
		enum gap_cause cause = scan_lead_cause(stream, first);

		scan->started = true;
		if (cause)
			return give_gap(scan, item, cause, first);
		scan->in.end = stream->data + first;
	}
	if (scan->in.pos == scan->in.end) {
		const struct stream_break *brk = stream_break_from(stream, scan->breaks_from);

		if (brk && brk->offset <= item->offset) {
			scan->breaks_from = brk->offset + 1;
			return give_gap(scan, item, brk->cause ?: GAP_CORRUPT,
					next_stop(scan, max(item->offset,
							    stream_break_end(stream, brk))));
		}
		if (item->offset >= scan->end)
			return false;
		scan->in.end = stream->data + next_stop(scan, item->offset + 1);
	}
	if (!packet_next(&scan->in, &item->packet))
		return give_gap(scan, item, GAP_CORRUPT, scan->in.end - stream->data);

	if (item->packet.type == PACKET_PSB) {
		/* So that a packet has the same time wherever the pass began. */
		clock_init(&scan->clock, &stream->config);
		scan->clock.now = chunk_time(stream, item->offset);
	}
	clock_update(&scan->clock, &item->packet);
	item->cause = GAP_NONE;
	item->size = item->packet.size;
	item->tsc = scan->clock.now;
	return true;
}

#ifdef __SSE2__
#define WINDOW	64

/* A bit for each byte of the window that is 0, and for each that is neither PAD nor TNT8. */
static void classify(const u8 *window, u64 *zeros, u64 *others)
{
	*zeros = 0;
	*others = 0;
	for (int i = 0; i < WINDOW; i += 16) {
		__m128i bytes = _mm_loadu_si128((const __m128i *)(window + i));
		__m128i escapes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(PACKET_ESCAPE));

		*zeros |= (u64)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << i;
		*others |= (u64)_mm_movemask_epi8(_mm_slli_epi16(bytes, 7) | escapes) << i;
	}
}

/*
 * Most packets are one byte long, and those are counted a window at a time.
 * Returns false if it stopped at a packet whose first byte does not tell all.
 */
static bool count_window(struct packet_reader *in, u64 *counts)
{
	u64 zeros, others, singles = ~0ULL;
	unsigned int done = 0, pads;
	bool plain = true;

	classify(in->pos, &zeros, &others);
	while (others) {
		unsigned int at = __builtin_ctzll(others);
		struct packet_shape shape = packet_shapes[in->pos[at]];
		u64 covered;

		if (unlikely(!shape.size)) {
			/* A CYC of two bytes, unless SKD007 may have cut it. */
			plain = shape.type == PACKET_CYC && !(in->pos[at + 1] & 1) &&
				in->pos[at + 1] != PACKET_ESCAPE;
			if (!plain) {
				singles &= (1ULL << at) - 1;
				done = at;
				break;
			}
			shape.size = 2;
		}
		counts[shape.type]++;
		covered = ((1ULL << shape.size) - 1) << at;
		singles &= ~covered;
		others &= ~covered;
		done = at + shape.size;
	}
	pads = __builtin_popcountll(singles & zeros);
	counts[PACKET_PAD] += pads;
	counts[PACKET_TNT8] += __builtin_popcountll(singles) - pads;
	in->pos += plain && done < WINDOW ? WINDOW : done;
	return plain;
}

static void count_windows(struct packet_reader *in, u64 *counts)
{
	while (!in->item_size && in->end - in->pos >= WINDOW + PACKET_MAX)
		if (!count_window(in, counts))
			break;
}
#else
static void count_windows(struct packet_reader *in, u64 *counts)
{
}
#endif

void scan_count(const struct pt_stream *stream, u64 counts[NR_PACKET_TYPES])
{
	struct scan_item item;
	struct scan scan;

	scan_init(&scan, stream, 0, stream->size);
	while (scan_next(&scan, &item)) {
		if (!item.cause)
			counts[item.packet.type]++;
		count_windows(&scan.in, counts);
	}
}
