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

/* A snapshot counts no laps, but the area started out as zeros. */
static bool ring_has_wrapped(const struct aux_ring *ring, unsigned long head)
{
	const struct topa_table *last = ring->topa.last;
	u64 end = (last->entries[last->nr_regions - 1] & TOPA_ADDRESS) + ring->region_size;
	unsigned long ahead = min(ring->size - head, PAGE_SIZE);

	return ring->head >= ring->size || head < ring->head ||
	       memchr_inv(phys_to_virt(end - ahead), 0, ahead);
}

/* Completes the area's row, and gives a copy to @copy if that is still empty. */
static void note_end(struct aux_ring *ring, unsigned long head, struct ptlog_buffer *copy)
{
	struct ptlog_buffer *buffer = &ring->row.buffer;
	bool wrapped = ring_has_wrapped(ring, head);

	buffer->head = min_t(u64, head, buffer->size);
	buffer->valid = wrapped ? buffer->size : buffer->head;
	buffer->flags = PTLOG_BUFFER_F_STOPPED | (wrapped ? PTLOG_BUFFER_F_WRAPPED : 0);
	if (!copy->kind)
		*copy = *buffer;
}

/* The offset after the newest byte, including those that the core has not been told of. */
static unsigned long pt_head(const struct pt_buffer *aux, const struct pt_msrs *msrs)
{
	const struct pt_unit *unit = this_cpu_ptr(&pt_unit);
	const struct topa_cursor *cursor =
		unit->loaded == PT_OWNER_PERF ? &msrs->output : &unit->perf.output;
	bool ours = aux->window ? cursor->base == aux->window->phys :
				  topa_tell(&aux->ring.topa, cursor) >= 0;

	if (aux->ring.room && ours)
		return pt_buffer_tell(aux, cursor);
	return aux_ring_offset(&aux->ring, aux->ring.head);
}

static void end_pt(const struct pt_msrs *msrs, struct ptlog_buffer *copy)
{
	struct aux_ring *ring = this_cpu_read(aux_started.pt);

	if ((this_cpu_read(pt_unit.claims) & BIT(PT_OWNER_PERF)) && aux_ring_is_listed(ring))
		note_end(ring, pt_head(container_of(ring, struct pt_buffer, ring), msrs), copy);
}

static void end_bts(struct ptlog_buffer *copy)
{
	struct aux_ring *ring = this_cpu_read(aux_started.bts);

	if (this_cpu_read(bts_session.state) != BTS_SESSION_CLOSED && aux_ring_is_listed(ring))
		note_end(ring, bts_buffer_tell(ring, this_cpu_read(cpu_hw_events.ds)), copy);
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
 */
void intel_trace_freeze_perf(struct pt_msrs *msrs, u64 *debugctl, struct ptlog_buffer *buffer)
{
	pt_unit_freeze(msrs);
	*debugctl = boot_cpu_has(X86_FEATURE_DS) ? __rdmsr(MSR_IA32_DEBUGCTLMSR) : 0;
	bts_session_freeze();

	*buffer = (struct ptlog_buffer){};
	end_pt(msrs, buffer);
	if (IS_ENABLED(CONFIG_INTEL_TRACE_BTS_PMU))
		end_bts(buffer);
}
