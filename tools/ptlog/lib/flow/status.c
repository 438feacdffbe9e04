// SPDX-License-Identifier: GPL-2.0
/* Packets that carry no branch: time, modes, power events, PTWRITE and the like. */
#include "lib/flow/walk.h"

static void report_value(struct walk *walk, enum flow_kind kind, u64 value)
{
	walk_report_status(walk, &(struct flow_event){ .kind = kind, .value = value }, 0);
}

/* If @packet announces a FUP, @event waits for the address in it. Otherwise report it now. */
static void report_with_fup(struct walk *walk, const struct packet *packet, struct flow_event event)
{
	if (packet->has_ip)
		pending_add_event(&walk->pending, &event);
	else
		walk_report_status(walk, &event, 0);
}

static void on_tsx(struct walk *walk, const struct packet *packet)
{
	struct flow_event event = { .kind = FLOW_TSX, .value = packet->payload & MODE_IN_TX };

	if (walk->state == WALK_OFF)
		return;
	if (packet->payload & MODE_TX_ABORT)
		pending_set(&walk->pending, PENDING_ABORT);
	else if (!pending_has(&walk->pending, PENDING_OVF))
		pending_add_event(&walk->pending, &event);
}

static void on_cfe(struct walk *walk, const struct packet *packet)
{
	if (!pending_add_cfe(&walk->pending, packet))
		walk_open_gap(walk, GAP_CORRUPT);
	if (cfe_has_transfer(packet) && walk->state == WALK_ON)
		pending_set(&walk->pending, PENDING_CFE);
	else
		report_with_fup(walk, packet, pending_take_cfe(&walk->pending));
}

static void on_pip(struct walk *walk, const struct packet *packet)
{
	struct code_position *position = &walk->position;

	cpu_state_set_pip(&walk->cpu, packet->payload, &walk->history->source, walk->clock.now);
	position_note_pip(position);
	/* Between the FUP and the TIP of an interrupt, the change is reported after the TIP. */
	if (!pending_has(&walk->pending, PENDING_FUP))
		walk_report_cpu_state(walk, 0);
	if (position->block->context != walk_context(walk, position->ip))
		walk_jump(walk, position->ip);
}

static void on_overflow(struct walk *walk)
{
	walk_open_gap(walk, GAP_OVERFLOW);
	pending_add_overflow(&walk->pending);
	/* An overflow empties the CPU's stack of calls too, so the two stacks are equal again. */
	gap_state_forget_stack_loss(&walk->gap);
}

void status_packet(struct walk *walk, const struct packet *packet)
{
	clock_update(&walk->clock, packet);
	switch (packet->type) {
	case PACKET_TSC:
		return walk_note_tsc(walk);
	case PACKET_CBR:
		cpu_state_set_ratio(&walk->cpu, walk->clock.ratio);
		return walk_report_cpu_state(walk, 0);
	case PACKET_MODE_EXEC:
		return pending_add_mode(&walk->pending, packet->payload);
	case PACKET_MODE_TSX:
		return on_tsx(walk, packet);
	case PACKET_PIP:
		return on_pip(walk, packet);
	case PACKET_OVF:
		return on_overflow(walk);
	case PACKET_STOP:
		if (walk->state == WALK_ON)
			walk_open_gap(walk, GAP_STOPPED);
		return report_value(walk, FLOW_STOP, 0);
	case PACKET_PTW:
		return report_with_fup(walk, packet, (struct flow_event){
			.kind = FLOW_PTWRITE,
			.value = packet->payload,
		});
	case PACKET_PWRE:
		return report_value(walk, FLOW_SLEEP, PWRE_STATE(packet->payload));
	case PACKET_PWRX:
		return report_value(walk, FLOW_WAKE, PWRX_REASON(packet->payload));
	case PACKET_EXSTOP:
	case PACKET_BEP:
	case PACKET_TRIG:
		return report_with_fup(walk, packet, (struct flow_event){ .kind = NO_EVENT });
	case PACKET_EVD:
		return pending_add_evd(&walk->pending, packet);
	case PACKET_CFE:
		return on_cfe(walk, packet);
	case PACKET_PSBEND:
		return walk_open_gap(walk, GAP_CORRUPT);
	}
}
