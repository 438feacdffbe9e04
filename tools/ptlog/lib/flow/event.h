/* SPDX-License-Identifier: GPL-2.0 */
/* The events that the decoder gives, for PT and for BTS alike. */
#ifndef PTLOG_FLOW_EVENT_H
#define PTLOG_FLOW_EVENT_H

#include "lib/source/packet.h"

enum flow_kind {
	/* The instruction at @from, of @size bytes, ran, and the next one is at @to. */
	FLOW_RUN,		/* no branch: a run was cut short; @from is its last instruction */
	FLOW_NOT_TAKEN,
	FLOW_TAKEN,
	FLOW_JUMP,
	FLOW_CALL,		/* it should return to @from + @size */
	FLOW_RETURN,
	FLOW_FAR_CALL,		/* SYSCALL, SYSENTER, a far CALL */
	FLOW_FAR_RETURN,	/* SYSRET, SYSEXIT, a far RET */
	FLOW_IRET,
	FLOW_FAR_JUMP,		/* also VMLAUNCH and VMRESUME */

	/* An interrupt or exception took the CPU to @to; the instruction at @from had not run. */
	FLOW_INTERRUPT,
	/* A branch of unknown kind went to @to. PT without TNT and BTS without code give these. */
	FLOW_TARGET,
	/* Decoding starts, or starts again after a gap, at @to. */
	FLOW_SYNC,
	/* Tracing came on at @to, as when a kernel-only trace leaves user mode. */
	FLOW_ENABLE,
	/* Tracing went off before @from ran. If @from is 0, the branch just before ended it. */
	FLOW_DISABLE,
	/* Something is missing after @from. A FLOW_SYNC or FLOW_ENABLE tells where it goes on. */
	FLOW_GAP,

	/* Status events do not move the flow. @from is their address, if the trace has it. */
	FLOW_PAGING,		/* CR3 became @value */
	FLOW_EVENT,		/* any other event of Event Trace, as @event describes it */
	FLOW_IRQ_FLAG,		/* RFLAGS.IF became @value */
	FLOW_TSX,		/* a transaction began (@value 1) or was committed (0) */
	FLOW_PTWRITE,		/* PTWRITE wrote @value */
	FLOW_SLEEP,		/* the core entered C-state @value */
	FLOW_WAKE,		/* it woke; @value has the reason bits of PWRX */
	FLOW_FREQUENCY,		/* the core-to-bus ratio changed to @value */
	FLOW_STOP,		/* a TraceStop range was hit */
	NR_FLOW_KINDS
};

#define FLOW_INDIRECT	0x001	/* a jump or call through a register or memory */
#define FLOW_SOFTWARE	0x002	/* FLOW_INTERRUPT: @from is an INT or INT3, of @size, and did run */
#define FLOW_ABORT	0x004	/* FLOW_INTERRUPT: a transaction was aborted */
#define FLOW_SPINNING	0x008	/* @from is in a loop that writes no packets, such as "jmp ." */
#define FLOW_VECTOR	0x010	/* @event.vector is valid */
#define FLOW_ADDRESS	0x020	/* @event.address is valid */
#define FLOW_EXIT_INFO	0x040	/* @event.exit_reason is valid; .address is the qualification */
#define FLOW_UNSURE	0x080	/* code was being patched, and more than one version fits */
#define FLOW_CODE32	0x100	/* @run is 32-bit code */
#define FLOW_CODE16	0x200	/* @run is 16-bit code */
#define FLOW_UNCLOSED	0x400	/* FLOW_GAP: it goes on to the end of what was decoded */
#define FLOW_OUT	0x800	/* @to is 0 because it is not traced, not because it is NULL */

/**
 * struct flow_event - one step of a CPU
 * @from: the address at which it happened, such as that of a branch; 0 if unknown
 * @to: the address at which the CPU went on; 0 if that is unknown or not traced
 * @tsc: the time, as closely as the trace gives it; 0 if it gives none
 * @insns: how many instructions ran since the previous event, this one's included
 * @kind: an &enum flow_kind, which says what the other fields mean
 * @size: the length of the instruction at @from, if it ran
 * @flags: FLOW_INDIRECT and so on
 * @run: valid at FLOW_BLOCKS if @insns is not 0. The instructions lie in a row, from
 *	@run.start to @from. The other members tell decoder_read() which code that was.
 * @event: FLOW_INTERRUPT and FLOW_EVENT: what Event Trace adds. @event.type is an
 *	&enum cfe_type, or 0 without Event Trace.
 * @gap: FLOW_GAP: its &enum gap_cause, the bytes of the stream that it covers, and
 *	the TSC at its end. For GAP_NO_CODE @from is the address that has no code.
 * @value: the number that a status event carries, such as the new CR3
 */
struct flow_event {
	u64 from;
	u64 to;
	u64 tsc;
	u32 insns;
	u8 kind;
	u8 size;
	u16 flags;
	union {
		struct {
			u64 start;
			u64 cr3;
			u32 version;
		} run;
		struct {
			u64 address;
			u32 exit_reason;
			u8 type;
			u8 vector;
		} event;
		struct {
			u64 offset;
			u64 end_tsc;
			u64 bytes : 56;
			u64 cause : 8;
		} gap;
		u64 value;
	};
};

/* Whether an instruction ran at @event->from and ended the event's run. */
static inline bool flow_is_insn(const struct flow_event *event)
{
	return event->kind <= FLOW_FAR_JUMP;
}

/* Address 0 is otherwise "unknown", but a call through a null pointer does go there. */
static inline bool flow_has_source(const struct flow_event *event)
{
	return event->from || event->kind == FLOW_INTERRUPT;
}

static inline bool flow_has_target(const struct flow_event *event)
{
	return event->kind <= FLOW_ENABLE && !(event->flags & FLOW_OUT);
}

static inline bool flow_has_value(const struct flow_event *event)
{
	return event->kind >= FLOW_PAGING && event->kind != FLOW_EVENT && event->kind != FLOW_STOP;
}

/* At FLOW_BLOCKS: returns the CR3 of @event, given the @cr3 of the event before it. */
static inline u64 flow_cr3(const struct flow_event *event, u64 cr3)
{
	if (event->kind == FLOW_PAGING)
		return event->value;
	return event->insns && event->run.cr3 ? event->run.cr3 : cr3;
}

/* A word for JSON and listings, such as "call". */
const char *flow_kind_name(enum flow_kind kind);

#endif
