// SPDX-License-Identifier: GPL-2.0
/* Interrupts, exceptions and aborts: a FUP for the source, then a TIP or TIP.PGD. */
#include "lib/base/base.h"
#include "lib/flow/walk.h"
#include "lib/source/errata.h"

#define VECTOR_BP	3

/* Whether the CPU gets from @from to @to, by at least one instruction, and writes no packet. */
static bool reaches(struct walk *walk, u64 from, u64 to)
{
	struct chain chain = {};

	for (unsigned int hops = 0;; hops++) {
		const struct block *block = version_guess(walk, from, false);

		if (block_has(block, to) && from != to)
			return true;
		if (!chain_passes(&chain, hops, block))
			return false;
		from = block->to[1];
		if (from == to)
			return true;
	}
}

/* Whether tracing comes back at @ip, so that the instruction there has yet to run. */
static bool comes_back_to(const struct walk *walk, u64 ip)
{
	struct packet_reader in = walk->in;
	struct packet packet;

	while (packet_next(&in, &packet))
		if (packet.type == PACKET_TIP_PGE)
			return packet.payload == ip;
	return false;
}

/*
 * An INT writes the same packets as an interrupt that comes just before it.
 * Returns the block of the INT at the walk's IP, if that is what led to @to.
 */
const struct block *interrupt_instruction(struct walk *walk, u64 to)
{
	u64 int3_entry = walk->history->source.int3_entry;
	bool breakpoint = to && to == int3_entry;
	const struct block *block;

	if (walk->blind || (walk->pending & PENDING_ABORT))
		return NULL;
	if (walk->cfe.flags & FLOW_VECTOR)
		breakpoint = walk->cfe.event.vector == VECTOR_BP;
	block = version_guess(walk, walk->ip, breakpoint);
	if (block->insns != 1 || !(block->flags & FLOW_SOFTWARE))
		return NULL;
	if (block->class == OP_TRAP && ((to && int3_entry) || (walk->cfe.flags & FLOW_VECTOR)))
		return breakpoint ? block : NULL;
	return to || !comes_back_to(walk, walk->ip) ? block : NULL;
}

void interrupt_tell(struct walk *walk, u64 to, const struct block *software)
{
	u64 from = walk->ip;
	struct flow_event *event;

	if (software)
		walk_pass_until(walk, software, software->to[0]);
	walk_moved(walk);
	event = walk_emit(walk, FLOW_INTERRUPT, from, to);
	event->event = walk->cfe.event;
	event->flags |= walk->cfe.flags | (to ? 0 : FLOW_OUT);
	if (software) {
		event->flags |= FLOW_SOFTWARE;
		event->size = software->size;
	} else if (!walk->blind && reaches(walk, from, from)) {
		event->flags |= FLOW_SPINNING;
	}
	if (walk->pending & PENDING_ABORT)
		event->flags |= FLOW_ABORT;
	walk->totals.interrupts++;
}

void interrupt_end(struct walk *walk)
{
	walk->pending &= ~(PENDING_SOURCE | PENDING_CFE | PENDING_ABORT | PENDING_OVF |
			   PENDING_FAULT | PENDING_EXIT);
	walk->cfe = (struct flow_event){};
}

/* BDM64: believe the FUP of an abort rather than the TIP before it. */
u64 interrupt_true_target(struct walk *walk, const struct packet *tip)
{
	struct packet_reader in = walk->in;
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

/* BDM64 again: the last result of a TNT may have sent the walk the wrong way. */
void interrupt_true_source(struct walk *walk, u64 ip)
{
	if ((walk->in.errata & ERRATUM_BDM64) && (walk->pending & PENDING_ABORT) && !walk->hops &&
	    walk->ip != ip && !reaches(walk, walk->ip, ip))
		walk_jump(walk, ip);
}

/* SKD022. After an SMI just before the VM entry, tracing would come back to it. */
bool interrupt_is_vm_entry(struct walk *walk)
{
	const struct block *block;

	if (!(walk->in.errata & ERRATUM_SKD022) || walk->blind ||
	    (walk->pending & (PENDING_CFE | PENDING_ABORT)))
		return false;
	block = version_guess(walk, walk->ip, false);
	return block->insns == 1 && block_enters_vm(block) && !comes_back_to(walk, walk->ip);
}
