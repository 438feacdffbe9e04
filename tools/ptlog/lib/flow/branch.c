// SPDX-License-Identifier: GPL-2.0
/* TNT, TIP, TIP.PGE, TIP.PGD and FUP: each takes the walk to the instruction that wrote it. */
#include "lib/base/base.h"
#include "lib/flow/walk.h"
#include "lib/source/chunk.h"
#include "lib/source/errata.h"
#include "lib/source/psb.h"

static bool walking(const struct walk *walk)
{
	return walk->state == WALK_ON && !walk->blind;
}

/* Pass a block that needs no packet. Any other contradicts the packet at hand, as does a loop. */
static void hop(struct walk *walk, struct block *block)
{
	if (walk->hops < FREE_HOPS ? !op_is_direct(block->class) :
	    !chain_passes(&walk->chain, walk->hops - FREE_HOPS, block)) {
		walk_lose(walk, block->class == OP_UNKNOWN ? GAP_NO_CODE : GAP_MISMATCH);
		return;
	}
	walk->hops++;
	if (block->class == OP_MOV_CR3 && walk->pips)
		walk->pips--;
	walk_pass(walk, block, true, block->to[1]);
}

/* The CPU may hold back the TIP of an indirect branch until the TNT around it is full. */
static void use_deferred_tip(struct walk *walk, struct block *block)
{
	struct packet packet;

	while (packet_peek(&walk->in, &packet) && packet_is_filler(&packet)) {
		clock_update(&walk->clock, &packet);
		packet_skip(&walk->in, &packet);
	}
	if (packet.type == PACKET_TIP && packet.has_ip && !walk->prompt) {
		packet_skip(&walk->in, &packet);
		walk_moved(walk);
		walk_pass(walk, block, true, packet.payload);
	} else if (packet.type == PACKET_CUT || packet.type == PACKET_OVF) {
		/* It was never written, so the results after it are of no use. */
		walk->tnt = TNT_EMPTY;
	} else {
		walk_lose(walk, GAP_MISMATCH);
	}
}

static void use_compressed_return(struct walk *walk, struct block *block)
{
	struct block *call = returns_peek(&walk->returns);

	if (!(walk->tnt >> 63)) {
		walk_lose(walk, GAP_MISMATCH);
	} else if (!call) {
		walk_lose(walk, walk->scar ?: GAP_MISMATCH);
	} else {
		walk->tnt <<= 1;
		returns_pop(&walk->returns);
		walk_moved(walk);
		walk_pass(walk, block, true, call->to[0]);
		if (call->context == walk_context(walk, walk->ip))
			walk->link = &call->next[0];
	}
}

void branch_use_bit(struct walk *walk)
{
	struct block *block = version_choose(walk);
	bool taken = walk->tnt >> 63;

	if (!block)
		return;
	switch (block->class) {
	case OP_CONDITIONAL:
		walk->tnt <<= 1;
		walk_moved(walk);
		return walk_pass(walk, block, taken, block->to[taken]);
	case OP_RETURN:
		return use_compressed_return(walk, block);
	case OP_INDIRECT_CALL:
	case OP_INDIRECT:
		return use_deferred_tip(walk, block);
	default:
		return hop(walk, block);
	}
}

static bool needs_tip(const struct block *block)
{
	return block->class >= OP_RETURN && block->class <= OP_INDIRECT;
}

bool branch_approach(struct walk *walk, u64 ip)
{
	struct block *block;

	if (!walking(walk) || walk->ip == ip) {
		walk->ip = ip;
		return true;
	}
	block = version_choose(walk);
	if (!block)
		return false;
	if (block_has(block, ip)) {
		walk_pass_until(walk, block, ip);
		return true;
	}
	if ((walk->in.errata & ERRATUM_NLIP) && needs_tip(block) && ip == block->to[0]) {
		walk_pass_until(walk, block, block_branch(block));
		return true;
	}
	hop(walk, block);
	return false;
}

static void apply_mode(struct walk *walk)
{
	if (walk->pending & PENDING_MODE)
		remark_set_mode(walk, walk->next_mode);
	walk->pending &= ~PENDING_MODE;
}

static bool on_tip(struct walk *walk, const struct packet *packet)
{
	u64 to = interrupt_true_target(walk, packet);

	if (walk->state == WALK_OFF || (walk->state == WALK_ON && !packet->has_ip))
		walk_lose(walk, GAP_CORRUPT);

	if (walk->state == WALK_LOST) {
		apply_mode(walk);
		interrupt_end(walk);
		if (packet->has_ip)
			walk_resume(walk, to, FLOW_SYNC);
		return true;
	}
	if (walk->pending & PENDING_SOURCE) {
		interrupt_tell(walk, to, interrupt_instruction(walk, to));
		interrupt_end(walk);
	} else if (walk->blind) {
		walk_moved(walk);
		walk_emit(walk, FLOW_TARGET, 0, to);
	} else {
		struct block *block = version_choose(walk);

		if (!block || !needs_tip(block)) {
			if (block)
				hop(walk, block);
			return false;
		}
		if (block->class == OP_RETURN)
			returns_pop(&walk->returns);
		walk_moved(walk);
		walk_pass(walk, block, true, to);
	}
	apply_mode(walk);
	walk_jump(walk, to);
	remark_tell_context(walk, 0);
	if (walk->guest)
		walk_lose(walk, GAP_GUEST);
	return true;
}

/* Whether the last instruction of @block is what wrote the TIP.PGD @packet. */
static bool disables(const struct walk *walk, const struct block *block,
		     const struct packet *packet)
{
	const struct pt_config *config = &walk->stream->config;

	if (needs_tip(block))
		return true;
	if (packet->has_ip)
		return block->class <= OP_SITE &&
		       (block->to[1] == packet->payload ||
			(block->class == OP_CONDITIONAL && block->to[0] == packet->payload));
	/* It writes a PIP, unless it leaves the CR3 that is being traced. */
	if (block->class == OP_MOV_CR3)
		return !walk->pips;
	if (block->class == OP_CALL || block->class == OP_JUMP)
		return (walk->in.errata & ERRATUM_SKL014) && !config_traces(config, block->to[1]);
	return block->class == OP_CONDITIONAL;
}

/* Run the branch that turns tracing off. Returns where it led, or 0 if that is out of context. */
static u64 pass_out(struct walk *walk, struct block *block, const struct packet *packet)
{
	const struct pt_config *config = &walk->stream->config;
	const struct block *call = returns_peek(&walk->returns);
	bool taken = true;
	u64 to;

	if (block->class == OP_CONDITIONAL && packet->has_ip)
		taken = packet->payload == block->to[1];
	else if (block->class == OP_CONDITIONAL && config_has_filter(config))
		taken = !config_traces(config, block->to[1]);
	to = needs_tip(block) ? packet->payload : block->to[taken];

	if (block->class == OP_RETURN && call && (!to || to == call->to[0]))
		returns_pop(&walk->returns);
	if (needs_tip(block) && !packet->has_ip)
		walk->marks |= FLOW_OUT;
	walk_moved(walk);
	walk_pass(walk, block, taken, to);
	return block->class == OP_MOV_CR3 ? 0 : to;
}

/* The CPU keeps its stack of calls, since it traces none of the guest's. */
static void pause_for_guest(struct walk *walk)
{
	unsigned int depth = walk->returns.depth;

	walk_lose(walk, GAP_GUEST);
	walk->returns.depth = depth;
}

static bool on_disable(struct walk *walk, const struct packet *packet)
{
	const struct code_source *code = &walk->history->source;
	u64 from = 0, to = packet->payload;

	if (walk->state != WALK_ON) {
		if (!walk->guest)
			walk_close_gap(walk);
		interrupt_end(walk);
		return true;
	}
	if ((walk->pending & PENDING_SOURCE) && !interrupt_is_vm_entry(walk)) {
		const struct block *software = interrupt_instruction(walk, to);

		if (to || software || (walk->pending & (PENDING_CFE | PENDING_ABORT)))
			interrupt_tell(walk, to, software);
		else
			from = walk->ip;
	} else if (!walk->blind) {
		struct block *block = version_choose(walk);

		if (!block || !disables(walk, block, packet)) {
			if (block)
				hop(walk, block);
			return false;
		}
		to = pass_out(walk, block, packet);
	}
	interrupt_end(walk);
	walk_moved(walk);
	walk_emit(walk, FLOW_DISABLE, from, 0);
	walk->state = WALK_OFF;
	if (to)
		walk_lose(walk, GAP_FILTERED);
	else if (from - code->guest_entry < code->guest_entry_size)
		pause_for_guest(walk);
	return true;
}

static bool on_enable(struct walk *walk, const struct packet *packet)
{
	/* Output that is stopped by a full buffer ends without a TIP.PGD. */
	if (walk->state == WALK_ON)
		walk_lose(walk, GAP_STOPPED);
	apply_mode(walk);
	interrupt_end(walk);
	if (packet->has_ip)
		walk_resume(walk, packet->payload, FLOW_ENABLE);
	else
		walk_lose(walk, GAP_CORRUPT);
	return true;
}

/* APL12: the FUP after an OVF, although tracing is off. */
static bool is_stray(const struct walk *walk, const struct packet *fup)
{
	const struct pt_stream *stream = walk->stream;
	struct packet_reader after = walk->in;

	if (!(after.errata & ERRATUM_APL12))
		return false;
	after.end = stream->data + stream_piece_end(stream, walk->breaks_from);
	packet_skip(&after, fup);
	return !config_traces(&stream->config, fup->payload) || enable_follows(after, true);
}

/* Remarks have their FUPs while tracing is off, too. Then the code there is not to be walked. */
static bool fup_ends_gap(const struct walk *walk)
{
	if (walk->gap.gap.cause == GAP_FILTERED)
		return false;
	return !(walk->pending & PENDING_OVF) || !(walk->pending & PENDING_REMARK);
}

static bool on_fup(struct walk *walk, const struct packet *packet)
{
	u64 ip = packet->payload;

	if (walk->state == WALK_ON && (!packet->has_ip || (walk->pending & PENDING_SOURCE)))
		walk_lose(walk, GAP_CORRUPT);
	if (walk->state == WALK_LOST && packet->has_ip && fup_ends_gap(walk)) {
		bool overflowed = walk->pending & PENDING_OVF;

		walk->pending &= ~PENDING_OVF;
		if (overflowed)
			apply_mode(walk);
		if (overflowed && is_stray(walk, packet))
			return true;
		walk_resume(walk, ip, FLOW_SYNC);
		if (overflowed)
			return true;
	}
	if (walking(walk))
		interrupt_true_source(walk, ip);
	if (!branch_approach(walk, ip))
		return false;

	walk_moved(walk);
	if (walk->pending & PENDING_REMARK) {
		walk->pending &= ~PENDING_REMARK;
		remark_tell(walk, &walk->remark, ip);
	} else if (walk->pending & PENDING_MODE) {
		apply_mode(walk);
		remark_tell_context(walk, ip);
	} else if (walk->state == WALK_ON) {
		walk->pending |= PENDING_SOURCE;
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
	if (walk->state == WALK_OFF || (walk->pending & PENDING_SOURCE))
		walk_lose(walk, GAP_CORRUPT);
	/* SKD010: with no FUP after the OVF, the next one is an ordinary one. */
	walk->pending &= ~PENDING_OVF;
	walk->gap_told = false;
	if (walking(walk))
		walk->tnt = tnt_align(packet->payload);
	return true;
}
