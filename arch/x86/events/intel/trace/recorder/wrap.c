// SPDX-License-Identifier: GPL-2.0
/*
 * The boot store is the journal's largest, and is needed only until each ring
 * has been written all the way round since. That is so once the first time
 * stamp in the ring has changed twice.
 */
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "packet.h"

#define WRAP_CHECK_INTERVAL	(10 * HZ)

static DEFINE_PER_CPU(u64, last_tsc);
/* How many different first time stamps have been seen. Three mean two changes. */
static DEFINE_PER_CPU(u8, nr_stamps);

#define TSC_SEARCH_SIZE		SZ_128K

/* The first time stamp in @ring, or 0. The ring is being written, so it may be about to change. */
static u64 first_tsc(const struct pt_ring *ring)
{
	struct pt_packet_reader reader = {
		.ring = ring,
		.left = min_t(u64, ring->topa.size, TSC_SEARCH_SIZE),
	};
	struct pt_packet packet;

	if (!pt_packet_sync(&reader))
		return 0;
	while (pt_packet_next(&reader, &packet))
		if (packet.type == PT_PACKET_TSC)
			return packet.value;
	return 0;
}

static bool all_rings_wrapped(void)
{
	bool all_wrapped = true;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct pt_ring *ring = pt_recorder_ring(cpu);
		u64 tsc;

		if (!ring->topa.size || per_cpu(nr_stamps, cpu) > 2)
			continue;
		tsc = first_tsc(ring);
		if (tsc > per_cpu(last_tsc, cpu)) {
			per_cpu(last_tsc, cpu) = tsc;
			per_cpu(nr_stamps, cpu)++;
		}
		all_wrapped &= per_cpu(nr_stamps, cpu) > 2;
	}
	return all_wrapped;
}

static void check_wraps(struct work_struct *work)
{
	ptlog_lock();
	if (ptlog_status->flags & PTLOG_STATUS_FROM_BOOT) {
		if (all_rings_wrapped())
			ptlog_journal_drop_boot();
		else
			schedule_delayed_work(to_delayed_work(work), WRAP_CHECK_INTERVAL);
	}
	ptlog_unlock();
}

static DECLARE_DEFERRABLE_WORK(wrap_work, check_wraps);

void __init early_pt_start_wrap_check(void)
{
	schedule_delayed_work(&wrap_work, WRAP_CHECK_INTERVAL);
}
