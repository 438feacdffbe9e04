// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which packets each operation yields. An operation is reported once it has
 * completed. Its packets stand between pass_time() and settle(), so that no
 * MTC, PSB or OVF splits those that belong together.
 */

#include "qemu/osdep.h"
#include "model.h"

#define MODE_64		BIT(0)
#define MODE_32		BIT(1)
#define MODE_IF		BIT(2)
#define MODE_TSX	BIT(5)
#define MODE_UNKNOWN	(-1)

/* In a header or CFE type: a FUP follows. */
#define WITH_FUP	0x80

static bool is_traced(struct pt *pt)
{
	return pt->context_en && pt->filter_en;
}

static bool packet_en(struct pt *pt)
{
	return is_traced(pt) && (pt->ctl & PT_CTL_BRANCH);
}

/* The bits of @cr3 that name the page tables. */
static uint64_t table_bits(struct pt *pt, uint64_t cr3)
{
	CPUX86State *env = pt_cpu(pt)->env;
	bool pae = (env->cr[4] & CR4_PAE_MASK) && !(env->hflags & HF_LMA_MASK);

	return ROUND_DOWN(cr3, pae ? 32 : 4096);
}

static bool in_context(struct pt *pt)
{
	struct x86_trace *t = pt_cpu(pt);

	if (!(pt->ctl & (trace_in_user(t) ? PT_CTL_USER : PT_CTL_OS)))
		return false;
	return !(pt->ctl & PT_CTL_CR3) || table_bits(pt, t->env->cr[3]) == pt->cr3_match;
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
static bool apply_ranges(struct pt *pt, uint64_t ip)
{
	bool stop;

	if (!pt->context_en)
		return false;
	stop = in_range(pt, PT_RANGE_STOP, ip, false);
	pt->filter_en = !stop && in_range(pt, PT_RANGE_FILTER, ip, true);
	return stop;
}

static int current_mode(struct pt *pt)
{
	CPUX86State *env = pt_cpu(pt)->env;
	int mode = (pt->ctl & PT_CTL_EVENT) && (env->eflags & IF_MASK) ? MODE_IF : 0;

	if (env->hflags & HF_CS64_MASK)
		return mode | MODE_64;
	return env->hflags & HF_CS32_MASK ? mode | MODE_32 : mode;
}

static void send_mode(struct pt *pt)
{
	pt_send_cyc(pt);
	pt_send(pt, 0x99, 1, current_mode(pt), 1);
	pt->mode = pt->encoder.overflow_left ? MODE_UNKNOWN : current_mode(pt);
}

static void send_changed_mode(struct pt *pt)
{
	if (pt->mode != current_mode(pt))
		send_mode(pt);
}

static void send_pip(struct pt *pt)
{
	pt->cr3 = pt_cpu(pt)->env->cr[3];
	if (pt->context_en && (pt->ctl & PT_CTL_OS)) {
		pt_send_cyc(pt);
		pt_send(pt, 0x4302, 2, table_bits(pt, pt->cr3) >> 5 << 1, 6);
	}
}

static void send_tip(struct pt *pt, enum pt_ip_packet packet, uint64_t ip)
{
	pt_send_cyc(pt);
	pt_send_ip(pt, packet, ip);
}

static void send_pge(struct pt *pt, uint64_t ip)
{
	send_changed_mode(pt);
	pt_send_cyc(pt);
	pt_send_whole_ip(pt, PT_TIP_PGE, ip);
}

static void send_pgd_without_ip(struct pt *pt)
{
	pt_send_cyc(pt);
	pt_send(pt, PT_TIP_PGD, 1, 0, 0);
}

static void send_cfe(struct pt *pt, enum pt_far_type type, uint8_t vector, bool with_fup)
{
	pt_send(pt, 0x1302, 2, type | (with_fup ? WITH_FUP : 0) | vector << 8, 2);
}

static void trace_stop(struct pt *pt)
{
	pt_send(pt, 0x8302, 2, 0, 0);
	pt_output_stop(pt);
	pt->status |= PT_STATUS_STOPPED;
	trace_log(pt_cpu(pt), "stopped", NULL);
}

/* In the order of Skylake. */
static void send_psb_plus(struct pt *pt, bool with_fup, uint64_t ip)
{
	pt_send_psb(pt);
	pt->mode = MODE_UNKNOWN;
	if (pt->context_en && (pt->ctl & PT_CTL_BRANCH))
		pt_send(pt, 0x99, 1, MODE_TSX, 1);
	if (with_fup) {
		send_mode(pt);
		pt_send_ip(pt, PT_FUP, ip);
	}
	send_pip(pt);
	pt_send_clocks(pt);
	pt_send(pt, 0x2302, 2, 0, 0);
}

static inline void pass_time(struct pt *pt)
{
	if (!(pt->ctl & (PT_CTL_MTC | PT_CTL_CYC)))
		return;
	pt->now = trace_tsc(pt_cpu(pt));
	if (unlikely(pt->now >= pt->next_mtc))
		pt_send_mtc(pt);
}

static void end_overflow(struct pt *pt, uint64_t ip)
{
	pt_send_ovf(pt);
	if (packet_en(pt))
		pt_send_ip(pt, PT_FUP, ip);
}

/* @ip is the instruction that runs next. */
static inline void settle(struct pt *pt, uint64_t ip)
{
	if (unlikely(pt->encoder.overflow_left)) {
		if (!--pt->encoder.overflow_left)
			end_overflow(pt, ip);
	} else if (unlikely(pt->byte_count >= pt->psb_period)) {
		send_psb_plus(pt, packet_en(pt), ip);
	} else if (unlikely(pt_cpu(pt)->options.vary)) {
		pt_send_filler(pt);
	}
}

static inline void add_result(struct pt *pt, bool taken)
{
	struct pt_encoder *enc = &pt->encoder;

	if (unlikely(pt->ctl & (PT_CTL_NO_TNT | PT_CTL_CYC))) {
		if (pt->ctl & PT_CTL_NO_TNT)
			return;
		/* A TNT's CYC dates its first branch. */
		if (enc->tnt == 1)
			pt_send_cyc(pt);
	}
	enc->tnt = enc->tnt << 1 | taken;
	if (enc->tnt >= enc->tnt_full)
		pt_flush_tnt(pt);
}

static inline bool is_corrupted(struct pt *pt)
{
	struct x86_trace *t = pt_cpu(pt);

	return unlikely(t->options.corrupt) && !trace_random(t, t->options.corrupt);
}

static void push_return(struct pt_encoder *enc, uint64_t ip)
{
	enc->returns[++enc->return_top % PT_RETURN_STACK] = ip;
	enc->return_depth = MIN(enc->return_depth + 1, PT_RETURN_STACK);
}

static void trace_return(struct pt *pt, uint64_t to)
{
	struct pt_encoder *enc = &pt->encoder;
	struct x86_trace *t = pt_cpu(pt);

	if (enc->return_depth && enc->returns[enc->return_top % PT_RETURN_STACK] == to &&
	    !(pt->ctl & PT_CTL_NO_RETC) && (!t->options.vary || trace_random(t, 16))) {
		enc->return_top--;
		enc->return_depth--;
		add_result(pt, true);
	} else {
		/* perf pops its stack here and libipt does not, so rely on neither. */
		enc->return_depth = 0;
		send_tip(pt, PT_TIP, to);
	}
}

static inline void trace_near(struct pt *pt, enum x86_trace_near kind, uint64_t next, uint64_t to)
{
	if (kind <= X86_TRACE_TAKEN) {
		add_result(pt, (kind == X86_TRACE_TAKEN) ^ is_corrupted(pt));
		return;
	}

	switch (kind) {
	case X86_TRACE_CALL:
		if (to != next)
			push_return(&pt->encoder, next);
		break;
	case X86_TRACE_INDIRECT_CALL:
		push_return(&pt->encoder, next);
		/* fall through */
	case X86_TRACE_INDIRECT_JUMP:
		if (!pt_cpu(pt)->options.defer || !pt_defer_tip(pt, to))
			send_tip(pt, PT_TIP, to);
		break;
	case X86_TRACE_RETURN:
		trace_return(pt, to);
		break;
	default:
		break;
	}
}

/* Returns whether the branch changed the enables, and so has had its packets. */
static bool crosses_range(struct pt *pt, enum x86_trace_near kind, uint64_t to)
{
	bool was_on = packet_en(pt), stop = apply_ranges(pt, to);

	if (packet_en(pt) && !was_on) {
		send_pge(pt, to);
	} else if (was_on && !packet_en(pt)) {
		/* Decoders differ on whether this branch, if a CALL or RET, used the stack. */
		pt->encoder.return_depth = 0;
		if (kind == X86_TRACE_TAKEN && !stop)
			send_pgd_without_ip(pt);
		else
			send_tip(pt, PT_TIP_PGD, to);
	}
	if (stop)
		trace_stop(pt);
	return was_on != packet_en(pt);
}

/* Needs ContextEn, which no near branch changes. */
void pt_near(struct pt *pt, enum x86_trace_near kind, uint64_t next, uint64_t to)
{
	bool crossed;

	pass_time(pt);
	crossed = unlikely(pt->has_ranges) && kind != X86_TRACE_NOT_TAKEN &&
		  crosses_range(pt, kind, to);
	if (likely(!crossed && packet_en(pt)))
		trace_near(pt, kind, next, to);
	settle(pt, to);
}

static void wake_or_pass_time(struct pt *pt)
{
	if (!pt->asleep) {
		pass_time(pt);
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
static void depart(struct pt *pt, const struct pt_far *far, bool was_traced)
{
	bool async = far->type == PT_FAR_INTERRUPT || far->type == PT_FAR_INIT ||
		     far->type == PT_FAR_SMI;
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
static void arrive(struct pt *pt, uint64_t to, bool was_on)
{
	if (packet_en(pt) && was_on) {
		send_changed_mode(pt);
		send_tip(pt, PT_TIP, to);
	} else if (packet_en(pt)) {
		send_pge(pt, to);
	} else if (was_on && pt->context_en) {
		send_tip(pt, PT_TIP_PGD, to);
	} else if (was_on) {
		send_pgd_without_ip(pt);
	} else if (!(pt->ctl & PT_CTL_BRANCH)) {
		/* No packet tells of this change of IF, so the next is measured from here. */
		pt->mode = current_mode(pt);
	}
}

static void conclude(struct pt *pt, uint64_t ip, bool stop)
{
	if (stop)
		trace_stop(pt);
	else
		settle(pt, ip);
}

void pt_far(struct pt *pt, const struct pt_far *far)
{
	bool was_traced = is_traced(pt), was_on = packet_en(pt), stop = false;
	struct x86_trace *t = pt_cpu(pt);

	if (pt->parked && t->awaits_sipi)
		return;
	if (!pt->parked)
		wake_or_pass_time(pt);

	pt->context_en = in_context(pt);
	pt->parked = t->awaits_sipi && pt->context_en;
	if (pt->parked)
		pt->filter_en = was_traced;
	else
		stop = apply_ranges(pt, far->to);

	if (was_traced || is_traced(pt))
		depart(pt, far, was_traced);
	if (pt->cr3 != t->env->cr[3])
		send_pip(pt);
	if (pt->parked)
		return;

	arrive(pt, far->to, was_on);
	conclude(pt, far->to, stop);
}

void pt_shutdown(struct pt *pt, uint64_t ip)
{
	struct pt_far far = { .type = PT_FAR_SHUTDOWN, .from = ip };

	if (is_traced(pt))
		depart(pt, &far, true);
	pt_flush_tnt(pt);
}

void pt_write_cr3(struct pt *pt, uint64_t next)
{
	bool was_on = packet_en(pt), stop;

	pass_time(pt);
	pt->context_en = in_context(pt);
	stop = apply_ranges(pt, next);
	send_pip(pt);
	if (was_on && !packet_en(pt))
		send_pgd_without_ip(pt);
	else if (!was_on && packet_en(pt))
		send_pge(pt, next);
	conclude(pt, next, stop);
}

void pt_write_if(struct pt *pt, uint64_t next)
{
	if (!is_traced(pt) || pt->mode == current_mode(pt))
		return;

	pass_time(pt);
	send_mode(pt);
	pt_send_ip(pt, PT_FUP, next);
}

void pt_ptwrite(struct pt *pt, uint64_t ip, uint64_t payload, unsigned int size)
{
	bool with_fup = pt->ctl & PT_CTL_FUP_ON_PTW;

	if (!is_traced(pt) || !(pt->ctl & PT_CTL_PTW))
		return;

	pass_time(pt);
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
	bool with_fup = packet_en(pt);

	pass_time(pt);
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
	pt->cr3 = pt_cpu(pt)->env->cr[3];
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

	pt->context_en = in_context(pt);
	stop = apply_ranges(pt, far->to);
	if (psb_is_forced(pt)) {
		pt->byte_count = pt->psb_period;
		send_psb_plus(pt, packet_en(pt) && t->part->fup_before_enable, far->from);
	} else {
		pt_send_clocks(pt);
	}

	if (is_traced(pt))
		depart(pt, far, false);
	arrive(pt, far->to, false);
	if (stop)
		trace_stop(pt);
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
		pass_time(pt);
		if (packet_en(pt)) {
			pt_send_whole_ip(pt, PT_FUP, ip);
			send_pgd_without_ip(pt);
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
		wake_or_pass_time(pt);
		if (is_traced(pt))
			depart(pt, &(struct pt_far){ .type = PT_FAR_SMI, .from = ip }, true);
		if (packet_en(pt))
			send_pgd_without_ip(pt);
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
