// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/gap_state.h"
#include "unit.h"

static struct flow_event event;

static bool end_writes_event(const struct gap_state *gap)
{
	struct event_output output = { .next = &event };

	gap_state_end(gap, &output, 50, 2000, FLOW_UNCLOSED);
	return output.next != &event;
}

TEST(the_event_of_a_gap_has_both_its_ends)
{
	struct gap_state gap = {};

	gap_state_begin(&gap, GAP_OVERFLOW, 0x100, 1000, 20);
	EXPECT(gap_state_covers(&gap, GAP_OVERFLOW));
	EXPECT(!gap_state_covers(&gap, GAP_CORRUPT));
	EXPECT(end_writes_event(&gap));
	EXPECT_EQ(event.gap.cause, GAP_OVERFLOW);
	EXPECT_EQ(event.from, 0x100);
	EXPECT_EQ(event.tsc, 1000);
	EXPECT_EQ(event.gap.end_tsc, 2000);
	EXPECT_EQ(event.gap.offset, 20);
	EXPECT_EQ(event.gap.bytes, 30);
	EXPECT_EQ(event.flags, FLOW_UNCLOSED);
}

TEST(the_rest_of_a_gap_is_reported_only_if_code_ran)
{
	struct gap_state gap = {};

	gap_state_begin(&gap, GAP_NO_CODE, 0, 1000, 20);
	gap_state_continue(&gap);
	EXPECT(!end_writes_event(&gap));
	gap_state_note_tnt(&gap);
	EXPECT(end_writes_event(&gap));

	gap_state_begin(&gap, GAP_GUEST, 0, 1000, 20);
	gap_state_continue(&gap);
	EXPECT(end_writes_event(&gap));
}

TEST(filtered_code_is_not_blamed_for_an_empty_stack)
{
	struct gap_state gap = {};

	gap_state_begin(&gap, GAP_NO_CODE, 0, 0, 0);
	gap_state_begin(&gap, GAP_FILTERED, 0, 0, 0);
	EXPECT_EQ(gap.stack_lost_by, GAP_NO_CODE);
	gap_state_forget_stack_loss(&gap);
	EXPECT_EQ(gap.stack_lost_by, GAP_NONE);
}
