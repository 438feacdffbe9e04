/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the packets in 64 bytes at once, with AVX2. The host cannot predict the type of
 * the next packet, so a parser that branches on it is slow. Here the packets of one or
 * two bytes, which are most, become bit masks, and only the others take a loop:
 *
 *	for (window_init(&window, reader); window_load(&window); window_advance(&window)) {
 *		while ((packet = window_next_other(&window)))
 *			window_skip_other(&window, packet, size);
 *		... window.starts & window.tnts ...
 *	}
 *	reader->pos = window_position(&window);
 *
 * The window moves on by 64 bytes whatever is in it, so that the host can load the next
 * one early.
 */
#ifndef PTLOG_SOURCE_WINDOW_H
#define PTLOG_SOURCE_WINDOW_H

#include "lib/base/base.h"
#include "lib/source/packet.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WINDOW_SIZE	64
#define WINDOW_PREFETCH	32768
#define WITH_AVX2	__attribute__((target("avx2,bmi,bmi2,popcnt")))

/**
 * struct packet_window - WINDOW_SIZE bytes of a stream; each mask has a bit for each byte
 * @bytes: the first of them
 * @end: the end of the reader
 * @pads: the bytes that are a PAD, if a packet starts there
 * @tnts: likewise for a short TNT
 * @cycs: likewise for a CYC of one or two bytes
 * @mtcs: likewise for an MTC
 * @pairs: likewise for an MTC, or a CYC of two bytes
 * @others: likewise for any other packet
 * @left: the bytes that belong to no packet of an earlier window, and to no skipped packet
 * @starts: the bytes of @left at which packets start. It is complete once
 *	window_next_other() has returned NULL.
 * @next: the offset from @bytes at which the latest skipped packet ends, or else the
 *	last packet of the window before
 * @stopped: window_stop() was called, and @next is the offset of that packet
 */
struct packet_window {
	const u8 *bytes;
	const u8 *end;
	u64 pads;
	u64 tnts;
	u64 cycs;
	u64 mtcs;
	u64 pairs;
	u64 others;
	u64 left;
	u64 starts;
	unsigned int next;
	bool stopped;
};

/* Among PEBS items, the bytes of a short TNT are another packet. */
static inline bool window_is_usable(const struct packet_reader *reader)
{
	return !reader->item_size && __builtin_cpu_supports("avx2") &&
	       __builtin_cpu_supports("bmi2");
}

static inline void window_init(struct packet_window *window, const struct packet_reader *reader)
{
	*window = (struct packet_window){ .bytes = reader->pos, .end = reader->end };
}

static __always_inline WITH_AVX2 __m256i window_half(const u8 *bytes, int half)
{
	return _mm256_loadu_si256((const __m256i *)bytes + half);
}

static __always_inline WITH_AVX2 u64 window_top_bits(__m256i low, __m256i high)
{
	return (u32)_mm256_movemask_epi8(low) | (u64)_mm256_movemask_epi8(high) << 32;
}

/* Returns a mask of those among WINDOW_SIZE @bytes that have bit number @bit set. */
static __always_inline WITH_AVX2 u64 window_bit(const u8 *bytes, int bit)
{
	return window_top_bits(_mm256_slli_epi16(window_half(bytes, 0), 7 - bit),
			       _mm256_slli_epi16(window_half(bytes, 1), 7 - bit));
}

/* Returns a mask of those that are equal to @value. */
static __always_inline WITH_AVX2 u64 window_equal(const u8 *bytes, u8 value)
{
	return window_top_bits(_mm256_cmpeq_epi8(window_half(bytes, 0), _mm256_set1_epi8(value)),
			       _mm256_cmpeq_epi8(window_half(bytes, 1), _mm256_set1_epi8(value)));
}

/* Fill in the masks. False if the window has stopped, or is too near the reader's end. */
static __always_inline WITH_AVX2 bool window_load(struct packet_window *window)
{
	const u8 *bytes = window->bytes;
	u64 odd, escapes, cycs, long_cycs, hard_cycs;

	if (window->stopped || window->end - bytes < WINDOW_SIZE + PACKET_MAX)
		return false;
	/* The search for the next PSB will then find its bytes in the cache. */
	__builtin_prefetch((const void *)((uintptr_t)bytes + WINDOW_PREFETCH), 0, 2);
	odd = window_bit(bytes, 0);
	escapes = window_equal(bytes, PACKET_ESCAPE);
	cycs = odd & window_bit(bytes, 1);
	long_cycs = cycs & window_bit(bytes, 2);
	/* These have more than two bytes, or erratum SKD007 may have cut them with an OVF. */
	hard_cycs = long_cycs & (window_bit(bytes + 1, 0) |
				 window_equal(bytes + 2, PACKET_OVF_BYTE));

	window->pads = window_equal(bytes, 0);
	window->tnts = ~(odd | escapes | window->pads);
	window->cycs = cycs ^ hard_cycs;
	window->mtcs = window_equal(bytes, PACKET_MTC_BYTE);
	window->pairs = window->mtcs | (long_cycs ^ hard_cycs);
	window->others = (odd ^ cycs ^ window->mtcs) | escapes | hard_cycs;
	window->left = ~0ULL << window->next;
	return true;
}

/*
 * Returns the second bytes of the two-byte packets. In a run of bytes that all look
 * like the first of two, only every other one is. The subtraction borrows through
 * each run, and so finds whether the run began at an odd or an even place.
 */
static inline u64 window_second_bytes(u64 pairs)
{
	const u64 odd_bits = 0xaaaaaaaaaaaaaaaaULL;

	return ((pairs << 1 | odd_bits) - pairs) ^ odd_bits ^ pairs;
}

/* Returns the next packet of @window->others, or NULL. The caller must skip it, or stop at it. */
static __always_inline const u8 *window_next_other(struct packet_window *window)
{
	u64 others;

	window->starts = window->left & ~window_second_bytes(window->pairs & window->left);
	others = window->starts & window->others;
	return others ? window->bytes + __builtin_ctzll(others) : NULL;
}

static __always_inline void window_skip_other(struct packet_window *window, const u8 *packet,
					      unsigned int size)
{
	unsigned int at = packet - window->bytes;

	window->left &= ~(((1ULL << size) - 1) << at);
	window->next = at + size;
}

/* Leave @packet and all after it unread. */
static __always_inline void window_stop(struct packet_window *window, const u8 *packet)
{
	window->next = packet - window->bytes;
	window->starts &= (1ULL << window->next) - 1;
	window->stopped = true;
}

static __always_inline void window_advance(struct packet_window *window)
{
	/* The last packet may reach into the next window. */
	unsigned int end = WINDOW_SIZE + ((window->starts & window->pairs) >> (WINDOW_SIZE - 1));

	if (window->stopped)
		return;
	window->next = max(window->next, end) - WINDOW_SIZE;
	window->bytes += WINDOW_SIZE;
}

/* Returns the first packet that is unread, once window_load() has returned false. */
static inline const u8 *window_position(const struct packet_window *window)
{
	return window->bytes + window->next;
}
#endif

#endif
