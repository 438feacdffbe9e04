// SPDX-License-Identifier: GPL-2.0
/* The packets that do not move the flow. */
#include "lib/base/base.h"
#include "lib/flow/walk.h"

#define NO_REMARK	FLOW_RUN

void remark_tell(struct walk *walk, const struct flow_event *remark, u64 ip)
{
	enum gap_cause cause = walk->state == WALK_LOST ? walk->gap.gap.cause : GAP_NONE;
	struct flow_event *event;

	if (remark->kind == NO_REMARK)
		return;
	/* A gap is told when it ends, so it is cut in two to keep the events in order. */
	walk_close_gap(walk);
	walk->stamp = walk->clock.now;
	event = walk_emit(walk, remark->kind, ip, 0);
	event->flags |= remark->flags;
	event->event = remark->event;
	if (cause && remark->kind != FLOW_STOP) {
		walk_lose(walk, cause);
		/* A guest, and code outside the ranges, go on running without a packet. */
		walk->gap_told = cause != GAP_GUEST && cause != GAP_FILTERED;
	}
}

static void tell_value(struct walk *walk, enum flow_kind kind, u64 value, u64 ip)
{
	remark_tell(walk, &(struct flow_event){ .kind = kind, .value = value }, ip);
}

/* Changes within a gap are told after it. */
void remark_tell_context(struct walk *walk, u64 ip)
{
	if (walk->state == WALK_LOST)
		return;
	if (walk->context.cr3 != walk->told.cr3)
		tell_value(walk, FLOW_PAGING, walk->context.cr3, ip);
	if (walk->context.ratio != walk->told.ratio)
		tell_value(walk, FLOW_FREQUENCY, walk->context.ratio, ip);
	if (walk->context.irqs_on != walk->told.irqs_on)
		tell_value(walk, FLOW_IRQ_FLAG, walk->context.irqs_on, ip);
	walk->told = walk->context;
}

void remark_set_mode(struct walk *walk, u8 mode)
{
	walk->bits = mode_bits(mode);
	walk->context.irqs_on = mode & MODE_IF;
}

static int by_root(const void *root, const void *space)
{
	return compare_u64(*(const u64 *)root, ((const struct stale_space *)space)->root);
}

static bool is_stale(const struct code_source *source, u64 cr3, u64 tsc)
{
	const struct stale_space *space;
	u64 root = page_table_root(cr3);

	if (!source->nr_stale)
		return false;
	space = bsearch(&root, source->stale, source->nr_stale, sizeof(*space), by_root);
	return space && tsc <= space->until;
}

void remark_set_pip(struct walk *walk, u64 pip)
{
	u64 cr3 = PIP_CR3(pip);

	walk->guest = pip & PIP_NON_ROOT;
	if (walk->guest)
		return;
	walk->context.cr3 = cr3;
	walk->code_cr3 = is_stale(&walk->history->source, cr3, walk->clock.now) ? STALE_CR3 : cr3;
}

/* Tell @remark now, or once the FUP that @packet announces has given its address. */
static void place(struct walk *walk, const struct packet *packet, struct flow_event remark)
{
	if (packet->has_ip) {
		walk->remark = remark;
		walk->pending |= PENDING_REMARK;
	} else {
		remark_tell(walk, &remark, 0);
	}
}

static void on_tsx(struct walk *walk, const struct packet *packet)
{
	if (walk->state == WALK_OFF)
		return;
	if (packet->payload & MODE_TX_ABORT) {
		walk->pending |= PENDING_ABORT;
	} else if (!(walk->pending & PENDING_OVF)) {
		walk->remark = (struct flow_event){
			.kind = FLOW_TSX,
			.value = packet->payload & MODE_IN_TX,
		};
		walk->pending |= PENDING_REMARK;
	}
}

static void on_evd(struct walk *walk, const struct packet *packet)
{
	switch (packet->subtype) {
	case EVD_FAULT_ADDRESS:
	case EVD_EXIT_QUALIFICATION:
		walk->cfe.event.address = packet->payload;
		walk->cfe.flags |= FLOW_ADDRESS;
		walk->pending |= packet->subtype == EVD_FAULT_ADDRESS ? PENDING_FAULT :
									PENDING_EXIT;
		break;
	case EVD_EXIT_REASON:
		walk->cfe.event.exit_reason = packet->payload;
		walk->cfe.flags |= FLOW_EXIT_INFO;
		walk->pending |= PENDING_EXIT;
		break;
	}
}

#define CFE_BIT(type)		(1U << CFE_##type)
#define CFES_WITH_VECTOR	(CFE_BIT(INTR) | CFE_BIT(SIPI) | CFE_BIT(VMEXIT_INTR) | \
				 CFE_BIT(UINTR) | CFE_BIT(SWINTR))
#define CFES_OF_VM_EXIT		(CFE_BIT(VMEXIT) | CFE_BIT(VMEXIT_INTR))
/* Those that write a FUP and a TIP anyway, when branches are traced. */
#define CFES_WITH_TRANSFER	(CFE_BIT(INTR) | CFE_BIT(SMI) | CFE_BIT(INIT) | CFE_BIT(VMEXIT) | \
				 CFE_BIT(VMEXIT_INTR) | CFE_BIT(UINTR) | CFE_BIT(SWINTR))

/* Data that belongs to another kind of event shows that packets are missing. */
static void check_evds(struct walk *walk, unsigned int type)
{
	if (((walk->pending & PENDING_FAULT) && type != CFE_BIT(INTR)) ||
	    ((walk->pending & PENDING_EXIT) && !(type & CFES_OF_VM_EXIT))) {
		walk_lose(walk, GAP_CORRUPT);
		walk->cfe = (struct flow_event){};
	}
	walk->pending &= ~(PENDING_FAULT | PENDING_EXIT);
}

static void on_cfe(struct walk *walk, const struct packet *packet)
{
	unsigned int type = 1U << packet->subtype;

	check_evds(walk, type);
	walk->cfe.kind = FLOW_EVENT;
	walk->cfe.event.type = packet->subtype;
	if (type & CFES_WITH_VECTOR) {
		walk->cfe.event.vector = packet->payload;
		walk->cfe.flags |= FLOW_VECTOR;
	}
	if ((type & CFES_WITH_TRANSFER) && walk->state == WALK_ON) {
		walk->pending |= PENDING_CFE;
		return;
	}
	place(walk, packet, walk->cfe);
	walk->cfe = (struct flow_event){};
}

static void on_pip(struct walk *walk, const struct packet *packet)
{
	remark_set_pip(walk, packet->payload);
	walk->pips++;
	/* Within an interrupt, the change is told after the transfer. */
	if (!(walk->pending & PENDING_SOURCE))
		remark_tell_context(walk, 0);
	if (walk->block->context != walk_context(walk, walk->ip))
		walk_jump(walk, walk->ip);
}

void remark_packet(struct walk *walk, const struct packet *packet)
{
	clock_update(&walk->clock, packet);
	switch (packet->type) {
	case PACKET_TSC:
		return segment_note_tsc(walk);
	case PACKET_CBR:
		walk->context.ratio = walk->clock.ratio;
		return remark_tell_context(walk, 0);
	case PACKET_MODE_EXEC:
		walk->next_mode = packet->payload;
		walk->pending |= PENDING_MODE;
		return;
	case PACKET_MODE_TSX:
		return on_tsx(walk, packet);
	case PACKET_PIP:
		return on_pip(walk, packet);
	case PACKET_OVF:
		walk_lose(walk, GAP_OVERFLOW);
		walk->pending = PENDING_OVF | (walk->pending & PENDING_MODE);
		walk->cfe = (struct flow_event){};
		walk->scar = GAP_NONE;
		return;
	case PACKET_STOP:
		if (walk->state == WALK_ON)
			walk_lose(walk, GAP_STOPPED);
		return tell_value(walk, FLOW_STOP, 0, 0);
	case PACKET_PTW:
		return place(walk, packet, (struct flow_event){ .kind = FLOW_PTWRITE,
								.value = packet->payload });
	case PACKET_PWRE:
		return tell_value(walk, FLOW_SLEEP, PWRE_STATE(packet->payload), 0);
	case PACKET_PWRX:
		return tell_value(walk, FLOW_WAKE, PWRX_REASON(packet->payload), 0);
	case PACKET_EXSTOP:
	case PACKET_BEP:
	case PACKET_TRIG:
		return place(walk, packet, (struct flow_event){ .kind = NO_REMARK });
	case PACKET_EVD:
		return on_evd(walk, packet);
	case PACKET_CFE:
		return on_cfe(walk, packet);
	case PACKET_PSBEND:
		return walk_lose(walk, GAP_CORRUPT);
	}
}
