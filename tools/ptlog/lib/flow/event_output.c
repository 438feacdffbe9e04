// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/event_output.h"

void event_output_reset(struct event_output *output)
{
	*output = (struct event_output){
		.level = output->level,
		.totals = output->totals,
		.reported_insns = output->totals.insns,
	};
}

void event_output_set_level(struct event_output *output, enum flow_level level)
{
	output->level = level;
	output->reported_insns = output->totals.insns;
}

struct flow_event *event_output_add(struct event_output *output, enum flow_kind kind, u64 from,
				    u64 to)
{
	struct flow_event *event = output->next;

	*event = (struct flow_event){
		.from = from,
		.to = to,
		.tsc = output->tsc,
		.insns = output->totals.insns - output->reported_insns,
		.kind = kind,
		.flags = output->next_flags,
	};
	output->reported_insns = output->totals.insns;
	output->next_flags = 0;
	if (output->level != FLOW_GAPS || kind == FLOW_GAP)
		output->next++;
	return event;
}

struct flow_event *event_output_interrupt(struct event_output *output, u64 from, u64 to)
{
	output->totals.interrupts++;
	return event_output_add(output, FLOW_INTERRUPT, from, to);
}

/* Write the event for the latest instruction, which is in @block. */
static void add_last_insn(struct event_output *output, const struct block *block,
			  enum flow_kind kind, u64 to, unsigned int flags)
{
	struct flow_event *event = event_output_add(output, kind, output->last_insn, to);

	event->size = output->last_size;
	event->flags |= flags;
	if (output->level == FLOW_BLOCKS)
		block_describe(block, event);
}

void event_output_block(struct event_output *output, const struct block *block, bool taken, u64 to)
{
	output->totals.insns += block->insns;
	output->totals.calls += block->kind == FLOW_CALL;
	output->totals.returns += block->kind == FLOW_RETURN;
	output->last_insn = block_branch(block);
	output->last_size = block->size;
	if (output->level == FLOW_BLOCKS || !block_is_omitted(block, taken))
		add_last_insn(output, block, taken ? block->kind : FLOW_NOT_TAKEN, to,
			      block->flags & ~FLOW_SOFTWARE);
}

void event_output_block_until(struct event_output *output, const struct block *block, u64 ip)
{
	u64 offset = ip - block_start(block);
	u64 starts = offset < BLOCK_SPAN ? block->starts & ((1ULL << offset) - 1) : block->starts;

	if (!starts)
		return;
	output->totals.insns += __builtin_popcountll(starts);
	output->last_insn = block_start(block) + 63 - __builtin_clzll(starts);
	output->last_size = ip - output->last_insn;
	if (output->level == FLOW_BLOCKS)
		add_last_insn(output, block, FLOW_RUN, ip,
			      block->flags & (FLOW_CODE32 | FLOW_CODE16));
}

void event_output_flush(struct event_output *output, u64 ip)
{
	if (output->totals.insns != output->reported_insns)
		event_output_add(output, FLOW_RUN, output->last_insn, ip)->size = output->last_size;
}
