/* SPDX-License-Identifier: GPL-2.0 */
/* Files of code, symbols and debug information. A program owns those that are opened for it. */
#ifndef PTLOG_PROGRAM_ELF_FILE_H
#define PTLOG_PROGRAM_ELF_FILE_H

#include <elfutils/libdwfl.h>

#include "lib/program/program.h"

#define BUILD_ID_TEXT	(2 * PTLOG_BUILD_ID_SIZE + 1)

/**
 * struct elf_file - an open file
 * @path: where it is
 * @name: what messages call it
 * @fd: it, or what was unpacked from it
 * @elf: for libelf
 * @header: its ELF header
 * @build_id: padded with zeros; all zeros if it has none
 * @given: the user named it, or its folder
 * @used: code or symbols were taken from it
 * @callbacks: for @dwfl
 * @dwfl: owns @module
 * @module: the file as libdwfl knows it, once elf_file_module() has been called
 */
struct elf_file {
	const char *path;
	const char *name;
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	u8 build_id[PTLOG_BUILD_ID_SIZE];
	bool given;
	bool used;
	Dwfl_Callbacks callbacks;
	Dwfl *dwfl;
	Dwfl_Module *module;
};

enum elf_need {
	NEED_CODE,
	NEED_SYMBOLS,
	NEED_DWARF,
};

/* elf_file.c. The first returns NULL after fail(); its @name may be NULL. */
struct elf_file *elf_file_open(struct program *prog, const char *path, const char *name);
void elf_file_close(struct elf_file *file);
/* Whether the file itself has the section that @need asks for. */
bool elf_file_holds(const struct elf_file *file, enum elf_need need);
const char *elf_section_name(const struct elf_file *file, Elf_Scn *section);
/* The section of @type, or the one called @name; NULL if there is none. */
Elf_Scn *elf_file_section(const struct elf_file *file, u32 type, const char *name);
/* The bytes of the file at @offset, or NULL. @size is cut to what is there. */
const u8 *elf_file_bytes(const struct elf_file *file, u64 offset, u64 *size);
char *build_id_text(char text[BUILD_ID_TEXT], const u8 *build_id);
bool has_build_id(const u8 *build_id);
/* False if they have none. */
bool same_build(const u8 *build_id, const u8 *other);

/* A table of symbols. Without one, @nr is 0. */
struct elf_symtab {
	const struct elf_file *file;
	Elf_Data *data;
	size_t strings;
	size_t nr;
};

void elf_symtab_open(struct elf_symtab *table, const struct elf_file *file, u32 type);
/* The name of symbol @index, or NULL. */
const char *elf_symtab_get(const struct elf_symtab *table, size_t index, GElf_Sym *sym);

/* elf_debug.c: have elfutils look in @folder too, which is an absolute path. */
void elf_debug_add_folder(struct program *prog, const char *folder);
/*
 * @file for libdwfl, which adds what belongs to it: a separate debug file, that
 * of dwz, MiniDebugInfo. Its addresses are those that it was linked for.
 */
Dwfl_Module *elf_file_module(struct program *prog, struct elf_file *file);
/* A file from a .build-id tree or from debuginfod; with @folder, only from the tree in that. */
struct elf_file *elf_file_by_build_id(struct program *prog, const u8 *build_id, enum elf_need need,
				      const char *folder);

/**
 * struct elf_folder - a folder in which files are looked for by name
 * @path: as it was given
 * @real_path: absolute, and without links
 * @given: the user named it
 * @used: it has a file that belongs to this input
 * @listed: @files has been filled
 * @files: all that are below it
 * @next: another folder
 */
struct elf_folder {
	const char *path;
	const char *real_path;
	bool given;
	bool used;
	bool listed;
	struct folder_entry *files;
	struct elf_folder *next;
};

/* elf_search.c. Here and below, a @module of NULL is vmlinux. */
void elf_search_add_folder(struct program *prog, const char *path);
/* The file that has, or leads libdwfl to, what is needed of @module; or NULL. */
struct elf_file *elf_file_find(struct program *prog, const struct module *module,
			       enum elf_need need);
/* Whether @file is of the very build that @module is. */
bool elf_file_is_of(const struct program *prog, const struct elf_file *file,
		    const struct module *module);
/* Whether @path has a name that a file of @module would have. */
bool is_named_for(const char *path, const struct module *module);

struct unused_file {
	const char *name;
	const char *why;
};

/* Whether @folder has a file of @module. One of another build goes to @other, if that is empty. */
bool elf_folder_has(struct program *prog, struct elf_folder *folder, const struct module *module,
		    struct unused_file *other);

/* elf_unused.c: why @file is not that of @module, as a text in the arena. */
const char *other_build_text(struct program *prog, const struct elf_file *file,
			     const struct module *module);

#endif
