// SPDX-License-Identifier: GPL-2.0
#include "lib/source/outcomes.h"
#include "lib/source/window.h"

#ifdef __x86_64__
#define TNT_BITS_MAX	6
#define TIP_SIZE_MIN	3
/* The most that one window adds to the list, with the word that is written at its end. */
#define WINDOW_OUTCOMES	(WINDOW_SIZE * TNT_BITS_MAX + sizeof(u64))
#define WINDOW_IPS	DIV_ROUND_UP(WINDOW_SIZE, TIP_SIZE_MIN)

/* A short TNT has a stop bit, then its bits with the oldest highest, and then a 0. */
#define TNT_COUNT(byte)		(30 - __builtin_clz((byte) | 2))
#define TNT_BIT(byte, i)	((u64)((byte) << (i) >> TNT_COUNT(byte) & 1) << 8 * (i))
#define FOR_TNT(byte)		((u64)TNT_COUNT(byte) << 56 | TNT_BIT(byte, 0) |		\
				 TNT_BIT(byte, 1) | TNT_BIT(byte, 2) | TNT_BIT(byte, 3) |	\
				 TNT_BIT(byte, 4) | TNT_BIT(byte, 5))
#define FOR_TIP			(1ULL << 56 | OUTCOME_TIP)
#define FOR_4(byte)		FOR_TNT(byte), FOR_TIP, FOR_TNT((byte) + 2), FOR_TIP
#define FOR_16(byte)		FOR_4(byte), FOR_4((byte) + 4), FOR_4((byte) + 8),		\
				FOR_4((byte) + 12)
#define FOR_64(byte)		FOR_16(byte), FOR_16((byte) + 16), FOR_16((byte) + 32),		\
				FOR_16((byte) + 48)

/*
 * By the first byte of a short TNT, which is even, or of a TIP, which is odd: its
 * outcomes in the low bytes, and their number in the top byte.
 */
static const u64 outcome_words[256] = { FOR_64(0), FOR_64(64), FOR_64(128), FOR_64(192) };

/* Append the outcomes of the packets that start at the bits of @starts. Returns the new end. */
static __always_inline u8 *add_outcomes(u8 *next, const u8 *bytes, u64 starts)
{
	for (; starts; starts &= starts - 1) {
		u64 word = outcome_words[bytes[__builtin_ctzll(starts)]];

		memcpy(next, &word, sizeof(word));
		next += word >> 56;
	}
	return next;
}

static WITH_AVX2 void read_windows(struct outcomes *outcomes, struct packet_reader *reader)
{
	u64 *ip = outcomes->ips, last_ip = reader->last_ip;
	u8 *next = outcomes->list;
	struct packet_window window;

	memset(outcomes, 0, offsetof(struct outcomes, list));
	for (window_init(&window, reader); window_load(&window); window_advance(&window)) {
		const u8 *packet;
		u64 tips = 0;

		if (next + WINDOW_OUTCOMES > outcomes->list + OUTCOMES_MAX ||
		    ip + WINDOW_IPS > outcomes->ips + OUTCOME_IPS_MAX)
			break;
		while ((packet = window_next_other(&window))) {
			struct packet_shape shape = packet_shapes[*packet];

			if (unlikely(shape.type != PACKET_TIP || shape.size < TIP_SIZE_MIN)) {
				window_stop(&window, packet);
				break;
			}
			last_ip = ip_expand(last_ip, *packet >> 5, load_le(packet + 1, 8));
			*ip++ = last_ip;
			tips |= 1ULL << (packet - window.bytes);
			window_skip_other(&window, packet, shape.size);
		}
		outcomes->nr_pads += __builtin_popcountll(window.starts & window.pads);
		outcomes->nr_tnts += __builtin_popcountll(window.starts & window.tnts);
		outcomes->nr_mtcs += __builtin_popcountll(window.starts & window.mtcs);
		outcomes->nr_cycs += __builtin_popcountll(window.starts & window.cycs);
		next = add_outcomes(next, window.bytes, (window.starts & window.tnts) | tips);
	}
	*next = OUTCOME_END;
	outcomes->nr_tips = ip - outcomes->ips;
	outcomes->begin = reader->pos;
	outcomes->end = window_position(&window);
	reader->pos = outcomes->end;
	reader->last_ip = last_ip;
}

bool outcomes_read(struct outcomes *outcomes, struct packet_reader *reader)
{
	const u8 *start = reader->pos;

	if (window_is_usable(reader))
		read_windows(outcomes, reader);
	return reader->pos != start;
}

static WITH_AVX2 void skip_windows(struct packet_reader *reader)
{
	struct packet_window window;

	for (window_init(&window, reader); window_load(&window); window_advance(&window)) {
		const u8 *packet;

		window.others |= window.tnts;
		packet = window_next_other(&window);
		if (packet)
			window_stop(&window, packet);
	}
	reader->pos = window_position(&window);
}

void outcomes_skip_timing(struct packet_reader *reader)
{
	if (window_is_usable(reader))
		skip_windows(reader);
}
#else
bool outcomes_read(struct outcomes *outcomes, struct packet_reader *reader)
{
	return false;
}

void outcomes_skip_timing(struct packet_reader *reader)
{
}
#endif
