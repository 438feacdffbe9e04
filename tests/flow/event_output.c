// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/event_output.h"
#include "unit.h"

/* Instructions at 0x100, 0x101 and 0x104. The last is a call. */
static const struct block call = {
	.to = { 0x109, 0x200 }, .kind = FLOW_CALL, .size = 5, .insns = 3, .length = 9,
	.starts = 0x13,
};

/* Instructions at 0x200 and 0x202. The last is a conditional branch within its function. */
static const struct block branch = {
	.to = { 0x204, 0x100 }, .kind = FLOW_TAKEN, .size = 2, .insns = 2, .length = 4,
	.starts = 0x5, .omitted = 3,
};

static struct flow_event events[4];

TEST(an_event_counts_the_instructions_of_omitted_ones)
{
	struct event_output output = { .level = FLOW_CALLS, .next = events };

	event_output_set_time(&output, 77);
	event_output_block(&output, &branch, true, 0x100);
	event_output_block(&output, &call, true, 0x200);
	EXPECT_EQ(output.next - events, 1);
	EXPECT_EQ(events[0].kind, FLOW_CALL);
	EXPECT_EQ(events[0].from, 0x104);
	EXPECT_EQ(events[0].to, 0x200);
	EXPECT_EQ(events[0].insns, 5);
	EXPECT_EQ(events[0].tsc, 77);
}

TEST(a_flush_reports_the_remaining_instructions_once)
{
	struct event_output output = { .level = FLOW_CALLS, .next = events };

	event_output_block(&output, &branch, false, 0x204);
	event_output_flush(&output, 0x204);
	event_output_flush(&output, 0x204);
	EXPECT_EQ(output.next - events, 1);
	EXPECT_EQ(events[0].kind, FLOW_RUN);
	EXPECT_EQ(events[0].from, 0x202);
	EXPECT_EQ(events[0].insns, 2);
}

TEST(part_of_a_block_ends_before_the_given_address)
{
	struct event_output output = { .level = FLOW_BLOCKS, .next = events };

	event_output_block_until(&output, &call, 0x100);
	event_output_block_until(&output, &call, 0x104);
	EXPECT_EQ(output.next - events, 1);
	EXPECT_EQ(events[0].run.start, 0x100);
	EXPECT_EQ(events[0].from, 0x101);
	EXPECT_EQ(events[0].size, 3);
	EXPECT_EQ(events[0].insns, 2);
	EXPECT_EQ(output.totals.calls, 0);
}

TEST(a_flag_goes_to_one_event_only)
{
	struct event_output output = { .level = FLOW_BLOCKS, .next = events };

	event_output_unsure(&output);
	event_output_block(&output, &call, true, 0x200);
	event_output_block(&output, &branch, false, 0x204);
	EXPECT_EQ(events[0].flags, FLOW_UNSURE);
	EXPECT_EQ(events[1].flags, 0);
	EXPECT_EQ(events[1].kind, FLOW_NOT_TAKEN);
	EXPECT_EQ(output.totals.unsure, 1);
}

TEST(the_level_for_gaps_has_all_totals_but_only_gaps)
{
	struct event_output output = { .level = FLOW_GAPS, .next = events };

	event_output_block(&output, &call, true, 0x200);
	event_output_interrupt(&output, 0x200, 0x300);
	event_output_add(&output, FLOW_GAP, 0x300, 0);
	EXPECT_EQ(output.next - events, 1);
	EXPECT_EQ(events[0].kind, FLOW_GAP);
	event_output_reset(&output);
	EXPECT_EQ(output.level, FLOW_GAPS);
	EXPECT_EQ(output.totals.insns, 3);
	EXPECT_EQ(output.totals.calls, 1);
	EXPECT_EQ(output.totals.interrupts, 1);
}
