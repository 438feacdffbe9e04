/* SPDX-License-Identifier: GPL-2.0 */
/* The state of the traced CPU, as MODE.Exec, PIP and CBR packets give it. */
#ifndef PTLOG_FLOW_CPU_STATE_H
#define PTLOG_FLOW_CPU_STATE_H

#include "lib/flow/event.h"
#include "lib/program/code.h"

/**
 * struct cpu_values - the part of the state whose changes are events
 * @cr3: the host's CR3
 * @ratio: the ratio of the core's clock to the bus's
 * @irqs_on: RFLAGS.IF
 */
struct cpu_values {
	u64 cr3;
	unsigned int ratio;
	bool irqs_on;
};

/**
 * struct cpu_state - what the packets so far say of the CPU
 * @bits: the size of an address in the code that runs: 16, 32 or 64
 * @guest: the CPU is in VMX non-root operation
 * @code_cr3: the CR3 by which to look for a program's code. It is @now.cr3, or
 *	STALE_CR3 if that address space had other code then than the image shows.
 * @now: the current values
 * @reported: the values that the reader of the events knows
 */
struct cpu_state {
	unsigned int bits;
	bool guest;
	u64 code_cr3;
	struct cpu_values now;
	struct cpu_values reported;
};

static inline void cpu_state_init(struct cpu_state *cpu)
{
	*cpu = (struct cpu_state){ .bits = 64 };
}

/* @mode is the payload of a MODE.Exec packet. */
void cpu_state_set_mode(struct cpu_state *cpu, u8 mode);
/* @pip is the payload of a PIP packet that was written at @tsc. */
void cpu_state_set_pip(struct cpu_state *cpu, u64 pip, const struct code_source *code, u64 tsc);

static inline void cpu_state_set_ratio(struct cpu_state *cpu, unsigned int ratio)
{
	cpu->now.ratio = ratio;
}

/* Describe in @event a change that is not reported yet, and count it as reported. False if none. */
bool cpu_state_next_change(struct cpu_state *cpu, struct flow_event *event);

static inline void cpu_state_mark_reported(struct cpu_state *cpu)
{
	cpu->reported = cpu->now;
}

#endif
