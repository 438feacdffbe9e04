/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps that operations share. An operation is reported once it has
 * completed. Its packets stand between pt_pass_time() and pt_settle(), so that
 * no MTC or PSB splits those that belong together.
 */
#ifndef X86_TRACE_PT_FLOW_H
#define X86_TRACE_PT_FLOW_H

#include "model.h"

#define MODE_UNKNOWN	(-1)

/* In a header or CFE type: a FUP follows. */
#define WITH_FUP	0x80

bool pt_in_context(struct pt *pt);
bool pt_apply_ranges(struct pt *pt, uint64_t ip);
int pt_current_mode(struct pt *pt);
void pt_send_mode(struct pt *pt);
void pt_send_pip(struct pt *pt);
void pt_send_vmcs(struct pt *pt, uint64_t vmcs);
void pt_send_tip(struct pt *pt, enum pt_ip_packet packet, uint64_t ip);
void pt_send_pge(struct pt *pt, uint64_t ip);
void pt_send_pgd_without_ip(struct pt *pt);
void pt_trace_stop(struct pt *pt);
void pt_send_psb_plus(struct pt *pt, bool with_fup, uint64_t ip);
void pt_end_overflow(struct pt *pt, uint64_t ip);
void pt_send_due_mtcs(struct pt *pt, uint64_t ip);
void pt_wake_or_pass_time(struct pt *pt, uint64_t ip);
void pt_depart(struct pt *pt, const struct pt_far *far, bool was_traced);
void pt_arrive(struct pt *pt, uint64_t to, bool was_on);

/* An entry has a FUP too: its WRMSR is no branch to a decoder, as VMLAUNCH would be. */
static inline bool pt_crosses_vmx(const struct pt_far *far)
{
	return far->type == PT_FAR_VM_ENTRY || far->type == PT_FAR_VM_EXIT;
}

static inline bool pt_is_traced(struct pt *pt)
{
	return pt->context_en && pt->filter_en;
}

static inline bool pt_packet_en(struct pt *pt)
{
	return pt_is_traced(pt) && (pt->ctl & PT_CTL_BRANCH);
}

/* @ip is that of the operation, where the CPU is taken to have been meanwhile. */
static inline void pt_pass_time(struct pt *pt, uint64_t ip)
{
	if (!(pt->ctl & (PT_CTL_MTC | PT_CTL_CYC)))
		return;
	pt->now = trace_tsc(pt_cpu(pt));
	if (unlikely(pt->now >= pt->next_mtc))
		pt_send_due_mtcs(pt, ip);
}

/* @ip is the instruction that runs next. */
static inline void pt_settle(struct pt *pt, uint64_t ip)
{
	if (unlikely(pt->encoder.overflow_left)) {
		if (!--pt->encoder.overflow_left)
			pt_end_overflow(pt, ip);
	} else if (unlikely(pt->byte_count >= pt->psb_period)) {
		pt_send_psb_plus(pt, pt_packet_en(pt), ip);
	} else if (unlikely(pt_cpu(pt)->options.vary)) {
		pt_send_filler(pt);
	}
}

#endif
