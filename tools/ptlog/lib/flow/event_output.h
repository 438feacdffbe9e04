/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the decoder's events into the caller's array, and counts what has run. */
#ifndef PTLOG_FLOW_EVENT_OUTPUT_H
#define PTLOG_FLOW_EVENT_OUTPUT_H

#include "lib/flow/block.h"

/**
 * struct event_output - where events go, and what the next one will say
 * @next: the place for the next event. There must be room even if @level omits the event.
 * @level: which events the reader wants
 * @totals: the counts of all that has run, whatever the level
 * @reported_insns: how many of @totals.insns earlier events have accounted for
 * @tsc: the time stamp for the next event
 * @next_flags: FLOW_* flags that the next event gets, and no later one
 * @last_insn: the address of the latest instruction that ran
 * @last_size: the length of that instruction
 */
struct event_output {
	struct flow_event *next;
	enum flow_level level;
	struct flow_totals totals;
	u64 reported_insns;
	u64 tsc;
	u16 next_flags;
	u64 last_insn;
	u8 last_size;
};

/* Forget all but the level and the totals. */
void event_output_reset(struct event_output *output);
/* Write events of @level from now on. They leave out the instructions that have run so far. */
void event_output_set_level(struct event_output *output, enum flow_level level);

/* Write an event, and return it so that the caller can add details. */
struct flow_event *event_output_add(struct event_output *output, enum flow_kind kind, u64 from,
				    u64 to);
/* The same for a FLOW_INTERRUPT, which is also counted. */
struct flow_event *event_output_interrupt(struct event_output *output, u64 from, u64 to);
/* All of @block has run, and its last instruction, @taken or not, has led to @to. */
void event_output_block(struct event_output *output, const struct block *block, bool taken, u64 to);
/* The instructions of @block that lie before @ip have run. */
void event_output_block_until(struct event_output *output, const struct block *block, u64 ip);
/* Write a FLOW_RUN that ends at @ip, if some instructions are in no event yet. */
void event_output_flush(struct event_output *output, u64 ip);

static inline void event_output_set_buffer(struct event_output *output, struct flow_event *events)
{
	output->next = events;
}

static inline void event_output_set_time(struct event_output *output, u64 tsc)
{
	output->tsc = tsc;
}

static inline void event_output_flag_next(struct event_output *output, u16 flags)
{
	output->next_flags |= flags;
}

/* More than one version of the next block may have run. */
static inline void event_output_unsure(struct event_output *output)
{
	event_output_flag_next(output, FLOW_UNSURE);
	output->totals.unsure++;
}

#endif
