// SPDX-License-Identifier: GPL-2.0
/* Source lines: from an address in the trace to the debug file, and to the address there. */
#include "lib/base/escape.h"
#include "lib/program/elf_file.h"
#include "lib/program/source_dwarf.h"

/* A symbol of a kernel module, at the address that elfutils has given it. */
struct placed {
	const char *name;
	u64 addr;
};

/**
 * struct source - the debug information of vmlinux or of one module
 * @searched: its file has been looked for
 * @index: NULL if there is none
 * @relocatable: it is a kernel module, whose sections elfutils has placed elsewhere
 * @placed: if so, its symbols by name
 * @nr_placed: the number of elements in @placed
 */
struct source {
	bool searched;
	struct dwarf_index *index;
	bool relocatable;
	struct placed *placed;
	size_t nr_placed;
};

struct sources {
	size_t nr;
	struct source all[];
};

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct placed *)left)->name, ((const struct placed *)right)->name);
}

static void list_placed(struct source *source, Dwfl_Module *module)
{
	struct placed placed;
	GElf_Addr addr;
	GElf_Sym sym;

	for (int i = dwfl_module_getsymtab(module); i-- > 0;) {
		placed.name = dwfl_module_getsym_info(module, i, &sym, &addr, NULL, NULL, NULL);
		placed.addr = addr;
		if (placed.name && *placed.name && sym.st_shndx != SHN_UNDEF)
			*array_add(source->placed, source->nr_placed) = placed;
	}
	array_sort(source->placed, source->nr_placed, sizeof(placed), by_name);
}

static void open_source(struct program *prog, struct source *source, const struct module *module)
{
	struct elf_file *file = elf_file_find(prog, module, NEED_DWARF);
	Dwarf_Addr bias;

	source->searched = true;
	if (!file)
		return;
	source->index = dwarf_index_new(dwfl_module_getdwarf(elf_file_module(prog, file), &bias));
	source->relocatable = file->header.e_type == ET_REL;
	if (source->relocatable)
		list_placed(source, elf_file_module(prog, file));
}

static struct source *source_of(struct program *prog, const struct module *module)
{
	size_t nr = prog->symbols.nr_modules + 1;
	struct source *source;

	if (!prog->sources) {
		prog->sources = xcalloc(1, sizeof(*prog->sources) + nr * sizeof(*source));
		prog->sources->nr = nr;
	}
	source = &prog->sources->all[module ? module->index + 1 : 0];
	if (!source->searched)
		open_source(prog, source, module);
	return source;
}

/* Returns how many are called @name; @first gets the first of them. */
static size_t placed_named(const struct source *source, const char *name,
			   const struct placed **first)
{
	const struct placed key = { .name = name };
	const struct placed *end = source->placed + source->nr_placed, *last;

	last = source->nr_placed ?
	       bsearch(&key, source->placed, source->nr_placed, sizeof(key), by_name) : NULL;
	*first = last;
	if (!last)
		return 0;
	while (*first > source->placed && !by_name(&key, *first - 1))
		--*first;
	while (last < end && !by_name(&key, last))
		last++;
	return last - *first;
}

/* Whether the file has a symbol like @neighbour as far from @addr as that is from @symbol. */
static bool has_neighbour(const struct source *source, const struct symbol *symbol, u64 addr,
			  const struct symbol *neighbour)
{
	const struct placed *placed;

	for (size_t nr = placed_named(source, neighbour->name, &placed); nr; nr--, placed++) {
		if (placed->addr - addr == neighbour->addr - symbol->addr)
			return true;
	}
	return false;
}

#define NEIGHBOURS	4

static unsigned int count_neighbours(const struct symbols *table, const struct source *source,
				     const struct symbol *symbol, u64 addr)
{
	size_t at = symbol - table->all;
	unsigned int count = 0;

	for (size_t i = at - min_t(size_t, at, NEIGHBOURS); i <= at + NEIGHBOURS && i < table->nr;
	     i++)
		count += has_neighbour(source, symbol, addr, &table->all[i]);
	return count;
}

/* Where @symbol is in the file, or 0. Static functions of one name differ in their neighbours. */
static u64 place_symbol(const struct symbols *table, const struct source *source,
			const struct symbol *symbol)
{
	const struct placed *placed;
	size_t nr = placed_named(source, symbol->name, &placed);
	unsigned int most = 0;
	u64 addr = 0;

	if (nr == 1)
		return placed->addr;
	for (; nr; nr--, placed++) {
		unsigned int count = count_neighbours(table, source, symbol, placed->addr);

		if (count >= most)
			addr = count > most ? placed->addr : 0;
		most = max(most, count);
	}
	return addr;
}

/* The same few names are asked for over and over, so they are copied only if they are unsafe. */
static const char *safe(struct program *prog, const char *text)
{
	size_t len = strlen(text), size = 1;

	for (size_t at = 0; at < len && size; at += size)
		size = printable_length(text + at, len - at);
	return size ? text : arena_text(&prog->arena, text, len);
}

struct dwarf_index *program_dwarf(struct program *prog, const struct module *module)
{
	return source_of(prog, module)->index;
}

bool program_dwarf_address(struct program *prog, const struct symbol *symbol, u64 *addr)
{
	const struct source *source = source_of(prog, symbol->module);

	if (source->relocatable) {
		*addr = place_symbol(&prog->symbols, source, symbol);
		return *addr;
	}
	*addr = symbol->addr;
	/* The offsets of per-CPU variables do not move with the kernel. */
	if (symbol->module || is_kernel_address(*addr))
		*addr -= symbol->module ? symbol->module->bias : prog->kernel->kaslr_offset;
	return true;
}

size_t program_source(struct program *prog, const struct symbol *symbol, u64 addr,
		      struct source_line *lines, size_t max)
{
	struct dwarf_index *index = symbol && max ? program_dwarf(prog, symbol->module) : NULL;
	u64 start;
	size_t nr;

	if (!index || !program_dwarf_address(prog, symbol, &start))
		return 0;
	nr = dwarf_index_lines(index, start + (addr - symbol->addr), lines, max);
	for (size_t i = 0; i < nr; i++) {
		lines[i].function = lines[i].function ? safe(prog, lines[i].function) :
							symbol->name;
		lines[i].file = safe(prog, lines[i].file);
	}
	return nr;
}

void sources_free(struct sources *sources)
{
	for (size_t i = 0; sources && i < sources->nr; i++) {
		dwarf_index_free(sources->all[i].index);
		free(sources->all[i].placed);
	}
	free(sources);
}
