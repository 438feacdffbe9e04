/* SPDX-License-Identifier: GPL-2.0 */
/* What the recorder, and above all a fatal freeze, asks of the two perf drivers. */
#ifndef _INTEL_TRACE_PERF_CRASH_H
#define _INTEL_TRACE_PERF_CRASH_H

#include <linux/types.h>

#include "unit.h"

struct aux_ring;
struct ptlog_buffer;
struct ptlog_task;

/* aux_list.c */
bool aux_ring_is_listed(const struct aux_ring *ring);
void aux_list_note_clock_step(u64 old_offset);
void intel_trace_describe_borrower(struct ptlog_task *to, enum pt_owner who);

/* perf_crash.c */
bool intel_trace_in_use(int cpu);
bool intel_trace_freeze_perf(struct pt_msrs *msrs, u64 *debugctl, struct ptlog_buffer *buffer);

#endif /* _INTEL_TRACE_PERF_CRASH_H */
