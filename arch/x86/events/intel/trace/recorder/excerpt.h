/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring wraps thousands of times between the start of a lockup and the watchdog's
 * report. So at the end of each step of its ring, a CPU scans the trace that is about
 * to be overwritten, and keeps excerpts that show how a stall, a loop or a sleep began.
 * All of this runs in an NMI, on the ring's own CPU, while the trace goes on.
 */
#ifndef _INTEL_TRACE_RECORDER_EXCERPT_H
#define _INTEL_TRACE_RECORDER_EXCERPT_H

#include "packet.h"

/**
 * struct pt_view - the trace up to the end of a step; a place in it counts bytes back from there
 * @ring: this CPU's ring
 * @end: the byte offset in @ring at which the step ends
 * @reach: how many bytes before @end will not be overwritten while they are being read
 */
struct pt_view {
	const struct pt_ring *ring;
	u64 end;
	u64 reach;
};

/* excerpt.c */
u64 pt_view_psb(const struct pt_view *view, u64 back, struct pt_psb *psb);
void pt_excerpt_take(const struct pt_view *view, unsigned int row, u64 back,
		     const struct ptlog_excerpt *about);
void pt_excerpt_drop(const struct pt_ring *ring, unsigned int row);

/* stall.c: @written is how much trace has come since the last call. */
void pt_stall_scan(const struct pt_view *view, u64 written, struct pt_regs *regs);
void pt_stall_prune(struct pt_regs *regs);
void pt_stall_forget(void);

/* sleep.c: handles the sleeps that began no later than @tsc, within the last @back bytes. */
void pt_sleep_scan(const struct pt_view *view, u64 tsc, u64 back);
void pt_sleep_prune(const struct pt_ring *ring);
void pt_sleep_forget(void);

#endif /* _INTEL_TRACE_RECORDER_EXCERPT_H */
