// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/out.h"
#include "lib/program/elf_file.h"
#include "lib/program/elf_unpack.h"

void elf_file_close(struct elf_file *file)
{
	dwfl_end(file->dwfl);
	elf_end(file->elf);
	close(file->fd);
	free(file);
}

struct elf_file *elf_file_open(struct program *prog, const char *path, const char *name)
{
	int fd = file_open(path);
	struct elf_file *file;
	const void *build_id;
	ssize_t size;

	if (fd < 0)
		return NULL;
	file = xcalloc(1, sizeof(*file));
	file->path = arena_strdup(&prog->arena, path);
	file->name = name ? arena_strdup(&prog->arena, name) : file->path;
	file->fd = fd;
	file->elf = elf_unpack(&file->fd);
	if (!gelf_getehdr(file->elf, &file->header) ||
	    (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_386)) {
		fail("not_elf", "%s is not an x86 program, library, module or kernel", file->name);
		remedy("give a whole ELF file, plain or compressed, or a bzImage");
		elf_file_close(file);
		return NULL;
	}
	size = dwelf_elf_gnu_build_id(file->elf, &build_id);
	if (size > 0)
		memcpy(file->build_id, build_id, min_t(size_t, size, sizeof(file->build_id)));
	*array_add(prog->files, prog->nr_files) = file;
	return file;
}

bool elf_file_holds(const struct elf_file *file, enum elf_need need)
{
	if (need == NEED_CODE)
		return elf_file_section(file, SHT_PROGBITS, ".text");
	if (need == NEED_SYMBOLS)
		return elf_file_section(file, SHT_SYMTAB, NULL);
	return elf_file_section(file, SHT_PROGBITS, ".debug_info") ||
	       elf_file_section(file, SHT_PROGBITS, ".zdebug_info");
}

const char *elf_section_name(const struct elf_file *file, Elf_Scn *section)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) || !gelf_getshdr(section, &header))
		return "";
	return elf_strptr(file->elf, names, header.sh_name) ?: "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, u32 type, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == type &&
		    (!name || !strcmp(elf_section_name(file, section), name)))
			break;
	}
	return section;
}

const u8 *elf_file_bytes(const struct elf_file *file, u64 offset, u64 *size)
{
	size_t total = 0;
	const u8 *start = (u8 *)elf_rawfile(file->elf, &total);

	*size = offset < total ? min(*size, total - offset) : 0;
	return *size ? start + offset : NULL;
}

char *build_id_text(char text[BUILD_ID_TEXT], const u8 *build_id)
{
	for (size_t i = 0; i < PTLOG_BUILD_ID_SIZE; i++)
		*put_hex(text + 2 * i, build_id[i], 2) = '\0';
	return text;
}

bool has_build_id(const u8 *build_id)
{
	static const u8 none[PTLOG_BUILD_ID_SIZE];

	return memcmp(build_id, none, sizeof(none));
}

bool same_build(const u8 *build_id, const u8 *other)
{
	return has_build_id(build_id) && !memcmp(build_id, other, PTLOG_BUILD_ID_SIZE);
}

void elf_symtab_open(struct elf_symtab *table, const struct elf_file *file, u32 type)
{
	Elf_Scn *section = elf_file_section(file, type, NULL);
	GElf_Shdr header;

	*table = (struct elf_symtab){ .file = file, .data = elf_getdata(section, NULL) };
	if (!table->data || !gelf_getshdr(section, &header))
		return;
	table->strings = header.sh_link;
	table->nr = table->data->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
}

const char *elf_symtab_get(const struct elf_symtab *table, size_t index, GElf_Sym *sym)
{
	if (index >= table->nr || !gelf_getsym(table->data, index, sym))
		return NULL;
	return elf_strptr(table->file->elf, table->strings, sym->st_name);
}
