/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions that a trace has run, each decoded once. */
#ifndef PTLOG_VALUES_INSN_H
#define PTLOG_VALUES_INSN_H

#include "lib/calls/function.h"
#include "lib/flow/flow.h"
#include "lib/x86/form.h"

/**
 * struct insn - an instruction in one version of the code
 * @form: what it does
 * @code: its bytes
 * @next: the one after it in memory, once that has been asked for
 * @cr3: as in &flow_event.run
 * @version: likewise
 * @flags: FLOW_CODE32 or FLOW_CODE16, if it is such code
 * @number: its index in &insns.all
 * @moves_gs: its function gives the CPU another base for GS
 */
struct insn {
	struct form form;
	u8 code[INSN_MAX];
	struct insn *next;
	u64 cr3;
	u32 version;
	u16 flags;
	u32 number;
	bool moves_gs;
};

/**
 * struct insns - a table of them
 * @decoder: has their bytes
 * @gs_mover: the function that gives a CPU another base for GS, or NULL
 * @by_address: all of them
 * @all: the same, by number
 * @nr: how many there are
 * @arena: their memory
 */
struct insns {
	struct decoder *decoder;
	const struct symbol *gs_mover;
	struct hash_table by_address;
	struct insn **all;
	size_t nr;
	struct arena arena;
};

/* The instruction at @ip in @run, an event of FLOW_BLOCKS. */
struct insn *insn_at(struct insns *insns, const struct flow_event *run, u64 ip);
/* The instruction at @ip as it was at @tsc, for one that did not run. */
struct insn *insn_at_time(struct insns *insns, u64 tsc, u64 ip);
/* A new one, from the @len bytes at @code. */
struct insn *insn_new(struct insns *insns, const u8 *code, size_t len, u64 ip, u16 flags);
struct insn *insn_find_next(struct insns *insns, struct insn *insn);
void insns_free(struct insns *insns);

static inline struct insn *insn_next(struct insns *insns, struct insn *insn)
{
	return likely(insn->next) ? insn->next : insn_find_next(insns, insn);
}

#endif
