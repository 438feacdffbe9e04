// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/chunk_cursor.h"
#include "lib/source/zeros.h"
#include "unit.h"

static u8 data[2 * CHUNK_SIZE];
static const struct stream_break brk = { .offset = 3000, .size = 100, .cause = GAP_MISSING_PAGE };
static const struct stream_pause pauses[] = { { 100, 200, GAP_PERF }, { 500, 0, GAP_VMX } };
static const struct pt_stream stream = {
	.data = data, .size = sizeof(data),
	.breaks = &brk, .nr_breaks = 1,
	.pauses = pauses, .nr_pauses = ARRAY_SIZE(pauses),
};

/* TNT packets, with PSBs at 0, 1000 and in the next chunk, and with zeros at 5000. */
static void start(struct chunk_cursor *cursor)
{
	static const size_t psbs[] = { 0, 1000, CHUNK_SIZE + 40 };

	memset(data, 0x06, sizeof(data));
	memset(data + 5000, 0, PT_ZEROS_MIN);
	for (size_t i = 0; i < ARRAY_SIZE(psbs); i++)
		for (size_t j = 0; j < PSB_SIZE; j++)
			data[psbs[i] + j] = j % 2 ? 0x82 : 0x02;
	cursor_init(cursor, &stream, 0, false);
}

static void open_at(struct chunk_cursor *cursor, u64 offset)
{
	cursor_open_segment(cursor, &(struct packet_reader){ .pos = data + offset });
	EXPECT_EQ(cursor_offset(cursor), offset);
}

TEST(a_segment_ends_at_a_psb_a_break_or_zeros)
{
	struct chunk_cursor cursor;

	start(&cursor);
	EXPECT_EQ(cursor.end, CHUNK_SIZE + 40);
	open_at(&cursor, PSB_SIZE);
	EXPECT_EQ(cursor_segment_end(&cursor), 1000);
	EXPECT(!cursor_output_ends(&cursor));

	open_at(&cursor, 1000 + PSB_SIZE);
	EXPECT_EQ(cursor_segment_end(&cursor), 3000);
	EXPECT(cursor_output_ends(&cursor));
	EXPECT_EQ(cursor_next_break(&cursor), &brk);

	cursor_pass_break(&cursor, &brk);
	EXPECT(!cursor_next_break(&cursor));
	cursor_skip_from(&cursor, 3100);
	EXPECT_EQ(cursor_offset(&cursor), 5000);
	EXPECT(cursor_zeros_at(&cursor, 5000));
	EXPECT(cursor_output_ends(&cursor));
}

TEST(a_pause_is_over_at_the_first_tsc_after_it)
{
	struct chunk_cursor cursor;

	start(&cursor);
	EXPECT(!cursor_note_tsc(&cursor, 50));
	EXPECT(!cursor_note_tsc(&cursor, 199));
	EXPECT_EQ(cursor_note_tsc(&cursor, 200), &pauses[0]);
	EXPECT(!cursor_note_tsc(&cursor, 900));
	EXPECT_EQ(cursor_next_pause(&cursor), &pauses[1]);
}

TEST(a_pause_before_the_first_tsc_is_not_reported)
{
	struct chunk_cursor cursor;

	start(&cursor);
	EXPECT(!cursor_note_tsc(&cursor, 300));
}
