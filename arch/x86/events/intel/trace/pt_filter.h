/* SPDX-License-Identifier: GPL-2.0 */
/* perf's address filters, as ranges of the trace unit. */
#ifndef _INTEL_TRACE_PT_FILTER_H
#define _INTEL_TRACE_PT_FILTER_H

#include "unit.h"

struct list_head;
struct perf_event;

/**
 * struct pt_filters - an event's filters; its &hw_perf_event.addr_filters
 * @ctl: the bits of the control register that put @ranges to use
 * @ranges: in the order of the filters
 */
struct pt_filters {
	u64 ctl;
	struct pt_range ranges[PT_MAX_RANGES];
};

struct pt_range pt_filter_range(unsigned long start, unsigned long size);
int pt_filters_validate(struct list_head *filters);
void pt_filters_sync(struct perf_event *event);

#endif /* _INTEL_TRACE_PT_FILTER_H */
