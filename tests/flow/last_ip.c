// SPDX-License-Identifier: GPL-2.0
#include "lib/source/packet.h"
#include "unit.h"

static struct packet_reader reader;

#define NEXT_IP(bytes)	next_ip(bytes, sizeof(bytes) - 1)

static u64 next_ip(const char *bytes, size_t size)
{
	struct packet packet;

	reader.pos = (const u8 *)bytes;
	reader.end = reader.pos + size;
	EXPECT(packet_next(&reader, &packet));
	EXPECT_EQ(packet.size, size);
	return packet.payload;
}

TEST(each_form_of_ip_takes_the_rest_from_the_last_ip)
{
	EXPECT_EQ(NEXT_IP("\xcd\x11\x22\x33\x44\x55\x66\x77\x88"), 0x8877665544332211);
	EXPECT_EQ(NEXT_IP("\x2d\x01\x02"), 0x8877665544330201);
	EXPECT_EQ(NEXT_IP("\x5d\x03\x04\x05\x06"), 0x8877665506050403);
	EXPECT_EQ(NEXT_IP("\x8d\x01\x02\x03\x04\x05\x86"), 0x8877860504030201);
	EXPECT_EQ(NEXT_IP("\x6d\x01\x02\x03\x04\x05\x86"), 0xffff860504030201);
	EXPECT_EQ(NEXT_IP("\x6d\x01\x02\x03\x04\x05\x06"), 0x0000060504030201);
}

TEST(a_psb_clears_the_last_ip_but_a_suppressed_ip_does_not)
{
	NEXT_IP("\x4d\x01\x02\x03\x04");
	NEXT_IP("\x01");
	EXPECT_EQ(NEXT_IP("\x31\x05\x06"), 0x04030605);
	NEXT_IP("\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82");
	EXPECT_EQ(NEXT_IP("\x2d\x05\x06"), 0x0605);
}
