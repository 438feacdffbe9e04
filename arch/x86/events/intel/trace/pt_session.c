// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the intel_pt event of a CPU.
 *
 * The scheduler starts and stops it with interrupts off, but PMIs, pauses,
 * resumes and AUX samples arrive as NMIs, at any instruction. All of them enter
 * the session first. An NMI that finds it busy changes nothing, and whoever
 * leaves the session catches up on what was missed.
 */

#define pr_fmt(fmt) "intel_pt: " fmt

#include <linux/printk.h>

#include "../../perf_event.h"
#include "config.h"
#include "pt_filter.h"
#include "pt_session.h"
#include "unit_perf.h"

DEFINE_PER_CPU(struct pt_session, pt_session);

static __always_inline bool session_enter(struct pt_session *session, enum pt_session_state from)
{
	return cmpxchg_local(&session->state, from, PT_SESSION_BUSY) == from;
}

static __always_inline void session_leave(struct pt_session *session, enum pt_session_state to)
{
	barrier();
	WRITE_ONCE(session->state, to);
	barrier();
}

/* Begins a transaction. If there is no room for one, it leaves the session closed. */
static __always_inline bool session_begin(struct pt_session *session, struct pt_unit *unit)
{
	struct pt_buffer *buffer = perf_aux_output_begin(&session->handle, session->event);

	if (likely(buffer)) {
		session->buffer = buffer;
		/* Any PMI up to here was about an earlier transaction. */
		WRITE_ONCE(session->missed_pmi, false);
		if (likely(pt_buffer_open(buffer, &session->handle, &unit->perf.output))) {
			/* The status belongs to the CPU, and the event may have moved since. */
			if (unlikely(buffer->ring.head == buffer->truncated_at))
				unit->perf.status = 0;
			return true;
		}
		perf_aux_output_end(&session->handle, buffer->ring.head - session->handle.head);
	}
	session->event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	session_leave(session, PT_SESSION_CLOSED);
	return false;
}

static noinline void session_clear_status(struct pt_session *session, struct pt_msrs *msrs)
{
	if (msrs->status & RTIT_STATUS_ERROR) {
		/* Deferred, since the scheduler's locks may be held. */
		printk_deferred_enter();
		pr_err_once("the trace stopped with an error: OUTPUT_BASE %#llx, OUTPUT_MASK_PTRS %#llx\n",
			    msrs->output.base, msrs->output.mask_ptrs);
		printk_deferred_exit();
		perf_aux_output_flag(&session->handle, PERF_AUX_FLAG_PARTIAL);
	}
	/* The trace may have broken off inside a packet. This starts the next with a PSB. */
	msrs->status = 0;
}

static __always_inline void session_end(struct pt_session *session, struct pt_unit *unit)
{
	unsigned long size;

	pt_unit_perf_save(unit, session->buffer->several_tables);
	size = pt_buffer_close(session->buffer, &session->handle, &unit->perf);
	if (unlikely(unit->perf.status & PT_STATUS_ENDED))
		session_clear_status(session, &unit->perf);
	perf_aux_output_end(&session->handle, size);
}

/* Hands the trace so far to the reader, and takes the room that it has made. */
static bool session_renew(struct pt_session *session, struct pt_unit *unit)
{
	session_end(session, unit);
	return session_begin(session, unit);
}

/* Sets TraceEn as the event wants it and leaves. Returns false if an NMI was missed. */
static __always_inline bool session_try_run(struct pt_session *session, struct pt_unit *unit)
{
	const unsigned int *pause = &session->event->hw.aux_paused;
	unsigned int paused = READ_ONCE(*pause);

	if (unlikely(paused))
		pt_unit_perf_off(unit);
	else if (unlikely(!pt_unit_perf_on(unit)))
		perf_aux_output_flag(&session->handle, PERF_AUX_FLAG_PARTIAL);

	session_leave(session, PT_SESSION_OPEN);
	return paused == READ_ONCE(*pause) && !READ_ONCE(session->missed_pmi);
}

static noinline void session_catch_up(struct pt_session *session, struct pt_unit *unit)
{
	while (session_enter(session, PT_SESSION_OPEN)) {
		if (READ_ONCE(session->missed_pmi) && !session_renew(session, unit))
			return;
		if (session_try_run(session, unit))
			return;
	}
}

/* Leaves a session that has a transaction. */
static __always_inline void session_run(struct pt_session *session, struct pt_unit *unit)
{
	if (unlikely(!session_try_run(session, unit)))
		session_catch_up(session, unit);
}

/* A CPU that came up after boot may lack what the PMU has promised. */
static noinline bool cpu_can_trace(const struct pt_unit *unit, u64 config, u64 ranges)
{
	const struct pt_caps *caps = &unit->caps;

	return unit->present && pt_config_valid(config, caps) &&
	       ranges < pt_range_ctl(pt_caps_nr_ranges(caps), PT_RANGE_FILTER) &&
	       pt_cap(caps, PT_CAP_topa_multiple_entries) >=
	       pt_cap(&pt_common_caps, PT_CAP_topa_multiple_entries);
}

static __always_inline bool session_configure(struct perf_event *event, struct pt_unit *unit)
{
	const struct pt_filters *filters = event->hw.addr_filters;
	struct pt_msrs *msrs = &unit->perf;

	msrs->ctl = event->hw.aux_config;
	if (filters) {
		perf_event_addr_filters_sync(event);
		if (filters->ctl) {
			msrs->ctl |= filters->ctl;
			memcpy(msrs->ranges, filters->ranges, sizeof(msrs->ranges));
		}
	}
	return likely(unit->has_common_caps) ||
	       cpu_can_trace(unit, event->attr.config, msrs->ctl & PT_CTL_RANGES);
}

static noinline void session_note_ranges(struct ptlog_buffer *buffer, const struct pt_msrs *msrs)
{
	static_assert(sizeof(buffer->ranges) == sizeof(msrs->ranges));

	memcpy(buffer->ranges, msrs->ranges, sizeof(buffer->ranges));
}

/* A crash must not have to ask the event how its trace was made. */
static __always_inline void session_note_start(struct aux_ring *ring, const struct pt_msrs *msrs)
{
	aux_ring_note_start(ring, false, msrs->ctl | RTIT_CTL_TRACEEN);
	if (unlikely(msrs->ctl & PT_CTL_RANGES))
		session_note_ranges(&ring->row.buffer, msrs);
}

static __always_inline bool session_start(struct pt_session *session, struct perf_event *event)
{
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	if (unlikely(!session_enter(session, PT_SESSION_CLOSED)))
		return true;

	if (unlikely(!session_configure(event, unit))) {
		session_leave(session, PT_SESSION_CLOSED);
		return false;
	}
	if (unlikely(!session_begin(session, unit)))
		return false;

	if (unlikely(!(event->attach_state & PERF_ATTACH_ITRACE))) {
		perf_event_itrace_started(event);
		/* With a byte count of 0, the event's first packet is a PSB. */
		unit->perf.status = 0;
	}
	event->hw.state = 0;
	session_note_start(&session->buffer->ring, &unit->perf);
	pt_unit_perf_claim(unit, PT_OWNER_PERF);
	session_run(session, unit);
	return true;
}

static __always_inline void session_stop(struct pt_session *session, struct pt_unit *unit)
{
	if (unlikely(!session_enter(session, PT_SESSION_OPEN)))
		return;

	session_end(session, unit);
	session->event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	session_leave(session, PT_SESSION_CLOSED);
}

/* To pause or resume, the core has changed &hw_perf_event.aux_paused already. */
static void session_follow_pause(struct pt_session *session)
{
	session_catch_up(session, this_cpu_ptr(&pt_unit));
}

void pt_event_start(struct perf_event *event, int flags)
{
	struct pt_session *session = this_cpu_ptr(&pt_session);

	if (flags & PERF_EF_RESUME)
		session_follow_pause(session);
	else
		session_start(session, event);
}

/* The claim stays, since the core stops an event mostly in order to restart it. */
void pt_event_stop(struct perf_event *event, int flags)
{
	struct pt_session *session = this_cpu_ptr(&pt_session);

	if (flags & PERF_EF_PAUSE)
		session_follow_pause(session);
	else
		session_stop(session, this_cpu_ptr(&pt_unit));
}

int pt_event_add(struct perf_event *event, int flags)
{
	struct pt_session *session = this_cpu_ptr(&pt_session);

	if (unlikely(session->event))
		return -EBUSY;

	session->event = event;
	if (likely(flags & PERF_EF_START) && unlikely(!session_start(session, event))) {
		session->event = NULL;
		return -EINVAL;
	}
	return 0;
}

void pt_event_del(struct perf_event *event, int flags)
{
	struct pt_session *session = this_cpu_ptr(&pt_session);
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	session_stop(session, unit);
	pt_unit_perf_release(unit, PT_OWNER_PERF);
	session->event = NULL;
}

/* The ToPA PMI. It may be late, and belong to an event that has gone. */
void intel_pt_interrupt(void)
{
	struct pt_session *session = this_cpu_ptr(&pt_session);
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	pt_recorder_interrupt();
	if (unlikely(!session_enter(session, PT_SESSION_OPEN))) {
		WRITE_ONCE(session->missed_pmi, true);
		return;
	}

	session_end(session, unit);
	if (likely(session_begin(session, unit)))
		session_run(session, unit);
}

void pt_session_owner_changed(void)
{
	struct pt_session *session = this_cpu_ptr(&pt_session);
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);

	if (!session_enter(session, PT_SESSION_OPEN))
		return;

	/* The registers may not outlive the new owner. */
	pt_unit_perf_save(unit, true);
	session_run(session, unit);
}

/* The core has reserved the space already, and PADs decode to nothing. */
static long sample_padding(struct perf_output_handle *sample, unsigned long size)
{
	unsigned long done;

	for (done = 0; done < size; done += PAGE_SIZE)
		perf_output_copy(sample, empty_zero_page, min(size - done, PAGE_SIZE));
	return size;
}

/* Copies the newest @size bytes of trace into a sample of another event. */
long pt_event_snapshot_aux(struct perf_event *event, struct perf_output_handle *sample,
			   unsigned long size)
{
	struct pt_session *session = this_cpu_ptr(&pt_session);
	struct pt_unit *unit = this_cpu_ptr(&pt_unit);
	unsigned long end;
	long copied;

	if (session->event != event || !session_enter(session, PT_SESSION_OPEN))
		return sample_padding(sample, size);

	pt_unit_perf_save(unit, session->buffer->several_tables);
	end = pt_buffer_tell(session->buffer, &unit->perf.output);
	copied = perf_output_copy_aux(&session->handle, sample, end - size, end);
	session_run(session, unit);
	return copied;
}
