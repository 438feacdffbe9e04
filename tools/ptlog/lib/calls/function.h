/* SPDX-License-Identifier: GPL-2.0 */
/* Symbols, with what a call stack has to know about them. */
#ifndef PTLOG_CALLS_FUNCTION_H
#define PTLOG_CALLS_FUNCTION_H

#include "lib/base/out.h"
#include "lib/input/input.h"

enum role {
	ROLE_PLAIN,
	ROLE_THUNK,		/* passes a branch on, and is no function of its own */
	ROLE_RETPOLINE,		/* a thunk whose RET is an indirect branch */
	ROLE_RETURN_HOOK,	/* a tracer has put it in place of a return address */
	ROLE_TRACER,		/* may return to a live patch, or for the function that called it */
	ROLE_SWITCH,		/* is entered by one task and returns to another */
	ROLE_INTERRUPT,		/* where an interrupt or exception enters the kernel */
	ROLE_SYSCALL,		/* where a system call does */
	ROLE_GUEST_ENTRY,	/* turns the trace off for a virtual machine */
	ROLE_GUEST_EXIT,	/* turns it on again, for the same caller */
	ROLE_START,		/* the first code of a task or a program */
};

/**
 * struct function - a symbol that the trace has reached
 * @symbol: which
 * @module: that of @symbol
 * @addr: likewise
 * @size: likewise. Each branch needs these three, and is spared a cache miss.
 * @name_len: the length of @name
 * @name: that of @symbol, demangled
 * @label: "name" or "name [module]", as an oops writes it
 * @label_len: its length
 * @role: an &enum role
 * @whole: the function of which this is the cold part, or else itself
 * @table: the one that it is in
 */
struct function {
	const struct symbol *symbol;
	const struct module *module;
	u64 addr;
	u32 size;
	u32 name_len;
	const char *name;
	const char *label;
	u32 label_len;
	u8 role;
	const struct function *whole;
	struct functions *table;
};

/* A product with this has well-mixed upper bits, which makes a hash. */
#define GOLDEN_RATIO		0x9e3779b97f4a7c15ULL
#define FUNCTION_CACHE_BITS	14

/**
 * struct functions - the functions of an input
 * @in: the input
 * @all: one for each symbol, filled when it is first met
 * @arena: their names and labels, and the sites
 * @sites: a hash table for site_at(), with at least twice the room
 * @site_bits: it has 1 << @site_bits slots
 * @nr_sites: how many are taken
 * @scratch: for site_print()
 * @cache: recent answers, by a hash of the address; NULL if no function ever held it
 */
struct functions {
	const struct input *in;
	struct function *all;
	struct arena arena;
	struct site **sites;
	unsigned int site_bits;
	size_t nr_sites;
	struct out scratch;
	struct {
		u64 addr;
		const struct function *function;
	} cache[1 << FUNCTION_CACHE_BITS];
};

struct functions *functions_new(const struct input *in);
void functions_free(struct functions *table);

/* The function that held @addr at @tsc, or NULL. */
const struct function *function_at(struct functions *table, u64 cr3, u64 addr, u64 tsc);

/* A dense key below &symbols.nr. */
static inline size_t function_index(const struct functions *table, const struct function *fn)
{
	return fn - table->all;
}

static inline enum role role_of(const struct function *fn)
{
	return fn ? fn->role : ROLE_PLAIN;
}

static inline bool function_holds(const struct function *fn, u64 addr)
{
	return fn && addr - fn->addr < fn->size;
}

/* A call may also land in the padding before the function, where call depth is counted. */
static inline bool function_begins_at(const struct function *fn, u64 addr)
{
	return fn && addr <= fn->addr;
}

static inline bool same_function(const struct function *a, const struct function *b)
{
	return a && b && a->whole == b->whole;
}

static inline const struct module *module_of(const struct function *fn)
{
	return fn ? fn->module : NULL;
}

/* Whether its name fits one of the shell patterns in @patterns, which ends with NULL. */
bool function_matches(const struct function *fn, const char *const *patterns);

#endif
