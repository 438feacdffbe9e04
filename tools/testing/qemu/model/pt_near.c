// SPDX-License-Identifier: GPL-2.0-or-later
/* The packets of near branches. */

#include "qemu/osdep.h"
#include "pt_flow.h"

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

static void trace_indirect(struct pt *pt, uint64_t to)
{
	if (!pt_cpu(pt)->options.defer || !pt_defer_tip(pt, to))
		pt_send_tip(pt, PT_TIP, to);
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
		pt_send_tip(pt, PT_TIP, to);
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
		trace_indirect(pt, to);
		break;
	case X86_TRACE_INDIRECT_JUMP:
		trace_indirect(pt, to);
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
	bool was_on = pt_packet_en(pt), stop = pt_apply_ranges(pt, to);

	if (pt_packet_en(pt) && !was_on) {
		pt_send_pge(pt, to);
	} else if (was_on && !pt_packet_en(pt)) {
		/* Decoders differ on whether this branch, if a CALL or RET, used the stack. */
		pt->encoder.return_depth = 0;
		if (kind == X86_TRACE_TAKEN && !stop)
			pt_send_pgd_without_ip(pt);
		else
			pt_send_tip(pt, PT_TIP_PGD, to);
	}
	if (stop)
		pt_trace_stop(pt);
	return was_on != pt_packet_en(pt);
}

/* Needs ContextEn, which no near branch changes. */
void pt_near(struct pt *pt, enum x86_trace_near kind, uint64_t from, uint64_t next, uint64_t to)
{
	bool crossed;

	pt_pass_time(pt, from);
	crossed = unlikely(pt->has_ranges) && kind != X86_TRACE_NOT_TAKEN &&
		  crosses_range(pt, kind, to);
	if (likely(!crossed && pt_packet_en(pt)))
		trace_near(pt, kind, next, to);
	pt_settle(pt, to);
}
