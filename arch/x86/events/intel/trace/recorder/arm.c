// SPDX-License-Identifier: GPL-2.0
/*
 * Arming after boot. All new memory is allocated while the old rings are still
 * in use, so that a failure costs neither the recorder nor its trace.
 */
#define pr_fmt(fmt) "early_pt: " fmt

#include <linux/mm.h>
#include <linux/printk.h>
#include <linux/topology.h>

#include "recorder.h"

#define MAX_PIECE	(PAGE_SIZE << MAX_PAGE_ORDER)

/* What early_pt_arm_reserve() has made room for. */
static u64 ring_size, cpu_store_size, code_store_size;
/* The size of every ring changes, so each CPU has a spare. */
static bool resized;

static void choose_sizes(const struct early_pt_settings *settings)
{
	int cpu = cpumask_first_and(&settings->cpus, cpu_present_mask);
	unsigned int nr_cpus = early_pt_nr_cpus(settings);

	/* A region allocated at boot can be larger than any that the page allocator has. */
	ring_size = pt_ring_fit_size(settings->size, TOPA_MAX_REGION);
	if (early_pt_may_shrink(settings))
		ring_size = early_pt_fit_kept(ring_size, nr_cpus);
	if (pt_recorder_ring(cpu)->topa.size != ring_size) {
		ring_size = early_pt_fit_size(settings->size, MAX_PIECE);
		if (early_pt_may_shrink(settings)) {
			early_pt_explain_kept(ring_size, nr_cpus);
			ring_size = early_pt_fit_kept(ring_size, nr_cpus);
		}
	}

	resized = true;
	for_each_possible_cpu(cpu)
		resized &= pt_recorder_ring(cpu)->topa.size != ring_size;

	cpu_store_size = min(early_pt_cpu_store_size(ring_size), MAX_PIECE);
	code_store_size = min(early_pt_code_store_size(ring_size), MAX_PIECE);
}

static int reserve(const struct early_pt_settings *settings)
{
	u64 each = early_pt_cpu_memory(ring_size);
	int cpu;

	if (!ptlog_memory_allows(ptlog_journal_size(code_store_size) +
				 each * early_pt_nr_cpus(settings)))
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		if (pt_recorder_reserve(cpu, settings, ring_size, cpu_store_size))
			return -ENOMEM;
	return ptlog_journal_reserve(code_store_size);
}

static void unreserve(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		pt_recorder_unreserve(cpu);
}

int early_pt_arm_reserve(char *options)
{
	const struct early_pt_settings *settings;

	if (!pt_unit_caps(0))
		return -ENODEV;
	settings = early_pt_draft_options(options, pt_unit_caps(0));
	if (!settings)
		return -EINVAL;
	if (!early_pt_nr_cpus(settings)) {
		pr_err("not armed: early_pt_cpus= names no CPU of this machine\n");
		return -EINVAL;
	}

	choose_sizes(settings);
	if (reserve(settings)) {
		unreserve();
		pr_err("not armed: no memory for rings of %lluK\n", ring_size / SZ_1K);
		return -ENOMEM;
	}
	return 0;
}

void early_pt_arm_install(void)
{
	int cpu, err;

	early_pt_accept_draft();
	pt_recorder_use_settings();

	/* Old rings in between would leave holes in the kept memory, which has none to spare. */
	if (resized && ptlog_is_kept())
		pt_recorder_release();

	err = ptlog_journal_start(code_store_size, early_pt_settings.once);
	for_each_possible_cpu(cpu)
		err |= pt_recorder_install(cpu, ring_size, cpu_store_size, cpu_to_node(cpu));
	WARN_ON_ONCE(err);
	unreserve();
}
