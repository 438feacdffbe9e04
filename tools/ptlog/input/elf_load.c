// SPDX-License-Identifier: GPL-2.0
/* The code and the symbols of a program, a library or a vmlinux. */
#include <stdio.h>
#include <sys/stat.h>

#include "input/elf_file.h"

#define PLT_ENTRY	16

static bool code_segment(const struct elf_file *file, size_t index, GElf_Phdr *phdr)
{
	return gelf_getphdr(file->elf, index, phdr) && phdr->p_type == PT_LOAD &&
	       phdr->p_flags & PF_X;
}

static bool is_vmlinux(const struct elf_file *file)
{
	GElf_Phdr phdr;

	for (size_t i = 0; i < file->header.e_phnum; i++) {
		if (code_segment(file, i, &phdr))
			return is_kernel_address(phdr.p_vaddr);
	}
	return false;
}

/* False if the mapping holds none of the file's code. */
static bool find_bias(const struct elf_file *file, const struct elf_spec *spec, u64 *bias)
{
	GElf_Phdr phdr;

	*bias = spec->bias;
	for (size_t i = 0; spec->map_size && i < file->header.e_phnum; i++) {
		if (code_segment(file, i, &phdr) &&
		    spec->map_offset < phdr.p_offset + phdr.p_filesz &&
		    phdr.p_offset < spec->map_offset + spec->map_size) {
			*bias = spec->map_start - spec->map_offset + phdr.p_offset - phdr.p_vaddr;
			return true;
		}
	}
	return !spec->map_size;
}

static void map_bytes(struct input *in, const struct elf_file *file, const struct elf_spec *spec,
		      u64 start, u64 offset, u64 size)
{
	struct mapping mapping = { .start = start, .cr3 = spec->cr3, .until = spec->until };

	mapping.data = elf_file_bytes(file, offset, &size);
	mapping.size = size;
	code_map(in, &mapping);
}

static void map_segments(struct input *in, const struct elf_file *file,
			 const struct elf_spec *spec, u64 bias)
{
	GElf_Phdr phdr;

	if (spec->map_size)
		return map_bytes(in, file, spec, spec->map_start, spec->map_offset, spec->map_size);
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		if (code_segment(file, i, &phdr))
			map_bytes(in, file, spec, phdr.p_vaddr + bias, phdr.p_offset,
				  phdr.p_filesz);
	}
}

/* Of the names of one address, the one that its callers are likely to know it by. */
static enum symbol_rank rank_of(const GElf_Sym *sym, const char *name)
{
	if (GELF_ST_TYPE(sym->st_info) == STT_NOTYPE && name[0] == '_')
		return RANK_MARKER;
	if (GELF_ST_BIND(sym->st_info) == STB_LOCAL)
		return RANK_LOCAL;
	return name[0] == '_' ? RANK_INTERNAL : RANK_FIRST;
}

static void add_symbol(struct input *in, const struct module *module, u64 bias,
		       const GElf_Sym *sym, const char *name)
{
	char *unversioned = strchr(name, '@') ? strndup(name, strcspn(name, "@")) : NULL;

	symbols_add(&in->symbols, module, sym->st_value + bias, module ? sym->st_size : 0,
		    is_text_end(name) ? NULL : unversioned ?: name, rank_of(sym, name));
	free(unversioned);
}

/* A program's @module; NULL for vmlinux, whose sizes are counted as kallsyms counts them. */
static void add_symbols(struct input *in, const struct elf_symtab *table,
			const struct module *module, u64 bias)
{
	Elf *elf = table->file->elf;
	Elf_Scn *scn = NULL;
	GElf_Shdr section;
	GElf_Sym sym;

	for (size_t i = 0; i < table->nr; i++) {
		const char *name = elf_symtab_get(table, i, &sym);

		if (!name || !name[0] || name[0] == '.' || GELF_ST_TYPE(sym.st_info) == STT_TLS ||
		    sym.st_shndx == SHN_UNDEF || sym.st_shndx >= SHN_LORESERVE ||
		    !gelf_getshdr(elf_getscn(elf, sym.st_shndx), &section))
			continue;
		if (module ? !(section.sh_flags & SHF_EXECINSTR) : !is_kernel_address(sym.st_value))
			continue;
		add_symbol(in, module, bias, &sym, name);
	}
	while (module && (scn = elf_nextscn(elf, scn))) {
		if (gelf_getshdr(scn, &section) && section.sh_flags & SHF_EXECINSTR)
			symbols_add(&in->symbols, module, section.sh_addr + section.sh_size + bias,
				    0, NULL, RANK_MARKER);
	}
}

/* Stubs are in the order of their relocations: after a first entry, or in a section apart. */
static void add_plt_symbols(struct input *in, const struct elf_file *file,
			    const struct module *module)
{
	Elf_Data *slots = elf_getdata(elf_file_section(file, SHT_RELA, ".rela.plt"), NULL);
	Elf_Scn *apart = elf_file_section(file, SHT_PROGBITS, ".plt.sec");
	struct elf_symtab table;
	GElf_Shdr plt;
	GElf_Rela slot;
	GElf_Sym sym;

	if (!slots || !gelf_getshdr(apart ?: elf_file_section(file, SHT_PROGBITS, ".plt"), &plt))
		return;
	elf_symtab_open(&table, file, SHT_DYNSYM);
	for (size_t i = 0; gelf_getrela(slots, i, &slot); i++) {
		const char *target = elf_symtab_get(&table, GELF_R_SYM(slot.r_info), &sym);
		char name[256];

		/* Indirect functions have no name, and are not in that order. */
		if (!target || !*target)
			break;
		snprintf(name, sizeof(name), "%s@plt", target);
		symbols_add(&in->symbols, module,
			    plt.sh_addr + module->bias + (i + !apart) * PLT_ENTRY, PLT_ENTRY, name,
			    RANK_FIRST);
	}
}

static int add_program(struct input *in, const struct elf_file *file, const struct elf_spec *spec)
{
	const struct elf_file *code = spec->code_path ? elf_file_open(in, spec->code_path) : file;
	const struct elf_file *full;
	struct elf_symtab table;
	struct module *module;
	bool has_symbols;
	u64 bias;

	if (!code)
		return -1;
	has_symbols = find_bias(code, spec, &bias);
	map_segments(in, code, spec, bias);
	if (!has_symbols)
		return 0;

	module = symbols_add_module(&in->symbols, spec->name ?: basename(spec->path));
	memcpy(module->build_id, file->build_id, sizeof(module->build_id));
	module->bias = bias;
	module->cr3 = spec->cr3;
	module->from = spec->from;
	module->until = spec->until;

	elf_symtab_open(&table, file, SHT_SYMTAB);
	if (!table.nr) {
		full = elf_file_find(in, module, NEED_SYMBOLS);
		elf_symtab_open(&table, full ?: file, full ? SHT_SYMTAB : SHT_DYNSYM);
	}
	add_symbols(in, &table, module, bias);
	add_plt_symbols(in, code, module);
	return 0;
}

static void load_vmlinux(struct input *in, const struct elf_file *file, const struct elf_file *code)
{
	struct elf_symtab table;

	/* An image has the text as it was patched, which is where its journal starts from. */
	if (!in->has_kernel || in->previous_boot)
		map_segments(in, code, &(struct elf_spec){ }, in->kernel.kaslr_offset);
	elf_symtab_open(&table, file, SHT_SYMTAB);
	add_symbols(in, &table, NULL, in->kernel.kaslr_offset);
	in->store->needs_vmlinux = false;
}

static int add_vmlinux(struct input *in, const struct elf_file *file, const struct elf_spec *spec)
{
	const struct elf_file *code = spec->code_path ? elf_file_open(in, spec->code_path) : file;
	char given[BUILD_ID_TEXT], recorded[BUILD_ID_TEXT];

	if (!code)
		return -1;
	if (!in->has_kernel) {
		memcpy(in->kernel.build_id, file->build_id, sizeof(file->build_id));
		in->kernel.kaslr_offset = spec->bias;
	} else if (memcmp(in->kernel.build_id, file->build_id, sizeof(file->build_id))) {
		fail("build_id",
		     "%s is of another build: its build id is %s, and the traced kernel's is %s",
		     spec->path, build_id_text(given, file->build_id),
		     build_id_text(recorded, in->kernel.build_id));
		return remedy("give the vmlinux of %s %s", in->kernel.release, in->kernel.version);
	}
	if (!in->has_kernel || in->store->needs_vmlinux)
		load_vmlinux(in, file, code);
	return 0;
}

static int add_file(struct input *in, const struct elf_spec *spec)
{
	struct strings *folders = &in->store->folders;
	const struct elf_file *file;
	struct stat st;

	if (!stat(spec->path, &st) && S_ISDIR(st.st_mode)) {
		*array_add(folders->items, folders->nr) = spec->path;
		return 0;
	}
	file = elf_file_open(in, spec->path);
	if (!file)
		return -1;
	if (file->header.e_type != ET_REL)
		return is_vmlinux(file) ? add_vmlinux(in, file, spec) : add_program(in, file, spec);
	if (in->has_kernel)
		return 0;
	fail("unsupported", "%s is a module, and raw streams do not say where it was", spec->path);
	return remedy("make the streams with 'ptlog dump', which keeps the modules' code");
}

int input_add_elf(struct input *in, const struct elf_spec *spec)
{
	int err = add_file(in, spec);

	if (err && spec->optional)
		input_note_failure(in);
	return spec->optional ? 0 : err;
}

int add_elves(struct input *in, const struct input_spec *spec)
{
	char build_id[BUILD_ID_TEXT];
	const struct elf_file *file;

	for (size_t i = 0; i < spec->nr_elves; i++) {
		if (input_add_elf(in, &spec->elves[i]))
			return -1;
	}
	if (!in->store->needs_vmlinux)
		return 0;

	file = elf_file_find(in, NULL, in->previous_boot ? NEED_CODE : NEED_SYMBOLS);
	if (file)
		load_vmlinux(in, file, file);
	else
		input_note(in, "no_vmlinux",
			   "the kernel's %s not in this input; add -e VMLINUX, with build id %s",
			   in->previous_boot ? "code is" : "symbols are",
			   build_id_text(build_id, in->kernel.build_id));
	return 0;
}
