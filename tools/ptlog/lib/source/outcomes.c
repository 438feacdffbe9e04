// SPDX-License-Identifier: GPL-2.0
#include "lib/source/outcomes.h"
#include "lib/source/window.h"

#ifdef __x86_64__
#define TNT_BITS_MAX	6
#define TIP_SIZE_MIN	3
/* The most that one window adds to the list, with the word that is written at its end. */
#define WINDOW_OUTCOMES	(WINDOW_SIZE * TNT_BITS_MAX + sizeof(u64))
#define WINDOW_IPS	DIV_ROUND_UP(WINDOW_SIZE, TIP_SIZE_MIN)

#define COUNT_SHIFT	56

void outcomes_init(struct outcomes *outcomes)
{
	u64 *words = outcomes->words;

	/* A short TNT has a stop bit, then its bits with the oldest highest, and then a 0. */
	words[1 << 1] = 0;
	for (unsigned int payload = 2; payload < 2 << TNT_BITS_MAX; payload++) {
		u64 older = words[payload >> 1 << 1];
		u64 newest = (payload & 1ULL) << 8 * (older >> COUNT_SHIFT);

		words[payload << 1] = older + newest + (1ULL << COUNT_SHIFT);
	}
	for (size_t byte = 1; byte < ARRAY_SIZE(outcomes->words); byte += 2)
		words[byte] = 1ULL << COUNT_SHIFT | OUTCOME_TIP;
}

/* Append the outcomes of the packets that start at the bits of @starts. Returns the new end. */
static __always_inline u8 *add_outcomes(u8 *next, const u64 *words, const u8 *bytes, u64 starts)
{
	for (; starts; starts &= starts - 1) {
		u64 word = words[bytes[__builtin_ctzll(starts)]];

		memcpy(next, &word, sizeof(word));
		next += word >> COUNT_SHIFT;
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
		next = add_outcomes(next, outcomes->words, window.bytes,
				    (window.starts & window.tnts) | tips);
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
void outcomes_init(struct outcomes *outcomes)
{
}

bool outcomes_read(struct outcomes *outcomes, struct packet_reader *reader)
{
	return false;
}

void outcomes_skip_timing(struct packet_reader *reader)
{
}
#endif
