// SPDX-License-Identifier: GPL-2.0
/* The intel_pt PMU: its events and buffers, as they are created and destroyed. */

#include <linux/perf_event.h>
#include <linux/slab.h>

#include "../../perf_event.h"
#include "config.h"
#include "pmu.h"
#include "pt_filter.h"
#include "pt_session.h"

static bool single_entry_topa(void)
{
	return !pt_cap(&pt_common_caps, PT_CAP_topa_multiple_entries);
}

static void pt_event_destroy(struct perf_event *event)
{
	kfree(event->hw.addr_filters);
	x86_del_exclusive(x86_lbr_exclusive_pt);
}

static int pt_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct pt_filters *filters;

	if (attr->type != event->pmu->type)
		return -ENOENT;
	if (!pt_config_valid(attr->config, &pt_common_caps))
		return -EINVAL;

	/* This also makes the core PMU's NMI handler, which calls ours, take PMIs. */
	if (x86_add_exclusive(x86_lbr_exclusive_pt))
		return -EBUSY;

	if (has_addr_filter(event)) {
		filters = kzalloc_node(sizeof(*filters), GFP_KERNEL, aux_ring_node(event));
		if (!filters) {
			x86_del_exclusive(x86_lbr_exclusive_pt);
			return -ENOMEM;
		}
		event->hw.addr_filters = filters;
	}

	event->hw.aux_config = pt_config_to_ctl(attr->config) |
			       (attr->exclude_kernel ? 0 : RTIT_CTL_OS) |
			       (attr->exclude_user ? 0 : RTIT_CTL_USR);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	event->destroy = pt_event_destroy;
	return 0;
}

/* The event counts nothing. */
static void pt_event_read(struct perf_event *event)
{
}

static void *pt_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool snapshot)
{
	struct pt_buffer *buffer = pt_buffer_create(event, pages, nr_pages, snapshot,
						    single_entry_topa());

	if (buffer)
		aux_list_add(&buffer->ring, event, PTLOG_BUFFER_PERF_PT, buffer->ring.size);
	return buffer;
}

static void pt_free_aux(void *data)
{
	struct pt_buffer *buffer = data;

	if (aux_list_remove(&buffer->ring))
		pt_buffer_destroy(buffer);
}

struct pmu pt_pmu = {
	.capabilities		= PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE |
				  PERF_PMU_CAP_AUX_PAUSE,
	.task_ctx_nr		= perf_sw_context,
	.event_init		= pt_event_init,
	.add			= pt_event_add,
	.del			= pt_event_del,
	.start			= pt_event_start,
	.stop			= pt_event_stop,
	.read			= pt_event_read,
	.setup_aux		= pt_setup_aux,
	.free_aux		= pt_free_aux,
	.snapshot_aux		= pt_event_snapshot_aux,
	.addr_filters_validate	= pt_filters_validate,
	.addr_filters_sync	= pt_filters_sync,
};

/* Whether @event can lead a group that writes PEBS records into the trace. */
int is_intel_pt_event(struct perf_event *event)
{
	return event->pmu == &pt_pmu;
}

int __init pt_pmu_register(void)
{
	if (!boot_cpu_has(X86_FEATURE_INTEL_PT) || !pt_cap(&pt_common_caps, PT_CAP_topa_output))
		return -ENODEV;

	pt_pmu.capabilities |= single_entry_topa() ? PERF_PMU_CAP_AUX_NO_SG :
						     PERF_PMU_CAP_AUX_PREFER_LARGE;
	pt_pmu.nr_addr_filters = pt_caps_nr_ranges(&pt_common_caps);
	pt_pmu.attr_groups = pt_sysfs_groups();
	return perf_pmu_register(&pt_pmu, "intel_pt", -1);
}
