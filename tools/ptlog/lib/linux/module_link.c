// SPDX-License-Identifier: GPL-2.0
/* A module of an earlier boot, linked once more as the kernel linked it. */
#include "lib/linux/modules.h"
#include "lib/program/elf_file.h"

/**
 * struct link - one module being rebuilt
 * @in: what it becomes part of
 * @module: as the journal has it
 * @table: its file's symbols
 * @addrs: where each section of code was put, by index; 0 for the others
 * @nr_sections: how many there are of both kinds
 * @values: each symbol's final address, or 0
 */
struct link {
	struct input *in;
	const struct loaded_module *module;
	struct elf_symtab table;
	u64 *addrs;
	size_t nr_sections;
	u64 *values;
};

static void place_sections(struct link *link)
{
	for (size_t i = 0; i < link->module->nr_sections; i++) {
		const struct module_section *placed = &link->module->sections[i];
		Elf_Scn *section = elf_file_section(link->table.file, SHT_PROGBITS, placed->name);

		if (section && elf_ndxscn(section) < link->nr_sections)
			link->addrs[elf_ndxscn(section)] = placed->addr;
	}
}

/* A symbol that the module takes from elsewhere, and its index in the file. */
struct import {
	const char *name;
	size_t index;
};

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct import *)left)->name, ((const struct import *)right)->name);
}

/* Each gets the last of its name, since a file has its static symbols first. */
static void resolve(struct link *link, struct import *imports, size_t nr)
{
	const struct symbols *symbols = &link->in->program.symbols;
	u64 tsc = link->module->row.load_tsc;

	array_sort(imports, nr, sizeof(*imports), by_name);
	for (size_t i = 0; nr && i < symbols->nr; i++) {
		const struct symbol *symbol = &symbols->all[i];
		const struct module *owner = symbol->module;
		const struct import *import;

		if (!symbol->name ||
		    (owner && (owner->from >= tsc || (owner->until && owner->until <= tsc))))
			continue;
		import = bsearch(&(struct import){ .name = symbol->name }, imports, nr,
				 sizeof(*imports), by_name);
		if (import)
			link->values[import->index] = symbol->addr;
	}
}

static void place_symbols(struct link *link)
{
	const struct loaded_module *module = link->module;
	struct import *imports = NULL;
	size_t nr_imports = 0;
	GElf_Sym sym;

	for (size_t i = 0; i < link->table.nr; i++) {
		const char *name = elf_symtab_get(&link->table, i, &sym);
		bool is_core;

		if (name && *name && sym.st_shndx == SHN_UNDEF)
			*array_add(imports, nr_imports) = (struct import){ name, i };
		if (!name || sym.st_shndx >= link->nr_sections || !link->addrs[sym.st_shndx])
			continue;
		link->values[i] = link->addrs[sym.st_shndx] + sym.st_value;
		is_core = link->values[i] - module->row.text < module->row.text_size;
		if (*name && *name != '.')
			symbols_add(&link->in->program.symbols,
				    is_core ? module->core : module->init, link->values[i], 0, name,
				    RANK_FIRST);
	}
	resolve(link, imports, nr_imports);
	free(imports);
}

/* Only relative addresses of code steer the flow. Those of data stay as the file has them. */
static void relocate(const struct link *link, Elf_Data *relocations, u8 *code, u64 size, u64 addr)
{
	GElf_Rela rela;

	for (size_t i = 0; gelf_getrela(relocations, i, &rela); i++) {
		size_t index = GELF_R_SYM(rela.r_info), type = GELF_R_TYPE(rela.r_info);
		u32 value;

		if ((type != R_X86_64_PLT32 && type != R_X86_64_PC32) || index >= link->table.nr ||
		    !link->values[index] || rela.r_offset >= size ||
		    size - rela.r_offset < sizeof(value))
			continue;
		value = link->values[index] + rela.r_addend - (addr + rela.r_offset);
		memcpy(code + rela.r_offset, &value, sizeof(value));
	}
}

static void add_section(const struct link *link, size_t index)
{
	Elf *elf = link->table.file->elf;
	Elf_Data *data = elf_getdata(elf_getscn(elf, index), NULL);
	u64 addr = link->addrs[index], tsc = link->module->row.load_tsc;
	GElf_Shdr header;
	u8 *code;

	if (!data || !data->d_buf)
		return;
	code = arena_copy(&link->in->arena, data->d_buf, data->d_size);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_info == index)
			relocate(link, elf_getdata(section, NULL), code, data->d_size, addr);
	}
	for (u64 done = 0; done < data->d_size; done += CHANGE_MAX) {
		*code_add_change(&link->in->program) = (struct code_change){
			.addr = addr + done,
			.len = min_t(u64, data->d_size - done, CHANGE_MAX),
			.cpu = -1,
			.new = code + done,
			.tsc_before = tsc,
			.tsc_after = tsc,
		};
	}
}

/* One note for all, since there can be a hundred. */
void note_absent_modules(struct input *in, const struct absent_modules *absent)
{
	if (absent->nr == 1)
		input_note(in, "no_module",
			   "the code of module %s is not in this input; add its file, or its folder, with -e",
			   absent->first);
	else if (absent->nr)
		input_note(in, "no_module",
			   "the code of %zu modules, from %s on, is not in this input; add their folder with -e",
			   absent->nr, absent->first);
}

void module_rebuild(struct input *in, const struct loaded_module *module,
		    struct absent_modules *absent)
{
	struct elf_file *file = elf_file_find(&in->program, module->core, NEED_CODE);
	struct link link = { .in = in, .module = module };

	if (!file || elf_getshdrnum(file->elf, &link.nr_sections)) {
		/* One that was unloaded has left its code in the journal. */
		if (!module->core->until && !absent->nr++)
			absent->first = module->core->name;
		return;
	}
	file->used = true;
	elf_symtab_open(&link.table, file, SHT_SYMTAB);
	link.addrs = xcalloc(link.nr_sections, sizeof(*link.addrs));
	link.values = xcalloc(link.table.nr, sizeof(*link.values));
	place_sections(&link);
	place_symbols(&link);
	for (size_t i = 0; i < link.nr_sections; i++) {
		if (link.addrs[i])
			add_section(&link, i);
	}
	free(link.values);
	free(link.addrs);
}
