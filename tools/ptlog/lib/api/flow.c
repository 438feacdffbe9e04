// SPDX-License-Identifier: GPL-2.0
/* The iterators over branches and over instructions, which both follow one stream's flow. */
#include "lib/api/api.h"
#include "lib/flow/insn_cache.h"

/**
 * struct events - the events of a stream, one at a time
 * @flow: where they come from
 * @next: the first of its latest batch that has not been taken
 * @left: how many of that batch are left
 * @cr3: the address space of the latest
 */
struct events {
	struct flow *flow;
	const struct flow_event *next;
	size_t left;
	u64 cr3;
};

static int events_open(struct events *events, struct iterator *iterator)
{
	const struct pt_stream *pt = iterator_get_stream(iterator);
	struct ptlog_input *input = iterator->input;

	if (!pt)
		return -1;
	if (!input->decoder)
		input->decoder = decoder_new(&input->in->program.code, NULL, NULL);
	/* It has no threads, since naming each event takes far longer than decoding it. */
	events->flow = flow_open(input->decoder, pt, &(struct flow_options){
		.level = FLOW_BLOCKS,
		.progress = "decoding",
	});
	return 0;
}

/* NULL at the end. */
static const struct flow_event *events_next(struct events *events)
{
	if (!events->left)
		events->left = flow_read(events->flow, &events->next);
	if (!events->left)
		return NULL;
	events->left--;
	events->cr3 = flow_cr3(events->next, events->cr3);
	return events->next++;
}

static struct ptlog_location locate(const struct iterator *iterator, u64 cr3, u64 addr, u64 tsc)
{
	return api_location(function_at(iterator->input->functions, cr3, addr, tsc), addr);
}

static const char *gap_of(const struct flow_event *event)
{
	return event->kind == FLOW_GAP ? gap_cause_name(event->gap.cause) : NULL;
}

struct ptlog_branches {
	struct iterator iterator;
	struct events events;
	struct ptlog_branch item;
};

static int start_branches(void *arg)
{
	struct ptlog_branches *branches = arg;

	return events_open(&branches->events, &branches->iterator);
}

static int next_branch(void *arg)
{
	static const u8 kinds[NR_FLOW_KINDS] = {
		[FLOW_GAP]		= PTLOG_BRANCH_GAP,
		[FLOW_TAKEN]		= PTLOG_BRANCH_TAKEN,
		[FLOW_JUMP]		= PTLOG_BRANCH_JUMP,
		[FLOW_CALL]		= PTLOG_BRANCH_CALL,
		[FLOW_RETURN]		= PTLOG_BRANCH_RETURN,
		[FLOW_FAR_CALL]		= PTLOG_BRANCH_FAR_CALL,
		[FLOW_FAR_RETURN]	= PTLOG_BRANCH_FAR_RETURN,
		[FLOW_IRET]		= PTLOG_BRANCH_IRET,
		[FLOW_FAR_JUMP]		= PTLOG_BRANCH_FAR_JUMP,
		[FLOW_INTERRUPT]	= PTLOG_BRANCH_INTERRUPT,
		[FLOW_TARGET]		= PTLOG_BRANCH_TARGET,
	};
	struct ptlog_branches *branches = arg;
	struct ptlog_branch *item = &branches->item;
	const struct flow_event *event;

	do {
		event = events_next(&branches->events);
		if (!event)
			return 0;
	} while (event->kind == FLOW_RUN || event->kind == FLOW_NOT_TAKEN);

	*item = (struct ptlog_branch){
		.kind = kinds[event->kind],
		.name = flow_kind_name(event->kind),
		.gap = gap_of(event),
		.tsc = event->tsc,
		.value = flow_has_value(event) ? event->value : 0,
		.has_from = flow_has_source(event),
		.has_to = flow_has_target(event),
		.indirect = event->flags & FLOW_INDIRECT,
		.unsure = event->flags & FLOW_UNSURE,
	};
	if (item->has_from)
		item->from = locate(arg, branches->events.cr3, event->from, event->tsc);
	if (item->has_to)
		item->to = locate(arg, branches->events.cr3, event->to, event->tsc);
	return 1;
}

static void stop_branches(void *arg)
{
	flow_close(((struct ptlog_branches *)arg)->events.flow);
}

static const struct iterator_type branches_type = {
	.size = sizeof(struct ptlog_branches),
	.start = start_branches,
	.next = next_branch,
	.stop = stop_branches,
};

struct ptlog_branches *ptlog_branches_open(struct ptlog_input *input, size_t stream,
					   struct ptlog_error *error)
{
	return iterator_open(input, &branches_type, stream, error);
}

int ptlog_branches_next(struct ptlog_branches *branches, const struct ptlog_branch **branch,
			struct ptlog_error *error)
{
	*branch = &branches->item;
	return iterator_next(&branches->iterator, error);
}

void ptlog_branches_close(struct ptlog_branches *branches)
{
	iterator_close((struct iterator *)branches);
}

/**
 * struct ptlog_insns - a pass over one stream
 * @iterator: its head
 * @events: its place among the events
 * @run: the latest event that has instructions
 * @ip: the next of those
 * @left: how many of them are left
 * @item: the latest instruction
 * @cache: what @item points into
 */
struct ptlog_insns {
	struct iterator iterator;
	struct events events;
	const struct flow_event *run;
	u64 ip;
	u32 left;
	struct ptlog_insn item;
	struct insn_cache cache;
};

static int start_insns(void *arg)
{
	struct ptlog_insns *insns = arg;

	return events_open(&insns->events, &insns->iterator);
}

static int next_insn(void *arg)
{
	struct ptlog_insns *insns = arg;
	const struct cached_insn *cached;

	while (!insns->left) {
		const struct flow_event *event = events_next(&insns->events);

		if (!event)
			return 0;
		if (gap_of(event)) {
			insns->item =
				(struct ptlog_insn){ .gap = gap_of(event), .tsc = event->tsc };
			return 1;
		}
		insns->run = event;
		insns->ip = event->run.start;
		insns->left = flow_is_insn(event) ? event->insns : 0;
	}
	cached = insn_cache_get(&insns->cache, insns->iterator.input->decoder, insns->run,
				insns->ip);
	insns->item = (struct ptlog_insn){
		.tsc = insns->run->tsc,
		.at = locate(arg, insns->events.cr3, insns->ip, insns->run->tsc),
		.bytes = cached->bytes,
		.size = cached->insn.size,
		.text = cached->insn.text,
		.unsure = insns->run->flags & FLOW_UNSURE,
	};
	insns->ip += cached->insn.size;
	insns->left--;
	return 1;
}

static void stop_insns(void *arg)
{
	flow_close(((struct ptlog_insns *)arg)->events.flow);
}

static const struct iterator_type insns_type = {
	.size = sizeof(struct ptlog_insns),
	.start = start_insns,
	.next = next_insn,
	.stop = stop_insns,
};

struct ptlog_insns *ptlog_insns_open(struct ptlog_input *input, size_t stream,
				     struct ptlog_error *error)
{
	return iterator_open(input, &insns_type, stream, error);
}

int ptlog_insns_next(struct ptlog_insns *insns, const struct ptlog_insn **insn,
		     struct ptlog_error *error)
{
	*insn = &insns->item;
	return iterator_next(&insns->iterator, error);
}

void ptlog_insns_close(struct ptlog_insns *insns)
{
	iterator_close((struct iterator *)insns);
}
