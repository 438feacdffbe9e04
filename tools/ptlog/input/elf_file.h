/* SPDX-License-Identifier: GPL-2.0 */
/* Files of code, symbols and debug information. An input owns those that are opened for it. */
#ifndef PTLOG_INPUT_ELF_FILE_H
#define PTLOG_INPUT_ELF_FILE_H

#include <gelf.h>

#include "input/store.h"

#define BUILD_ID_TEXT	(2 * PTLOG_BUILD_ID_SIZE + 1)

/**
 * struct elf_file - an open file
 * @path: its name
 * @fd: it
 * @elf: for libelf
 * @header: its ELF header
 * @build_id: padded with zeros; all zeros if it has none
 */
struct elf_file {
	const char *path;
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	u8 build_id[PTLOG_BUILD_ID_SIZE];
};

/* elf_file.c. The first returns NULL after fail(). */
struct elf_file *elf_file_open(struct input *in, const char *path);
void elf_file_close(struct elf_file *file);
/* The section of @type, or the one called @name; NULL if there is none. */
Elf_Scn *elf_file_section(const struct elf_file *file, u32 type, const char *name);
/* The bytes of the file at @offset, or NULL. @size is cut to what is there. */
const u8 *elf_file_bytes(const struct elf_file *file, u64 offset, u64 *size);
char *build_id_text(char text[BUILD_ID_TEXT], const u8 *build_id);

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

enum elf_need {
	NEED_CODE,
	NEED_SYMBOLS,
	NEED_DWARF,
};

/*
 * elf_search.c: the file of @module (NULL for vmlinux), by its build id, among
 * those given, in the usual places, or from debuginfod. NULL if there is none.
 */
struct elf_file *elf_file_find(struct input *in, const struct module *module, enum elf_need need);

/* elf_load.c: input_add_elf() for all that @spec names, and the vmlinux if one is needed. */
int add_elves(struct input *in, const struct input_spec *spec);

#endif
