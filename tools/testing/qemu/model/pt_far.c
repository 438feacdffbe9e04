// SPDX-License-Identifier: GPL-2.0-or-later
/* The packets of far transfers, and of the other instructions that have some. */

#include "qemu/osdep.h"
#include "pt_flow.h"

static void conclude(struct pt *pt, uint64_t ip, bool stop)
{
	if (stop)
		pt_trace_stop(pt);
	else
		pt_settle(pt, ip);
	pt_set_timer(pt);
}

void pt_far(struct pt *pt, const struct pt_far *far)
{
	bool was_traced = pt_is_traced(pt), was_on = pt_packet_en(pt), stop = false;
	struct x86_trace *t = pt_cpu(pt);

	if (pt->parked && t->awaits_sipi)
		return;
	if (far->type == PT_FAR_SIPI)
		pt_skip_mtcs(pt);
	else if (!pt->parked && !pt_crosses_vmx(far))
		pt_wake_or_pass_time(pt, far->from);

	pt->context_en = pt_in_context(pt);
	pt->parked = t->awaits_sipi && pt->context_en;
	if (pt->parked)
		pt->filter_en = was_traced;
	else
		stop = pt_apply_ranges(pt, far->to);

	if (was_traced || pt_is_traced(pt))
		pt_depart(pt, far, was_traced);
	if (pt_crosses_vmx(far) || pt->cr3 != trace_cr3(t))
		pt_send_pip(pt);
	if (pt->parked)
		return;

	pt_arrive(pt, far->to, was_on);
	conclude(pt, far->to, stop);
}

/* Precedes pt_far() for a VM entry or exit: the time up to it belongs to the side that is left. */
void pt_leave_side(struct pt *pt, uint64_t ip)
{
	pt_wake_or_pass_time(pt, ip);
}

void pt_load_vmcs(struct pt *pt, uint64_t vmcs, uint64_t ip)
{
	pt_pass_time(pt, ip);
	pt_send_vmcs(pt, vmcs);
}

void pt_shutdown(struct pt *pt, uint64_t ip)
{
	struct pt_far far = { .type = PT_FAR_SHUTDOWN, .from = ip };

	if (pt_is_traced(pt))
		pt_depart(pt, &far, true);
	pt_flush_tnt(pt);
}

void pt_write_cr3(struct pt *pt, uint64_t from, uint64_t next)
{
	bool was_on = pt_packet_en(pt), stop;

	pt_pass_time(pt, from);
	pt->context_en = pt_in_context(pt);
	stop = pt_apply_ranges(pt, next);
	pt_send_pip(pt);
	if (was_on && !pt_packet_en(pt))
		pt_send_pgd_without_ip(pt);
	else if (!was_on && pt_packet_en(pt))
		pt_send_pge(pt, next);
	conclude(pt, next, stop);
}

void pt_write_if(struct pt *pt, uint64_t from, uint64_t next)
{
	if (!pt_is_traced(pt) || pt->mode == pt_current_mode(pt))
		return;

	pt_pass_time(pt, from);
	pt_send_mode(pt);
	pt_send_ip(pt, PT_FUP, next);
}

void pt_ptwrite(struct pt *pt, uint64_t ip, uint64_t payload, unsigned int size)
{
	bool with_fup = pt->ctl & PT_CTL_FUP_ON_PTW;

	if (!pt_is_traced(pt) || !(pt->ctl & PT_CTL_PTW))
		return;

	pt_pass_time(pt, ip);
	pt_send_cyc(pt);
	pt_send(pt, 0x02 | ((size == 8 ? 0x32 : 0x12) | (with_fup ? WITH_FUP : 0)) << 8, 2,
		payload, size);
	if (with_fup)
		pt_send_ip(pt, PT_FUP, ip);
}

/* The only C-state is C1, and it stops the clocks. */
void pt_sleep(struct pt *pt, uint64_t ip, bool mwait)
{
	CPUX86State *env = pt_cpu(pt)->env;
	bool with_fup = pt_packet_en(pt);

	pt_pass_time(pt, ip);
	pt->asleep = true;
	pt_flush_tnt(pt);
	if (!(pt->ctl & PT_CTL_POWER))
		return;

	pt_send_cyc(pt);
	if (mwait && pt->context_en)
		pt_send(pt, 0xc202, 2,
			(env->regs[R_EAX] & 0xff) | (uint64_t)(env->regs[R_ECX] & 3) << 32, 8);
	pt_send(pt, 0x2202, 2, 0, 2);
	pt_send(pt, 0x6202 | (with_fup ? WITH_FUP << 8 : 0), 2, 0, 0);
	if (with_fup)
		pt_send_ip(pt, PT_FUP, ip);
}
