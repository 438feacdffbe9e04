/* SPDX-License-Identifier: GPL-2.0 */
/* Many packets take effect only together with a later one. They wait here until it comes. */
#ifndef PTLOG_FLOW_PENDING_PACKETS_H
#define PTLOG_FLOW_PENDING_PACKETS_H

#include "lib/flow/event.h"

#define PENDING_FUP	0x01	/* a FUP has given the source of an interrupt; its TIP follows */
#define PENDING_EVENT	0x02	/* the next FUP only gives the address of @event */
#define PENDING_MODE	0x04	/* @mode applies from the next IP on */
#define PENDING_CFE	0x08	/* @cfe describes the next interrupt */
#define PENDING_ABORT	0x10	/* the next interrupt is the abort of a transaction */
#define PENDING_OVF	0x20	/* the next FUP is where tracing goes on after an overflow */
#define PENDING_FAULT	0x40	/* an EVD has described a fault, so the next CFE must be one */
#define PENDING_EXIT	0x80	/* an EVD has described a VM exit, so the next CFE must be one */

/**
 * struct pending_packets - the packets that wait for a later one; all zeros is none
 * @flags: PENDING_*, one for each kind of packet that waits
 * @mode: with PENDING_MODE, the payload of the MODE.Exec packet
 * @event: with PENDING_EVENT, the event that lacks only its address
 * @cfe: what the EVD packets and the CFE packet of one event have said so far
 */
struct pending_packets {
	unsigned int flags;
	u8 mode;
	struct flow_event event;
	struct flow_event cfe;
};

/* Whether any of @flags is set. */
static inline bool pending_has(const struct pending_packets *pending, unsigned int flags)
{
	return pending->flags & flags;
}

static inline void pending_set(struct pending_packets *pending, unsigned int flags)
{
	pending->flags |= flags;
}

/* Clear @flags, and return whether any of them was set. */
static inline bool pending_take(struct pending_packets *pending, unsigned int flags)
{
	bool was_set = pending_has(pending, flags);

	pending->flags &= ~flags;
	return was_set;
}

static inline void pending_clear(struct pending_packets *pending)
{
	*pending = (struct pending_packets){};
}

void pending_add_mode(struct pending_packets *pending, u8 mode);
void pending_add_event(struct pending_packets *pending, const struct flow_event *event);
void pending_add_evd(struct pending_packets *pending, const struct packet *evd);
/*
 * Returns false, and drops their data, if the EVD packets before @cfe belong to
 * another kind of event. That shows that packets are missing.
 */
bool pending_add_cfe(struct pending_packets *pending, const struct packet *cfe);
/* Whether the event of @cfe writes a FUP and a TIP anyway, when branches are traced. */
bool cfe_has_transfer(const struct packet *cfe);
/* Remove and return the event that the EVD and CFE packets have described. */
struct flow_event pending_take_cfe(struct pending_packets *pending);

/* An OVF packet drops all that waits, except for a change of mode. */
void pending_add_overflow(struct pending_packets *pending);
/* A TIP, TIP.PGE or TIP.PGD completes all that waits, except for an event and a change of mode. */
void pending_end_transfer(struct pending_packets *pending);

#endif
