/* SPDX-License-Identifier: GPL-2.0 */
/* What a fatal freeze asks of the two perf drivers. */
#ifndef _INTEL_TRACE_PERF_CRASH_H
#define _INTEL_TRACE_PERF_CRASH_H

#include <linux/types.h>

struct ptlog_buffer;
struct pt_msrs;

bool intel_trace_in_use(int cpu);
void intel_trace_freeze_perf(struct pt_msrs *msrs, u64 *debugctl, struct ptlog_buffer *buffer);

#endif /* _INTEL_TRACE_PERF_CRASH_H */
