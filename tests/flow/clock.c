// SPDX-License-Identifier: GPL-2.0
#include "lib/source/clock.h"
#include "unit.h"

/* An MTC every 8 crystal ticks, which are 800 ticks of the TSC. */
static struct pt_config config = {
	.ctl = PT_CTL_MTC | 3 << 14, .tsc_ctc_num = 100, .tsc_ctc_den = 1, .nonturbo_ratio = 20,
};

static struct clock state;

static u64 time_after(enum packet_type type, u64 payload)
{
	clock_update(&state, &(struct packet){ .type = type, .payload = payload });
	return state.now;
}

/* The time is 10000 at a crystal count of 0, and a cycle takes 2 ticks. */
static void start(void)
{
	clock_init(&state, &config);
	EXPECT_EQ(time_after(PACKET_MTC, 7), 0);
	time_after(PACKET_TSC, 10000);
	time_after(PACKET_TMA, 0);
	EXPECT_EQ(time_after(PACKET_CBR, 10), 10000);
}

TEST(mtc_packets_count_on_when_their_payload_wraps)
{
	start();
	EXPECT_EQ(time_after(PACKET_MTC, 1), 10800);
	EXPECT_EQ(time_after(PACKET_MTC, 255), 10000 + 255 * 800);
	EXPECT_EQ(time_after(PACKET_MTC, 2), 10000 + 258 * 800);
}

TEST(cycles_never_pass_the_next_mtc)
{
	start();
	EXPECT_EQ(time_after(PACKET_CYC, 100), 10200);
	EXPECT_EQ(time_after(PACKET_MTC, 1), 10800);
	EXPECT_EQ(time_after(PACKET_CYC, 399), 11598);
	EXPECT_EQ(time_after(PACKET_CYC, 1ULL << 40), 11600);
}

TEST(the_length_of_a_cycle_is_measured_without_the_base_frequency)
{
	config.nonturbo_ratio = 0;
	start();
	time_after(PACKET_MTC, 1);
	time_after(PACKET_CYC, 200);
	time_after(PACKET_MTC, 2);
	EXPECT_EQ(time_after(PACKET_CYC, 10), 11640);
}

TEST(the_tsc_of_a_guest_is_ignored)
{
	start();
	time_after(PACKET_PIP, PIP_NON_ROOT);
	EXPECT_EQ(time_after(PACKET_TSC, 999999), 10000);
	EXPECT_EQ(time_after(PACKET_MTC, 1), 10800);
}

TEST(a_run_of_timing_packets_is_read_up_to_another_packet)
{
	/* CYC 3, MTC 1, PAD, CYC 65, and a TNT */
	static const u8 bytes[32] = { 0x1b, 0x59, 0x01, 0x00, 0x0f, 0x04, 0x06 };
	struct packet_reader reader = { bytes, bytes + sizeof(bytes) };

	start();
	clock_read_run(&state, &reader);
	EXPECT_EQ(reader.pos - bytes, 6);
	EXPECT_EQ(state.now, 10800 + 2 * 65);
}
