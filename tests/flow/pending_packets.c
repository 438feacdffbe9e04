// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/pending_packets.h"
#include "unit.h"

static const struct packet fault_address = { .subtype = EVD_FAULT_ADDRESS, .payload = 0xdead };
static const struct packet page_fault = { .subtype = CFE_INTR, .payload = 14 };
static const struct packet iret = { .subtype = CFE_IRET };

TEST(an_evd_and_its_cfe_make_one_event)
{
	struct pending_packets pending = {};
	struct flow_event event;

	pending_add_evd(&pending, &fault_address);
	EXPECT(pending_add_cfe(&pending, &page_fault));
	EXPECT(cfe_has_transfer(&page_fault));
	event = pending_take_cfe(&pending);
	EXPECT_EQ(event.flags, FLOW_ADDRESS | FLOW_VECTOR);
	EXPECT_EQ(event.event.address, 0xdead);
	EXPECT_EQ(event.event.vector, 14);
	EXPECT_EQ(pending.flags, 0);
	EXPECT_EQ(pending.cfe.flags, 0);
}

TEST(the_evd_of_another_kind_of_event_is_dropped)
{
	struct pending_packets pending = {};

	pending_add_evd(&pending, &fault_address);
	EXPECT(!pending_add_cfe(&pending, &iret));
	EXPECT_EQ(pending_take_cfe(&pending).flags, 0);
	pending_add_evd(&pending, &(struct packet){ .subtype = EVD_EXIT_REASON });
	EXPECT(!pending_add_cfe(&pending, &page_fault));
}

TEST(a_change_of_mode_outlasts_a_transfer_and_an_overflow)
{
	struct pending_packets pending = {};

	pending_add_mode(&pending, MODE_CS_D);
	pending_add_event(&pending, &(struct flow_event){ .kind = FLOW_PTWRITE });
	pending_add_evd(&pending, &fault_address);
	pending_set(&pending, PENDING_FUP | PENDING_ABORT | PENDING_CFE | PENDING_OVF);
	pending_end_transfer(&pending);
	EXPECT_EQ(pending.flags, PENDING_MODE | PENDING_EVENT);
	EXPECT_EQ(pending.cfe.flags, 0);
	pending_add_overflow(&pending);
	EXPECT_EQ(pending.flags, PENDING_MODE | PENDING_OVF);
	EXPECT(pending_take(&pending, PENDING_MODE));
	EXPECT(!pending_take(&pending, PENDING_MODE));
	EXPECT_EQ(pending.mode, MODE_CS_D);
}
