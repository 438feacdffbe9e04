// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/flow/walk.h"
#include "lib/source/errata.h"

void walk_init(struct walk *walk, struct block_cache *cache, const struct pt_stream *stream,
	       enum flow_level level)
{
	*walk = (struct walk){
		.state = WALK_DONE,
		.level = level,
		.stream = stream,
		.cache = cache,
		.history = cache->store->history,
	};
}

/* Nothing but the totals carries over, so a chunk decodes the same whoever decodes it. */
void walk_start(struct walk *walk, u64 begin, bool resume)
{
	const struct pt_stream *stream = walk->stream;
	u64 ctl = stream->config.ctl;

	*walk = (struct walk){
		.in.pos = stream->data + begin,
		.in.end = stream->data + begin,
		.in.errata = errata_of(&stream->config),
		.tnt = TNT_EMPTY,
		.state = WALK_OFF,
		.level = walk->level,
		.totals = walk->totals,
		.told_insns = walk->totals.insns,
		.dating.own = history_changes_of(walk->history, stream->cpu),
		.bits = 64,
		.blind = (ctl & PT_CTL_NO_TNT) || (ctl && !(ctl & PT_CTL_BRANCH)),
		.fresh = true,
		.resumed = resume,
		.chunk_begin = begin,
		.chunk_end = chunk_after(stream, begin),
		.breaks_from = begin ? begin + 1 : 0,
		.stream = stream,
		.cache = walk->cache,
		.history = walk->history,
	};
	clock_init(&walk->clock, &stream->config);
	version_open_segment(walk, 0, UINT64_MAX);
	walk_jump(walk, 0);
}

struct flow_event *walk_emit(struct walk *walk, enum flow_kind kind, u64 from, u64 to)
{
	struct flow_event *event = walk->out;

	*event = (struct flow_event){
		.from = from,
		.to = to,
		.tsc = walk->stamp,
		.insns = walk->totals.insns - walk->told_insns,
		.kind = kind,
		.flags = walk->marks,
	};
	walk->told_insns = walk->totals.insns;
	walk->marks = 0;
	if (walk->level != FLOW_GAPS || kind == FLOW_GAP)
		walk->out++;
	return event;
}

static void emit_run(struct walk *walk, const struct block *block, enum flow_kind kind, u64 to,
		     unsigned int flags)
{
	struct flow_event *event = walk_emit(walk, kind, walk->last_insn, to);

	event->size = walk->last_size;
	event->flags |= flags;
	if (walk->level == FLOW_BLOCKS)
		block_describe(block, event);
}

void walk_pass(struct walk *walk, struct block *block, bool taken, u64 to)
{
	walk->totals.insns += block->insns;
	walk->last_insn = block_branch(block);
	walk->last_size = block->size;
	if (walk->level == FLOW_BLOCKS || !(block->quiet >> taken & 1))
		emit_run(walk, block, taken ? block->kind : FLOW_NOT_TAKEN, to,
			 block->flags & ~FLOW_SOFTWARE);

	if (block->kind == FLOW_CALL) {
		walk->totals.calls++;
		returns_push(&walk->returns, block);
	} else if (block->kind == FLOW_RETURN) {
		walk->totals.returns++;
	} else if (block->class == OP_SITE) {
		version_pass_site(walk);
	}

	if ((op_is_direct(block->class) || block->class == OP_CONDITIONAL) &&
	    walk_context(walk, to) == block->context) {
		walk->ip = to;
		walk->link = &block->next[taken];
		walk->block = link_follow(walk->link);
	} else {
		walk_jump(walk, to);
	}
}

void walk_pass_until(struct walk *walk, const struct block *block, u64 ip)
{
	u64 offset = ip - block_start(block);
	u64 starts = offset < BLOCK_SPAN ? block->starts & ((1ULL << offset) - 1) : block->starts;

	if (starts) {
		walk->totals.insns += __builtin_popcountll(starts);
		walk->last_insn = block_start(block) + 63 - __builtin_clzll(starts);
		walk->last_size = ip - walk->last_insn;
		if (walk->level == FLOW_BLOCKS)
			emit_run(walk, block, FLOW_RUN, ip,
				 block->flags & (FLOW_CODE32 | FLOW_CODE16));
	}
	walk_jump(walk, ip);
}

/* The block is looked up only when it is needed: a wild jump never runs its target. */
void walk_jump(struct walk *walk, u64 ip)
{
	walk->ip = ip;
	walk->link = &walk->cache->recent[hash_u64(ip, RECENT_BITS)];
	walk->block = *walk->link;
	if (block_start(walk->block) != ip || walk->block->context != walk_context(walk, ip))
		walk->block = NO_BLOCK;
}

void walk_moved(struct walk *walk)
{
	walk->since = walk->clock.now;
	walk->stamp = walk->clock.now;
	walk->hops = 0;
	walk->pips = 0;
}

static void tell_gap(struct walk *walk)
{
	struct flow_event *event = walk_emit(walk, FLOW_GAP, walk->gap.from, 0);

	event->tsc = walk->gap.tsc;
	event->flags |= walk->gap.flags;
	event->gap = walk->gap.gap;
	event->gap.bytes = walk_offset(walk) - event->gap.offset;
	event->gap.end_tsc = walk->clock.now;
}

void walk_close_gap(struct walk *walk)
{
	if (walk->state != WALK_LOST)
		return;
	if (!walk->gap_told)
		tell_gap(walk);
	walk->stamp = walk->clock.now;
	walk->state = WALK_OFF;
}

void walk_lose(struct walk *walk, enum gap_cause cause)
{
	bool on = walk->state == WALK_ON;

	if (walk->state == WALK_LOST && walk->gap.gap.cause == cause && !walk->gap_told)
		return;
	walk_close_gap(walk);
	walk->gap = (struct flow_event){
		.from = on || cause == GAP_NO_CODE ? walk->ip : 0,
		.tsc = on ? walk->stamp : walk->clock.now,
		/* Results that are left over belong to the gap; their packet ends here. */
		.gap.offset = walk_offset(walk) - (walk->tnt != TNT_EMPTY),
		.gap.cause = cause,
	};
	walk->gap_told = false;
	walk->state = WALK_LOST;
	walk->tnt = TNT_EMPTY;
	walk->pending &= ~PENDING_SOURCE;
	/* The CPU keeps its stack while it runs outside the ranges. */
	if (cause != GAP_FILTERED) {
		walk->returns.depth = 0;
		walk->scar = cause;
	}
}

/* What keeps the walk from going on at @ip. */
static enum gap_cause obstacle(struct walk *walk, u64 ip)
{
	const struct block *block;

	if (walk->guest)
		return GAP_GUEST;
	if (walk->state != WALK_LOST || walk->blind)
		return GAP_NONE;
	if (version_is_lost(walk))
		return GAP_JOURNAL;
	block = version_guess(walk, ip, false);
	if (block_is_lost(block))
		return GAP_JOURNAL;
	return block->class == OP_UNKNOWN ? GAP_NO_CODE : GAP_NONE;
}

void walk_resume(struct walk *walk, u64 ip, enum flow_kind kind)
{
	enum gap_cause cause;
	struct block *call;

	walk->since = walk->clock.now;
	walk->ip = ip;
	cause = obstacle(walk, ip);
	if (cause) {
		walk_lose(walk, cause);
		return;
	}
	if (walk->state == WALK_LOST)
		version_anchor(walk, walk->clock.floor, 0);
	walk_close_gap(walk);
	walk->state = WALK_ON;
	walk_moved(walk);
	walk_jump(walk, ip);
	remark_tell_context(walk, 0);
	walk_emit(walk, kind, 0, ip);

	/* A function outside the ranges has returned. */
	call = returns_peek(&walk->returns);
	if (call && call->to[0] == ip && !config_traces(&walk->stream->config, call->to[1]))
		returns_pop(&walk->returns);
}

static void skip_damage(struct walk *walk, const struct packet *packet)
{
	/* Output can stop in the middle of a packet. */
	if (packet->type != PACKET_CUT || !segment_ends_output(walk))
		walk_lose(walk, GAP_CORRUPT);
	walk->in.pos = walk->in.end;
}

void walk_step(struct walk *walk)
{
	struct packet packet;

	if (walk->fresh) {
		walk->fresh = false;
		if (walk->stream->format == STREAM_BTS)
			bts_begin(walk);
		else
			segment_begin(walk);
	} else if (walk->stream->format == STREAM_BTS) {
		bts_step(walk);
	} else if (walk->tnt != TNT_EMPTY) {
		branch_use_bit(walk);
	} else if (walk->in.pos >= walk->in.end) {
		segment_cross(walk);
	} else if (!packet_peek(&walk->in, &packet)) {
		skip_damage(walk, &packet);
	} else if (packet.type < PACKET_TNT8 || packet.type > PACKET_FUP) {
		remark_packet(walk, &packet);
		packet_skip(&walk->in, &packet);
	} else if (branch_packet(walk, &packet)) {
		packet_skip(&walk->in, &packet);
	}
}

static bool may_sprint(const struct walk *walk)
{
	return walk->state == WALK_ON && !walk->pending && !walk->blind && !walk->marks &&
	       !walk->pips && !walk->in.item_size && walk->stamp == walk->since &&
	       walk->stream->format == STREAM_PT;
}

size_t walk_run(struct walk *walk, struct flow_event *events, size_t room)
{
	const struct flow_event *full = events + room - STEP_EVENTS;

	walk->out = events;
	while (walk->state != WALK_DONE && walk->out < full) {
		if (may_sprint(walk))
			sprint(walk, full);
		walk_step(walk);
	}
	return walk->out - events;
}

void walk_finish(struct walk *walk)
{
	walk->gap.flags = FLOW_UNCLOSED;
	walk_close_gap(walk);
	if (walk->totals.insns != walk->told_insns)
		walk_emit(walk, FLOW_RUN, walk->last_insn, walk->ip)->size = walk->last_size;
	walk->state = WALK_DONE;
}
