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

/* All that one CPU needs. Its notes come on top, and it can do without them. */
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
		pr_warn("rings have %lluK: this CPU supports only one output region, whose size is a power of two of at most %lluM\n",
			size / SZ_1K, limit / SZ_1M);
	return size;
}

/* What the kept memory has for the CPUs; 0 without any. */
static u64 kept_room;
/* Only this size is cut down to fit. One that is asked for later is applied as it is, or fails. */
static u64 size_at_boot;

/* Called while no CPU has a part of the kept memory. @spare is still to be taken from it. */
void __init early_pt_measure_kept(u64 spare)
{
	size_at_boot = early_pt_settings.size;
	kept_room = ptlog_is_kept() ? max(ptlog_kept_room(), spare + 1) - spare : 0;
}

/* The rings lie side by side, so only the first loses room to its alignment. */
u64 early_pt_kept_memory(u64 ring, unsigned int nr_cpus)
{
	u64 align = pt_ring_step(ring);

	return nr_cpus * (early_pt_cpu_memory(ring) + round_up(ring, align) - ring) + align;
}

bool early_pt_may_shrink(const struct early_pt_settings *settings)
{
	return kept_room && settings->size == size_at_boot;
}

/* The largest ring up to @ring with which @nr_cpus fit in the kept memory, or else the smallest. */
u64 early_pt_fit_kept(u64 ring, unsigned int nr_cpus)
{
	while (kept_room && ring > EARLY_PT_MIN_SIZE &&
	       early_pt_kept_memory(ring, nr_cpus) > kept_room)
		ring = pt_ring_is_one_region() ? ring / 2 :
		       round_down(ring - 1, pt_step_size(ring - 1));
	return max_t(u64, ring, EARLY_PT_MIN_SIZE);
}

/* Says so if early_pt_fit_kept() makes the rings smaller than @asked. */
void early_pt_explain_kept(u64 asked, unsigned int nr_cpus)
{
	u64 ring = early_pt_fit_kept(asked, nr_cpus), wanted = early_pt_kept_memory(asked, nr_cpus);

	if (ring == asked)
		return;
	/* The archive takes a fifth of what is added. */
	pr_warn("rings have %lluK so that %u CPUs can share the kept memory; %lluK would need %lluM of it\n",
		ring / SZ_1K, nr_cpus, asked / SZ_1K,
		DIV_ROUND_UP(2 * (ptlog_kept_size() + (wanted - kept_room) / 4 * 5), SZ_1M) + 1);
}

/* How many CPUs get a ring. */
unsigned int early_pt_nr_cpus(const struct early_pt_settings *settings)
{
	return cpumask_weight_and(&settings->cpus, cpu_present_mask);
}
