// SPDX-License-Identifier: GPL-2.0
/* Allocates, installs and frees each CPU's ring and store. */
#include <linux/percpu.h>
#include <linux/string.h>
#include <linux/tick.h>

#include "recorder.h"

/**
 * struct cpu_rings - the buffers of one CPU
 * @ring: the ring that the CPU records into
 * @spare: set aside to replace @ring, while the recorder is being armed
 */
struct cpu_rings {
	struct pt_ring ring;
	struct pt_ring spare;
};

static DEFINE_PER_CPU(struct cpu_rings, recorder_rings);

static u64 moving_to;

const struct pt_ring *pt_recorder_ring(int cpu)
{
	return per_cpu_ptr(&recorder_rings.ring, cpu);
}

/* The size of the ring that the boot CPU is moving to, or 0. */
u64 pt_recorder_moving_to(void)
{
	return moving_to;
}

/* A nohz_full CPU has been promised no interrupts in user mode. */
static void describe_ring(int cpu)
{
	const struct early_pt_settings *armed = pt_recorder_settings();

	pt_ring_describe(per_cpu_ptr(&recorder_rings.ring, cpu), &ptlog_cpus[cpu], armed->once,
			 armed->user && tick_nohz_full_cpu(cpu));
}

static void release(int cpu)
{
	struct ptlog_cpu *row = &ptlog_cpus[cpu];

	row->recorder = (struct ptlog_buffer) { };
	row->state_phys = 0;
	row->excerpts_phys = 0;
	row->nr_excerpts = 0;
	pt_recorder_reset(cpu, PTLOG_STOP_OFF);
	pt_ring_free(per_cpu_ptr(&recorder_rings.ring, cpu));
	ptlog_cpu_release(cpu);
}

static void forget_freeze(struct ptlog_cpu *row)
{
	row->flags = 0;
	row->freeze_tsc = 0;
	row->freeze_ip = 0;
	row->freeze_task = (struct ptlog_task) { };
	row->msrs = (struct ptlog_msrs) { };
}

void pt_recorder_release(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		forget_freeze(&ptlog_cpus[cpu]);
		release(cpu);
	}
}

static bool is_wanted(int cpu, const struct early_pt_settings *settings)
{
	return cpu_present(cpu) && cpumask_test_cpu(cpu, &settings->cpus);
}

/* Sets memory aside, so that pt_recorder_install() cannot fail once @settings are in use. */
int pt_recorder_reserve(int cpu, const struct early_pt_settings *settings, u64 size, u64 store_size)
{
	struct cpu_rings *rings = per_cpu_ptr(&recorder_rings, cpu);

	if (!is_wanted(cpu, settings) || rings->ring.topa.size == size)
		return 0;
	return ptlog_cpu_reserve(cpu, store_size, cpu_to_node(cpu)) ?:
	       pt_ring_alloc(&rings->spare, size, cpu_to_node(cpu));
}

/* Frees what was set aside and not used. */
void pt_recorder_unreserve(int cpu)
{
	pt_ring_free(per_cpu_ptr(&recorder_rings.spare, cpu));
	ptlog_cpu_unreserve(cpu);
}

/* Takes the ring from kept memory if there is any, and else uses the spare. */
static int install_ring(struct cpu_rings *rings, u64 size, int node)
{
	if ((!rings->spare.topa.size || ptlog_is_kept()) &&
	    !pt_ring_alloc(&rings->ring, size, node))
		return 0;
	swap(rings->ring, rings->spare);
	return rings->ring.topa.size ? 0 : -ENOMEM;
}

/* Gives a CPU that does not record an empty ring and store, if it is to have them. */
int pt_recorder_install(int cpu, u64 size, u64 store_size, int node)
{
	struct cpu_rings *rings = per_cpu_ptr(&recorder_rings, cpu);
	struct ptlog_cpu *row = &ptlog_cpus[cpu];
	bool went_offline = row->signature && !cpu_online(cpu);
	bool wanted = is_wanted(cpu, pt_recorder_settings());

	forget_freeze(row);
	if (!wanted || rings->ring.topa.size != size)
		release(cpu);
	if (!wanted)
		return 0;

	if (ptlog_cpu_install(cpu, store_size, node) ||
	    (!rings->ring.topa.size && install_ring(rings, size, node)))
		return -ENOMEM;

	describe_ring(cpu);
	pt_ring_poison(&rings->ring);
	pt_recorder_reset(cpu, went_offline ? PTLOG_STOP_OFFLINE : PTLOG_STOP_OFF);
	return 0;
}

/* Moves the boot CPU's trace to a new ring of @size, as much of it as fits. */
int __init pt_recorder_move(u64 size, int node)
{
	struct cpu_rings *rings = this_cpu_ptr(&recorder_rings);
	struct ptlog_buffer *buffer = &ptlog_cpus[0].recorder, was;
	bool once = pt_recorder_settings()->once;
	struct pt_ring ring;

	if (pt_ring_alloc(&ring, size, node))
		return -ENOMEM;
	pt_ring_poison(&ring);

	moving_to = size;
	pt_sync_cpu();
	was = *buffer;
	if (was.valid > size) {
		was.flags |= once ? PTLOG_BUFFER_F_FULL : PTLOG_BUFFER_F_WRAPPED;
		was.head = once ? size : was.head;
		was.valid = size;
	}
	pt_ring_read(&rings->ring, was.head, was.valid, ptlog_virt(ring.base));
	ptlog_kept_flush(ptlog_virt(ring.base), was.valid);
	swap(rings->ring, ring);

	describe_ring(0);
	buffer->flags |= was.flags & (PTLOG_BUFFER_F_WRAPPED |
				      (size <= was.size ? PTLOG_BUFFER_F_FULL : 0));
	buffer->head = was.valid;
	buffer->valid = was.valid;
	buffer->ctl = was.ctl;
	memcpy(buffer->ranges, was.ranges, sizeof(was.ranges));
	moving_to = 0;
	pt_sync_cpu();

	pt_ring_free(&ring);
	return 0;
}

/* For a CPU whose per-CPU area has just been copied from the boot CPU's. */
void __init pt_recorder_clear_rings(int cpu)
{
	per_cpu(recorder_rings, cpu) = (struct cpu_rings) { };
}
