// SPDX-License-Identifier: GPL-2.0
/* Counting packets, with vectors where the host has them. */
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "lib/base/base.h"
#include "lib/base/pipeline.h"
#include "lib/source/chunk.h"
#include "lib/source/scan.h"

#define PIECE_SIZE	(4 * CHUNK_SIZE)

/**
 * struct counter - one count of a stream
 * @stream: the stream
 * @covers: for each first byte, a bit for each byte of its packet; 0 if that takes a parser
 * @weights: for each first byte, what it adds to a tally
 */
struct counter {
	const struct pt_stream *stream;
	u16 covers[256];
	u64 weights[256];
};

#ifdef __x86_64__
#define WINDOW		64
#define WITH_AVX2	__attribute__((target("avx2,bmi,bmi2,popcnt")))

/* A bit for each byte of a window that would be, if it began a packet, ... */
struct marks {
	u64 pads;
	u64 short_cycs;
	u64 longer;	/* ... anything but these and TNT8 */
	u64 hard;	/* ... one whose size takes a parser */
};

static WITH_AVX2 u64 matches(__m256i bytes, u8 mask, u8 value)
{
	return (u32)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes & _mm256_set1_epi8(mask),
							   _mm256_set1_epi8(value)));
}

static WITH_AVX2 struct marks classify(const u8 *window)
{
	struct marks marks = {};

	for (int i = 0; i < WINDOW; i += 32) {
		__m256i bytes = _mm256_loadu_si256((const __m256i *)(window + i));
		__m256i second = _mm256_loadu_si256((const __m256i *)(window + i + 1));
		__m256i third = _mm256_loadu_si256((const __m256i *)(window + i + 2));
		u64 escapes = matches(bytes, 0xff, PACKET_ESCAPE);
		u64 short_cycs = matches(bytes, 7, 3);
		/* Of more than two bytes, or perhaps cut by SKD007. */
		u64 hard_cycs = matches(bytes, 7, 7) &
				(matches(second, 1, 1) | (matches(second, 0xff, PACKET_ESCAPE) &
							  matches(third, 0xff, PACKET_OVF_BYTE)));

		marks.pads |= matches(bytes, 0xff, 0) << i;
		marks.short_cycs |= short_cycs << i;
		marks.longer |= ((matches(bytes, 1, 1) ^ short_cycs) | escapes) << i;
		marks.hard |= hard_cycs << i;
	}
	return marks;
}

/* The packets of more than one byte that need no parser. Each has a byte of a tally. */
static const u8 tallied[] = {
	PACKET_TIP, PACKET_TIP_PGE, PACKET_TIP_PGD, PACKET_FUP, PACKET_TSC, PACKET_MTC, PACKET_CYC,
};

/*
 * Most packets are one byte long, and those are counted a window at a time. The
 * loop visits each byte that looks like the start of another, even in a payload:
 * to skip those, each round would have to wait for the loads of the one before.
 * Returns false if it stopped at a packet that takes a parser.
 */
static WITH_AVX2 bool count_window(const struct counter *counter, struct packet_reader *in,
				   u64 *counts)
{
	const u8 *window = in->pos;
	struct marks marks = classify(window);
	u64 singles = ~0ULL, tally = 0, pads, cycs;
	unsigned int end = 0;
	bool whole = true;

	for (u64 left = marks.longer; left; left &= left - 1) {
		unsigned int at = __builtin_ctzll(left);
		u64 cover = counter->covers[window[at]], real = -(u64)(at >= end);

		if (unlikely(real & ~(cover & ~(marks.hard >> at)) & 1)) {
			singles &= (1ULL << at) - 1;
			whole = false;
			end = at;
			break;
		}
		tally += counter->weights[window[at]] & real;
		singles &= ~(cover << at & real);
		end += (at + __builtin_popcount(cover) - end) & real;
	}
#pragma GCC unroll 8
	for (size_t i = 0; i < ARRAY_SIZE(tallied); i++)
		counts[tallied[i]] += (u8)(tally >> 8 * i);
	pads = __builtin_popcountll(singles & marks.pads);
	cycs = __builtin_popcountll(singles & marks.short_cycs);
	counts[PACKET_PAD] += pads;
	counts[PACKET_CYC] += cycs;
	counts[PACKET_TNT8] += __builtin_popcountll(singles) - pads - cycs;
	in->pos += whole ? max_t(unsigned int, WINDOW, end) : end;
	return whole;
}

static void fill_tables(struct counter *counter)
{
	for (size_t byte = 0; byte < ARRAY_SIZE(counter->covers); byte++) {
		const u8 *lane = memchr(tallied, packet_shapes[byte].type, sizeof(tallied));

		counter->covers[byte] = (byte & 7) == 7 ? 3 : (1 << packet_shapes[byte].size) - 1;
		counter->weights[byte] = lane ? 1ULL << 8 * (lane - tallied) : 0;
	}
}

static void count_windows(const struct counter *counter, struct packet_reader *in, u64 *counts)
{
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
		return;
	while (!in->item_size && in->end - in->pos >= WINDOW + PACKET_MAX)
		if (!count_window(counter, in, counts))
			break;
}
#else
static void fill_tables(struct counter *counter)
{
}

static void count_windows(const struct counter *counter, struct packet_reader *in, u64 *counts)
{
}
#endif

/* The start of the first chunk in the piece at @offset, or the piece's end if it has none. */
static u64 first_chunk(const struct pt_stream *stream, u64 offset)
{
	return offset ? stream_find_psb(stream, offset, min(offset + PIECE_SIZE, stream->size)) : 0;
}

/* Count the chunks that start in a piece. */
static bool count_piece(void *ctx, unsigned int worker, u64 index, void *result)
{
	const struct counter *counter = ctx;
	const struct pt_stream *stream = counter->stream;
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
		count_windows(counter, &scan.in, counts);
	}
	return true;
}

void scan_count(const struct pt_stream *stream, unsigned int threads, u64 counts[NR_PACKET_TYPES])
{
	u64 nr = DIV_ROUND_UP(stream->size, PIECE_SIZE);
	struct counter counter = { .stream = stream };
	struct pipeline *pipeline;

	fill_tables(&counter);
	pipeline = pipeline_start(nr, min_t(u64, threads, stream->size / PIECE_SIZE),
				  NR_PACKET_TYPES * sizeof(*counts), count_piece, &counter);
	for (u64 i = 0; i < nr && progress("counting", i, nr); i++) {
		const u64 *found = pipeline_next(pipeline);

		for (int type = 0; type < NR_PACKET_TYPES; type++)
			counts[type] += found[type];
	}
	pipeline_stop(pipeline);
	progress_end();
}
