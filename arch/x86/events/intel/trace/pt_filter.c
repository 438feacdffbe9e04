// SPDX-License-Identifier: GPL-2.0
/* perf's address filters, as ranges of the trace unit. */

#include <linux/overflow.h>
#include <linux/perf_event.h>
#include <linux/processor.h>

#include "pt_filter.h"

/* The unit has ranges, not triggers, and none that starts a trace. */
int pt_filters_validate(struct list_head *filters)
{
	struct perf_addr_filter *filter;

	if (list_count_nodes(filters) > pt_caps_nr_ranges(&pt_common_caps))
		return -EOPNOTSUPP;

	list_for_each_entry(filter, filters, entry)
		if (filter->action == PERF_ADDR_FILTER_ACTION_START || !filter->size)
			return -EOPNOTSUPP;
	return 0;
}

/*
 * The registers take only canonical addresses. No code runs at any other, so
 * an end that lies in the hole moves to the hole's edge:
 *
 *	0 ......... lower_end |  hole  | ~lower_end ......... ~0
 *
 * The range from 0 to 0 stands for none.
 */
struct pt_range pt_filter_range(unsigned long start, unsigned long size)
{
	struct pt_range range = { start, size_add(start, size - 1) };

	if (IS_ENABLED(CONFIG_X86_64)) {
		u64 lower_end = GENMASK_ULL(boot_cpu_data.x86_virt_bits - 2, 0);

		if (range.first > lower_end)
			range.first = max(range.first, ~lower_end);
		if (range.last < ~lower_end)
			range.last = min(range.last, lower_end);
	}
	return range.first <= range.last ? range : (struct pt_range){};
}

/* The core calls this, under its lock, when filters or mappings have changed. */
void pt_filters_sync(struct perf_event *event)
{
	struct pt_filters *filters = event->hw.addr_filters;
	struct perf_addr_filter *filter;
	unsigned int n = 0;

	*filters = (struct pt_filters){};
	list_for_each_entry(filter, &perf_event_addr_filters(event)->list, entry) {
		const struct perf_addr_filter_range *mapped = &event->addr_filter_ranges[n];
		bool stop = filter->action == PERF_ADDR_FILTER_ACTION_STOP;

		/* A file has no address until it is mapped. */
		if (mapped->start || !filter->path.dentry)
			filters->ranges[n] = pt_filter_range(mapped->start, mapped->size);
		filters->ctl |= pt_range_ctl(n++, stop ? PT_RANGE_STOP : PT_RANGE_FILTER);
	}
}
