// SPDX-License-Identifier: GPL-2.0
/* Source lines and inlined functions, from DWARF. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "input/elf_file.h"

/**
 * struct source - the debug information of vmlinux or of one module
 * @searched: its file has been looked for
 * @dwfl: owns @module
 * @module: NULL if there is none
 * @relocatable: it is a kernel module, whose sections elfutils has placed elsewhere
 * @symbol: the latest that was placed in a kernel module
 * @placed: where, or 0
 */
struct source {
	bool searched;
	Dwfl *dwfl;
	Dwfl_Module *module;
	bool relocatable;
	const struct symbol *symbol;
	u64 placed;
};

struct sources {
	size_t nr;
	struct source all[];
};

static void open_source(struct input *in, struct source *source, const struct module *module)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_build_id_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	const struct elf_file *file = elf_file_find(in, module, NEED_DWARF);
	int fd = file ? dup(file->fd) : -1;

	source->searched = true;
	if (fd < 0)
		return;
	source->relocatable = file->header.e_type == ET_REL;
	source->dwfl = dwfl_begin(&callbacks);
	if (source->relocatable)
		source->module = dwfl_report_offline(source->dwfl, "", file->path, fd);
	else
		source->module = dwfl_report_elf(source->dwfl, "", file->path, fd, 0, true);
	dwfl_report_end(source->dwfl, NULL, NULL);
}

static struct source *source_of(struct input *in, const struct module *module)
{
	struct input_store *store = in->store;
	size_t nr = in->symbols.nr_modules + 1;
	struct source *source;

	if (!store->sources) {
		store->sources = xcalloc(1, sizeof(*store->sources) + nr * sizeof(*source));
		store->sources->nr = nr;
	}
	source = &store->sources->all[module ? module->index + 1 : 0];
	if (!source->searched)
		open_source(in, source, module);
	return source;
}

/* By name; of static functions that share one, the longest that fits. */
static u64 place_symbol(struct source *source, const struct symbol *symbol)
{
	u64 longest = 0;
	GElf_Addr addr;
	GElf_Sym sym;

	if (source->symbol == symbol)
		return source->placed;
	source->symbol = symbol;
	source->placed = 0;
	for (int i = dwfl_module_getsymtab(source->module); i-- > 0;) {
		const char *name = dwfl_module_getsym_info(source->module, i, &sym, &addr, NULL,
							   NULL, NULL);

		if (name && !strcmp(name, symbol->name) && sym.st_size >= longest &&
		    sym.st_size <= symbol->size) {
			source->placed = addr;
			longest = sym.st_size;
		}
	}
	return source->placed;
}

/* The same few names are asked for over and over, so they are copied only if they are unsafe. */
static const char *safe(struct input *in, const char *text)
{
	size_t len = text ? strlen(text) : 0, size = 1;

	for (size_t at = 0; at < len && size; at += size)
		size = printable_length(text + at, len - at);
	return size ? text : arena_text(&in->arena, text, len);
}

static Dwarf_Word attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attr), &value) ? 0 : value;
}

static bool find_child(Dwarf_Die *die, Dwarf_Addr pc)
{
	Dwarf_Die child;

	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (dwarf_haspc(&child, pc) > 0) {
			*die = child;
			return true;
		}
	}
	return false;
}

#define MAX_SCOPES	64

/* The functions around @pc, outermost first. */
static size_t find_functions(Dwarf_Die *unit, Dwarf_Addr pc, Dwarf_Die *functions)
{
	Dwarf_Die die = *unit;
	size_t nr = 0;

	for (size_t depth = 0; depth < MAX_SCOPES && find_child(&die, pc); depth++) {
		if (dwarf_tag(&die) == DW_TAG_subprogram ||
		    dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			functions[nr++] = die;
	}
	return nr;
}

static size_t describe(struct input *in, Dwfl_Module *module, u64 addr, const char *symbol,
		       struct source_line *lines, size_t max)
{
	Dwarf_Die functions[MAX_SCOPES], *unit;
	Dwarf_Files *files = NULL;
	size_t nr, filled = 0;
	const char *file;
	Dwarf_Addr bias;
	int line = 0;

	unit = dwfl_module_addrdie(module, addr, &bias);
	file = dwfl_lineinfo(dwfl_module_getsrc(module, addr), NULL, &line, NULL, NULL, NULL);
	if (!unit || !file)
		return 0;
	dwarf_getsrcfiles(unit, &files, NULL);

	for (nr = find_functions(unit, addr - bias, functions); nr > 1; nr--) {
		Dwarf_Die *inlined = &functions[nr - 1];

		/* With too little room, those in the middle give way to the real one. */
		if (filled + 1 < max || !filled)
			lines[filled++] = (struct source_line){
				safe(in, dwarf_diename(inlined)) ?: "", safe(in, file), line };
		file = dwarf_filesrc(files, attribute(inlined, DW_AT_call_file), NULL, NULL) ?: "";
		line = attribute(inlined, DW_AT_call_line);
	}
	if (filled < max)
		lines[filled++] = (struct source_line){ symbol, safe(in, file), line };
	return filled;
}

size_t input_source(struct input *in, const struct symbol *symbol, u64 addr,
		    struct source_line *lines, size_t max)
{
	struct source *source = symbol && max ? source_of(in, symbol->module) : NULL;

	if (!source || !source->module)
		return 0;
	if (!source->relocatable)
		addr -= symbol->module ? symbol->module->bias : in->kernel.kaslr_offset;
	else if (place_symbol(source, symbol))
		addr += source->placed - symbol->addr;
	else
		return 0;
	return describe(in, source->module, addr, symbol->name, lines, max);
}

void sources_free(struct sources *sources)
{
	for (size_t i = 0; sources && i < sources->nr; i++)
		dwfl_end(sources->all[i].dwfl);
	free(sources);
}
