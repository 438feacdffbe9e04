/* SPDX-License-Identifier: GPL-2.0 */
/* The intel_pt event that is scheduled in on a CPU. */
#ifndef _INTEL_TRACE_PT_SESSION_H
#define _INTEL_TRACE_PT_SESSION_H

#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "pt_buffer.h"

/**
 * enum pt_session_state - who may touch the transaction and the unit
 * @PT_SESSION_CLOSED: there is no AUX transaction, and perf is not tracing
 * @PT_SESSION_OPEN: there is one. It traces unless paused or outranked.
 * @PT_SESSION_BUSY: some code is changing that, and NMIs must keep their hands off
 *
 *	          start                     start, PMI, pause, resume, sample
 *	CLOSED ----------> BUSY <---------> OPEN
 *	       <----------
 *	    stop; no room left
 */
enum pt_session_state {
	PT_SESSION_CLOSED,
	PT_SESSION_OPEN,
	PT_SESSION_BUSY,
};

/**
 * struct pt_session - perf's use of one CPU's unit
 * @state: who may touch the session. It changes by single instructions, which NMIs cannot
 *	split.
 * @missed_pmi: a PMI found the session busy, and left its work to be done
 * @event: the event that is scheduled in, from &pmu.add to &pmu.del
 * @buffer: the AUX area that @handle writes to
 * @handle: the open AUX transaction
 */
struct pt_session {
	enum pt_session_state state;
	bool missed_pmi;
	struct perf_event *event;
	struct pt_buffer *buffer;
	struct perf_output_handle handle;
};

DECLARE_PER_CPU(struct pt_session, pt_session);

int pt_event_add(struct perf_event *event, int flags);
void pt_event_del(struct perf_event *event, int flags);
void pt_event_start(struct perf_event *event, int flags);
void pt_event_stop(struct perf_event *event, int flags);
long pt_event_snapshot_aux(struct perf_event *event, struct perf_output_handle *sample,
			   unsigned long size);

#endif /* _INTEL_TRACE_PT_SESSION_H */
