// SPDX-License-Identifier: GPL-2.0
/* The code and the symbols of a program, a library or a vmlinux. */
#include <sys/stat.h>

#include "lib/program/elf_file.h"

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

static void map_bytes(struct program *prog, const struct elf_file *file,
		      const struct elf_spec *spec, u64 start, u64 offset, u64 size)
{
	struct mapping mapping = { .start = start, .cr3 = spec->cr3, .until = spec->until };

	mapping.data = elf_file_bytes(file, offset, &size);
	mapping.size = size;
	code_map(prog, &mapping);
}

static void map_segments(struct program *prog, const struct elf_file *file,
			 const struct elf_spec *spec, u64 bias)
{
	GElf_Phdr phdr;

	if (spec->map_size)
		return map_bytes(prog, file, spec, spec->map_start, spec->map_offset,
				 spec->map_size);
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		if (code_segment(file, i, &phdr))
			map_bytes(prog, file, spec, phdr.p_vaddr + bias, phdr.p_offset,
				  phdr.p_filesz);
	}
}

/* Whether it marks the start or the end of a section, by the names that linker scripts give. */
static bool is_bound(const char *name)
{
	const char *suffix = strrchr(name, '_');

	return !strncmp(name, "__start_", 8) || !strncmp(name, "__stop_", 7) ||
	       (name[0] == '_' && (!strcmp(suffix, "_start") || !strcmp(suffix, "_end")));
}

/* Of the names of one address, the one that its callers are likely to know it by comes first. */
static enum symbol_rank rank_of(const GElf_Sym *sym, const char *name)
{
	if (GELF_ST_TYPE(sym->st_info) == STT_NOTYPE && name[0] == '_')
		return is_bound(name) ? RANK_MARKER : RANK_LABEL;
	if (GELF_ST_BIND(sym->st_info) == STB_LOCAL)
		return RANK_LOCAL;
	return name[0] == '_' ? RANK_INTERNAL : RANK_FIRST;
}

static void add_symbol(struct program *prog, const struct module *module, u64 bias,
		       const GElf_Sym *sym, const char *name)
{
	char *unversioned = strchr(name, '@') ? strndup(name, strcspn(name, "@")) : NULL;

	symbols_add(&prog->symbols, module, sym->st_value + bias, module ? sym->st_size : 0,
		    is_text_end(name) ? NULL : unversioned ?: name, rank_of(sym, name));
	free(unversioned);
}

/* A program's @module; NULL for vmlinux, whose sizes are counted as kallsyms counts them. */
static void add_symbols(struct program *prog, struct elf_file *file, const struct module *module,
			u64 bias)
{
	Dwfl_Module *table = elf_file_module(prog, file);
	int nr = dwfl_module_getsymtab(table);
	Elf_Scn *scn = NULL;
	GElf_Shdr section;
	GElf_Addr addr;
	GElf_Sym sym;
	Elf *elf;

	file->used = true;
	for (int i = 0; i < nr; i++) {
		const char *name = dwfl_module_getsym_info(table, i, &sym, &addr, NULL, &elf, NULL);

		if (!name || !name[0] || name[0] == '.' || GELF_ST_TYPE(sym.st_info) == STT_TLS ||
		    sym.st_shndx == SHN_UNDEF || sym.st_shndx >= SHN_LORESERVE ||
		    !gelf_getshdr(elf_getscn(elf, sym.st_shndx), &section))
			continue;
		if (module ? !(section.sh_flags & SHF_EXECINSTR) : !is_kernel_address(sym.st_value))
			continue;
		add_symbol(prog, module, bias, &sym, name);
	}
	while (module && (scn = elf_nextscn(file->elf, scn))) {
		if (gelf_getshdr(scn, &section) && section.sh_flags & SHF_EXECINSTR)
			symbols_add(&prog->symbols, module,
				    section.sh_addr + section.sh_size + bias, 0, NULL, RANK_MARKER);
	}
}

/* Stubs are in the order of their relocations: after a first entry, or in a section apart. */
static void add_plt_symbols(struct program *prog, const struct elf_file *file,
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
		char *name;

		/* Indirect functions have no name, and are not in that order. */
		if (!target || !*target)
			break;
		name = xasprintf("%s@plt", target);
		symbols_add(&prog->symbols, module,
			    plt.sh_addr + module->bias + (i + !apart) * PLT_ENTRY, PLT_ENTRY, name,
			    RANK_FIRST);
		free(name);
	}
}

static void load_program(struct program *prog, struct elf_file *file, const struct elf_file *code,
			 const struct elf_spec *spec)
{
	struct module *module;
	bool has_symbols;
	u64 bias;

	file->used = true;
	has_symbols = find_bias(code, spec, &bias);
	map_segments(prog, code, spec, bias);
	if (!has_symbols)
		return;

	module = symbols_add_module(&prog->symbols, basename(file->name));
	memcpy(module->build_id, file->build_id, sizeof(module->build_id));
	module->file = file;
	module->bias = bias;
	module->cr3 = spec->cr3;
	module->from = spec->from;
	module->until = spec->until;
	add_symbols(prog, elf_file_find(prog, module, NEED_SYMBOLS) ?: file, module, bias);
	add_plt_symbols(prog, code, module);
}

/* A saved trace knows where its programs were, and has their code. False if @file is of none. */
static bool join_recorded(struct program *prog, struct elf_file *file)
{
	const struct module *namesake = NULL;
	bool found = false;

	for (size_t i = 0; i < prog->symbols.nr_modules; i++) {
		const struct module *module = prog->symbols.modules[i];

		if (module->file || !has_build_id(module->build_id))
			continue;
		if (same_build(module->build_id, file->build_id)) {
			if (elf_file_holds(file, NEED_SYMBOLS))
				add_symbols(prog, file, module, module->bias);
			found = true;
		} else if (!prog->has_kernel && is_named_for(file->name, module)) {
			namesake = module;
		}
	}
	if (!found && namesake)
		note_unused(prog, file->name, other_build_text(prog, file, namesake));
	return found || namesake;
}

/* Whether @file is only the debug file of another that was given. */
static bool is_debug_file(const struct program *prog, const struct elf_file *file)
{
	for (size_t i = 0; i < prog->nr_files && !elf_file_holds(file, NEED_CODE); i++) {
		const struct elf_file *other = prog->files[i];

		if (same_build(other->build_id, file->build_id) && elf_file_holds(other, NEED_CODE))
			return true;
	}
	return false;
}

static bool is_linked_at_zero(const struct elf_file *file)
{
	GElf_Phdr phdr;

	for (size_t i = 0; gelf_getphdr(file->elf, i, &phdr); i++) {
		if (phdr.p_type == PT_LOAD)
			return !phdr.p_vaddr;
	}
	return false;
}

static void add_program(struct program *prog, struct elf_file *file, const struct elf_file *code,
			const struct elf_spec *spec)
{
	bool placed = spec->bias || spec->map_size;

	if (!placed && code == file && (is_debug_file(prog, file) || join_recorded(prog, file)))
		return;
	if (prog->has_kernel && !prog->traces_user)
		note_unused(prog, file->name, "it is a program, and only the kernel was traced");
	else if (!placed && is_linked_at_zero(file))
		note_unused(prog, file->name,
			    "it can be loaded anywhere, and no address was given as ELF:ADDRESS");
	load_program(prog, file, code, spec);
}

static bool has_kernel_code(const struct program *prog)
{
	/* An image has the text as it was patched, which is where its journal starts from. */
	if (!prog->kernel_is_gone)
		return prog->has_kernel;
	for (size_t i = 0; i < prog->nr_mappings; i++) {
		if (is_kernel_address(prog->mappings[i].start))
			return true;
	}
	return false;
}

/* A bzImage has only the code, and a debug file only the symbols. @code may be NULL. */
static void load_vmlinux(struct program *prog, struct elf_file *code)
{
	bool needs_code = !has_kernel_code(prog);
	char build_id[BUILD_ID_TEXT];
	struct elf_file *symbols;

	if (needs_code && !code)
		code = elf_file_find(prog, NULL, NEED_CODE);
	if (needs_code && code) {
		map_segments(prog, code, &(struct elf_spec){ }, prog->kernel->kaslr_offset);
		code->used = true;
		needs_code = false;
	}
	symbols = elf_file_find(prog, NULL, NEED_SYMBOLS);
	if (symbols)
		add_symbols(prog, symbols, NULL, prog->kernel->kaslr_offset);
	prog->needs_vmlinux = needs_code || !symbols;
	if (prog->needs_vmlinux)
		note_add(prog->notes, "no_vmlinux",
			 "the kernel's %s not in this input; add -e VMLINUX, with build id %s",
			 needs_code ? "code is" : "symbols are",
			 build_id_text(build_id, prog->kernel->build_id));
}

static int add_vmlinux(struct program *prog, struct elf_file *file, struct elf_file *code,
		       const struct elf_spec *spec)
{
	char given[BUILD_ID_TEXT], recorded[BUILD_ID_TEXT];

	if (!prog->has_kernel) {
		if (prog->vmlinux && same_build(prog->kernel->build_id, file->build_id) &&
		    (!spec->bias || spec->bias == prog->kernel->kaslr_offset))
			return 0;
		memcpy(prog->kernel->build_id, file->build_id, sizeof(file->build_id));
		prog->kernel->kaslr_offset = spec->bias;
	} else if (memcmp(prog->kernel->build_id, file->build_id, sizeof(file->build_id))) {
		fail("build_id",
		     "%s is of another build: its build id is %s, and the traced kernel's is %s",
		     file->name, build_id_text(given, file->build_id),
		     build_id_text(recorded, prog->kernel->build_id));
		return remedy("give the vmlinux of %s %s", prog->kernel->release,
			      prog->kernel->version);
	} else if (prog->vmlinux) {
		return 0;
	}
	prog->vmlinux = file;
	if (!prog->has_kernel || prog->needs_vmlinux)
		load_vmlinux(prog, code != file || elf_file_holds(file, NEED_CODE) ? code : NULL);
	return 0;
}

static int load_file(struct program *prog, struct elf_file *file, const struct elf_spec *spec)
{
	struct elf_file *code = spec->code_path ? elf_file_open(prog, spec->code_path, NULL) : file;

	if (!code)
		return -1;
	if (is_vmlinux(file))
		return add_vmlinux(prog, file, code, spec);
	if (file->header.e_type != ET_REL) {
		add_program(prog, file, code, spec);
	} else if (!prog->has_kernel) {
		fail("unsupported", "%s is a module, and raw streams do not say where it was",
		     file->name);
		return remedy("make the streams with 'ptlog dump', which keeps the modules' code");
	}
	return 0;
}

/* What a failure with the file of @spec means to the caller. */
static int give_up(struct program *prog, const struct elf_spec *spec)
{
	if (!spec->optional)
		return -1;
	note_failure(prog->notes);
	return 0;
}

int program_add_elf(struct program *prog, const struct elf_spec *spec)
{
	struct elf_file *file = elf_file_open(prog, spec->path, spec->name);

	return !file || load_file(prog, file, spec) ? give_up(prog, spec) : 0;
}

static int open_given(struct program *prog, const struct elf_spec *spec, struct elf_file **file)
{
	struct stat st;

	if (!stat(spec->path, &st) && S_ISDIR(st.st_mode)) {
		elf_search_add_folder(prog, spec->path);
		return 0;
	}
	*file = elf_file_open(prog, spec->path, spec->name);
	if (!*file)
		return give_up(prog, spec);
	(*file)->given = !spec->optional;
	return 0;
}

/* All are opened before any is loaded, so that a debug file may come after its program. */
int program_add_elves(struct program *prog, const struct elf_spec *specs, size_t nr)
{
	struct elf_file **files = xcalloc(nr, sizeof(*files));
	int err = 0;

	for (size_t i = 0; i < nr && !err; i++)
		err = open_given(prog, &specs[i], &files[i]);
	for (size_t i = 0; i < nr && !err; i++) {
		if (files[i] && load_file(prog, files[i], &specs[i]))
			err = give_up(prog, &specs[i]);
	}
	free(files);
	if (!err && prog->needs_vmlinux && !prog->vmlinux)
		load_vmlinux(prog, NULL);
	return err;
}
