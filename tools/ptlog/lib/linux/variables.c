// SPDX-License-Identifier: GPL-2.0
/* Symbols as names of data: which of them are variables, and the instances of per-CPU ones. */
#include <ctype.h>

#include "lib/linux/data.h"
#include "lib/linux/kernel_data.h"

/*
 * kallsyms has no sizes, so a symbol seems to reach up to the next. In read-only data, strings
 * and tables that have no name lie between them, and a gap larger than this is taken for such.
 */
#define MAX_CONSTANT	8192
/* No per-CPU variable lies further than this into a CPU's area. */
#define MAX_PER_CPU	(16U << 20)

/**
 * struct layout - where the kernel keeps its variables
 * @data: the start of those that can be written; 0 if kallsyms has no variables
 * @cpu_offsets: for each of MAX_CPUS, what is added to a per-CPU offset; or 0
 */
struct layout {
	u64 data;
	u64 cpu_offsets[];
};

static const struct layout *layout_of(struct input *in)
{
	struct kernel_data *data = kernel_data(in);
	size_t size = in->nr_cpus * sizeof(u64);
	u64 offsets;

	if (data->layout)
		return data->layout;
	data->layout = arena_alloc(&in->arena, sizeof(*data->layout) + MAX_CPUS * sizeof(u64));
	data->layout->data = kernel_symbol(in, "_sdata");
	offsets = kernel_export(in, "__per_cpu_offset");
	if (!offsets || in->nr_cpus > MAX_CPUS ||
	    !data_read(in, offsets, data->layout->cpu_offsets, size))
		memset(data->layout->cpu_offsets, 0, MAX_CPUS * sizeof(u64));
	return data->layout;
}

u64 per_cpu_offset(struct input *in, u32 cpu)
{
	u64 offset = cpu < MAX_CPUS ? layout_of(in)->cpu_offsets[cpu] : 0;

	return is_kernel_address(offset) ? offset : 0;
}

u64 per_cpu_variable(struct input *in, const char *name, u32 cpu)
{
	const struct symbol *symbol = symbols_named(&in->program.per_cpu, name, NULL);

	return symbol && per_cpu_offset(in, cpu) ? per_cpu_offset(in, cpu) + symbol->addr : 0;
}

/* Whether the linker script has made it, for the start or the end of a section. */
static bool is_bound(const char *name)
{
	static const char * const heads[] = { "__start_", "__stop_", "__end_", "_sdata", "_edata" };
	static const char * const tails[] = { "_start", "_begin", "_end", "_stop", "_load" };
	const char *end = strrchr(name, '_');

	for (size_t i = 0; name[0] == '_' && i < ARRAY_SIZE(heads); i++) {
		if (!strncmp(name, heads[i], strlen(heads[i])) || !strcmp(end, tails[i]))
			return true;
	}
	return false;
}

/* Of the symbols that share the address of @symbol, the variable with the shortest name. */
static const struct symbol *best_alias(const struct symbols *table, const struct symbol *symbol)
{
	const struct symbol *best = NULL;

	for (const struct symbol *alias = symbol;
	     alias && alias < table->all + table->nr && alias->addr == symbol->addr; alias++) {
		if (!is_bound(alias->name) && (!best || strlen(alias->name) < strlen(best->name)))
			best = alias;
	}
	return best;
}

static bool is_code(struct input *in, const struct symbol *symbol)
{
	const struct ptlog_rec_kernel *kernel = &in->kernel;

	if (symbol->module)
		return !symbol->is_variable;
	return (symbol->addr >= kernel->text && symbol->addr < kernel->text_end) ||
	       (symbol->addr >= kernel->init_text && symbol->addr < kernel->init_text_end);
}

static bool is_of_time(const struct module *module, u64 tsc)
{
	return tsc ? tsc >= module->from && (!module->until || tsc <= module->until) :
		     !module->until;
}

static bool set_symbol(struct data_name *name, enum data_kind kind, const struct symbol *symbol)
{
	set_name(name, kind, symbol->name, symbol->addr, symbol->size);
	name->symbol = symbol;
	return true;
}

bool name_symbol(struct input *in, u64 value, u64 tsc, struct data_name *name)
{
	const struct symbol *symbol = input_symbol(in, 0, value, tsc);
	u64 data;

	if (!symbol)
		return false;
	/* A pointer to the code of a module that has gone is worth its name. */
	if (is_code(in, symbol))
		return set_symbol(name, DATA_CODE, symbol);
	if (symbol->module)
		return is_of_time(symbol->module, tsc) && set_symbol(name, DATA_VARIABLE, symbol);
	data = layout_of(in)->data;
	symbol = best_alias(&in->program.symbols, symbol);
	return symbol && data && value < in->kernel.end &&
	       (value >= data || value == symbol->addr || symbol->size <= MAX_CONSTANT) &&
	       set_symbol(name, DATA_VARIABLE, symbol);
}

static bool set_per_cpu(struct input *in, struct data_name *name, const struct symbol *symbol,
			u32 cpu)
{
	set_symbol(name, DATA_PER_CPU, symbol);
	name->base += per_cpu_offset(in, cpu);
	name->id = cpu;
	return true;
}

/* Those of modules are among their other symbols. */
static const struct symbol *find_per_cpu(const struct program *prog, u64 offset)
{
	const struct symbol *symbol = symbols_find(&prog->symbols, 0, offset, 0);

	if (symbol && symbol->is_variable)
		return symbol;
	return best_alias(&prog->per_cpu, symbols_find(&prog->per_cpu, 0, offset, 0));
}

bool name_per_cpu(struct input *in, u64 value, struct data_name *name)
{
	for (u32 cpu = 0; cpu < in->nr_cpus; cpu++) {
		u64 offset = value - per_cpu_offset(in, cpu);
		const struct symbol *symbol =
			offset < MAX_PER_CPU ? find_per_cpu(&in->program, offset) : NULL;

		if (symbol)
			return set_per_cpu(in, name, symbol, cpu);
	}
	return false;
}

/**
 * struct matches - the symbols that a user's word may mean
 * @module: the module that the word names, or NULL
 * @name: the rest of the word
 * @numbered: also take "@name.0", as the compiler calls a function's static variable
 * @first: the first two variables
 * @nr: how many variables there are
 * @has_function: a function has that name
 */
struct matches {
	const char *module;
	const char *name;
	bool numbered;
	const struct symbol *first[2];
	size_t nr;
	bool has_function;
};

static const char *owner_of(const struct symbol *symbol)
{
	return symbol->module ? symbol->module->name : "vmlinux";
}

static void add_matches(struct input *in, const struct symbols *table, struct matches *matches)
{
	size_t len = strlen(matches->name);

	for (size_t i = 0; i < table->nr; i++) {
		const struct symbol *symbol = &table->all[i];

		if (strncmp(symbol->name, matches->name, len) ||
		    (symbol->name[len] && !(matches->numbered && symbol->name[len] == '.' &&
					    isdigit((u8)symbol->name[len + 1]))) ||
		    (matches->module && strcmp(matches->module, owner_of(symbol))))
			continue;
		if (is_code(in, symbol))
			matches->has_function = true;
		else if (matches->nr++ < ARRAY_SIZE(matches->first))
			matches->first[matches->nr - 1] = symbol;
	}
}

static int fail_matches(struct input *in, const char *what, const struct matches *matches)
{
	const struct symbol * const *first = matches->first;

	if (matches->nr) {
		fail("ambiguous", "%zu variables are called %s, such as %s:%s at %#" PRIx64
		     " and %s:%s at %#" PRIx64, matches->nr, what, owner_of(first[0]),
		     first[0]->name, first[0]->addr, owner_of(first[1]), first[1]->name,
		     first[1]->addr);
		return remedy("give MODULE:NAME, or the address");
	}
	if (matches->has_function)
		return fail("no_symbol", "%s is a function, and not a variable", what);
	fail("no_symbol", "no variable is called %s", what);
	return layout_of(in)->data ? -1 :
	       remedy("without CONFIG_KALLSYMS_ALL, a variable is known only by its address");
}

int data_find(struct input *in, const char *what, u32 cpu, struct data_name *name)
{
	char *module = xstrdup(what), *colon = strchr(module, ':');
	struct matches matches = { .name = what };
	const struct symbol *symbol;
	u64 size;

	if (colon) {
		*colon = '\0';
		matches.module = module;
		matches.name = what + (colon + 1 - module);
		/* The kernel spells a module's name with underscores. */
		while ((colon = strchr(module, '-')))
			*colon = '_';
	}
	for (int pass = 0; pass < 2 && !matches.nr; pass++) {
		matches.numbered = pass;
		add_matches(in, &in->program.symbols, &matches);
		add_matches(in, &in->program.per_cpu, &matches);
	}
	free(module);
	if (matches.nr != 1)
		return fail_matches(in, what, &matches);

	symbol = matches.first[0];
	if (is_kernel_address(symbol->addr))
		set_symbol(name, DATA_VARIABLE, symbol);
	else if (per_cpu_offset(in, cpu))
		set_per_cpu(in, name, symbol, cpu);
	else
		return fail("no_symbol", "%s is per CPU, and the area of CPU %u is not known", what,
			    cpu);
	size = symbol->module ? 0 : type_size(type_of_variable(&in->program, symbol));
	name->size = size ?: name->size;
	return 0;
}
