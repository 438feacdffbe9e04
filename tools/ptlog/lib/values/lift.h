/* SPDX-License-Identifier: GPL-2.0 */
/* What instructions and interrupts do to registers and memory, as nodes of a graph. */
#ifndef PTLOG_VALUES_LIFT_H
#define PTLOG_VALUES_LIFT_H

#include "lib/values/flags.h"

/* The base of GS is followed like one more register. */
#define REG_GS		NR_REGISTERS
#define NR_FOLLOWED	(NR_REGISTERS + 1)

/**
 * struct cpu - a CPU's registers at one point of the trace
 * @regs: by &enum x86_register, and REG_GS
 * @flags: the arithmetic flags
 * @std_ip: the last STD that ran. String instructions just after it go backwards.
 */
struct cpu {
	struct ref regs[NR_FOLLOWED];
	struct flags flags;
	u64 std_ip;
};

/**
 * struct outcome - what the trace says of a branch
 * @is_known: it says anything
 * @taken: for a conditional branch, whether it was
 * @target: for an indirect one, where it went
 */
struct outcome {
	bool is_known;
	bool taken;
	u64 target;
};

/* How a CPU enters the handler of an interrupt or exception. */
enum frame_kind {
	FRAME_ELSEWHERE,	/* on another stack, or in a way that is not known */
	FRAME_PLAIN,		/* on the same stack */
	FRAME_ERROR_CODE,	/* likewise, and it pushes an error code */
};

/* The caller of each of these has made room in @graph. */
void lift_instruction(struct graph *graph, struct cpu *cpu, const struct form *form,
		      const struct outcome *outcome);
/* The REP instruction @form was interrupted, after any number of its rounds. */
void lift_unfinished(struct graph *graph, struct cpu *cpu, const struct form *form);
/* @resume is the address that the handler should return to. */
void lift_interrupt(struct graph *graph, struct cpu *cpu, enum frame_kind frame, u64 resume);
/* The registers in @mask, and the flags, get new values from @origin. */
void lift_unknown(struct graph *graph, struct cpu *cpu, unsigned int mask, enum origin origin);

#endif
