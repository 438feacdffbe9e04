/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a function does to locks, read from its code. Every path is followed with symbolic
 * values. Paths are kept apart as long as they hold different locks, so that the result of a
 * trylock, or a flag that says "locked", decides the branches after it.
 */
#ifndef PTLOG_CAUSES_ROUTINE_H
#define PTLOG_CAUSES_ROUTINE_H

#include "lib/calls/function.h"
#include "lib/values/abi.h"

#define MAX_SPILLS	16
#define MAX_HELD	6
#define MAX_OUTCOMES	4
#define MAX_VARIANTS	8
#define NO_BLOCK	UINT32_MAX

/* @base plus @offset. With no @base it is a constant. */
struct expr {
	const struct term *base;
	s64 offset;
};

enum term_kind {
	TERM_ENTRY,	/* the register @id when the function was entered */
	TERM_LOAD,	/* the word at @address */
	TERM_RESULT,	/* what the instruction at @ip has left in the register @id */
	TERM_MERGE,	/* the register or the spill @id at @ip, where paths meet */
};

/* Equal terms have the same address. */
struct term {
	enum term_kind kind;
	s64 id;
	u64 ip;
	struct expr address;
};

/**
 * struct sync_site - a call that does something to a lock, a completion or a wait queue
 * @ip: the call
 * @does: what
 * @object: to which
 * @routine: the one that it is in
 * @inner: if it calls a function that does this further in, the site there; else NULL
 * @released: some path through @routine releases what it takes, or has taken what it releases
 * @kept: some path returns with that lock
 * @kept_on_error: and may return something other than 0
 * @handed_over: a caller of @routine releases that lock
 * @next: the next site of @routine
 */
struct sync_site {
	u64 ip;
	struct sync_function does;
	struct expr object;
	const struct routine *routine;
	struct sync_site *inner;
	bool released;
	bool kept;
	bool kept_on_error;
	bool handed_over;
	struct sync_site *next;
};

/* The locks that a path has taken and not released, oldest first. */
struct held_locks {
	unsigned int nr;
	struct held_lock {
		struct sync_site *site;
		struct expr lock;
	} all[MAX_HELD];
};

/**
 * struct path_state - what is known on some of the paths to an instruction
 * @regs: the registers
 * @spills: words on the stack, by their offset from the stack pointer at the entry
 * @nr_spills: the number of elements in @spills
 * @compared: the flags are those of the constant @left less the constant @right
 * @left: extended by its sign
 * @right: likewise
 * @held: the locks, which are the same on all these paths
 */
struct path_state {
	struct expr regs[NR_REGISTERS];
	struct spill {
		s64 offset;
		struct expr value;
	} spills[MAX_SPILLS];
	unsigned int nr_spills;
	bool compared;
	s64 left;
	s64 right;
	struct held_locks held;
};

/**
 * struct variant - the paths that enter a block with the same locks
 * @state: what they have in common
 * @edges: while the routine is being followed, the states that have arrived
 * @dirty: @state has changed since the block was last followed from it
 * @next: another of the same block
 */
struct variant {
	struct path_state state;
	struct path_edge *edges;
	bool dirty;
	struct variant *next;
};

/**
 * struct code_block - instructions of which only the last may be a branch or a call
 * @first: the index of the first in &routine.insns
 * @nr: how many there are
 * @next: the block that it may run on into, or NO_BLOCK
 * @taken: the block that it may jump to, or NO_BLOCK
 * @callee: the function that it calls or jumps to, if that is known
 * @calls: it ends in a call, or in a jump to another function
 * @returns: it may leave the routine, after any such jump
 * @variants: NULL if no path leads here
 */
struct code_block {
	u32 first;
	u32 nr;
	u32 next;
	u32 taken;
	const struct function *callee;
	bool calls;
	bool returns;
	struct variant *variants;
};

/* A way to return: with which locks, and with which value. A @result of -1 is unknown. */
struct outcome {
	struct held_locks held;
	s64 result;
};

/**
 * struct routine - a function with its cold part
 * @fn: the function
 * @insns: by address within each of the two parts
 * @nr_insns: the number of elements in @insns
 * @blocks: in the same order; the first is the entry
 * @nr_blocks: the number of elements in @blocks
 * @sites: a list
 * @outcomes: one for each set of locks that it can return with
 * @nr_outcomes: the number of elements in @outcomes
 * @sync: what @fn itself does, if it is one of the kernel's primitives; else NULL
 * @kinds: a bit for each &enum sync_kind that it or a close callee seems to use
 * @scanned: through how many levels of functions @kinds has been looked for
 * @decoded: so are @insns and @blocks
 * @followed: the rest is valid, or is being filled in
 * @complete: it has been
 */
struct routine {
	const struct function *fn;
	struct form *insns;
	size_t nr_insns;
	struct code_block *blocks;
	size_t nr_blocks;
	struct sync_site *sites;
	struct outcome outcomes[MAX_OUTCOMES];
	unsigned int nr_outcomes;
	const struct sync_function *sync;
	u32 kinds;
	u8 scanned;
	bool decoded;
	bool followed;
	bool complete;
};

/**
 * struct routines - those of an input
 * @in: the input
 * @functions: its functions
 * @by_function: the routines
 * @terms: the terms
 * @arena: both, with the sites and the variants
 * @spent: the work so far, in instructions. Beyond a limit, further functions seem empty.
 * @depth: how many routines are being followed
 */
struct routines {
	struct input *in;
	struct functions *functions;
	struct hash_table by_function;
	struct hash_table terms;
	struct arena arena;
	size_t spent;
	unsigned int depth;
};

#define MAX_ROUTINE_WORK	1000000

/* routine.c. The first only finds the record; the others fill in more of it. */
struct routine *routine_of(struct routines *routines, const struct function *fn);
u32 routine_kinds(struct routines *routines, const struct function *fn);
void routines_free(struct routines *routines);
/* Whether @callee is near enough to @caller to take or release a lock for it. */
bool is_close_callee(const struct function *caller, const struct function *callee);
/* The code of @fn without a cold part, to be freed. Returns its size. */
size_t function_code(struct routines *routines, const struct function *fn, u8 **code);

/* routine_blocks.c */
struct routine *routine_decoded(struct routines *routines, const struct function *fn);
/* The block that has the byte at @addr, or NULL. @insn gets the instruction. */
const struct code_block *block_at(const struct routine *routine, u64 addr,
				  const struct form **insn);
/* Whether a path leads from the end of @from to @to. With a @to of NULL: to a return. */
bool block_leads_to(const struct routine *routine, const struct code_block *from,
		    const struct code_block *to, const struct code_block *avoided);

/* routine_step.c */
struct expr expr_of(struct routines *routines, struct term term);
struct expr entry_value(struct routines *routines, enum x86_register reg);
struct expr address_in(struct routines *routines, const struct path_state *state,
		       const struct form *insn);
void state_step(struct routines *routines, struct path_state *state, const struct form *insn);
/* Makes the registers in @mask unknown. */
void state_forget(struct routines *routines, struct path_state *state, u64 ip, u32 mask);
/* Whether the branch @insn may be taken, or may be not taken. */
bool state_allows(const struct path_state *state, const struct form *insn, bool taken);

/* routine_flow.c */
struct routine *routine_followed(struct routines *routines, const struct function *fn);
/* Takes @state from the start of @block to just before @insn. */
void state_advance(struct routines *routines, const struct routine *routine,
		   const struct code_block *block, const struct form *insn,
		   struct path_state *state);

/* routine_calls.c. What the call that ends @block makes of @state: at least one state. */
unsigned int call_apply(struct routines *routines, struct routine *routine,
			const struct code_block *block, const struct path_state *state,
			struct path_state after[MAX_OUTCOMES]);
/* For an unlock that is inlined, and is only a store. */
void store_apply(struct routines *routines, struct path_state *state, const struct form *insn);

static inline bool same_expr(struct expr a, struct expr b)
{
	return a.base == b.base && a.offset == b.offset;
}

static inline const struct form *block_last(const struct routine *routine,
					    const struct code_block *block)
{
	return &routine->insns[block->first + block->nr - 1];
}

static inline struct expr expr_plus(struct expr expr, u64 offset)
{
	return (struct expr){ expr.base, expr.offset + offset };
}

#endif
