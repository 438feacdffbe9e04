// SPDX-License-Identifier: GPL-2.0
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "lib/base/base.h"
#include "lib/source/chunk.h"
#include "lib/source/errata.h"
#include "lib/source/outcomes.h"
#include "lib/source/psb.h"
#include "lib/source/zeros.h"

static const u8 pattern[PSB_SIZE] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202";

#define SKIP_SIZE	64

/* Returns the start of the first SKIP_SIZE bytes that may hold a word of the pattern. */
static const u8 *skip_blocks(const u8 *pos, const u8 *end)
{
#ifdef __SSE2__
	const __m128i even = _mm_set1_epi16((short)0x8202), odd = _mm_set1_epi16(0x0282);

	for (; end - pos >= SKIP_SIZE; pos += SKIP_SIZE) {
		__m128i found = _mm_setzero_si128();

#pragma GCC unroll 4
		for (int i = 0; i < 4; i++) {
			__m128i bytes = _mm_loadu_si128((const __m128i *)pos + i);

			found |= _mm_cmpeq_epi32(bytes, even) | _mm_cmpeq_epi32(bytes, odd);
		}
		if (_mm_movemask_epi8(found))
			break;
	}
#endif
	return pos;
}

/*
 * Wherever a PSB lies, it covers one of any series of words that are 8 bytes apart,
 * and that word is the pattern in one of its two phases. So only whole words need
 * comparing. Returns the first such word, or a place less than a word before @end.
 */
static const u8 *skip_words(const u8 *pos, const u8 *end)
{
	for (;;) {
		/* Half a word is enough to stop this, as at the end of the previous PSB. */
		pos = skip_blocks(pos, end);
		for (int i = 0; i < SKIP_SIZE / 8; i++, pos += 8)
			if (end - pos < 8 || !memcmp(pos, pattern, 8) ||
			    !memcmp(pos, pattern + 1, 8))
				return pos;
	}
}

/* The payload before a PSB can look like the pattern too. The PSB is then the last 16 bytes. */
static bool is_psb(const u8 *pos, const u8 *end)
{
	return end - pos >= PSB_SIZE && !memcmp(pos, pattern, PSB_SIZE) &&
	       (end - pos < PSB_SIZE + 2 || memcmp(pos + PSB_SIZE, pattern, 2));
}

const u8 *psb_find(const u8 *from, const u8 *end)
{
	for (const u8 *word = from;; word += 8) {
		word = skip_words(word, end);
		if (end - word < 8)
			return end;
		for (const u8 *pos = word - from < 7 ? from : word - 7; pos <= word; pos++)
			if (is_psb(pos, end))
				return pos;
	}
}

bool enable_follows(struct packet_reader reader, bool past_psb)
{
	struct packet packet;

	while (packet_next(&reader, &packet)) {
		bool is_status = packet.type >= PACKET_MODE_EXEC && packet.type <= PACKET_VMCS;
		bool bounds_psb = packet.type == PACKET_PSB || packet.type == PACKET_PSBEND;

		if (!packet_is_filler(&packet) && !is_status && !(bounds_psb && past_psb))
			return packet.type == PACKET_TIP_PGE;
		/* A CPU that waits can write thousands of timing packets in a row. */
		outcomes_skip_timing(&reader);
	}
	return false;
}

bool psb_is_of_guest(struct packet_reader reader)
{
	struct packet packet;

	while (packet_next(&reader, &packet)) {
		bool is_status = packet.type >= PACKET_FUP && packet.type <= PACKET_VMCS;

		if (packet.type == PACKET_PIP)
			return packet.payload & PIP_NON_ROOT;
		if (!is_status && !packet_is_filler(&packet))
			break;
	}
	return false;
}

/* Add what @packet says to @psb. Returns false if the packet is illegal in a PSB+. */
static bool add_packet(struct psb *psb, const struct packet *packet, struct clock *clock)
{
	clock_update(clock, packet);
	switch (packet->type) {
	case PACKET_TSC:
		psb->tsc = clock->floor;
		return true;
	case PACKET_FUP:
		psb->ip = packet->payload;
		psb->has_ip = packet->has_ip;
		return true;
	case PACKET_PIP:
		psb->pip = packet->payload;
		psb->has_pip = true;
		return true;
	case PACKET_MODE_EXEC:
		psb->mode = packet->payload;
		psb->has_mode = true;
		return true;
	}
	return packet_is_filler(packet) || packet->type == PACKET_MODE_TSX ||
	       packet->type == PACKET_VMCS;
}

/* Returns the offset of the next break, or of the zeros that cut the PSB+ short. */
static u64 end_of_packets(const struct pt_stream *stream, u64 offset)
{
	u64 end = stream_piece_end(stream, offset), near = min(end, offset + 2 * PT_ZEROS_MIN);
	u64 zeros = zeros_find(stream, offset, near);

	return zeros < near ? zeros : end;
}

enum psb_verdict psb_read(struct psb *psb, const struct pt_stream *stream, u64 offset,
			  struct clock *clock)
{
	struct packet packet;

	*psb = (struct psb){ .after = {
		.pos = stream->data + offset + PSB_SIZE,
		.end = stream->data + end_of_packets(stream, offset + PSB_SIZE),
		.errata = errata_of(&stream->config),
	} };

	clock->guest = psb_is_of_guest(psb->after);
	while (packet_peek(&psb->after, &packet)) {
		if (packet.type == PACKET_OVF)
			return PSB_OVERFLOWED;
		packet_skip(&psb->after, &packet);
		if (packet.type == PACKET_PSBEND) {
			/* Erratum BDM70: before a TIP.PGE it has a FUP, with tracing off. */
			psb->has_ip = psb->has_ip && !enable_follows(psb->after, false);
			return PSB_WHOLE;
		}
		if (!add_packet(psb, &packet, clock))
			return PSB_CORRUPT;
	}
	return packet.type == PACKET_CUT ? PSB_CUT : PSB_CORRUPT;
}
