// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/pending_packets.h"

#define CFE_BIT(type)		(1U << CFE_##type)
#define CFES_WITH_VECTOR	(CFE_BIT(INTR) | CFE_BIT(SIPI) | CFE_BIT(VMEXIT_INTR) | \
				 CFE_BIT(UINTR) | CFE_BIT(SWINTR))
#define CFES_OF_VM_EXIT		(CFE_BIT(VMEXIT) | CFE_BIT(VMEXIT_INTR))
#define CFES_WITH_TRANSFER	(CFE_BIT(INTR) | CFE_BIT(SMI) | CFE_BIT(INIT) | CFE_BIT(VMEXIT) | \
				 CFE_BIT(VMEXIT_INTR) | CFE_BIT(UINTR) | CFE_BIT(SWINTR))

void pending_add_mode(struct pending_packets *pending, u8 mode)
{
	pending->mode = mode;
	pending->flags |= PENDING_MODE;
}

void pending_add_event(struct pending_packets *pending, const struct flow_event *event)
{
	pending->event = *event;
	pending->flags |= PENDING_EVENT;
}

void pending_add_evd(struct pending_packets *pending, const struct packet *evd)
{
	switch (evd->subtype) {
	case EVD_FAULT_ADDRESS:
	case EVD_EXIT_QUALIFICATION:
		pending->cfe.event.address = evd->payload;
		pending->cfe.flags |= FLOW_ADDRESS;
		pending->flags |= evd->subtype == EVD_FAULT_ADDRESS ? PENDING_FAULT : PENDING_EXIT;
		break;
	case EVD_EXIT_REASON:
		pending->cfe.event.exit_reason = evd->payload;
		pending->cfe.flags |= FLOW_EXIT_INFO;
		pending->flags |= PENDING_EXIT;
		break;
	}
}

bool pending_add_cfe(struct pending_packets *pending, const struct packet *cfe)
{
	unsigned int type = 1U << cfe->subtype;
	bool is_fault = pending_take(pending, PENDING_FAULT);
	bool is_exit = pending_take(pending, PENDING_EXIT);
	bool fits = (!is_fault || type == CFE_BIT(INTR)) && (!is_exit || (type & CFES_OF_VM_EXIT));

	if (!fits)
		pending->cfe = (struct flow_event){};
	pending->cfe.kind = FLOW_EVENT;
	pending->cfe.event.type = cfe->subtype;
	if (type & CFES_WITH_VECTOR) {
		pending->cfe.event.vector = cfe->payload;
		pending->cfe.flags |= FLOW_VECTOR;
	}
	return fits;
}

bool cfe_has_transfer(const struct packet *cfe)
{
	return 1U << cfe->subtype & CFES_WITH_TRANSFER;
}

struct flow_event pending_take_cfe(struct pending_packets *pending)
{
	struct flow_event event = pending->cfe;

	pending->cfe = (struct flow_event){};
	return event;
}

void pending_add_overflow(struct pending_packets *pending)
{
	pending->flags = PENDING_OVF | (pending->flags & PENDING_MODE);
	pending->cfe = (struct flow_event){};
}

void pending_end_transfer(struct pending_packets *pending)
{
	pending->flags &= PENDING_EVENT | PENDING_MODE;
	pending->cfe = (struct flow_event){};
}
