// SPDX-License-Identifier: GPL-2.0
/* The sizes of what the recorder allocates, at boot and later. */
#define pr_fmt(fmt) "early_pt: " fmt

#include <linux/mm.h>
#include <linux/printk.h>

#include "recorder.h"

/* A patch makes over twice as much trace as journal, and a task switch four times. */
u64 early_pt_code_store_size(u64 ring)
{
	return clamp_t(u64, ring / 2, SZ_1M, SZ_64M);
}

u64 early_pt_cpu_store_size(u64 ring)
{
	return PAGE_ALIGN(min_t(u64, ring / 4, SZ_64M));
}

/* All that one CPU takes. */
u64 early_pt_cpu_memory(u64 ring)
{
	u64 size = ring + sizeof(struct topa_table) + early_pt_cpu_store_size(ring);
	unsigned int area;

	for (area = 0; area < PT_NR_AREAS; area++)
		size += pt_area_size(ring, area);
	return size;
}

/* As pt_ring_fit_size(), with a warning if that is not what was asked for. */
u64 early_pt_fit_size(u64 asked, u64 limit)
{
	u64 size = pt_ring_fit_size(asked, limit);

	if (size != asked)
		pr_warn("rings have %lluK: this CPU writes to one region, a power of two of at most %lluM\n",
			size / SZ_1K, limit / SZ_1M);
	return size;
}

/* How many CPUs get a ring. */
unsigned int early_pt_nr_cpus(const struct early_pt_settings *settings)
{
	return cpumask_weight_and(&settings->cpus, cpu_present_mask);
}
