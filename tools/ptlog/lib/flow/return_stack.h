/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decoder's copy of the CPU's stack of calls. If a RET goes back to the call
 * on top of that stack, the CPU writes a TNT bit for it and no TIP.
 */
#ifndef PTLOG_FLOW_RETURN_STACK_H
#define PTLOG_FLOW_RETURN_STACK_H

#include "lib/flow/block.h"

#define RETURN_STACK_SIZE	64	/* as in the CPU */

/**
 * struct return_stack - the latest calls that have not returned; all zeros is an empty stack
 * @calls: a ring of the blocks that end with those calls
 * @top: the index of the latest call, modulo the size of the ring
 * @depth: how many entries of @calls are valid. If it had the type of @top, GCC would
 *	load the two as one vector, which has to wait for the separate stores of a push.
 */
struct return_stack {
	struct block *calls[RETURN_STACK_SIZE];
	size_t top;
	unsigned int depth;
};

static inline void return_stack_clear(struct return_stack *stack)
{
	stack->depth = 0;
}

/* A full stack drops its oldest call. */
static __always_inline void return_stack_push(struct return_stack *stack, struct block *call)
{
	stack->calls[++stack->top % RETURN_STACK_SIZE] = call;
	stack->depth += stack->depth < RETURN_STACK_SIZE;
}

/* Returns the latest call, or NULL if the stack is empty. */
static inline struct block *return_stack_peek(const struct return_stack *stack)
{
	return stack->depth ? stack->calls[stack->top % RETURN_STACK_SIZE] : NULL;
}

/* An empty stack stays empty. */
static inline void return_stack_pop(struct return_stack *stack)
{
	stack->top--;
	stack->depth -= stack->depth > 0;
}

#endif
