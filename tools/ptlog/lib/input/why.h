/* SPDX-License-Identifier: GPL-2.0 */
/* The history of one value, as plain data. lib/causes/why.h finds it, and a saved trace has it. */
#ifndef PTLOG_INPUT_WHY_H
#define PTLOG_INPUT_WHY_H

#include "lib/input/input.h"
#include "lib/x86/disasm.h"

#define WHY_TEXT_MAX	224

enum why_kind {
	WHY_USE,	/* the instruction that failed, or the test that led to the failure */
	WHY_LOAD,
	WHY_STORE,
	WHY_MOVE,	/* from one register to another, or of a constant to one */
	WHY_COMPUTE,
	WHY_COPY,	/* of a whole buffer */
	NR_WHY_KINDS
};

/* Why a history goes no further. */
enum why_end {
	WHY_END_CONSTANT,	/* the last step has it in its code, or from read-only memory */
	WHY_END_USER,		/* it came from a register or the memory of user mode */
	WHY_END_OLDER,		/* the trace begins after it was made, for all that was found */
	WHY_END_GAP,		/* it comes out of a gap */
	WHY_END_MACHINE,	/* from a device, or an instruction that is not modelled */
	WHY_END_FLAGS,		/* it is the outcome of a comparison */
	WHY_END_NO_ADDRESS,	/* it was loaded from an address that is unknown */
	WHY_END_UNSEEN,		/* memory has changed by a store that was not found */
	WHY_END_STEPS,		/* there are more steps than were asked for */
	WHY_END_BUDGET,		/* the search was cut short */
	NR_WHY_ENDS
};

/**
 * struct why_word - a value or an address
 * @value: valid unless @certainty is 0
 * @certainty: an &enum certainty: 0 unknown, 1 assumed, 2 proven
 * @is_private: it may be a user's secret, so it and @name must stay out of what is shared
 * @is_withheld: it is private, and was left out of the saved trace
 * @name: what it is or points to, or ""
 */
struct why_word {
	u64 value;
	u8 certainty;
	bool is_private;
	bool is_withheld;
	char name[WHY_TEXT_MAX];
};

/**
 * struct why_step - an instruction that the value has passed through
 * @kind: an &enum why_kind
 * @cpu: where it ran
 * @task: for whom, if @has_task
 * @has_task: that is known
 * @is_tie: the clock cannot tell that it came before the step above, which ran on another CPU
 * @tsc: when; 0 if that is unknown
 * @ip: its address
 * @text: the instruction in Intel's syntax
 * @value: the value as it left the instruction. It is no surer than the way from the first step.
 * @has_memory: the value was loaded from memory or stored there
 * @memory: where
 * @member: what that is part of, such as "struct request.done"; or ""
 */
struct why_step {
	u8 kind;
	int cpu;
	struct ptlog_task task;
	bool has_task;
	bool is_tie;
	u64 tsc;
	u64 ip;
	char text[DISASM_MAX];
	struct why_word value;
	bool has_memory;
	struct why_word memory;
	char member[WHY_TEXT_MAX];
};

/**
 * struct why - a history
 * @subject: what it is of, such as "the target of the call"; it has no values in it
 * @steps: newest first
 * @nr_steps: the number of elements in @steps
 * @end: an &enum why_end
 * @insns: how many instructions were analysed
 * @oldest_tsc: the time of the oldest of them, or 0
 */
struct why {
	char subject[WHY_TEXT_MAX];
	struct why_step *steps;
	size_t nr_steps;
	u8 end;
	u64 insns;
	u64 oldest_tsc;
};

/**
 * struct saved_history - the outcome of a plain "ptlog why", when a trace was saved
 * @why: the history
 * @error: why there is none; its code is NULL if there is one
 */
struct saved_history {
	struct why why;
	struct error error;
};

#endif
