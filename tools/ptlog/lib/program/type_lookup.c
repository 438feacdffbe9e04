// SPDX-License-Identifier: GPL-2.0
/* Where the type of a symbol comes from: the BTF in the kernel's memory, or else DWARF. */
#include "lib/program/source_dwarf.h"
#include "lib/program/type_reader.h"

/**
 * struct module_types - the types of vmlinux or of one module
 * @searched: its BTF has been looked for
 * @btf: NULL if it has none
 * @dwarf: NULL if it has none, or none was needed so far
 */
struct module_types {
	bool searched;
	struct btf_reader *btf;
	struct dwarf_reader *dwarf;
};

/**
 * struct types - those of a program
 * @namesakes: by the index of a symbol, whether its module has another of that name; or NULL
 * @nr: the number of elements in @all
 * @all: vmlinux, then each module
 */
struct types {
	bool *namesakes;
	size_t nr;
	struct module_types all[];
};

static struct module_types *types_of(struct program *prog, const struct module *module)
{
	size_t nr = prog->symbols.nr_modules + 1;

	if (!prog->types) {
		prog->types = xcalloc(1, sizeof(*prog->types) + nr * sizeof(*prog->types->all));
		prog->types->nr = nr;
	}
	return &prog->types->all[module ? module->index + 1 : 0];
}

static struct btf_reader *btf_of(struct program *prog, const struct module *module)
{
	struct module_types *types = types_of(prog, module);
	struct btf_reader *base;
	size_t size;
	void *data;

	if (types->searched)
		return types->btf;
	types->searched = true;
	base = module ? btf_of(prog, NULL) : NULL;
	data = prog->read_btf && (base || !module) ? prog->read_btf(prog, module, &size) : NULL;
	if (data)
		types->btf = btf_reader_new(data, size, base);
	free(data);
	return types->btf;
}

static struct dwarf_reader *dwarf_of(struct program *prog, const struct module *module)
{
	struct module_types *types = types_of(prog, module);
	struct dwarf_index *index = types->dwarf ? NULL : program_dwarf(prog, module);

	if (index && dwarf_index_file(index))
		types->dwarf = dwarf_reader_new(dwarf_index_file(index));
	return types->dwarf;
}

const struct type *type_named(struct program *prog, const struct module *module, const char *name)
{
	const struct type *type = NULL;

	if (btf_of(prog, module))
		return btf_struct(btf_of(prog, module), name);
	if (dwarf_of(prog, module))
		type = dwarf_struct(dwarf_of(prog, module), name);
	return type ?: module ? type_named(prog, NULL, name) : NULL;
}

/* Marks each symbol whose name its module has used twice. */
static void find_namesakes(const struct symbols *table, bool *namesakes)
{
	unsigned int bits = 1;
	u32 *slots;

	while (table->nr >> (bits - 1))
		bits++;
	slots = xcalloc(1UL << bits, sizeof(*slots));
	for (size_t i = 0; i < table->nr; i++) {
		const struct symbol *symbol = &table->all[i];
		u64 key = type_name_hash(symbol->name) + (uintptr_t)symbol->module;
		size_t at = hash_u64(key, bits);

		for (int steps = 0; slots[at] && !namesakes[i]; at = (at + 1) % (1UL << bits)) {
			const struct symbol *other = &table->all[slots[at] - 1];

			if (other->module == symbol->module && !strcmp(other->name, symbol->name))
				namesakes[slots[at] - 1] = namesakes[i] = true;
			/* Names that were made to collide get no type. */
			namesakes[i] |= steps++ > 1000;
		}
		if (!namesakes[i])
			slots[at] = i + 1;
	}
	free(slots);
}

/* BTF knows things by name alone, and keeps only one of the static functions that share a name. */
static bool has_namesake(struct program *prog, const struct symbol *symbol)
{
	const struct symbols *table = &prog->symbols;

	if (!symbol->module && !is_kernel_address(symbol->addr))
		return symbols_named(&prog->per_cpu, symbol->name,
				     symbols_named(&prog->per_cpu, symbol->name, NULL));
	if (!prog->types->namesakes) {
		prog->types->namesakes = xcalloc(table->nr, sizeof(bool));
		find_namesakes(table, prog->types->namesakes);
	}
	return symbol < table->all || symbol >= table->all + table->nr ||
	       prog->types->namesakes[symbol - table->all];
}

const struct type *type_of_variable(struct program *prog, const struct symbol *symbol)
{
	struct btf_reader *btf = symbol ? btf_of(prog, symbol->module) : NULL;
	const struct type *type = btf ? btf_variable(btf, symbol->name) : NULL;
	u64 addr;

	if (type && !has_namesake(prog, symbol))
		return type;
	/* BTF has few variables, but a search of all the DWARF of vmlinux can take seconds. */
	if (!symbol || (btf && !symbol->module) || !dwarf_of(prog, symbol->module) ||
	    !program_dwarf_address(prog, symbol, &addr))
		return NULL;
	return dwarf_variable(dwarf_of(prog, symbol->module), addr);
}

const struct type *type_of_function(struct program *prog, const struct symbol *symbol)
{
	const struct type *type;
	struct btf_reader *btf;
	Dwarf_Die die;
	u64 addr;

	if (!symbol || strchr(symbol->name, '.'))
		return NULL;
	btf = is_kernel_address(symbol->addr) ? btf_of(prog, symbol->module) : NULL;
	type = btf ? btf_function(btf, symbol->name) : NULL;
	if (btf && (!type || !has_namesake(prog, symbol)))
		return type;
	if (!dwarf_of(prog, symbol->module) || !program_dwarf_address(prog, symbol, &addr) ||
	    !dwarf_index_function(program_dwarf(prog, symbol->module), addr, &die))
		return NULL;
	return dwarf_function(dwarf_of(prog, symbol->module), &die);
}

void types_prepare(struct program *prog)
{
	btf_of(prog, NULL);
}

void types_free(struct types *types)
{
	if (!types)
		return;
	for (size_t i = types->nr; i--;) {
		btf_reader_free(types->all[i].btf);
		dwarf_reader_free(types->all[i].dwarf);
	}
	free(types->namesakes);
	free(types);
}
