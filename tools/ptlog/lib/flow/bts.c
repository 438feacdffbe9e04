// SPDX-License-Identifier: GPL-2.0
/* BTS records name both ends of each taken branch. The code between two of them ran straight. */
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

/* Returns the stretch of zeros that ends just before the next record, if there is one. */
static struct bts_zeros zeros_before(const struct walk *walk)
{
	u64 offset = cursor_offset(&walk->cursor);

	if (!offset)
		return (struct bts_zeros){};
	return zeros_in_bts(walk->cursor.stream, offset - BTS_RECORD_SIZE);
}

void bts_begin(struct walk *walk)
{
	struct chunk_cursor *cursor = &walk->cursor;
	const struct pt_stream *stream = cursor->stream;
	const u8 *pos = cursor->in.pos;
	struct bts_record last = {};

	cursor->in.end = stream->data + cursor->end;
	cursor->breaks_from = cursor->begin;
	if (stream->wrapped && pos == stream->data)
		walk_open_gap(walk, GAP_WRAP);
	/* Find the last record of the previous chunk. Padding is less than a chunk long. */
	while (cursor->resumed && is_padding(last) && cursor->in.pos - pos < CHUNK_SIZE &&
	       pos - stream->data >= BTS_RECORD_SIZE) {
		pos -= BTS_RECORD_SIZE;
		last = record_at(pos);
	}
	if (!is_padding(last) && !zeros_before(walk).lost) {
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

/* Returns GAP_NONE if the code leads from the walk's IP to @ip with no taken branch. */
static enum gap_cause check_path(struct walk *walk, u64 ip)
{
	unsigned int straight = 0;
	u64 at = walk->position.ip;

	while (at != ip && straight <= STRAIGHT_MAX) {
		const struct block *block = walk_guess_block(walk, at, false);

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

/* Returns the block that has @ip, if the walk is there. Otherwise runs one block towards @ip. */
static struct block *approach(struct walk *walk, u64 ip)
{
	struct block *block = walk_guess_block(walk, walk->position.ip, false);

	if (walk->position.ip == ip || block_has(block, ip))
		return block;
	walk->position.nr_direct++;
	if (block->class == OP_CONDITIONAL)
		walk_run_block(walk, block, false, block->to[0]);
	else
		walk_run_block_until(walk, block, block->to[0]);
	return NULL;
}

static void run_branch(struct walk *walk, struct block *block, struct bts_record record)
{
	if (made_by(block, record)) {
		if (block->class == OP_RETURN)
			return_stack_pop(&walk->returns);
		walk_run_block(walk, block, true, record.to);
		return;
	}
	walk_run_block_until(walk, block, record.from);
	event_output_interrupt(&walk->output, record.from, record.to);
	walk_jump(walk, record.to);
}

/* Start at the branch of @record. The path that led to it is not known. */
static void start_at(struct walk *walk, struct bts_record record)
{
	struct block *block = walk_guess_block(walk, record.from, false);

	walk_close_gap(walk);
	walk->state = WALK_ON;
	if (block->class == OP_UNKNOWN) {
		event_output_add(&walk->output, FLOW_TARGET, record.from, record.to);
		walk_jump(walk, record.to);
	} else {
		event_output_add(&walk->output, FLOW_SYNC, 0, record.from);
		run_branch(walk, block, record);
	}
}

/* If the code does not lead across a page of zeros, the zeros were not padding. */
static void open_gap_before_record(struct walk *walk, enum gap_cause cause)
{
	struct bts_zeros zeros = zeros_before(walk);

	if (cause == GAP_MISMATCH && zeros.page) {
		walk_open_gap(walk, GAP_ZEROS);
		walk->gap.offset = zeros.begin;
	} else {
		walk_open_gap(walk, cause);
	}
}

/* Returns whether the record is used up. */
static bool follow(struct walk *walk, struct bts_record record)
{
	/* With the kernel left out, only the return from it is recorded. */
	bool returned = in_kernel(record.from) && !in_kernel(walk->position.ip) &&
			!in_kernel(record.to);
	u64 goal = returned ? record.to : record.from;
	struct block *block;

	if (walk->state == WALK_ON && !walk->position.nr_direct) {
		enum gap_cause cause = check_path(walk, goal);

		/* Report unknown code once, where it begins, and not before each record. */
		if (cause == GAP_MISMATCH || (cause && walk->gap.stack_lost_by != GAP_NO_CODE))
			open_gap_before_record(walk, cause);
		else if (cause)
			walk->state = WALK_OFF;
		else
			gap_state_forget_stack_loss(&walk->gap);
	}
	if (walk->state != WALK_ON) {
		start_at(walk, record);
		return true;
	}
	block = approach(walk, goal);
	if (!block)
		return false;
	if (returned)
		walk_run_block_until(walk, block, goal);
	else
		run_branch(walk, block, record);
	return true;
}

void bts_step(struct walk *walk)
{
	struct chunk_cursor *cursor = &walk->cursor;
	const struct stream_break *brk = cursor_next_break(cursor);
	u64 offset = cursor_offset(cursor);
	struct bts_record record;

	if (cursor->in.end - cursor->in.pos < BTS_RECORD_SIZE) {
		walk_finish(walk);
		return;
	}
	if (brk && brk->offset < offset + BTS_RECORD_SIZE) {
		walk_open_gap(walk, brk->cause ?: GAP_CORRUPT);
		if (stream_break_end(cursor->stream, brk) > offset)
			cursor_seek(cursor, offset + BTS_RECORD_SIZE);
		else
			cursor_pass_break(cursor, brk);
		return;
	}
	record = record_at(cursor->in.pos);
	if (!record.from || !record.to) {
		struct bts_zeros zeros = zeros_in_bts(cursor->stream, offset);

		if (zeros.lost) {
			walk_open_gap(walk, GAP_ZEROS);
			cursor_seek(cursor, min(zeros.end, cursor->end));
			return;
		}
	}
	if (is_padding(record) || follow(walk, record)) {
		cursor_seek(cursor, offset + BTS_RECORD_SIZE);
		walk->position.nr_direct = 0;
	}
}
