// SPDX-License-Identifier: GPL-2.0
/*
 * The boot store is the journal's largest, and is needed only until each ring
 * has been written all the way round since. That is so once the first time
 * stamp in the ring has changed twice.
 */
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "packet.h"

#define LAP_CHECK_INTERVAL	(10 * HZ)

static DEFINE_PER_CPU(u64, lap_tsc);
/* How many first time stamps have been seen; the first is no change. */
static DEFINE_PER_CPU(u8, laps);

#define TSC_SEARCH_SIZE		SZ_128K

/* 0 if there is none. The ring is being written, so it may be one of two laps. */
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

static bool count_laps(void)
{
	bool all_lapped = true;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct pt_ring *ring = pt_recorder_ring(cpu);
		u64 tsc;

		if (!ring->topa.size || per_cpu(laps, cpu) > 2)
			continue;
		tsc = first_tsc(ring);
		if (tsc > per_cpu(lap_tsc, cpu)) {
			per_cpu(lap_tsc, cpu) = tsc;
			per_cpu(laps, cpu)++;
		}
		all_lapped &= per_cpu(laps, cpu) > 2;
	}
	return all_lapped;
}

static void watch_laps(struct work_struct *work)
{
	ptlog_lock();
	if (ptlog_status->flags & PTLOG_STATUS_FROM_BOOT) {
		if (count_laps())
			ptlog_journal_drop_boot();
		else
			schedule_delayed_work(to_delayed_work(work), LAP_CHECK_INTERVAL);
	}
	ptlog_unlock();
}

static DECLARE_DEFERRABLE_WORK(lap_work, watch_laps);

void __init early_pt_watch_laps(void)
{
	schedule_delayed_work(&lap_work, LAP_CHECK_INTERVAL);
}
