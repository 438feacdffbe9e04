// SPDX-License-Identifier: GPL-2.0-or-later
/* What happens when TraceEn rises or falls. */

#include "qemu/osdep.h"
#include "pt_flow.h"

static bool psb_is_forced(struct pt *pt)
{
	return !pt->byte_count || !(pt->caps->ebx & PT_EBX_PSB_CYC) ||
	       ((pt->ctl & PT_CTL_PRESERVE) && (pt->status & PT_STATUS_PEND_PSB));
}

/* Returns TriggerEn. */
static bool prepare(struct pt *pt)
{
	trace_log(pt_cpu(pt), "enable", "ctl", pt->ctl, NULL);
	pt->started = true;
	if (pt->status & (PT_STATUS_ERROR | PT_STATUS_STOPPED))
		return false;

	pt->psb_period = 2048 << pt_field(pt->ctl, PT_CTL_PSB_FREQ);
	pt->has_ranges = extract64(pt->ctl, PT_CTL_RANGE(0), 4 * PT_RANGES);
	pt->asleep = false;
	pt->parked = false;
	pt->mode = MODE_UNKNOWN;
	pt->cr3 = trace_cr3(pt_cpu(pt));
	pt_encoder_start(pt);
	pt_time_start(pt);
	pt_output_start(pt);
	return pt->trigger_en;
}

static void start(struct pt *pt, const struct pt_far *far)
{
	struct x86_trace *t = pt_cpu(pt);
	bool stop;

	if (!prepare(pt))
		return;
	if ((pt->ctl & PT_CTL_PRESERVE) && (pt->status & PT_STATUS_PEND_PMI))
		pmu_trace_interrupt(t, PMU_STATUS_TOPA);

	pt->context_en = pt_in_context(pt);
	stop = pt_apply_ranges(pt, far->to);
	if (psb_is_forced(pt)) {
		pt->byte_count = pt->psb_period;
		pt_send_psb_plus(pt, pt_packet_en(pt) && t->part->fup_before_enable, far->from);
	} else {
		pt_send_clocks(pt);
	}

	if (pt_is_traced(pt))
		pt_depart(pt, far, false);
	pt_arrive(pt, far->to, false);
	if (stop)
		pt_trace_stop(pt);
	pt_set_timer(pt);
}

/* The WRMSR at @from has set TraceEn. */
void pt_start(struct pt *pt, uint64_t from, uint64_t next)
{
	start(pt, &(struct pt_far){ .from = from, .to = next });
}

static void finish(struct pt *pt)
{
	pt->context_en = false;
	pt->filter_en = false;
	if (pt->trigger_en) {
		if (pt->encoder.overflow_left)
			pt_send_ovf(pt);
		pt_flush_tnt(pt);
		pt_output_stop(pt);
	}
	pt->started = false;
	trace_log(pt_cpu(pt), "disable", NULL);
}

/* The WRMSR at @ip is about to leave TraceEn clear. */
void pt_stop(struct pt *pt, uint64_t ip)
{
	if (!pt->started)
		return;

	if (pt->trigger_en) {
		pt_pass_time(pt, ip);
		if (pt_packet_en(pt)) {
			pt_send_whole_ip(pt, PT_FUP, ip);
			pt_send_pgd_without_ip(pt);
		}
	}
	finish(pt);
}

void pt_smi(struct pt *pt, uint64_t ip)
{
	pt->resume_after_smm = pt->started;
	if (!pt->started)
		return;

	if (pt->trigger_en) {
		pt_wake_or_pass_time(pt, ip);
		if (pt_is_traced(pt))
			pt_depart(pt, &(struct pt_far){ .type = PT_FAR_SMI, .from = ip }, true);
		if (pt_packet_en(pt))
			pt_send_pgd_without_ip(pt);
	}
	finish(pt);
	pt->ctl &= ~PT_CTL_TRACE;
}

void pt_rsm(struct pt *pt, uint64_t to)
{
	if (!pt->resume_after_smm || pt->started)
		return;

	pt->ctl |= PT_CTL_TRACE;
	start(pt, &(struct pt_far){ .type = PT_FAR_RSM, .from = to, .to = to });
}
