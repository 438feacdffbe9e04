// SPDX-License-Identifier: GPL-2.0
/* BTS records name both ends of each taken branch. The code between two of them ran straight. */
#include "lib/base/base.h"
#include "lib/flow/walk.h"
#include "lib/source/zeros.h"

struct bts_record {
	u64 from;
	u64 to;
};

static struct bts_record record_at(const u8 *pos)
{
	return (struct bts_record){ load_le(pos, 8), load_le(pos + 8, 8) };
}

static bool is_padding(struct bts_record record)
{
	return !record.from && !record.to;
}

static bool in_kernel(u64 ip)
{
	return (s64)ip < 0;
}

/* The zeros that end at the reader. */
static struct bts_zeros zeros_behind(const struct walk *walk)
{
	u64 offset = walk_offset(walk);

	return offset ? zeros_in_bts(walk->stream, offset - BTS_RECORD_SIZE) : (struct bts_zeros){};
}

void bts_begin(struct walk *walk)
{
	const struct pt_stream *stream = walk->stream;
	const u8 *pos = walk->in.pos;
	struct bts_record last = {};

	walk->in.end = stream->data + walk->chunk_end;
	walk->breaks_from = walk_offset(walk);
	if (stream->wrapped && pos == stream->data)
		walk_lose(walk, GAP_WRAP);
	/* Padding is less than a chunk long. */
	while (walk->resumed && is_padding(last) && walk->in.pos - pos < CHUNK_SIZE &&
	       pos - stream->data >= BTS_RECORD_SIZE) {
		pos -= BTS_RECORD_SIZE;
		last = record_at(pos);
	}
	if (!is_padding(last) && !zeros_behind(walk).lost) {
		walk->state = WALK_ON;
		walk_jump(walk, last.to);
	}
}

/* A branch that is not taken leaves no record, nor does a system call if the kernel is left out. */
static bool falls_through(const struct block *block)
{
	return block->class == OP_CONDITIONAL ||
	       (block->kind == FLOW_RUN && op_is_direct(block->class)) ||
	       (block->kind == FLOW_FAR_CALL && !in_kernel(block_start(block)));
}

/* GAP_NONE if the code leads straight from the walk's IP to @ip. */
static enum gap_cause check_way(struct walk *walk, u64 ip)
{
	unsigned int straight = 0;
	u64 at = walk->ip;

	while (at != ip && straight <= STRAIGHT_MAX) {
		const struct block *block = version_guess(walk, at, false);

		if (block_has(block, ip))
			return GAP_NONE;
		if (block_is_lost(block))
			return GAP_JOURNAL;
		if (!falls_through(block))
			return block->class == OP_UNKNOWN ? GAP_NO_CODE : GAP_MISMATCH;
		straight = block->kind == FLOW_RUN ? straight + 1 : 0;
		at = block->to[0];
	}
	return at == ip ? GAP_NONE : GAP_MISMATCH;
}

/* Whether the last instruction of @block can have made @record, rather than an interrupt. */
static bool made_by(const struct block *block, struct bts_record record)
{
	if (block->class > OP_JUMP || block_branch(block) != record.from)
		return false;
	if (block->class == OP_CONDITIONAL || op_is_direct(block->class))
		return block->to[1] == record.to;
	return block->kind >= FLOW_FAR_CALL || in_kernel(record.from) || !in_kernel(record.to);
}

/* One step towards @ip, which check_way() has approved. Returns the block there once it is near. */
static struct block *approach(struct walk *walk, u64 ip)
{
	struct block *block = version_guess(walk, walk->ip, false);

	if (walk->ip == ip || block_has(block, ip))
		return block;
	walk->hops++;
	if (block->class == OP_CONDITIONAL)
		walk_pass(walk, block, false, block->to[0]);
	else
		walk_pass_until(walk, block, block->to[0]);
	return NULL;
}

static void take(struct walk *walk, struct block *block, struct bts_record record)
{
	if (made_by(block, record)) {
		if (block->class == OP_RETURN)
			returns_pop(&walk->returns);
		walk_pass(walk, block, true, record.to);
		return;
	}
	walk_pass_until(walk, block, record.from);
	walk_emit(walk, FLOW_INTERRUPT, record.from, record.to);
	walk->totals.interrupts++;
	walk_jump(walk, record.to);
}

/* The way to @record is not known, but the branch itself is. */
static void start_at(struct walk *walk, struct bts_record record)
{
	struct block *block = version_guess(walk, record.from, false);

	walk_close_gap(walk);
	walk->state = WALK_ON;
	if (block->class == OP_UNKNOWN) {
		walk_emit(walk, FLOW_TARGET, record.from, record.to);
		walk_jump(walk, record.to);
	} else {
		walk_emit(walk, FLOW_SYNC, 0, record.from);
		take(walk, block, record);
	}
}

/* If the flow does not go on across a page of zeros, they were no padding. */
static void lose_way(struct walk *walk, enum gap_cause cause)
{
	struct bts_zeros zeros = zeros_behind(walk);

	if (cause == GAP_MISMATCH && zeros.page) {
		walk_lose(walk, GAP_ZEROS);
		walk->gap.gap.offset = zeros.begin;
	} else {
		walk_lose(walk, cause);
	}
}

/* Returns whether the record is used up. */
static bool follow(struct walk *walk, struct bts_record record)
{
	/* With the kernel left out, only the return from it is recorded. */
	bool returned = in_kernel(record.from) && !in_kernel(walk->ip) && !in_kernel(record.to);
	u64 goal = returned ? record.to : record.from;
	struct block *block;

	if (walk->state == WALK_ON && !walk->hops) {
		enum gap_cause cause = check_way(walk, goal);

		/* Say it once, where the known code ends, and not before each record. */
		if (cause == GAP_MISMATCH || (cause && walk->scar != GAP_NO_CODE))
			lose_way(walk, cause);
		else if (cause)
			walk->state = WALK_OFF;
		else
			walk->scar = GAP_NONE;
	}
	if (walk->state != WALK_ON) {
		start_at(walk, record);
		return true;
	}
	block = approach(walk, goal);
	if (!block)
		return false;
	if (returned)
		walk_pass_until(walk, block, goal);
	else
		take(walk, block, record);
	return true;
}

void bts_step(struct walk *walk)
{
	const struct stream_break *brk = stream_break_from(walk->stream, walk->breaks_from);
	struct bts_record record;

	if (walk->in.end - walk->in.pos < BTS_RECORD_SIZE) {
		walk_finish(walk);
		return;
	}
	if (brk && brk->offset < walk_offset(walk) + BTS_RECORD_SIZE) {
		walk_lose(walk, brk->cause ?: GAP_CORRUPT);
		if (stream_break_end(walk->stream, brk) > walk_offset(walk))
			walk->in.pos += BTS_RECORD_SIZE;
		else
			walk->breaks_from = brk->offset + 1;
		return;
	}
	record = record_at(walk->in.pos);
	if (!record.from || !record.to) {
		struct bts_zeros zeros = zeros_in_bts(walk->stream, walk_offset(walk));

		if (zeros.lost) {
			walk_lose(walk, GAP_ZEROS);
			walk->in.pos = walk->stream->data + min(zeros.end, walk->chunk_end);
			return;
		}
	}
	if (is_padding(record) || follow(walk, record)) {
		walk->in.pos += BTS_RECORD_SIZE;
		walk->hops = 0;
	}
}
