// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/return_stack.h"
#include "unit.h"

static struct block calls[RETURN_STACK_SIZE + 3];

TEST(a_full_stack_drops_its_oldest_calls)
{
	struct return_stack stack = {};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		return_stack_push(&stack, &calls[i]);
	for (size_t i = ARRAY_SIZE(calls) - 1; i >= 3; i--) {
		EXPECT_EQ(return_stack_peek(&stack), &calls[i]);
		return_stack_pop(&stack);
	}
	EXPECT(!return_stack_peek(&stack));
}

TEST(an_empty_stack_stays_empty_after_a_return)
{
	struct return_stack stack = {};

	return_stack_push(&stack, &calls[0]);
	return_stack_clear(&stack);
	return_stack_pop(&stack);
	EXPECT_EQ(stack.depth, 0);
	return_stack_push(&stack, &calls[1]);
	EXPECT_EQ(return_stack_peek(&stack), &calls[1]);
}
