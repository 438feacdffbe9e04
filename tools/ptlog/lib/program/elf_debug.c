// SPDX-License-Identifier: GPL-2.0
/* The search for debug files that elfutils does: by link, by name, by build id and on servers. */
#include <unistd.h>

#include "lib/program/elf_file.h"

/* What elfutils takes when it is told nothing: beside the file, in .debug there, and this. */
#define USUAL_PLACES	":.debug:/usr/lib/debug"
#define SECTION_SHIFT	32

void elf_debug_add_folder(struct program *prog, const char *folder)
{
	char *path = xasprintf("%s:%s", prog->debug_path ?: USUAL_PLACES, folder);

	prog->debug_path = arena_strdup(&prog->arena, path);
	free(path);
}

/* The user data of a Dwfl_Module. */
struct origin {
	struct program *prog;
	struct elf_file *file;
};

/* It shares our handle, so that nothing is unpacked twice. */
static int find_elf(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	const struct origin *origin = *user;

	*path = xstrdup(origin->file->path);
	*elf = elf_begin(-1, ELF_C_READ_MMAP, origin->file->elf);
	return -1;
}

static int find_debuginfo(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			  const char *path, const char *link, GElf_Word crc, char **found)
{
	int fd = dwfl_standard_find_debuginfo(module, user, name, base, path, link, crc, found);
	const struct origin *origin = *user;

	for (struct elf_folder *folder = origin->prog->folders; folder && *found;
	     folder = folder->next)
		folder->used |= !strncmp(*found, folder->real_path, strlen(folder->real_path));
	return fd;
}

/* Any place will do for a module's section, if it is the same in its debug file. */
static int place_section(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			 const char *section_name, GElf_Word index, const GElf_Shdr *header,
			 Dwarf_Addr *addr)
{
	const struct elf_file *file = ((const struct origin *)*user)->file;
	Elf_Scn *section = elf_getscn(file->elf, index);

	if (strcmp(elf_section_name(file, section), section_name))
		section = elf_file_section(file, SHT_PROGBITS, section_name);
	*addr = (u64)elf_ndxscn(section) << SECTION_SHIFT;
	return 0;
}

Dwfl_Module *elf_file_module(struct program *prog, struct elf_file *file)
{
	Dwfl_Callbacks *callbacks = &file->callbacks;
	struct origin origin = { prog, file };
	void **user;

	if (file->dwfl)
		return file->module;
	callbacks->find_elf = find_elf;
	callbacks->find_debuginfo = find_debuginfo;
	callbacks->section_address = place_section;
	callbacks->debuginfo_path = &prog->debug_path;
	file->dwfl = dwfl_begin(callbacks);
	file->module = dwfl_report_module(file->dwfl, "", 0, UINT64_MAX);
	dwfl_report_end(file->dwfl, NULL, NULL);
	if (dwfl_module_info(file->module, &user, NULL, NULL, NULL, NULL, NULL, NULL))
		*user = arena_copy(&prog->arena, &origin, sizeof(origin));
	return file->module;
}

/* Ours are padded. Linkers make them of 8, 16 or 20 bytes. */
static size_t build_id_size(const u8 *build_id)
{
	size_t size = PTLOG_BUILD_ID_SIZE;

	while (size && !build_id[size - 1])
		size--;
	return size <= 8 ? 8 : size <= 16 ? 16 : PTLOG_BUILD_ID_SIZE;
}

/* elfutils asks where a module's build id was loaded, even if it only compares that. */
static int place_nowhere(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			 const char *section_name, GElf_Word index, const GElf_Shdr *header,
			 Dwarf_Addr *addr)
{
	return -1;
}

/* Returns a descriptor, or sets @path, or both. */
static int look_up(Dwfl_Module *module, enum elf_need need, bool local, char **path)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	void *unused = NULL;
	Elf *elf = NULL;
	int fd;

	if (need == NEED_CODE) {
		fd = dwfl_build_id_find_elf(module, &unused, "", 0, path, &elf);
		elf_end(elf);
		return fd;
	}
	/* Even with no server, elfutils would load its client, with curl and all that it needs. */
	if (local || !servers || !*servers)
		return dwfl_build_id_find_debuginfo(module, &unused, "", 0, NULL, NULL, 0, path);
	return dwfl_standard_find_debuginfo(module, &unused, "", 0, NULL, NULL, 0, path);
}

struct elf_file *elf_file_by_build_id(struct program *prog, const u8 *build_id, enum elf_need need,
				      const char *folder)
{
	char *places = (char *)folder ?: prog->debug_path, *path = NULL;
	Dwfl_Callbacks callbacks = { .section_address = place_nowhere, .debuginfo_path = &places };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_module(dwfl, "", 0, 1);
	struct elf_file *file = NULL;
	int fd = -1;

	if (module && !dwfl_module_report_build_id(module, build_id, build_id_size(build_id), 0))
		fd = look_up(module, need, folder, &path);
	if (fd >= 0 && !path)
		path = xasprintf("/proc/self/fd/%d", fd);
	if (path)
		file = elf_file_open(prog, path, NULL);
	dwfl_end(dwfl);
	if (fd >= 0)
		close(fd);
	free(path);
	return file && same_build(file->build_id, build_id) ? file : NULL;
}
