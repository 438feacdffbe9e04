// SPDX-License-Identifier: GPL-2.0
/* Finds the function at an address, and tells its role from its name. */
#include <fnmatch.h>

#include "lib/calls/function.h"
#include "lib/program/demangle.h"

#define PADDING_PREFIX	"__pfx_"

static const char *const retpolines[] = {
	"__x86_indirect_*", "__llvm_retpoline_*", NULL
};

static const char *const thunks[] = {
	"*_return_thunk", "srso_*safe_ret", "__SCT__*", "__static_call_return", "__fentry__",
	"*@plt", NULL
};

static const char *const return_hooks[] = {
	"return_to_handler", "arch_rethook_trampoline", NULL
};

static const char *const tracers[] = {
	"ftrace_trampoline", "ftrace_caller*", "ftrace_regs_caller*", "bpf_trampoline_*", NULL
};

static const char *const switches[] = { "__switch_to", NULL };

static const char *const interrupts[] = {
	"asm_exc_*", "asm_sysvec_*", "asm_*_interrupt", "*_entries_start",
	"early_idt_handler_array", NULL
};

static const char *const syscalls[] = {
	"entry_SYSCALL_64", "entry_SYS*_compat", "asm_int80_emulation", NULL
};

static const char *const guest_entries[] = { "intel_pt_guest_enter", NULL };

static const char *const guest_exits[] = { "intel_pt_guest_exit", NULL };

static const char *const starts[] = { "ret_from_fork_asm", "_start", NULL };

static const char *const *const role_patterns[] = {
	[ROLE_THUNK]		= thunks,
	[ROLE_RETPOLINE]	= retpolines,
	[ROLE_RETURN_HOOK]	= return_hooks,
	[ROLE_TRACER]		= tracers,
	[ROLE_SWITCH]		= switches,
	[ROLE_INTERRUPT]	= interrupts,
	[ROLE_SYSCALL]		= syscalls,
	[ROLE_GUEST_ENTRY]	= guest_entries,
	[ROLE_GUEST_EXIT]	= guest_exits,
	[ROLE_START]		= starts,
};

bool function_matches(const struct function *fn, const char *const *patterns)
{
	for (; fn && *patterns; patterns++)
		if (!fnmatch(*patterns, fn->symbol->name, 0))
			return true;
	return false;
}

static enum role find_role(const struct function *fn)
{
	for (size_t role = ROLE_THUNK; role < ARRAY_SIZE(role_patterns); role++)
		if (function_matches(fn, role_patterns[role]))
			return role;
	return ROLE_PLAIN;
}

static const struct function *function_of(struct functions *table, const struct symbol *symbol);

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
		symbol = symbols_named(&table->in->symbols, stem, symbol);
	} while (symbol && symbol->module != part->symbol->module);
	free(stem);
	return symbol ? function_of(table, symbol) : part;
}

static const struct function *function_of(struct functions *table, const struct symbol *symbol)
{
	struct function *fn = &table->all[symbol - table->in->symbols.all];

	if (fn->symbol)
		return fn;
	fn->table = table;
	fn->symbol = symbol;
	fn->module = symbol->module;
	fn->addr = symbol->addr;
	fn->size = symbol->size;
	fn->name = demangle(&table->arena, symbol->name);
	fn->name_len = strlen(fn->name);
	fn->label = fn->name;
	if (symbol->module) {
		char *label = xasprintf("%s [%s]", fn->name, symbol->module->name);

		fn->label = arena_copy(&table->arena, label, strlen(label) + 1);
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

	if (symbol && !strncmp(symbol->name, PADDING_PREFIX, strlen(PADDING_PREFIX)))
		symbol = input_symbol(table->in, cr3, symbol->addr + symbol->size, tsc) ?: symbol;
	/* Another address space may have one there. */
	if (!symbol && table->in->code.per_cr3 && !is_kernel_address(addr))
		return NULL;
	table->cache[slot].addr = addr;
	table->cache[slot].function = symbol ? function_of(table, symbol) : NULL;
	return table->cache[slot].function;
}

const struct function *function_at(struct functions *table, u64 cr3, u64 addr, u64 tsc)
{
	size_t slot = addr * GOLDEN_RATIO >> (64 - FUNCTION_CACHE_BITS);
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
	table->all = xcalloc(in->symbols.nr + 1, sizeof(*table->all));
	return table;
}

void functions_free(struct functions *table)
{
	arena_free(&table->arena);
	out_free(&table->scratch);
	free(table->sites);
	free(table->all);
	free(table);
}
