// SPDX-License-Identifier: GPL-2.0
/* The intel_bts PMU: its events and buffers, as they are created and destroyed. */

#define pr_fmt(fmt) "intel_bts: " fmt

#include <linux/gfp.h>
#include <linux/perf_event.h>
#include <linux/printk.h>

#include "../../perf_event.h"
#include "bts_session.h"

static void bts_event_destroy(struct perf_event *event)
{
	x86_release_hardware();
	x86_del_exclusive(x86_lbr_exclusive_bts);
}

static int bts_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	int err;

	if (attr->type != event->pmu->type)
		return -ENOENT;

	/*
	 * Each return to user space is stored with its kernel address, and the
	 * reader sees the records raw. The core checks only events that ask
	 * for the kernel.
	 */
	err = attr->exclude_kernel ? perf_allow_kernel() : 0;
	if (err)
		return err;

	if (x86_add_exclusive(x86_lbr_exclusive_bts))
		return -EBUSY;

	/* This allocates each CPU's debug store. */
	err = x86_reserve_hardware();
	if (err) {
		x86_del_exclusive(x86_lbr_exclusive_bts);
		return err;
	}

	event->hw.aux_config = DEBUGCTLMSR_TR | DEBUGCTLMSR_BTS |
			       (attr->exclude_kernel ? DEBUGCTLMSR_BTS_OFF_OS : 0) |
			       (attr->exclude_user ? DEBUGCTLMSR_BTS_OFF_USR : 0);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	event->destroy = bts_event_destroy;
	return 0;
}

/* The event counts nothing. */
static void bts_event_read(struct perf_event *event)
{
}

static void bts_destroy_ring(struct aux_ring *ring)
{
	aux_ring_destroy(ring);
	free_page((unsigned long)ring);
}

static void bts_free_aux(void *ring)
{
	if (aux_list_remove(ring))
		bts_destroy_ring(ring);
}

static void *bts_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool snapshot)
{
	struct aux_ring *ring = aux_ring_alloc_page(event);

	if (!ring)
		return NULL;

	/* A snapshot has no PMI that could move BTS on to another region. */
	if (aux_ring_init(ring, event, pages, nr_pages, snapshot, 1) ||
	    (snapshot && ring->region_size != ring->size)) {
		bts_destroy_ring(ring);
		return NULL;
	}
	/* Less the bytes after the last slot, so that a lap is whole records. */
	aux_list_add(ring, event, PTLOG_BUFFER_PERF_BTS, rounddown(ring->size, BTS_RECORD_BYTES));
	return ring;
}

static struct pmu bts_pmu = {
	.capabilities	= PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE | PERF_PMU_CAP_AUX_NO_SG,
	.task_ctx_nr	= perf_sw_context,
	.event_init	= bts_event_init,
	.add		= bts_event_add,
	.del		= bts_event_del,
	.start		= bts_event_start,
	.stop		= bts_event_stop,
	.read		= bts_event_read,
	.setup_aux	= bts_setup_aux,
	.free_aux	= bts_free_aux,
};

static int __init bts_pmu_register(void)
{
	if (!x86_pmu.bts || !boot_cpu_has(X86_FEATURE_DTES64))
		return -ENODEV;

	/* BTS writes through the direct map, which is gone while user code runs. */
	if (boot_cpu_has(X86_FEATURE_PTI)) {
		pr_info("not available under page-table isolation\n");
		return -ENODEV;
	}

	return perf_pmu_register(&bts_pmu, "intel_bts", -1);
}
arch_initcall(bts_pmu_register);
