/* SPDX-License-Identifier: GPL-2.0 */
/* Symbols, with what a call stack has to know about them. */
#ifndef PTLOG_CALLS_FUNCTION_H
#define PTLOG_CALLS_FUNCTION_H

#include "lib/base/hash_table.h"
#include "lib/base/out.h"
#include "lib/input/input.h"
#include "lib/linux/function_names.h"

/**
 * struct function - a symbol that the trace has reached
 * @symbol: its entry in the table of symbols
 * @module: that of @symbol
 * @addr: that of @symbol
 * @size: likewise. Each branch needs these three, and is spared a cache miss.
 * @name_len: the length of @name
 * @name: that of @symbol, demangled
 * @label: "name" or "name [module]", as an oops writes it
 * @label_len: its length
 * @role: its &enum function_class, of those that change how a stack is followed; or FN_NONE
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

#define FUNCTION_CACHE_BITS	14

/**
 * struct functions - the functions of an input
 * @in: the input
 * @all: one for each symbol; NULL until it is first met
 * @arena: those, their names and labels, and the sites
 * @sites: for site_at(), by address
 * @has_source: one of them has source lines
 * @scratch: for site_print()
 * @cache: recent answers, by a hash of the address; NULL if no function ever held it
 */
struct functions {
	const struct input *in;
	struct function **all;
	struct arena arena;
	struct hash_table sites;
	bool has_source;
	struct out scratch;
	struct {
		u64 addr;
		const struct function *function;
	} cache[1 << FUNCTION_CACHE_BITS];
};

struct functions *functions_new(const struct input *in);
void functions_free(struct functions *table);

const struct function *function_of(struct functions *table, const struct symbol *symbol);
/* The function that held @addr at @tsc, or NULL. */
const struct function *function_at(struct functions *table, u64 cr3, u64 addr, u64 tsc);

/* A dense key below &symbols.nr. */
static inline size_t function_index(const struct functions *table, const struct function *fn)
{
	return fn->symbol - table->in->program.symbols.all;
}

static inline enum function_class role_of(const struct function *fn)
{
	return fn ? fn->role : FN_NONE;
}

/* The register through which @fn branches if it is a retpoline; else X86_NO_REGISTER. */
static inline enum x86_register thunk_register(const struct function *fn)
{
	return role_of(fn) == FN_RETPOLINE ? retpoline_register(fn->symbol->name) : X86_NO_REGISTER;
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

static inline bool function_is(const struct function *fn, enum function_class class)
{
	return fn && name_in_class(fn->symbol->name, class);
}

#endif
