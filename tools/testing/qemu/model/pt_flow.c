// SPDX-License-Identifier: GPL-2.0-or-later
/* The enables, and the packets that tell of the CPU's state and of changes in it. */

#include "qemu/osdep.h"
#include "pt_flow.h"

#define MODE_64		BIT(0)
#define MODE_32		BIT(1)
#define MODE_IF		BIT(2)
#define MODE_TSX	BIT(5)

/* The bits of @cr3 that name the page tables. */
static uint64_t table_bits(struct pt *pt, uint64_t cr3)
{
	CPUX86State *env = pt_cpu(pt)->env;
	bool pae = (env->cr[4] & CR4_PAE_MASK) && !(env->hflags & HF_LMA_MASK);

	return ROUND_DOWN(cr3, pae ? 32 : 4096);
}

bool pt_in_context(struct pt *pt)
{
	struct x86_trace *t = pt_cpu(pt);

	if (!(pt->ctl & (trace_in_user(t) ? PT_CTL_USER : PT_CTL_OS)))
		return false;
	return !(pt->ctl & PT_CTL_CR3) || table_bits(pt, trace_cr3(t)) == pt->cr3_match;
}

/* Whether a range of this @use holds @ip; @otherwise if no range has that use. */
static bool in_range(struct pt *pt, unsigned int use, uint64_t ip, bool otherwise)
{
	for (int n = 0; n < PT_RANGES; n++) {
		if (pt_field(pt->ctl, PT_CTL_RANGE(n)) != use)
			continue;
		if (ip >= pt->ranges[n][0] && ip <= pt->ranges[n][1])
			return true;
		otherwise = false;
	}
	return otherwise;
}

/* Updates FilterEn for a CPU that is now at @ip, and returns whether TraceStop fires. */
bool pt_apply_ranges(struct pt *pt, uint64_t ip)
{
	bool stop;

	if (!pt->context_en)
		return false;
	stop = in_range(pt, PT_RANGE_STOP, ip, false);
	pt->filter_en = !stop && in_range(pt, PT_RANGE_FILTER, ip, true);
	return stop;
}

int pt_current_mode(struct pt *pt)
{
	CPUX86State *env = pt_cpu(pt)->env;
	int mode = (pt->ctl & PT_CTL_EVENT) && (env->eflags & IF_MASK) ? MODE_IF : 0;

	if (env->hflags & HF_CS64_MASK)
		return mode | MODE_64;
	return env->hflags & HF_CS32_MASK ? mode | MODE_32 : mode;
}

static void send_mode(struct pt *pt, int mode)
{
	pt_send_cyc(pt);
	pt_send(pt, 0x99, 1, mode, 1);
	pt->mode = pt->encoder.overflow_left ? MODE_UNKNOWN : mode;
}

void pt_send_mode(struct pt *pt)
{
	send_mode(pt, pt_current_mode(pt));
}

static void send_changed_mode(struct pt *pt)
{
	if (pt->mode != pt_current_mode(pt))
		pt_send_mode(pt);
}

static void send_known_pip(struct pt *pt)
{
	bool non_root = pt_cpu(pt)->vmx.non_root;

	if (pt->context_en && (pt->ctl & PT_CTL_OS)) {
		pt_send_cyc(pt);
		pt_send(pt, 0x4302, 2, table_bits(pt, pt->cr3) >> 5 << 1 | non_root, 6);
	}
}

void pt_send_pip(struct pt *pt)
{
	pt->cr3 = trace_cr3(pt_cpu(pt));
	send_known_pip(pt);
}

void pt_send_vmcs(struct pt *pt, uint64_t vmcs)
{
	if (vmcs && pt->context_en) {
		pt_send_cyc(pt);
		pt_send(pt, 0xc802, 2, vmcs >> 12, 5);
	}
}

void pt_send_tip(struct pt *pt, enum pt_ip_packet packet, uint64_t ip)
{
	pt_send_cyc(pt);
	pt_send_ip(pt, packet, ip);
}

void pt_send_pge(struct pt *pt, uint64_t ip)
{
	send_changed_mode(pt);
	pt_send_cyc(pt);
	pt_send_whole_ip(pt, PT_TIP_PGE, ip);
}

void pt_send_pgd_without_ip(struct pt *pt)
{
	pt_send_cyc(pt);
	pt_send(pt, PT_TIP_PGD, 1, 0, 0);
}

static void send_cfe(struct pt *pt, enum pt_far_type type, uint8_t vector, bool with_fup)
{
	pt_send(pt, 0x1302, 2, type | (with_fup ? WITH_FUP : 0) | vector << 8, 2);
}

void pt_trace_stop(struct pt *pt)
{
	pt_send(pt, 0x8302, 2, 0, 0);
	pt_output_stop(pt);
	pt->status |= PT_STATUS_STOPPED;
	trace_log(pt_cpu(pt), "stopped", NULL);
}

/* In the order of Skylake. */
static void send_psb_plus(struct pt *pt, bool with_fup, uint64_t ip, int mode)
{
	pt_send_psb(pt);
	pt->mode = MODE_UNKNOWN;
	if (pt->context_en && (pt->ctl & PT_CTL_BRANCH))
		pt_send(pt, 0x99, 1, MODE_TSX, 1);
	if (with_fup) {
		send_mode(pt, mode);
		pt_send_ip(pt, PT_FUP, ip);
	}
	send_known_pip(pt);
	pt_send_vmcs(pt, pt_cpu(pt)->vmx.vmcs);
	pt_send_clocks(pt);
	pt_send(pt, 0x2302, 2, 0, 0);
}

void pt_send_psb_plus(struct pt *pt, bool with_fup, uint64_t ip)
{
	pt->cr3 = trace_cr3(pt_cpu(pt));
	send_psb_plus(pt, with_fup, ip, pt_current_mode(pt));
}

void pt_end_overflow(struct pt *pt, uint64_t ip)
{
	pt_send_ovf(pt);
	if (pt_packet_en(pt))
		pt_send_ip(pt, PT_FUP, ip);
}

/*
 * Sends each MTC up to pt->now, and the PSBs that fall due among them. The
 * operation at @ip may have changed the mode or CR3 already, so these PSBs have
 * what the trace last told. An MTC shortens an overflow, as an operation does.
 */
void pt_send_due_mtcs(struct pt *pt, uint64_t ip)
{
	uint64_t now = pt->now;

	while (pt->trigger_en && now >= pt->next_mtc) {
		pt_send_mtc(pt);
		if (unlikely(pt->encoder.overflow_left)) {
			if (!--pt->encoder.overflow_left)
				pt_end_overflow(pt, ip);
		} else if (unlikely(pt->byte_count >= pt->psb_period)) {
			send_psb_plus(pt, pt_packet_en(pt), ip,
				      pt->mode == MODE_UNKNOWN ? pt_current_mode(pt) : pt->mode);
		}
	}
	pt->now = now;
}

void pt_wake_or_pass_time(struct pt *pt, uint64_t ip)
{
	if (!pt->asleep) {
		pt_pass_time(pt, ip);
		return;
	}

	pt->asleep = false;
	pt_time_start(pt);
	pt_send_clocks(pt);
	/* From C1, by an interrupt. */
	if (pt->ctl & PT_CTL_POWER)
		pt_send(pt, 0xa202, 2, 0x100, 5);
}

/* The packets that say why and where the flow was left; @was_traced if it was there. */
void pt_depart(struct pt *pt, const struct pt_far *far, bool was_traced)
{
	bool async = far->type == PT_FAR_INTERRUPT || far->type == PT_FAR_INIT ||
		     far->type == PT_FAR_SMI || pt_crosses_vmx(far);
	bool flow_fup = was_traced && async && (pt->ctl & PT_CTL_BRANCH), own_fup = false;

	if ((pt->ctl & PT_CTL_EVENT) && far->type != PT_FAR_PLAIN) {
		own_fup = was_traced && !flow_fup && far->type != PT_FAR_SIPI;
		if (far->page_fault)
			pt_send(pt, 0x005302, 3, pt_cpu(pt)->env->cr[2], 8);
		send_cfe(pt, far->type, far->vector, own_fup);
	}
	if (flow_fup || own_fup)
		pt_send_ip(pt, PT_FUP, far->from);
}

/* The packets that say where it went. */
void pt_arrive(struct pt *pt, uint64_t to, bool was_on)
{
	if (pt_packet_en(pt) && was_on) {
		send_changed_mode(pt);
		pt_send_tip(pt, PT_TIP, to);
	} else if (pt_packet_en(pt)) {
		pt_send_pge(pt, to);
	} else if (was_on && pt->context_en) {
		pt_send_tip(pt, PT_TIP_PGD, to);
	} else if (was_on) {
		pt_send_pgd_without_ip(pt);
	} else if (!(pt->ctl & PT_CTL_BRANCH)) {
		/* No packet tells of this change of IF, so the next is measured from here. */
		pt->mode = pt_current_mode(pt);
	}
}
