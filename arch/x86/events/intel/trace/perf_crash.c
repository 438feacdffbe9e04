// SPDX-License-Identifier: GPL-2.0
/*
 * Stops perf's traces at a crash, and says where they end.
 *
 * The crash may be in the middle of a driver's own start, stop or PMI, and the
 * perf core or the slab may be what broke. So nothing here calls the core,
 * changes a session or follows its pointers. It reads per-CPU data, the page of
 * a listed AUX area and its tables, and checks what the hardware says.
 */

#include <linux/io.h>
#include <linux/string.h>

#include "../../perf_event.h"
#include "bts_session.h"
#include "perf_crash.h"
#include "pmu.h"
#include "pt_session.h"

/* A snapshot's head does not count wraps, so also look for data at the area's zeroed end. */
static bool ring_has_wrapped(const struct aux_ring *ring, unsigned long head)
{
	const struct topa_table *last = ring->topa.last;
	u64 end = (last->entries[last->nr_regions - 1] & TOPA_ADDRESS) + ring->region_size;
	unsigned long ahead = min(ring->size - head, PAGE_SIZE);

	return ring->head >= ring->size || head < ring->head ||
	       memchr_inv(phys_to_virt(end - ahead), 0, ahead);
}

/* @head is an offset that the hardware has reached since the ring's head was set. */
static unsigned long position_of(const struct aux_ring *ring, unsigned long head)
{
	return ring->head + aux_ring_offset(ring, head - ring->head);
}

/* Completes the area's row, and gives a copy to @copy if that is still empty. */
static void note_end(struct aux_ring *ring, unsigned long head, struct ptlog_buffer *copy)
{
	struct ptlog_buffer *buffer = &ring->row.buffer;
	bool wrapped = ring_has_wrapped(ring, head);

	ring->row.frozen_head = position_of(ring, head);
	buffer->head = min_t(u64, head, buffer->size);
	buffer->valid = wrapped ? buffer->size : buffer->head;
	buffer->flags = PTLOG_BUFFER_F_STOPPED | (wrapped ? PTLOG_BUFFER_F_WRAPPED : 0);
	if (!copy->kind)
		*copy = *buffer;
}

/* The hardware may have written bytes that the core has not been told of. */
static void end_pt(struct pt_buffer *aux, const struct pt_msrs *msrs, struct ptlog_buffer *copy)
{
	const struct pt_unit *unit = this_cpu_ptr(&pt_unit);
	struct aux_ring *ring = &aux->ring;
	bool ours;

	if (unit->loaded != PT_OWNER_PERF)
		msrs = &unit->perf;
	ours = aux->window ? msrs->output.base == aux->window->phys :
			     topa_tell(&ring->topa, &msrs->output) >= 0;
	if (!ring->room || !ours) {
		note_end(ring, aux_ring_offset(ring, ring->head), copy);
		return;
	}
	if (pt_buffer_hit_stop(aux, msrs))
		aux_ring_note_truncation(ring, aux->stop_at);
	note_end(ring, pt_buffer_tell(aux, &msrs->output), copy);
}

static void end_bts(struct aux_ring *ring, struct ptlog_buffer *copy)
{
	const struct debug_store *ds = this_cpu_read(cpu_hw_events.ds);
	unsigned long head = bts_buffer_tell(ring, ds);

	if (ring->room && bts_buffer_is_full(ring, ds))
		aux_ring_note_truncation(ring, position_of(ring, head));
	note_end(ring, head, copy);
}

/* Whether perf has a PT or BTS event scheduled in on @cpu. Safe in an NMI, about any CPU. */
bool intel_trace_in_use(int cpu)
{
	return READ_ONCE(per_cpu(pt_session.event, cpu)) ||
	       (IS_ENABLED(CONFIG_INTEL_TRACE_BTS_PMU) &&
		READ_ONCE(per_cpu(bts_session.event, cpu)));
}

/**
 * intel_trace_freeze_perf() - stop this CPU's PT and BTS for good
 * @msrs: gets the unit's registers, as from pt_unit_freeze()
 * @debugctl: gets IA32_DEBUGCTL from before the stop; 0 without a debug store
 * @buffer: gets the buffer of the perf event that is scheduled in, or
 *	PTLOG_BUFFER_NONE. Where a CPU runs PT and BTS at once, it is PT's.
 *
 * Safe in an NMI and at any point of the drivers. It takes no lock.
 *
 * Return: false if an event was running whose area cannot be found.
 */
bool intel_trace_freeze_perf(struct pt_msrs *msrs, u64 *debugctl, struct ptlog_buffer *buffer)
{
	struct aux_ring *pt = this_cpu_read(aux_started.pt), *bts = this_cpu_read(aux_started.bts);
	bool found = true;

	pt_unit_freeze(msrs);
	*debugctl = boot_cpu_has(X86_FEATURE_DS) ? __rdmsr(MSR_IA32_DEBUGCTLMSR) : 0;
	bts_session_freeze();

	*buffer = (struct ptlog_buffer){};
	if (this_cpu_read(pt_unit.claims) & BIT(PT_OWNER_PERF)) {
		if (aux_ring_is_listed(pt))
			end_pt(container_of(pt, struct pt_buffer, ring), msrs, buffer);
		else
			found = this_cpu_read(pt_session.state) == PT_SESSION_CLOSED;
	}
	if (!IS_ENABLED(CONFIG_INTEL_TRACE_BTS_PMU) ||
	    this_cpu_read(bts_session.state) == BTS_SESSION_CLOSED)
		return found;
	if (!aux_ring_is_listed(bts))
		return false;
	end_bts(bts, buffer);
	return found;
}
