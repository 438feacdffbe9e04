// SPDX-License-Identifier: GPL-2.0
/* Interrupts, exceptions and aborts: a FUP for the source, then a TIP or TIP.PGD. */
#include "lib/flow/walk.h"
#include "lib/source/errata.h"

#define VECTOR_BP	3

/* Whether the CPU gets from @from to @to, by at least one instruction, and writes no packet. */
static bool reaches(struct walk *walk, u64 from, u64 to)
{
	struct direct_run run = {};

	for (unsigned int length = 0;; length++) {
		const struct block *block = walk_guess_block(walk, from, false);

		if (block_has(block, to) && from != to)
			return true;
		if (!direct_run_add(&run, length, block))
			return false;
		from = block->to[1];
		if (from == to)
			return true;
	}
}

/* Whether tracing comes back at @ip, so that the instruction there has yet to run. */
static bool comes_back_to(const struct walk *walk, u64 ip)
{
	struct packet_reader in = walk->cursor.in;
	struct packet packet;

	while (packet_next(&in, &packet))
		if (packet.type == PACKET_TIP_PGE)
			return packet.payload == ip;
	return false;
}

/* An INT writes the same packets as an interrupt that comes just before it. */
const struct block *interrupt_instruction(struct walk *walk, u64 to)
{
	u64 int3_entry = walk->history->source.int3_entry;
	bool breakpoint = to && to == int3_entry;
	const struct flow_event *cfe = &walk->pending.cfe;
	const struct block *block;

	if (walk->no_tnt || pending_has(&walk->pending, PENDING_ABORT))
		return NULL;
	if (cfe->flags & FLOW_VECTOR)
		breakpoint = cfe->event.vector == VECTOR_BP;
	block = walk_guess_block(walk, walk->position.ip, breakpoint);
	if (block->insns != 1 || !(block->flags & FLOW_SOFTWARE))
		return NULL;
	if (block->class == OP_TRAP && ((to && int3_entry) || (cfe->flags & FLOW_VECTOR)))
		return breakpoint ? block : NULL;
	return to || !comes_back_to(walk, walk->position.ip) ? block : NULL;
}

void interrupt_report(struct walk *walk, u64 to, const struct block *software)
{
	u64 from = walk->position.ip;
	struct flow_event *event;

	if (software)
		walk_run_block_until(walk, software, software->to[0]);
	walk_reached_packet(walk);
	event = event_output_interrupt(&walk->output, from, to);
	event->event = walk->pending.cfe.event;
	event->flags |= walk->pending.cfe.flags | (to ? 0 : FLOW_OUT);
	if (software) {
		event->flags |= FLOW_SOFTWARE;
		event->size = software->size;
	} else if (!walk->no_tnt && reaches(walk, from, from)) {
		event->flags |= FLOW_SPINNING;
	}
	if (pending_has(&walk->pending, PENDING_ABORT))
		event->flags |= FLOW_ABORT;
}

/* Erratum BDM64: the FUP of an abort is more reliable than the TIP before it. */
u64 interrupt_true_target(struct walk *walk, const struct packet *tip)
{
	struct packet_reader in = walk->cursor.in;
	bool aborted = false;
	struct packet packet;

	if (!(in.errata & ERRATUM_BDM64))
		return tip->payload;
	packet_skip(&in, tip);
	while (packet_next(&in, &packet)) {
		if (packet.type == PACKET_FUP && aborted && packet.has_ip &&
		    !reaches(walk, tip->payload, packet.payload))
			return packet.payload;
		if (packet.type == PACKET_MODE_TSX)
			aborted = packet.payload & MODE_TX_ABORT;
		else if (!packet_is_filler(&packet))
			break;
	}
	return tip->payload;
}

/* Erratum BDM64 also affects the last TNT bit before an abort. */
void interrupt_true_source(struct walk *walk, u64 ip)
{
	if (walk_has_erratum(walk, ERRATUM_BDM64) && pending_has(&walk->pending, PENDING_ABORT) &&
	    !walk->position.nr_direct && walk->position.ip != ip &&
	    !reaches(walk, walk->position.ip, ip))
		walk_jump(walk, ip);
}

/*
 * Erratum SKD022. An SMI just before the VM entry writes the same packets, but after
 * an SMI tracing comes back at the VM entry.
 */
bool interrupt_is_vm_entry(struct walk *walk)
{
	const struct block *block;

	if (!walk_has_erratum(walk, ERRATUM_SKD022) || walk->no_tnt ||
	    pending_has(&walk->pending, PENDING_CFE | PENDING_ABORT))
		return false;
	block = walk_guess_block(walk, walk->position.ip, false);
	return block->insns == 1 && block_enters_vm(block) &&
	       !comes_back_to(walk, walk->position.ip);
}
