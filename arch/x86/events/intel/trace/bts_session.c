// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the intel_bts event of a CPU.
 *
 * The core PMU's handler calls intel_bts_disable_local(), intel_bts_interrupt()
 * and intel_bts_enable_local() on every PMI, whoever it is for. BTS has no
 * status bit: only the index tells whether the threshold was reached.
 */

#include <asm/debugreg.h>

#include "../../perf_event.h"
#include "bts_session.h"
#include "pmu.h"
#include "unit_perf.h"

#define BTS_DEBUGCTL_BITS	(DEBUGCTLMSR_TR | DEBUGCTLMSR_BTS | DEBUGCTLMSR_BTINT | \
				 DEBUGCTLMSR_BTS_OFF_OS | DEBUGCTLMSR_BTS_OFF_USR)

DEFINE_PER_CPU(struct bts_session, bts_session);

static __always_inline struct debug_store *this_debug_store(void)
{
	return this_cpu_read(cpu_hw_events.ds);
}

/* The register has other users: LBR, single-stepping, the detection of bus locks. */
static __always_inline void bts_switch(unsigned long bits)
{
	update_debugctlmsr((get_debugctlmsr() & ~BTS_DEBUGCTL_BITS) | bits);
}

static __always_inline void session_set(struct bts_session *session, enum bts_session_state state)
{
	barrier();
	WRITE_ONCE(session->state, state);
	barrier();
}

static __always_inline void session_run(struct bts_session *session)
{
	/* Open first: the threshold can be as near as the next branch. */
	session_set(session, BTS_SESSION_OPEN);
	if (likely(!pt_unit_bars_bts()))
		bts_switch(session->debugctl);
	/* An NMI before the write may have closed the session, or frozen the CPU. */
	if (unlikely(READ_ONCE(session->state) != BTS_SESSION_OPEN || pt_unit_bars_bts()))
		bts_switch(0);
}

static __always_inline bool session_begin(struct bts_session *session, struct debug_store *ds)
{
	struct aux_ring *ring = perf_aux_output_begin(&session->handle, session->event);

	if (unlikely(!ring))
		return false;

	session->ring = ring;
	if (likely(bts_buffer_open(ring, &session->handle, ds)))
		return true;

	perf_aux_output_end(&session->handle, 0);
	return false;
}

static __always_inline void session_end(struct bts_session *session, struct debug_store *ds)
{
	unsigned long size = bts_buffer_close(session->ring, &session->handle, ds);

	perf_aux_output_end(&session->handle, size);
}

static __always_inline void session_close(struct bts_session *session, struct debug_store *ds)
{
	session->event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	session_set(session, BTS_SESSION_CLOSED);
	ds->bts_buffer_base = session->sampling.base;
	ds->bts_index = session->sampling.base;
	ds->bts_absolute_maximum = session->sampling.maximum;
	ds->bts_interrupt_threshold = session->sampling.threshold;
}

static __always_inline bool session_start(struct bts_session *session, struct perf_event *event)
{
	struct debug_store *ds = this_debug_store();

	/* There is none if it could not be allocated. */
	if (unlikely(!ds))
		return false;

	session->sampling.base = ds->bts_buffer_base;
	session->sampling.maximum = ds->bts_absolute_maximum;
	session->sampling.threshold = ds->bts_interrupt_threshold;
	if (unlikely(!session_begin(session, ds)))
		return false;

	if (unlikely(!(event->attach_state & PERF_ATTACH_ITRACE)))
		perf_event_itrace_started(event);
	event->hw.state = 0;
	session->debugctl = event->hw.aux_config;
	if (!session->ring->snapshot)
		session->debugctl |= DEBUGCTLMSR_BTINT;
	aux_ring_note_start(session->ring, true, session->debugctl);
	/* Up to Skylake, TraceEn silently suspends BTS. */
	if (!x86_pmu.lbr_pt_coexist)
		pt_unit_perf_claim(this_cpu_ptr(&pt_unit), PT_OWNER_BTS);
	session_run(session);
	return true;
}

static __always_inline void session_stop(struct bts_session *session)
{
	struct debug_store *ds = this_debug_store();

	if (likely(cmpxchg_local(&session->state, BTS_SESSION_OPEN, BTS_SESSION_CLOSING) ==
		   BTS_SESSION_OPEN)) {
		bts_switch(0);
		if (unlikely(ds->bts_index >= ds->bts_interrupt_threshold))
			WRITE_ONCE(session->pmi_due, true);
		session_end(session, ds);
		session_close(session, ds);
	}
	session->ring = NULL;
}

void bts_event_start(struct perf_event *event, int flags)
{
	struct bts_session *session = this_cpu_ptr(&bts_session);

	if (READ_ONCE(session->state) == BTS_SESSION_CLOSED)
		session_start(session, event);
}

void bts_event_stop(struct perf_event *event, int flags)
{
	session_stop(this_cpu_ptr(&bts_session));
}

int bts_event_add(struct perf_event *event, int flags)
{
	struct bts_session *session = this_cpu_ptr(&bts_session);

	/* BTS sampling needs no check: x86_add_exclusive() keeps its events away. */
	if (unlikely(session->event))
		return -EBUSY;

	session->event = event;
	if (likely(flags & PERF_EF_START) && unlikely(!session_start(session, event))) {
		session->ring = NULL;
		session->event = NULL;
		return -EINVAL;
	}
	return 0;
}

void bts_event_del(struct perf_event *event, int flags)
{
	struct bts_session *session = this_cpu_ptr(&bts_session);

	session_stop(session);
	if (!x86_pmu.lbr_pt_coexist)
		pt_unit_perf_release(this_cpu_ptr(&pt_unit), PT_OWNER_BTS);
	session->event = NULL;
}

void intel_bts_disable_local(void)
{
	if (this_cpu_read(bts_session.state) == BTS_SESSION_OPEN) {
		bts_switch(0);
		this_cpu_write(bts_session.state, BTS_SESSION_IN_PMI);
	}
}

void intel_bts_enable_local(void)
{
	if (this_cpu_read(bts_session.state) == BTS_SESSION_IN_PMI)
		session_run(this_cpu_ptr(&bts_session));
}

/* Returns whether the PMI may have been BTS's, so that it is not reported as unknown. */
int intel_bts_interrupt(void)
{
	struct bts_session *session = this_cpu_ptr(&bts_session);
	enum bts_session_state state = READ_ONCE(session->state);
	struct debug_store *ds = this_debug_store();
	bool due = session->pmi_due;

	session->pmi_due = false;
	if (state == BTS_SESSION_CLOSED || session->ring->snapshot)
		return due;

	if (state == BTS_SESSION_IN_PMI && ds->bts_index >= ds->bts_interrupt_threshold) {
		session_end(session, ds);
		if (unlikely(!session_begin(session, ds))) {
			session_close(session, ds);
			/* The branches on the way here may have raised one more. */
			session->pmi_due = true;
		}
	}
	return 1;
}

void bts_session_owner_changed(void)
{
	struct bts_session *session = this_cpu_ptr(&bts_session);

	if (cmpxchg_local(&session->state, BTS_SESSION_OPEN, BTS_SESSION_CLOSING) ==
	    BTS_SESSION_OPEN)
		session_run(session);
}

/* Follows pt_unit_freeze(), which keeps BTS from starting again. Safe in an NMI. */
notrace void bts_session_freeze(void)
{
	u64 off;

	if (!this_cpu_read(bts_session.event))
		return;

	off = __rdmsr(MSR_IA32_DEBUGCTLMSR) & ~(u64)BTS_DEBUGCTL_BITS;
	native_wrmsrl(MSR_IA32_DEBUGCTLMSR, off);
}
