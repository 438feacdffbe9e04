// SPDX-License-Identifier: GPL-2.0
/*
 * Nearly all of a trace is TNT, TIP and timing packets, over blocks that are
 * linked already. This loop does those with its state in registers. At anything
 * else it stops, and leaves one step to walk_step().
 *
 * It follows a TNT bit by bit, which takes no branch on the bit. A table of where
 * whole bytes lead costs more in cache misses than it saves.
 */
#include "lib/base/base.h"
#include "lib/flow/walk.h"
#include "lib/source/errata.h"

#define TIP_HEADER	0x0d

/* The part of &struct walk that changes here. @last is the latest block passed. */
struct sprinter {
	const u8 *pos;
	u64 tnt;
	u64 ip;
	struct block *block;
	struct block **link;
	const struct block *last;
	struct flow_event *out;
	u64 insns;
	u64 since;
	unsigned int hops;
};

/*
 * The loop is compiled once for each @level and @dated, which is false if the
 * code never changes. It stops when its events reach @full.
 */
struct course {
	enum flow_level level;
	bool dated;
	u32 oldest;
	u32 newest;
	const struct flow_event *full;
};

/* Where there are no versions, the class of no_block is enough to stop the loop. */
static __always_inline bool holds(struct course how, const struct block *block)
{
	return !how.dated || block_in_versions(block, how.oldest, how.newest);
}

/* Returns whether there is room for another. */
static __always_inline bool emit(struct walk *walk, struct sprinter *s, struct course how,
				 enum flow_kind kind)
{
	struct flow_event *event = s->out;

	if (how.level == FLOW_GAPS)
		return true;
	*event = (struct flow_event){
		.from = block_branch(s->last),
		.to = s->ip,
		.tsc = s->since,
		.insns = s->insns - walk->told_insns,
		.kind = kind,
		.size = s->last->size,
		.flags = s->last->flags & ~FLOW_SOFTWARE,
	};
	if (how.level == FLOW_BLOCKS)
		block_describe(s->last, event);
	walk->told_insns = s->insns;
	return ++s->out < how.full;
}

/* Pass the block at hand, and go on by way @taken of @via. */
static __always_inline void pass(struct sprinter *s, struct block *via, unsigned int taken)
{
	s->last = s->block;
	s->insns += s->block->insns;
	s->ip = via->to[taken];
	s->link = &via->next[taken];
	s->block = link_follow(s->link);
}

static __always_inline void moved(const struct walk *walk, struct sprinter *s)
{
	s->since = walk->clock.now;
	s->hops = 0;
}

static __always_inline bool hop(struct walk *walk, struct sprinter *s, struct course how)
{
	struct block *block = s->block;

	if (unlikely(block->class < OP_CALL || block->class > OP_PLAIN || s->hops >= FREE_HOPS))
		return false;
	s->hops++;
	pass(s, block, 1);
	if (block->class == OP_CALL) {
		walk->totals.calls++;
		returns_push(&walk->returns, block);
		return emit(walk, s, how, FLOW_CALL);
	}
	if (how.level == FLOW_BLOCKS || !(block->quiet & 2))
		return emit(walk, s, how, block->kind);
	return true;
}

static __always_inline bool use_bit(struct walk *walk, struct sprinter *s, struct course how)
{
	unsigned int taken = s->tnt >> 63;
	struct block *block = s->block;

	if (likely(block->class == OP_CONDITIONAL)) {
		s->tnt <<= 1;
		moved(walk, s);
		pass(s, block, taken);
		if (how.level == FLOW_BLOCKS || unlikely(!(block->quiet >> taken & 1)))
			return emit(walk, s, how, FLOW_NOT_TAKEN + taken);
		return true;
	}
	if (block->class == OP_RETURN) {
		struct block *call = returns_peek(&walk->returns);

		if (unlikely(!taken || !call || call->context != block->context))
			return false;
		s->tnt <<= 1;
		moved(walk, s);
		returns_pop(&walk->returns);
		walk->totals.returns++;
		pass(s, call, 0);
		return emit(walk, s, how, FLOW_RETURN);
	}
	return hop(walk, s, how);
}

static __always_inline bool use_tip(struct walk *walk, struct sprinter *s, struct course how)
{
	unsigned int size = packet_shapes[*s->pos].size;
	struct block *block = s->block;

	if (block->class > OP_INDIRECT)
		return hop(walk, s, how);
	/* BDM64 puts a TIP in doubt if an abort follows, and so does anything that may hide one. */
	if (unlikely(block->class == OP_CONDITIONAL || size < 3 ||
		     ((walk->in.errata & ERRATUM_BDM64) &&
		      packet_shapes[s->pos[size]].type != PACKET_TNT8)))
		return false;

	s->ip = ip_expand(walk->in.last_ip, *s->pos >> 5, load_le(s->pos + 1, 8));
	walk->in.last_ip = s->ip;
	s->pos += size;
	moved(walk, s);
	s->last = block;
	s->insns += block->insns;
	s->link = &walk->cache->recent[hash_u64(s->ip, RECENT_BITS)];
	s->block = *s->link;
	if (unlikely(block_start(s->block) != s->ip ||
		     s->block->context != walk_context(walk, s->ip)))
		s->block = NO_BLOCK;

	if (block->class == OP_RETURN) {
		returns_pop(&walk->returns);
		walk->totals.returns++;
	} else if (block->class == OP_INDIRECT_CALL) {
		returns_push(&walk->returns, block);
		walk->totals.calls++;
	}
	return emit(walk, s, how, block->kind);
}

/* Nothing predicts whether a CYC has one byte or two, so that takes no branch. */
static __always_inline bool read_cyc(struct walk *walk, struct sprinter *s)
{
	unsigned int more = *s->pos >> 2 & 1, second = s->pos[1] & -more;

	/* Longer ones, and those that SKD007 may have cut, take the parser. */
	if (unlikely((second & 1) || s->pos[2] == PACKET_OVF_BYTE))
		return false;
	clock_cyc(&walk->clock, *s->pos >> 3 | second >> 1 << 5);
	s->pos += 1 + more;
	return true;
}

/* Consume another packet that needs no block. */
static __always_inline bool read_packet(struct walk *walk, struct sprinter *s)
{
	unsigned int byte = *s->pos;

	if (likely(!(byte & 1) && byte > PACKET_ESCAPE)) {
		s->tnt = tnt_align(byte >> 1);
		s->pos++;
	} else if (!byte) {
		s->pos++;
	} else if (packet_shapes[byte].type == PACKET_MTC) {
		clock_mtc(&walk->clock, s->pos[1]);
		s->pos += 2;
	} else {
		return false;
	}
	return true;
}

static __always_inline void run(struct walk *walk, struct sprinter *s, struct course how)
{
	const u8 *end = walk->in.end;

	for (;;) {
		while (s->tnt != TNT_EMPTY)
			if (unlikely(!holds(how, s->block) || !use_bit(walk, s, how)))
				return;
		if (unlikely(end - s->pos < PACKET_MAX))
			return;
		if ((*s->pos & 3) == 3 && unlikely(!read_cyc(walk, s)))
			return;
		if ((*s->pos & 0x1f) != TIP_HEADER) {
			if (unlikely(!read_packet(walk, s)))
				return;
		} else if (unlikely(!holds(how, s->block) || !use_tip(walk, s, how))) {
			return;
		}
	}
}

static __always_inline void sprint_at(struct walk *walk, enum flow_level level, bool dated,
				      const struct flow_event *full)
{
	struct course how = { level, dated, walk->dating.oldest, walk->dating.newest, full };
	struct sprinter s = {
		.pos = walk->in.pos,
		.tnt = walk->tnt,
		.ip = walk->ip,
		.block = walk->block,
		.link = walk->link,
		.out = walk->out,
		.insns = walk->totals.insns,
		.since = walk->since,
		.hops = walk->hops,
	};

	run(walk, &s, how);

	walk->in.pos = s.pos;
	walk->tnt = s.tnt;
	walk->ip = s.ip;
	walk->block = s.block;
	walk->link = s.link;
	walk->out = s.out;
	walk->totals.insns = s.insns;
	walk->since = s.since;
	walk->stamp = s.since;
	walk->hops = s.hops;
	if (s.last) {
		walk->last_insn = block_branch(s.last);
		walk->last_size = s.last->size;
	}
}

static __always_inline void sprint_on(struct walk *walk, bool dated, const struct flow_event *full)
{
	switch (walk->level) {
	case FLOW_CALLS:
		return sprint_at(walk, FLOW_CALLS, dated, full);
	case FLOW_BLOCKS:
		return sprint_at(walk, FLOW_BLOCKS, dated, full);
	case FLOW_GAPS:
		return sprint_at(walk, FLOW_GAPS, dated, full);
	}
}

void sprint(struct walk *walk, const struct flow_event *full)
{
	if (walk->history->source.nr_changes || walk->dating.newest)
		sprint_on(walk, true, full);
	else
		sprint_on(walk, false, full);
}
