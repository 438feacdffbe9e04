// SPDX-License-Identifier: GPL-2.0
/* The readers that take 64 bytes at once must see the same packets as the parser. */
#include "lib/source/errata.h"
#include "lib/source/outcomes.h"
#include "unit.h"

static u8 data[20000];

/* Random packets with random payloads. About one in @rarity is any bytes at all. */
static void draw_packets(unsigned int rarity)
{
	static const u8 headers[] = { 0x00, 0x59, 0x59, 0x2d, 0x4d, 0x6d, 0x8d, 0xcd };

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = random_below(4) ? random_below(256) : headers[random_below(8)];
	for (u8 *pos = data; pos + PACKET_MAX < data + sizeof(data);) {
		unsigned int kind = random_below(3);

		if (!random_below(rarity)) {
			pos += 3;
		} else if (kind == 0) {
			*pos = headers[random_below(8)];
			pos += packet_shapes[*pos].size;
		} else if (kind == 1) {
			*pos++ = 4 + 2 * random_below(126);
		} else {
			/* A CYC of one or two bytes. */
			*pos |= 3;
			if (*pos++ & 4)
				*pos++ &= ~1;
		}
	}
}

/* Parse from @parser up to @reader, and require that @outcomes is what lies between. */
static void check(struct packet_reader *parser, const struct packet_reader *reader,
		  const struct outcomes *outcomes)
{
	const u8 *outcome = outcomes->list;
	const u64 *ip = outcomes->ips;
	struct packet packet;

	while (parser->pos < reader->pos) {
		EXPECT(packet_next(parser, &packet));
		if (packet.type == PACKET_TIP) {
			EXPECT_EQ(*outcome++, OUTCOME_TIP);
			EXPECT_EQ(*ip++, packet.payload);
		} else if (packet.type == PACKET_TNT8) {
			for (int bit = 62 - __builtin_clzll(packet.payload); bit >= 0; bit--)
				EXPECT_EQ(*outcome++, packet.payload >> bit & 1);
		} else {
			EXPECT(packet.type == PACKET_PAD || packet.type == PACKET_MTC ||
			       packet.type == PACKET_CYC);
		}
	}
	EXPECT_EQ(*outcome, OUTCOME_END);
	EXPECT_EQ(parser->pos, reader->pos);
	EXPECT_EQ(parser->last_ip, reader->last_ip);
}

/* Returns how many bytes of @data were left to the parser. */
static size_t read_all(void)
{
	static const struct outcomes none = { .list = { OUTCOME_END } };
	struct packet_reader parser = { data, data + sizeof(data), .errata = ERRATUM_SKD007 };
	struct outcomes outcomes;
	size_t unread = 0;

	outcomes_init(&outcomes);
	for (; parser.pos < parser.end; parser.pos++, unread++) {
		struct packet_reader reader = parser;

		outcomes_skip_timing(&reader);
		check(&parser, &reader, &none);
		while (outcomes_read(&outcomes, &reader))
			check(&parser, &reader, &outcomes);
	}
	return unread;
}

TEST(the_outcomes_of_random_packets_are_those_of_the_parser)
{
	for (unsigned int rarity = 1; rarity < 200; rarity++) {
		size_t unread;

		draw_packets(rarity * rarity);
		unread = read_all();
#ifdef __x86_64__
		if (__builtin_cpu_supports("avx2") && rarity > 10)
			EXPECT(unread < sizeof(data) / 20);
#endif
		EXPECT(unread);
	}
}

TEST(the_densest_packets_fit_the_lists)
{
	memset(data, 0xfe, sizeof(data));
	read_all();
	memset(data, 0x2d, sizeof(data));
	read_all();
}
