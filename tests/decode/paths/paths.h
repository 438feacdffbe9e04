/* SPDX-License-Identifier: GPL-2.0 */
/* A random program, a random path through it, and one of the many legal traces of that path. */
#ifndef PATHS_H
#define PATHS_H

#include "lib/base/base.h"
#include "lib/flow/flow.h"

#define NR_REGIONS	5
#define REGION_INSNS	300
#define NR_INSNS	(NR_REGIONS * REGION_INSNS)
#define SITE		0	/* the instruction at which the CPU patches code */
#define PATCH_SIZE	5

enum action {
	DO_PLAIN,
	DO_MOV_CR3,
	DO_CONDITIONAL,
	DO_JUMP,
	DO_CALL,
	DO_INDIRECT_JUMP,
	DO_INDIRECT_CALL,
	DO_RETURN,
	DO_FAR,
	DO_INT3,
	DO_SWITCH,	/* a NOP or, once patched, a jump */
};

/* @target is the index of another. Jumps and calls lead forwards, so every loop is traced. */
struct insn {
	u64 addr;
	unsigned int size;
	unsigned int bits;
	enum action action;
	unsigned int target;
	bool patched;
};

struct region {
	u64 addr;
	size_t size;
	u8 bytes[REGION_INSNS * 10];
};

struct program {
	struct insn insns[NR_INSNS];
	struct region regions[NR_REGIONS];
};

/* An instruction that ran, and when; or, with no address, a gap. */
struct step {
	u64 addr;
	u64 tsc;
};

struct trace {
	struct pt_stream stream;
	u64 packets[NR_PACKET_TYPES];
	struct step *steps;
	size_t nr_steps;
	struct code_change *changes;
	size_t nr_changes;
	struct arena arena;
};

extern u64 random_state;

static inline u64 below(u64 limit)
{
	random_state = random_state * 6364136223846793005 + 1442695040888963407;
	return (random_state >> 33) % limit;
}

static inline bool one_in(u64 n)
{
	return n && !below(n);
}

void program_draw(struct program *program);
size_t program_read(void *program, u64 cr3, u64 addr, void *buf, size_t size);
/* Turn a DO_SWITCH from one of its forms to the other. */
void program_flip(struct program *program, struct insn *insn);

/* Run @program for about @size bytes of trace. It is left as it was patched last. */
void trace_draw(struct trace *trace, struct program *program, size_t size);
void trace_free(struct trace *trace);

#endif
