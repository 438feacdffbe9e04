/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Intel PT. Each file uses only those after it:
 *
 *	pt_msr.c	the registers and their #GP rules
 *	pt_enable.c, pt_near.c, pt_far.c
 *			which packets each operation yields
 *	pt_timer.c	MTCs while the CPU reports nothing
 *	pt_flow.c	the enables, and the steps that operations share
 *	pt_time.c	timing packets
 *	pt_packet.c	encodings, compression, overflow
 *	pt_output.c	single-range and ToPA output
 */
#ifndef X86_TRACE_PT_H
#define X86_TRACE_PT_H

struct x86_trace;

/* CPUID leaf 0x14 */
struct pt_caps {
	uint32_t max_subleaf, ebx, ecx;
	uint32_t eax1, ebx1;
};

#define PT_EBX_CR3		BIT(0)
#define PT_EBX_PSB_CYC		BIT(1)
#define PT_EBX_RANGES		BIT(2)
#define PT_EBX_MTC		BIT(3)
#define PT_EBX_PTWRITE		BIT(4)
#define PT_EBX_POWER		BIT(5)
#define PT_EBX_PRESERVE		BIT(6)
#define PT_EBX_EVENT		BIT(7)
#define PT_EBX_NO_TNT		BIT(8)
#define PT_ECX_TOPA		BIT(0)
#define PT_ECX_MULTI_ENTRY	BIT(1)
#define PT_ECX_SINGLE_RANGE	BIT(2)
#define PT_ECX_LIP		BIT(31)

#define PT_CTL_TRACE		BIT_ULL(0)
#define PT_CTL_CYC		BIT_ULL(1)
#define PT_CTL_OS		BIT_ULL(2)
#define PT_CTL_USER		BIT_ULL(3)
#define PT_CTL_POWER		BIT_ULL(4)
#define PT_CTL_FUP_ON_PTW	BIT_ULL(5)
#define PT_CTL_CR3		BIT_ULL(7)
#define PT_CTL_TOPA		BIT_ULL(8)
#define PT_CTL_MTC		BIT_ULL(9)
#define PT_CTL_TSC		BIT_ULL(10)
#define PT_CTL_NO_RETC		BIT_ULL(11)
#define PT_CTL_PTW		BIT_ULL(12)
#define PT_CTL_BRANCH		BIT_ULL(13)
#define PT_CTL_EVENT		BIT_ULL(31)
#define PT_CTL_NO_TNT		BIT_ULL(55)
#define PT_CTL_PRESERVE		BIT_ULL(56)

/* Fields of four bits, by their lowest. */
#define PT_CTL_MTC_FREQ		14
#define PT_CTL_CYC_THRESH	19
#define PT_CTL_PSB_FREQ		24
#define PT_CTL_RANGE(n)		(32 + 4 * (n))
#define pt_field(ctl, field)	extract64(ctl, field, 4)

#define PT_RANGES		4
#define PT_RANGE_FILTER		1
#define PT_RANGE_STOP		2

#define PT_STATUS_ERROR		BIT_ULL(4)
#define PT_STATUS_STOPPED	BIT_ULL(5)
#define PT_STATUS_PEND_PSB	BIT_ULL(6)
#define PT_STATUS_PEND_PMI	BIT_ULL(7)

#define PT_RETURN_STACK		64
#define PT_MAX_PACKET		16

/* The low bits of the header of a packet with an IP. */
enum pt_ip_packet {
	PT_TIP_PGD = 0x01,
	PT_TIP = 0x0d,
	PT_TIP_PGE = 0x11,
	PT_FUP = 0x1d,
};

/* A far transfer; the values are the types of CFE packets. */
enum pt_far_type {
	PT_FAR_PLAIN = 0,
	PT_FAR_INTERRUPT = 1,
	PT_FAR_IRET = 2,
	PT_FAR_SMI = 3,
	PT_FAR_RSM = 4,
	PT_FAR_SIPI = 5,
	PT_FAR_INIT = 6,
	PT_FAR_VM_ENTRY = 7,
	PT_FAR_VM_EXIT = 8,
	PT_FAR_SHUTDOWN = 10,
};

struct pt_far {
	enum pt_far_type type;
	uint8_t vector;
	bool page_fault;
	uint64_t from, to;
};

struct pt_output {
	/* The MSRs. While tracing, the fields below are ahead of them. */
	uint64_t base_msr, mask_ptrs_msr;

	uint64_t table, entry;
	uint32_t index;
	uint64_t region, size, offset;
	uint8_t *host;			/* the region, if all of it is plain RAM */
	uint64_t plain_end;		/* below this offset, a byte needs only storing */
	uint64_t logged;		/* the offset up to which the log has the writes */
	bool signalled;			/* the region's PMI has been raised */

	uint8_t held[64];
	unsigned int held_size;
};

struct pt_encoder {
	uint64_t last_ip;
	bool last_ip_unknown;		/* to some decoder, so send the next IP whole */
	uint64_t tnt;			/* results not yet sent, below a stop bit */
	uint64_t tnt_full;		/* its least value when it has to go */
	uint8_t deferred[64];		/* TIPs that wait for it */
	unsigned int deferred_size;

	uint64_t returns[PT_RETURN_STACK];
	unsigned int return_top, return_depth;

	uint32_t until_overflow;	/* in packets; 0 is never */
	uint32_t overflow_left;		/* in operations; packets are dropped meanwhile */
};

struct pt {
	const struct pt_caps *caps;
	uint64_t ctl, cr3_match, ranges[PT_RANGES][2];
	uint64_t status;		/* without the enables and the byte count */
	uint32_t byte_count, psb_period;

	bool started;			/* the last rise of TraceEn has taken effect */
	bool trigger_en, context_en, filter_en;
	bool has_ranges;
	bool asleep;
	bool parked;			/* INIT has sent its FUP, and SIPI will send the TIP */
	bool resume_after_smm;
	int mode;			/* the last MODE.Exec payload, or -1 */
	uint64_t cr3;			/* as of the last operation */

	uint64_t now, next_mtc, last_cyc;
	uint64_t mtc_period;		/* the crystal's count, shifted by MTCFreq */
	uint64_t told_period;		/* the last that was not lost in an overflow */
	uint64_t timer_tsc;		/* when the timer of pt_timer.c fires, or 0 */

	struct pt_encoder encoder;
	struct pt_output output;
};

/* pt_msr.c */
void pt_reset(struct pt *pt, bool cold);
enum x86_trace_access pt_rdmsr(struct pt *pt, uint32_t msr, uint64_t *value);
enum x86_trace_access pt_wrmsr(struct pt *pt, uint32_t msr, uint64_t value, uint64_t ip);

/* pt_enable.c */
void pt_start(struct pt *pt, uint64_t from, uint64_t next);
void pt_stop(struct pt *pt, uint64_t ip);
void pt_smi(struct pt *pt, uint64_t ip);
void pt_rsm(struct pt *pt, uint64_t to);

/* pt_near.c and pt_far.c. These need TriggerEn. */
void pt_near(struct pt *pt, enum x86_trace_near kind, uint64_t from, uint64_t next, uint64_t to);
void pt_far(struct pt *pt, const struct pt_far *far);
void pt_shutdown(struct pt *pt, uint64_t ip);
void pt_write_cr3(struct pt *pt, uint64_t from, uint64_t next);
void pt_write_if(struct pt *pt, uint64_t from, uint64_t next);
void pt_load_vmcs(struct pt *pt, uint64_t vmcs, uint64_t ip);
void pt_leave_side(struct pt *pt, uint64_t ip);
void pt_ptwrite(struct pt *pt, uint64_t ip, uint64_t payload, unsigned int size);
void pt_sleep(struct pt *pt, uint64_t ip, bool mwait);

/* pt_timer.c */
void pt_create_timer(struct x86_trace *t);
void pt_set_timer(struct pt *pt);

/* pt_time.c */
uint64_t pt_mtc_time(struct pt *pt, uint64_t period);
void pt_skip_mtcs(struct pt *pt);
void pt_time_start(struct pt *pt);
void pt_send_mtc(struct pt *pt);
void pt_send_cyc(struct pt *pt);
void pt_send_clocks(struct pt *pt);

/* pt_packet.c */
void pt_encoder_start(struct pt *pt);
void pt_send(struct pt *pt, uint32_t header, unsigned int header_size, uint64_t payload,
	     unsigned int payload_size);
void pt_send_ip(struct pt *pt, enum pt_ip_packet packet, uint64_t ip);
void pt_send_whole_ip(struct pt *pt, enum pt_ip_packet packet, uint64_t ip);
bool pt_defer_tip(struct pt *pt, uint64_t ip);
void pt_send_psb(struct pt *pt);
void pt_send_ovf(struct pt *pt);
void pt_send_filler(struct pt *pt);
void pt_flush_tnt(struct pt *pt);

/* pt_output.c */
void pt_output_start(struct pt *pt);
void pt_output_stop(struct pt *pt);
void pt_output_update_msrs(struct pt *pt);
uint64_t pt_output_room(struct pt *pt);
void pt_output_slowly(struct pt *pt, const uint8_t *bytes, unsigned int size);
void pt_halt(struct pt *pt, uint64_t status);

static inline void pt_output(struct pt *pt, const uint8_t *bytes, unsigned int size)
{
	struct pt_output *out = &pt->output;

	if (likely(out->offset + size < out->plain_end)) {
		memcpy(out->host + out->offset, bytes, size);
		out->offset += size;
	} else {
		pt_output_slowly(pt, bytes, size);
	}
}

#endif
