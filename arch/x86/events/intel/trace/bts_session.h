/* SPDX-License-Identifier: GPL-2.0 */
/* The intel_bts event that is scheduled in on a CPU. */
#ifndef _INTEL_TRACE_BTS_SESSION_H
#define _INTEL_TRACE_BTS_SESSION_H

#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "bts_buffer.h"

/**
 * enum bts_session_state - what the debug store is doing for the event
 * @BTS_SESSION_CLOSED: nothing: there is no AUX transaction
 * @BTS_SESSION_OPEN: it points into the ring, and stores branches unless the
 *	CPU is going down
 * @BTS_SESSION_IN_PMI: it points into the ring, and the PMI handler has it off
 * @BTS_SESSION_CLOSING: it points into the ring, and PMIs must keep their hands off
 *
 *	CLOSED --start--> OPEN --stop--> CLOSING --> CLOSED
 *	                  |  ^
 *	                  v  |
 *	                 IN_PMI --no room left--> CLOSED
 */
enum bts_session_state {
	BTS_SESSION_CLOSED,
	BTS_SESSION_OPEN,
	BTS_SESSION_IN_PMI,
	BTS_SESSION_CLOSING,
};

/**
 * struct bts_session - perf's use of one CPU's branch trace store
 * @state: what the debug store is doing. It changes by single instructions, which NMIs
 *	cannot split.
 * @pmi_due: the threshold was passed before the stop, so a PMI may still come
 * @event: the event that is scheduled in, from &pmu.add to &pmu.del
 * @ring: the event's AUX area, from &pmu.start to &pmu.stop
 * @debugctl: the bits of IA32_DEBUGCTL that make the event trace
 * @sampling: the buffer that BTS sampling (ds.c) had in the debug store
 * @sampling.base: its start
 * @sampling.maximum: its end
 * @sampling.threshold: its threshold
 * @handle: the open AUX transaction
 */
struct bts_session {
	enum bts_session_state state;
	bool pmi_due;
	struct perf_event *event;
	struct aux_ring *ring;
	unsigned long debugctl;
	struct {
		u64 base;
		u64 maximum;
		u64 threshold;
	} sampling;
	struct perf_output_handle handle;
};

DECLARE_PER_CPU(struct bts_session, bts_session);

int bts_event_add(struct perf_event *event, int flags);
void bts_event_del(struct perf_event *event, int flags);
void bts_event_start(struct perf_event *event, int flags);
void bts_event_stop(struct perf_event *event, int flags);

#endif /* _INTEL_TRACE_BTS_SESSION_H */
