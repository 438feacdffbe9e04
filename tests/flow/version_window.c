// SPDX-License-Identifier: GPL-2.0
/* The window of versions, and the candidates for a block that follow from it. */
#include "lib/flow/candidates.h"
#include "unit.h"

#define PATCHER		1
#define OTHER_CPU	0

/* The first of two instructions is a NOP, then an INT3, and then a CLC. */
static struct image image = { "\x90\xc3", 2 };
static const struct code_change changes[] = {
	{ CODE_START, 1, PATCHER, (u8 *)"\x90", (u8 *)"\xcc", 100000, 100100, 0x2000 },
	{ CODE_START, 1, PATCHER, (u8 *)"\xcc", (u8 *)"\xf8", 200000, 200100, 0x2000 },
};

static struct code_source code = {
	.read = image_read, .ctx = &image, .initial = true,
	.changes = changes, .nr_changes = ARRAY_SIZE(changes),
};

static struct version_window window;
static struct history history;

static void open_window(int cpu, u64 tsc, u64 end_tsc)
{
	history_init(&history, &code, NULL, NULL);
	version_window_init(&window, &history, cpu);
	version_window_open(&window, tsc, end_tsc);
}

/* The time is @tsc, and no timing packet is left in the segment. */
static struct trace_time at(u64 tsc)
{
	static const u8 end[1];
	static const struct packet_reader in = { end, end };
	static struct clock clock;

	clock = (struct clock){ .now = tsc, .floor = tsc };
	return (struct trace_time){ tsc, &clock, &in };
}

TEST(the_window_has_the_versions_between_two_psbs)
{
	open_window(OTHER_CPU, 50000, 150000);
	EXPECT_EQ(window.oldest, 0);
	EXPECT_EQ(window.newest, 1);
	version_window_open(&window, 150000, 160000);
	EXPECT_EQ(window.oldest, 1);
	EXPECT_EQ(window.newest, 1);
	version_window_open(&window, 0, UINT64_MAX);
	EXPECT_EQ(window.oldest, 2);
}

TEST(the_change_of_another_cpu_is_judged_by_the_time)
{
	open_window(OTHER_CPU, 50000, 150000);
	EXPECT_EQ(version_window_seen(&window, 0, at(60000)), SEEN_UNLIKELY);
	EXPECT_EQ(version_window_seen(&window, 0, at(100200)), SEEN_LIKELY);
	EXPECT_EQ(version_window_seen(&window, 0, at(100100 + PATCH_SLACK)), SEEN_YES);
	EXPECT_EQ(version_window_seen(&window, 1, at(140000)), SEEN_NO);
}

TEST(the_changes_of_the_traced_cpu_are_counted)
{
	open_window(PATCHER, 50000, 250000);
	EXPECT_EQ(version_window_seen(&window, 0, at(100200)), SEEN_NO);
	version_window_count_change(&window, at(60000));
	EXPECT_EQ(version_window_seen(&window, 0, at(60000)), SEEN_YES);
	EXPECT_EQ(version_window_seen(&window, 1, at(60000)), SEEN_NO);
	version_window_recount(&window, at(240000));
	EXPECT_EQ(version_window_seen(&window, 1, at(60000)), SEEN_YES);
}

TEST(no_block_is_certain_where_the_journal_is_lost)
{
	code.known_from = 70000;
	open_window(OTHER_CPU, 50000, 80000);
	EXPECT(window.newest > VERSION_LAST);
	EXPECT(version_window_is_lost(&window, 69999));
	EXPECT(!version_window_is_lost(&window, 70000));
}

TEST(the_likeliest_candidate_comes_first_and_then_the_newer)
{
	struct block_store store;
	struct candidates list;

	open_window(OTHER_CPU, 50000, 250000);
	block_store_init(&store, &history);
	candidates_find(&list, &store, 8, CODE_START, &window, at(100200));
	EXPECT_EQ(list.nr, 3);
	EXPECT_EQ(list.blocks[0]->first, 1);
	EXPECT_EQ(list.blocks[1]->first, 2);
	EXPECT_EQ(list.blocks[2]->first, 0);

	candidates_find(&list, &store, 8, CODE_START, &window, at(200200));
	EXPECT_EQ(list.nr, 2);
	EXPECT_EQ(candidates_guess(&list, false)->first, 2);
	EXPECT_EQ(candidates_guess(&list, true)->first, 1);
}
