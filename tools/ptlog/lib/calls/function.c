// SPDX-License-Identifier: GPL-2.0
/* Finds the function at an address, and tells its role from its name. */
#include "lib/calls/function.h"
#include "lib/program/demangle.h"

static enum function_class find_role(const struct function *fn)
{
	static const u8 roles[] = {
		FN_THUNK, FN_RETPOLINE, FN_RETURN_HOOK, FN_TRACER, FN_SWITCH, FN_INTERRUPT,
		FN_SYSCALL, FN_GUEST_ENTRY, FN_GUEST_EXIT, FN_START,
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (function_is(fn, roles[i]))
			return roles[i];
	return FN_NONE;
}

/* The compiler moves the unlikely paths of "name" to "name.cold". */
static const struct function *find_whole(struct functions *table, const struct function *part)
{
	const char *name = part->symbol->name, *suffix = strstr(name, ".cold");
	const struct symbol *symbol = NULL;
	char *stem;

	if (!suffix)
		return part;
	stem = xasprintf("%.*s", (int)(suffix - name), name);
	do {
		symbol = symbols_named(&table->in->program.symbols, stem, symbol);
	} while (symbol && symbol->module != part->symbol->module);
	free(stem);
	return symbol ? function_of(table, symbol) : part;
}

const struct function *function_of(struct functions *table, const struct symbol *symbol)
{
	size_t index = symbol - table->in->program.symbols.all;
	struct function *fn = table->all[index];

	if (fn)
		return fn;
	fn = arena_alloc(&table->arena, sizeof(*fn));
	table->all[index] = fn;
	fn->table = table;
	fn->symbol = symbol;
	fn->module = symbol->module;
	fn->addr = symbol->addr;
	fn->size = symbol->size;
	fn->name = demangle(table->in->program.demangler, symbol->name);
	fn->name_len = strlen(fn->name);
	fn->label = fn->name;
	if (symbol->module) {
		char *label = xasprintf("%s [%s]", fn->name, symbol->module->name);

		fn->label = arena_strdup(&table->arena, label);
		free(label);
	}
	fn->label_len = strlen(fn->label);
	fn->role = find_role(fn);
	fn->whole = find_whole(table, fn);
	return fn;
}

static bool still_there(const struct module *module, u64 cr3, u64 tsc)
{
	if (!module)
		return true;
	if (module->cr3 && module->cr3 != cr3)
		return false;
	return tsc ? tsc >= module->from && (!module->until || tsc < module->until) :
		     !module->until;
}

static noinline const struct function *look_up(struct functions *table, size_t slot, u64 cr3,
					       u64 addr, u64 tsc)
{
	const struct symbol *symbol = input_symbol(table->in, cr3, addr, tsc);

	if (symbol && name_in_class(symbol->name, FN_PADDING))
		symbol = input_symbol(table->in, cr3, symbol->addr + symbol->size, tsc) ?: symbol;
	/* Another address space may have one there. */
	if (!symbol && table->in->program.code.per_cr3 && !is_kernel_address(addr))
		return NULL;
	table->cache[slot].addr = addr;
	table->cache[slot].function = symbol ? function_of(table, symbol) : NULL;
	return table->cache[slot].function;
}

const struct function *function_at(struct functions *table, u64 cr3, u64 addr, u64 tsc)
{
	size_t slot = hash_u64(addr, FUNCTION_CACHE_BITS);
	const struct function *fn = table->cache[slot].function;

	if (likely(table->cache[slot].addr == addr && still_there(module_of(fn), cr3, tsc)))
		return fn;
	return look_up(table, slot, cr3, addr, tsc);
}

struct functions *functions_new(const struct input *in)
{
	struct functions *table = xcalloc(1, sizeof(*table));

	table->in = in;
	out_init(&table->scratch, -1);
	table->all = xcalloc(in->program.symbols.nr + 1, sizeof(*table->all));
	return table;
}

void functions_free(struct functions *table)
{
	arena_free(&table->arena);
	out_free(&table->scratch);
	hash_table_free(&table->sites);
	free(table->all);
	free(table);
}
