// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/tnt_cache.h"
#include "unit.h"

TEST(bits_come_out_oldest_first)
{
	/* A long TNT packet has up to 47 bits. */
	for (int nr = 0; nr <= 47; nr++) {
		u64 bits = 0x4d3a5c96e1b2 & ((1ULL << nr) - 1);
		struct tnt_cache cache;

		tnt_cache_fill(&cache, 1ULL << nr | bits);
		for (int i = nr - 1; i >= 0; i--) {
			EXPECT(!tnt_cache_is_empty(&cache));
			EXPECT_EQ(tnt_cache_peek(&cache), bits >> i & 1);
			tnt_cache_pop(&cache);
		}
		EXPECT(tnt_cache_is_empty(&cache));
	}
}

TEST(the_table_gives_the_bits_of_every_short_packet)
{
	for (int byte = 4; byte < 256; byte += 2) {
		struct tnt_cache computed, looked_up;

		tnt_cache_fill(&computed, byte >> 1);
		tnt_cache_fill_short(&looked_up, byte);
		EXPECT_EQ(looked_up.bits, computed.bits);
	}
}
