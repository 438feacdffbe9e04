// SPDX-License-Identifier: GPL-2.0
/*
 * TNT, TIP, TIP.PGE, TIP.PGD and FUP. The walk first runs the code up to the instruction
 * that wrote the packet, one block in each step, and then applies the packet.
 */
#include "lib/flow/walk.h"
#include "lib/source/errata.h"
#include "lib/source/psb.h"

static bool follows_code(const struct walk *walk)
{
	return walk->state == WALK_ON && !walk->no_tnt;
}

/* Run a block that needs no packet. Any other block, or a loop, contradicts the next packet. */
static void run_direct(struct walk *walk, struct block *block)
{
	if (position_count_direct(&walk->position, block))
		walk_run_block(walk, block, true, block->to[1]);
	else
		walk_open_gap(walk, block->class == OP_UNKNOWN ? GAP_NO_CODE : GAP_MISMATCH);
}

/* The CPU may defer the TIP of an indirect branch until the TNT packet around it is full. */
static void use_deferred_tip(struct walk *walk, struct block *block)
{
	struct packet packet;

	while (packet_peek(&walk->cursor.in, &packet) && packet_is_filler(&packet)) {
		clock_update(&walk->clock, &packet);
		packet_skip(&walk->cursor.in, &packet);
	}
	if (packet.type == PACKET_TIP && packet.has_ip && trial_allows_deferred_tip(&walk->trial)) {
		packet_skip(&walk->cursor.in, &packet);
		walk_reached_packet(walk);
		walk_run_block(walk, block, true, packet.payload);
	} else if (packet.type == PACKET_CUT || packet.type == PACKET_OVF) {
		/* The TIP was never written, so the TNT bits after the branch are of no use. */
		tnt_cache_clear(&walk->tnt);
	} else {
		walk_open_gap(walk, GAP_MISMATCH);
	}
}

static void use_compressed_return(struct walk *walk, struct block *block)
{
	struct block *call = return_stack_peek(&walk->returns);

	if (!tnt_cache_peek(&walk->tnt)) {
		walk_open_gap(walk, GAP_MISMATCH);
	} else if (!call) {
		walk_open_gap(walk, walk->gap.stack_lost_by ?: GAP_MISMATCH);
	} else {
		tnt_cache_pop(&walk->tnt);
		return_stack_pop(&walk->returns);
		walk_reached_packet(walk);
		walk_run_block(walk, block, true, call->to[0]);
		/* The fast path looks for the block after a call in the call's own link. */
		if (call->context == walk_context(walk, walk->position.ip))
			walk->position.link = &call->next[0];
	}
}

void branch_use_tnt_bit(struct walk *walk)
{
	struct block *block = version_choose(walk);
	bool taken = tnt_cache_peek(&walk->tnt);

	if (!block)
		return;
	switch (block->class) {
	case OP_CONDITIONAL:
		tnt_cache_pop(&walk->tnt);
		walk_reached_packet(walk);
		return walk_run_block(walk, block, taken, block->to[taken]);
	case OP_RETURN:
		return use_compressed_return(walk, block);
	case OP_INDIRECT_CALL:
	case OP_INDIRECT:
		return use_deferred_tip(walk, block);
	default:
		return run_direct(walk, block);
	}
}

static bool needs_tip(const struct block *block)
{
	return block->class >= OP_RETURN && block->class <= OP_INDIRECT;
}

bool branch_approach(struct walk *walk, u64 ip)
{
	struct block *block;

	if (!follows_code(walk) || walk->position.ip == ip) {
		walk->position.ip = ip;
		return true;
	}
	block = version_choose(walk);
	if (!block)
		return false;
	if (block_has(block, ip)) {
		walk_run_block_until(walk, block, ip);
		return true;
	}
	if (walk_has_erratum(walk, ERRATUM_NLIP) && needs_tip(block) && ip == block->to[0]) {
		walk_run_block_until(walk, block, block_branch(block));
		return true;
	}
	run_direct(walk, block);
	return false;
}

static void apply_mode(struct walk *walk)
{
	if (pending_take(&walk->pending, PENDING_MODE))
		cpu_state_set_mode(&walk->cpu, walk->pending.mode);
}

static bool on_tip(struct walk *walk, const struct packet *packet)
{
	u64 to = interrupt_true_target(walk, packet);

	if (walk->state == WALK_OFF || (walk->state == WALK_ON && !packet->has_ip))
		walk_open_gap(walk, GAP_CORRUPT);

	if (walk->state == WALK_IN_GAP) {
		apply_mode(walk);
		pending_end_transfer(&walk->pending);
		if (packet->has_ip)
			walk_resume(walk, to, FLOW_SYNC);
		return true;
	}
	if (pending_has(&walk->pending, PENDING_FUP)) {
		interrupt_report(walk, to, interrupt_instruction(walk, to));
		pending_end_transfer(&walk->pending);
	} else if (walk->no_tnt) {
		walk_reached_packet(walk);
		event_output_add(&walk->output, FLOW_TARGET, 0, to);
	} else {
		struct block *block = version_choose(walk);

		if (!block || !needs_tip(block)) {
			if (block)
				run_direct(walk, block);
			return false;
		}
		if (block->class == OP_RETURN)
			return_stack_pop(&walk->returns);
		walk_reached_packet(walk);
		walk_run_block(walk, block, true, to);
	}
	apply_mode(walk);
	walk_jump(walk, to);
	walk_report_cpu_state(walk, 0);
	if (walk->cpu.guest)
		walk_open_gap(walk, GAP_GUEST);
	return true;
}

/* Whether the last instruction of @block is what wrote the TIP.PGD @packet. */
static bool disables(const struct walk *walk, const struct block *block,
		     const struct packet *packet)
{
	const struct pt_config *config = walk_config(walk);

	if (needs_tip(block))
		return true;
	if (packet->has_ip)
		return block->class <= OP_SITE &&
		       (block->to[1] == packet->payload ||
			(block->class == OP_CONDITIONAL && block->to[0] == packet->payload));
	/* A MOV to CR3 writes a PIP, unless it leaves the address space that is traced. */
	if (block->class == OP_MOV_CR3)
		return !walk->position.nr_pips;
	if (block->class == OP_CALL || block->class == OP_JUMP)
		return walk_has_erratum(walk, ERRATUM_SKL014) &&
		       !config_traces(config, block->to[1]);
	return block->class == OP_CONDITIONAL;
}

/* Run the branch that turns tracing off. Returns its target, or 0 if that is not traced. */
static u64 run_disabling_branch(struct walk *walk, struct block *block, const struct packet *packet)
{
	const struct pt_config *config = walk_config(walk);
	const struct block *call = return_stack_peek(&walk->returns);
	bool taken = true;
	u64 to;

	if (block->class == OP_CONDITIONAL && packet->has_ip)
		taken = packet->payload == block->to[1];
	else if (block->class == OP_CONDITIONAL && config_has_filter(config))
		taken = !config_traces(config, block->to[1]);
	to = needs_tip(block) ? packet->payload : block->to[taken];

	if (block->class == OP_RETURN && call && (!to || to == call->to[0]))
		return_stack_pop(&walk->returns);
	if (needs_tip(block) && !packet->has_ip)
		event_output_flag_next(&walk->output, FLOW_OUT);
	walk_reached_packet(walk);
	walk_run_block(walk, block, taken, to);
	return block->class == OP_MOV_CR3 ? 0 : to;
}

static bool on_disable(struct walk *walk, const struct packet *packet)
{
	const struct code_source *code = &walk->history->source;
	u64 from = 0, to = packet->payload;

	if (walk->state != WALK_ON) {
		if (!walk->cpu.guest)
			walk_close_gap(walk);
		pending_end_transfer(&walk->pending);
		return true;
	}
	if (pending_has(&walk->pending, PENDING_FUP) && !interrupt_is_vm_entry(walk)) {
		const struct block *software = interrupt_instruction(walk, to);

		if (to || software || pending_has(&walk->pending, PENDING_CFE | PENDING_ABORT))
			interrupt_report(walk, to, software);
		else
			from = walk->position.ip;
	} else if (!walk->no_tnt) {
		struct block *block = version_choose(walk);

		if (!block || !disables(walk, block, packet)) {
			if (block)
				run_direct(walk, block);
			return false;
		}
		to = run_disabling_branch(walk, block, packet);
	}
	pending_end_transfer(&walk->pending);
	walk_reached_packet(walk);
	event_output_add(&walk->output, FLOW_DISABLE, from, 0);
	walk->state = WALK_OFF;
	if (to) {
		walk_open_gap(walk, GAP_FILTERED);
	} else if (from - code->guest_entry < code->guest_entry_size) {
		/* The CPU traces none of the guest's calls, so its stack stays as it is. */
		walk_open_gap_keep_stack(walk, GAP_GUEST);
	}
	return true;
}

static bool on_enable(struct walk *walk, const struct packet *packet)
{
	/* Output that is stopped by a full buffer ends without a TIP.PGD. */
	if (walk->state == WALK_ON)
		walk_open_gap(walk, GAP_STOPPED);
	apply_mode(walk);
	pending_end_transfer(&walk->pending);
	if (packet->has_ip)
		walk_resume(walk, packet->payload, FLOW_ENABLE);
	else
		walk_open_gap(walk, GAP_CORRUPT);
	return true;
}

/* Erratum APL12: whether @fup, which follows an OVF, was written although tracing is off. */
static bool is_spurious_fup(const struct walk *walk, const struct packet *fup)
{
	struct packet_reader after = walk->cursor.in;

	if (!(after.errata & ERRATUM_APL12))
		return false;
	after.end = walk->cursor.stream->data + cursor_piece_end(&walk->cursor);
	packet_skip(&after, fup);
	return !config_traces(walk_config(walk), fup->payload) || enable_follows(after, true);
}

/* Status packets have their FUPs even while tracing is off. The walk must not resume at those. */
static bool fup_ends_gap(const struct walk *walk)
{
	if (walk->gap.cause == GAP_FILTERED)
		return false;
	return !pending_has(&walk->pending, PENDING_OVF) ||
	       !pending_has(&walk->pending, PENDING_EVENT);
}

static bool on_fup(struct walk *walk, const struct packet *packet)
{
	u64 ip = packet->payload;

	if (walk->state == WALK_ON && (!packet->has_ip || pending_has(&walk->pending, PENDING_FUP)))
		walk_open_gap(walk, GAP_CORRUPT);
	if (walk->state == WALK_IN_GAP && packet->has_ip && fup_ends_gap(walk)) {
		bool overflowed = pending_take(&walk->pending, PENDING_OVF);

		if (overflowed)
			apply_mode(walk);
		if (overflowed && is_spurious_fup(walk, packet))
			return true;
		walk_resume(walk, ip, FLOW_SYNC);
		if (overflowed)
			return true;
	}
	if (follows_code(walk))
		interrupt_true_source(walk, ip);
	if (!branch_approach(walk, ip))
		return false;

	walk_reached_packet(walk);
	if (pending_take(&walk->pending, PENDING_EVENT)) {
		walk_report_status(walk, &walk->pending.event, ip);
	} else if (pending_has(&walk->pending, PENDING_MODE)) {
		apply_mode(walk);
		walk_report_cpu_state(walk, ip);
	} else if (walk->state == WALK_ON) {
		pending_set(&walk->pending, PENDING_FUP);
	}
	return true;
}

bool branch_packet(struct walk *walk, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_TIP:
		return on_tip(walk, packet);
	case PACKET_TIP_PGE:
		return on_enable(walk, packet);
	case PACKET_TIP_PGD:
		return on_disable(walk, packet);
	case PACKET_FUP:
		return on_fup(walk, packet);
	}

	/* It is a TNT packet. */
	if (walk->state == WALK_OFF || pending_has(&walk->pending, PENDING_FUP))
		walk_open_gap(walk, GAP_CORRUPT);
	/* Erratum SKD010: the FUP after an OVF can be missing. A later FUP is an ordinary one. */
	pending_take(&walk->pending, PENDING_OVF);
	gap_state_note_tnt(&walk->gap);
	if (follows_code(walk))
		tnt_cache_fill(&walk->tnt, packet->payload);
	return true;
}
