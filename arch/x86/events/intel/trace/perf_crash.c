// SPDX-License-Identifier: GPL-2.0
/*
 * Stops perf's traces at a crash, and says where they are.
 *
 * The crash may be in the middle of a driver's own start, stop or PMI, and the
 * perf core may be what broke. So nothing here calls the core or changes a
 * session: it only reads, and checks what the hardware says before using it.
 */

#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <uapi/linux/ptlog.h>

#include "../../perf_event.h"
#include "bts_session.h"
#include "perf_crash.h"
#include "pmu.h"
#include "pt_session.h"

/* A snapshot counts no laps, but the area started out as zeros. */
static bool ring_has_wrapped(const struct aux_ring *ring, unsigned long head)
{
	unsigned long from = max(head, ring->size - PAGE_SIZE);

	return ring->head >= ring->size || head < ring->head ||
	       memchr_inv(aux_ring_address(ring, from), 0, ring->size - from);
}

static void describe_ring(struct ptlog_buffer *buffer, const struct perf_event *event,
			  const struct aux_ring *ring, unsigned long head)
{
	bool wrapped = ring_has_wrapped(ring, head);

	buffer->layout = PTLOG_LAYOUT_TOPA;
	buffer->flags = PTLOG_BUFFER_F_STOPPED | (wrapped ? PTLOG_BUFFER_F_WRAPPED : 0);
	/* An event that is bound to a CPU as well shares its ring with its children. */
	buffer->pid = event->hw.target && event->cpu < 0 ? event->hw.target->pid : 0;
	buffer->base_phys = ring->topa.first->phys;
	buffer->size = ring->size;
	buffer->head = head;
	buffer->valid = wrapped ? ring->size : head;
}

/* The offset after the newest byte, including those that the core has not been told of. */
static unsigned long pt_head(const struct pt_buffer *aux, const struct pt_msrs *msrs)
{
	const struct pt_unit *unit = this_cpu_ptr(&pt_unit);
	const struct topa_cursor *cursor =
		unit->loaded == PT_OWNER_PERF ? &msrs->output : &unit->perf.output;
	bool ours = aux->window ? cursor->base == aux->window->phys :
				  topa_tell(&aux->ring.topa, cursor) >= 0;

	if (aux->room && ours)
		return pt_buffer_tell(aux, cursor);
	return aux_ring_offset(&aux->ring, aux->ring.head);
}

static bool describe_pt(struct ptlog_buffer *buffer, const struct pt_msrs *msrs)
{
	const struct pt_msrs *wanted = this_cpu_ptr(&pt_unit.perf);
	const struct perf_event *event = this_cpu_read(pt_session.event);
	const struct pt_buffer *aux = this_cpu_read(pt_session.buffer);
	unsigned int n;

	if (!event || !aux)
		return false;
	/* Early in a start, the session still has the buffer that it used last. */
	if (!this_cpu_read(pt_session.handle.event) && aux->ring.event != (event->parent ?: event))
		return false;

	describe_ring(buffer, event, &aux->ring, pt_head(aux, msrs));
	buffer->ctl = wanted->ctl | RTIT_CTL_TRACEEN;
	for (n = 0; n < PT_MAX_RANGES; n++) {
		if (!(wanted->ctl & pt_range_ctl(n, PT_RANGE_FILTER | PT_RANGE_STOP)))
			continue;
		buffer->ranges[n][0] = wanted->ranges[n].first;
		buffer->ranges[n][1] = wanted->ranges[n].last;
	}
	buffer->kind = PTLOG_BUFFER_PERF_PT;
	return true;
}

static void describe_bts(struct ptlog_buffer *buffer)
{
	const struct bts_session *session = this_cpu_ptr(&bts_session);
	const struct aux_ring *ring = session->ring;
	unsigned long head;

	if (!session->event || !ring)
		return;

	if (session->state == BTS_SESSION_CLOSED)
		head = aux_ring_offset(ring, ring->head);
	else
		head = bts_buffer_tell(ring, this_cpu_read(cpu_hw_events.ds));

	describe_ring(buffer, session->event, ring, head);
	/* Leave out the bytes after the last slot, so that a lap is whole records. */
	buffer->size = rounddown(ring->size, BTS_RECORD_BYTES);
	buffer->head = min(buffer->head, buffer->size);
	buffer->valid = min(buffer->valid, buffer->size);
	buffer->ctl = session->debugctl;
	buffer->kind = PTLOG_BUFFER_PERF_BTS;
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
	if (!describe_pt(buffer, msrs) && IS_ENABLED(CONFIG_INTEL_TRACE_BTS_PMU))
		describe_bts(buffer);
}
