/* SPDX-License-Identifier: GPL-2.0 */
/* Names for addresses. One address can have had several, at different times. */
#ifndef PTLOG_PROGRAM_SYMBOLS_H
#define PTLOG_PROGRAM_SYMBOLS_H

#include <linux/ptlog.h>

#include "lib/base/base.h"
#include "lib/base/intervals.h"

/**
 * struct module - an owner of code other than vmlinux
 * @name: a module's, a program's or a library's; or "bpf", "ftrace", "kprobes"
 * @build_id: padded with zeros
 * @bias: for a program or library, what was added to the addresses in its file
 * @cr3: the only address space that had it, or 0
 * @from: the TSC when it came, or 0
 * @until: the TSC when it went, or 0
 * @btf: the address of a kernel module's BTF, or 0
 * @btf_size: its size
 * @file: the program or library that it was loaded from, or NULL
 * @index: its place in &symbols.modules
 */
struct module {
	const char *name;
	u8 build_id[PTLOG_BUILD_ID_SIZE];
	u64 bias;
	u64 cr3;
	u64 from;
	u64 until;
	u64 btf;
	u64 btf_size;
	struct elf_file *file;
	u32 index;
};

/**
 * struct symbol - a function, a label or a variable
 * @addr: its first byte
 * @size: in the kernel, up to the next symbol, as an oops counts it
 * @rank: of several at one address the lowest names it; then the first added
 * @is_variable: it is data of a kernel module; for vmlinux, the address tells
 * @name: its name
 * @module: NULL for vmlinux
 */
struct symbol {
	u64 addr;
	u32 size;
	u32 rank : 31;
	u32 is_variable : 1;
	const char *name;
	const struct module *module;
};

/**
 * struct symbols - a table; all zeros is an empty one
 * @all: by address. The index of a symbol is a dense key for it.
 * @nr: the number of elements in @all
 * @index: of @all
 * @modules: their owners
 * @nr_modules: the number of elements in @modules
 * @arena: names and modules
 */
struct symbols {
	struct symbol *all;
	size_t nr;
	struct interval_index index;
	struct module **modules;
	size_t nr_modules;
	struct arena arena;
};

/* Whether a CR3 from a trace can mean @owner. User mode has a root of its own under PTI. */
static inline bool same_space(u64 owner, u64 cr3)
{
	return !owner || !cr3 || owner >> 12 == cr3 >> 12 || (owner >> 12 | 1) == cr3 >> 12;
}

/* These two only read, so any thread may call them. The second takes time in proportion to @nr. */
const struct symbol *symbols_find(const struct symbols *table, u64 cr3, u64 addr, u64 tsc);
/* The next symbol called @name after @previous, which is NULL at first. */
const struct symbol *symbols_named(const struct symbols *table, const char *name,
				   const struct symbol *previous);

enum symbol_rank {
	RANK_FIRST,
	RANK_INTERNAL,
	RANK_LOCAL,
	RANK_LABEL,	/* one of no type, as some in assembly are */
	RANK_VARIABLE,	/* sets &symbol.is_variable */
	RANK_MARKER,	/* the bound of a section, which shares its address with a function */
};

/* These would lend their names to all the data that follows the kernel's code. */
static inline bool is_text_end(const char *name)
{
	return name[0] == '_' && (!strcmp(name, "_etext") || !strcmp(name, "_einittext"));
}

struct module *symbols_add_module(struct symbols *table, const char *name);
/* A @size of 0 means up to the next symbol of the module. One with no @name only ends another. */
void symbols_add(struct symbols *table, const struct module *module, u64 addr, u64 size,
		 const char *name, enum symbol_rank rank);
/* After adding, before finding. It moves the symbols. */
void symbols_sort(struct symbols *table);
void symbols_free(struct symbols *table);

#endif
