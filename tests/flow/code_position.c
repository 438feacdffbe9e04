// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/code_position.h"
#include "unit.h"

static struct block_cache cache;
static struct block jumps[1000];

TEST(a_cached_block_counts_only_at_its_address_and_in_its_context)
{
	struct block block = { .to = { 0x105, 0x200 }, .length = 5, .context = 8 };
	struct code_position position = {};

	for (size_t i = 0; i < ARRAY_SIZE(cache.recent); i++)
		cache.recent[i] = &block;
	position_jump(&position, &cache, 0x100, 8);
	EXPECT_EQ(position.block, &block);
	position_jump(&position, &cache, 0x100, 4);
	EXPECT_EQ(position.block, NO_BLOCK);
	position_jump(&position, &cache, 0x101, 8);
	EXPECT_EQ(position.block, NO_BLOCK);
	EXPECT_EQ(position.link, block_cache_slot(&cache, 0x101));

	block.next[1] = &jumps[0];
	position_follow(&position, &block, true);
	EXPECT_EQ(position.ip, 0x200);
	EXPECT_EQ(position.block, &jumps[0]);
	EXPECT_EQ(position.link, &block.next[1]);
}

/* Go round a loop of @length blocks, and return how many run before that is refused. */
static unsigned int blocks_accepted(unsigned int length, unsigned int limit)
{
	struct code_position position = {};

	for (size_t i = 0; i < ARRAY_SIZE(jumps); i++)
		jumps[i] = (struct block){ .class = OP_JUMP, .kind = FLOW_JUMP };
	while (position.nr_direct < limit &&
	       position_count_direct(&position, &jumps[position.nr_direct % length]))
		;
	return position.nr_direct;
}

TEST(a_long_run_of_jumps_is_accepted_but_a_loop_is_not)
{
	EXPECT_EQ(blocks_accepted(1000, 1000), 1000);
	EXPECT(blocks_accepted(1, 5000) < UNCHECKED_BLOCKS + 3);
	EXPECT(blocks_accepted(1000, 5000) < UNCHECKED_BLOCKS + 3000);
}

TEST(a_megabyte_without_a_branch_is_refused)
{
	struct block *blocks = xcalloc(STRAIGHT_MAX + 1, sizeof(*blocks));
	struct direct_run run;

	for (unsigned int i = 0; i <= STRAIGHT_MAX; i++) {
		blocks[i].class = OP_PLAIN;
		EXPECT_EQ(direct_run_add(&run, i, &blocks[i]), i < STRAIGHT_MAX);
	}
	free(blocks);
}

TEST(a_mov_to_cr3_uses_up_one_pip)
{
	struct code_position position = {};

	position_note_pip(&position);
	position_note_pip(&position);
	EXPECT(position_count_direct(&position, &(struct block){ .class = OP_MOV_CR3 }));
	EXPECT(!position_count_direct(&position, &(struct block){ .class = OP_CONDITIONAL }));
	EXPECT_EQ(position.nr_pips, 1);
	position_reached_packet(&position, 77);
	EXPECT_EQ(position.nr_pips + position.nr_direct, 0);
	EXPECT_EQ(position.tsc, 77);
}
