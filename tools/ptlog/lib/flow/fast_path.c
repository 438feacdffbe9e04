// SPDX-License-Identifier: GPL-2.0
/*
 * Nearly all of a trace is TNT, TIP and timing packets, over blocks that are linked
 * already. This loop decodes those with its state in registers. At anything else it
 * stops, and leaves one step to walk_step(). It must give the same result as those
 * steps would. For speed, it is the one file that copies fields out of the pieces of
 * the walk and back, where the others call their functions.
 *
 * It follows a TNT packet bit by bit, and the bit is an index, so that the host has
 * no branch to predict. A table of where whole packets lead costs more in cache
 * misses than it saves.
 */
#include "lib/flow/walk.h"
#include "lib/source/errata.h"

#define TIP_HEADER	0x0d

/**
 * struct fast_state - the parts of &struct walk that change all the time
 * @pos: the next packet
 * @tnt: the unused bits of the latest TNT packet
 * @at: the place in the code
 * @last: the latest block that has run, or NULL if none has in this loop
 * @next_event: the place for the next event
 * @insns: the total of instructions
 */
struct fast_state {
	const u8 *pos;
	struct tnt_cache tnt;
	struct code_position at;
	const struct block *last;
	struct flow_event *next_event;
	u64 insns;
};

/**
 * struct fast_params - what is constant in the loop
 * @level: which events to write. The loop is compiled once for each value.
 * @versioned: the code has changes. The loop is compiled for both values.
 * @oldest: the oldest version of the code that can have run
 * @newest: the newest such version
 * @end: the loop reads no packet near this place, or beyond it
 * @full: the loop stops when its events reach this place
 */
struct fast_params {
	enum flow_level level;
	bool versioned;
	u32 oldest;
	u32 newest;
	const u8 *end;
	const struct flow_event *full;
};

/* If the code has no versions, the class of NO_BLOCK is enough to stop the loop. */
static __always_inline bool is_certain(struct fast_params params, const struct block *block)
{
	return !params.versioned || block_in_versions(block, params.oldest, params.newest);
}

/* Write the event for the latest block. Returns whether there is room for another. */
static __always_inline bool emit(struct walk *walk, struct fast_state *s, struct fast_params params,
				 enum flow_kind kind)
{
	struct flow_event *event = s->next_event;

	if (params.level == FLOW_GAPS)
		return true;
	*event = (struct flow_event){
		.from = block_branch(s->last),
		.to = s->at.ip,
		.tsc = s->at.tsc,
		.insns = s->insns - walk->output.reported_insns,
		.kind = kind,
		.size = s->last->size,
		.flags = s->last->flags & ~FLOW_SOFTWARE,
	};
	if (params.level == FLOW_BLOCKS)
		block_describe(s->last, event);
	walk->output.reported_insns = s->insns;
	return ++s->next_event < params.full;
}

static __always_inline void count_block(struct fast_state *s)
{
	s->last = s->at.block;
	s->insns += s->at.block->insns;
}

/* The functions from here on return false to stop the loop. */
static __always_inline bool run_direct(struct walk *walk, struct fast_state *s,
				       struct fast_params params)
{
	struct block *block = s->at.block;

	if (unlikely(block->class < OP_CALL || block->class > OP_PLAIN ||
		     s->at.nr_direct >= UNCHECKED_BLOCKS))
		return false;
	s->at.nr_direct++;
	count_block(s);
	position_follow(&s->at, block, true);
	if (block->class == OP_CALL) {
		walk->output.totals.calls++;
		return_stack_push(&walk->returns, block);
		return emit(walk, s, params, FLOW_CALL);
	}
	if (params.level == FLOW_BLOCKS || !block_is_omitted(block, true))
		return emit(walk, s, params, block->kind);
	return true;
}

static __always_inline bool use_tnt_bit(struct walk *walk, struct fast_state *s,
					struct fast_params params)
{
	bool taken = tnt_cache_peek(&s->tnt);
	struct block *block = s->at.block;

	if (likely(block->class == OP_CONDITIONAL)) {
		tnt_cache_pop(&s->tnt);
		position_reached_packet(&s->at, walk->clock.now);
		count_block(s);
		position_follow(&s->at, block, taken);
		if (params.level == FLOW_BLOCKS || unlikely(!block_is_omitted(block, taken)))
			return emit(walk, s, params, FLOW_NOT_TAKEN + taken);
		return true;
	}
	if (block->class == OP_RETURN) {
		struct block *call = return_stack_peek(&walk->returns);

		if (unlikely(!taken || !call || call->context != block->context))
			return false;
		tnt_cache_pop(&s->tnt);
		position_reached_packet(&s->at, walk->clock.now);
		return_stack_pop(&walk->returns);
		walk->output.totals.returns++;
		count_block(s);
		position_follow(&s->at, call, false);
		return emit(walk, s, params, FLOW_RETURN);
	}
	return run_direct(walk, s, params);
}

static __always_inline bool use_tip(struct walk *walk, struct fast_state *s,
				    struct fast_params params)
{
	unsigned int size = packet_shapes[*s->pos].size;
	struct block *block = s->at.block;
	u64 ip;

	if (block->class > OP_INDIRECT)
		return run_direct(walk, s, params);
	/* With erratum BDM64 a TIP may be wrong if an abort follows. Only a TNT rules that out. */
	if (unlikely(block->class == OP_CONDITIONAL || size < 3 ||
		     (walk_has_erratum(walk, ERRATUM_BDM64) &&
		      packet_shapes[s->pos[size]].type != PACKET_TNT8)))
		return false;

	ip = ip_expand(walk->cursor.in.last_ip, *s->pos >> 5, load_le(s->pos + 1, 8));
	walk->cursor.in.last_ip = ip;
	s->pos += size;
	position_reached_packet(&s->at, walk->clock.now);
	count_block(s);
	position_jump(&s->at, walk->cache, ip, walk_context(walk, ip));

	if (block->class == OP_RETURN) {
		return_stack_pop(&walk->returns);
		walk->output.totals.returns++;
	} else if (block->class == OP_INDIRECT_CALL) {
		return_stack_push(&walk->returns, block);
		walk->output.totals.calls++;
	}
	return emit(walk, s, params, block->kind);
}

static __always_inline bool read_cyc(struct walk *walk, struct fast_state *s)
{
	unsigned int cycles, size = packet_short_cyc(s->pos, &cycles);

	if (unlikely(!size))
		return false;
	clock_cyc(&walk->clock, cycles);
	s->pos += size;
	return true;
}

/* Consume a short TNT, a PAD or an MTC. */
static __always_inline bool read_packet(struct walk *walk, struct fast_state *s)
{
	unsigned int byte = *s->pos;

	if (likely(!(byte & 1) && byte > PACKET_ESCAPE)) {
		tnt_cache_fill_short(&s->tnt, byte);
		s->pos++;
	} else if (!byte) {
		s->pos++;
	} else if (byte == PACKET_MTC_BYTE) {
		clock_mtc(&walk->clock, s->pos[1]);
		s->pos += 2;
	} else {
		return false;
	}
	return true;
}

static __always_inline void loop(struct walk *walk, struct fast_state *s, struct fast_params params)
{
	for (;;) {
		while (!tnt_cache_is_empty(&s->tnt))
			if (unlikely(!is_certain(params, s->at.block) ||
				     !use_tnt_bit(walk, s, params)))
				return;
		if (unlikely(params.end - s->pos < PACKET_MAX))
			return;
		if ((*s->pos & 3) == 3 && unlikely(!read_cyc(walk, s)))
			return;
		if ((*s->pos & 0x1f) != TIP_HEADER) {
			if (unlikely(!read_packet(walk, s)))
				return;
		} else if (unlikely(!is_certain(params, s->at.block) ||
				    !use_tip(walk, s, params))) {
			return;
		}
	}
}

static __always_inline void run_with(struct walk *walk, enum flow_level level, bool versioned,
				     const u8 *end, const struct flow_event *full)
{
	struct event_output *output = &walk->output;
	struct fast_params params = {
		.level = level,
		.versioned = versioned,
		.oldest = walk->versions.oldest,
		.newest = walk->versions.newest,
		.end = end,
		.full = full,
	};
	struct fast_state s = {
		.pos = walk->cursor.in.pos,
		.tnt = walk->tnt,
		.at.ip = walk->position.ip,
		.at.block = walk->position.block,
		.at.link = walk->position.link,
		.at.tsc = walk->position.tsc,
		.at.nr_direct = walk->position.nr_direct,
		.next_event = output->next,
		.insns = output->totals.insns,
	};

	loop(walk, &s, params);

	walk->cursor.in.pos = s.pos;
	walk->tnt = s.tnt;
	walk->position.ip = s.at.ip;
	walk->position.block = s.at.block;
	walk->position.link = s.at.link;
	walk->position.tsc = s.at.tsc;
	walk->position.nr_direct = s.at.nr_direct;
	output->next = s.next_event;
	output->totals.insns = s.insns;
	output->tsc = s.at.tsc;
	if (s.last) {
		output->last_insn = block_branch(s.last);
		output->last_size = s.last->size;
	}
}

static __always_inline void run_at_level(struct walk *walk, bool versioned,
					 const struct flow_event *full)
{
	const u8 *end = walk->cursor.in.end;

	switch (walk->output.level) {
	case FLOW_CALLS:
		return run_with(walk, FLOW_CALLS, versioned, end, full);
	case FLOW_BLOCKS:
		return run_with(walk, FLOW_BLOCKS, versioned, end, full);
	case FLOW_GAPS:
		return run_with(walk, FLOW_GAPS, versioned, end, full);
	}
}

bool fast_path_applies(const struct walk *walk)
{
	return walk->state == WALK_ON && !walk->no_tnt && !walk->cpu.guest &&
	       !walk->pending.flags && !walk->position.nr_pips && !walk->cursor.in.item_size &&
	       !walk->output.next_flags && walk->output.tsc == walk->position.tsc;
}

void fast_path_run(struct walk *walk, const struct flow_event *full)
{
	if (!fast_path_applies(walk)) {
		/* Timing packets go on while the CPU runs code that is not traced. */
		if (tnt_cache_is_empty(&walk->tnt))
			clock_read_run(&walk->clock, &walk->cursor.in);
	} else if (walk_is_versioned(walk)) {
		run_at_level(walk, true, full);
	} else {
		run_at_level(walk, false, full);
	}
}

void fast_path_use_tnt(struct walk *walk)
{
	if (fast_path_applies(walk))
		run_with(walk, FLOW_GAPS, true, walk->cursor.in.pos, NULL);
}
