/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code that was traced, with its symbols and its debug information. It may be
 * a kernel's, a process's or both. It comes from a memory image, from ELF files,
 * and from the changes that were made to it over time.
 */
#ifndef PTLOG_PROGRAM_PROGRAM_H
#define PTLOG_PROGRAM_PROGRAM_H

#include "lib/base/notes.h"
#include "lib/memory/paging.h"
#include "lib/program/code.h"
#include "lib/program/process.h"
#include "lib/program/symbols.h"

/* Limits on what an input may claim, each well above what a kernel makes. */
#define MAX_SYMBOLS	(4U << 20)
#define MAX_MODULES	16384U

/* Longer stretches of code are cut into changes of this size. */
#define CHANGE_MAX	(32 * 1024ULL)

/**
 * struct elf_spec - a file of code, and where it was loaded
 * @path: a program, library, vmlinux or module; or a folder to search for the last two
 * @code_path: if set, the code is in this file, and @path has only the symbols
 * @bias: what was added to its addresses
 * @map_start: if @map_size is not 0, a mapping of the file, which gives @bias
 * @map_size: its length
 * @map_offset: its offset in the file
 * @cr3: the only address space that had it, or 0
 * @from: the TSC when it was mapped, or 0
 * @until: the TSC when it was unmapped, or 0
 * @name: what to call it; NULL for the last part of @path
 * @optional: if it cannot be read, say so and go on
 */
struct elf_spec {
	const char *path;
	const char *code_path;
	u64 bias;
	u64 map_start;
	u64 map_size;
	u64 map_offset;
	u64 cr3;
	u64 from;
	u64 until;
	const char *name;
	bool optional;
};

/**
 * struct mapping - code that is not read from the image
 * @start: its address
 * @size: its length
 * @data: its bytes
 * @cr3: the only address space that had it, or 0
 * @until: the TSC when it went, or 0
 */
struct mapping {
	u64 start;
	u64 size;
	const u8 *data;
	u64 cr3;
	u64 until;
};

/**
 * struct program - the code of one input
 * @symbols: its names
 * @per_cpu: the per-CPU variables of vmlinux, by their offsets
 * @code: for decoder_new(). @code.read also works by itself.
 * @kernel: the input's description of the kernel. If @has_kernel is not set, a
 *	vmlinux that is given fills in the build id and the KASLR offset.
 * @process: the input's description of the process
 * @notes: the input's
 * @has_kernel: the recorder has filled in @kernel
 * @kernel_is_gone: no image has that kernel's code, since it is an earlier boot's
 * @needs_vmlinux: the kernel's code and symbols have to come from its file
 * @traces_user: a stream may have user addresses
 * @space: the kernel's page tables; its image is NULL if there is none
 * @lock: held to read that image, since decoders read code from their threads
 * @mappings: the code that is not read from the image; by address, after program_finish()
 * @nr_mappings: the number of elements in @mappings
 * @mapping_index: of @mappings, after program_finish()
 * @changes: @code.changes, for adding to them
 * @stale: @code.stale, likewise
 * @missing_code: the first address for which the user could have given a file, or 0
 * @files: the ELF files that were opened
 * @nr_files: the number of elements in @files
 * @vmlinux: the one among @files that was given as the kernel, or NULL
 * @folders: where else to look for them
 * @debug_path: where elfutils looks for debug files; NULL for its usual places
 * @sources: the state of program_source()
 * @read_btf: gives the BTF of vmlinux (NULL) or of a module, to be freed, or NULL; may be NULL
 * @types: the state of types.h
 * @demangler: for demangle()
 * @arena: freed with the program
 */
struct program {
	struct symbols symbols;
	struct symbols per_cpu;
	struct code_source code;
	struct ptlog_rec_kernel *kernel;
	const struct process *process;
	struct notes *notes;
	bool has_kernel;
	bool kernel_is_gone;
	bool needs_vmlinux;
	bool traces_user;
	struct address_space space;
	pthread_mutex_t lock;
	struct mapping *mappings;
	size_t nr_mappings;
	struct interval_index mapping_index;
	struct code_change *changes;
	struct stale_space *stale;
	u64 missing_code;
	struct elf_file **files;
	size_t nr_files;
	struct elf_file *vmlinux;
	struct elf_folder *folders;
	char *debug_path;
	struct sources *sources;
	void *(*read_btf)(struct program *prog, const struct module *module, size_t *size);
	struct types *types;
	struct demangler *demangler;
	struct arena arena;
};

/* The three arguments must outlive @prog. */
void program_init(struct program *prog, struct ptlog_rec_kernel *kernel,
		  const struct process *process, struct notes *notes);
/* After adding code and symbols, and before looking any up. */
void program_finish(struct program *prog);
void program_free(struct program *prog);

/* These two return 0, or -1 after fail(). The second also finds the vmlinux, if one is needed. */
int program_add_elf(struct program *prog, const struct elf_spec *spec);
int program_add_elves(struct program *prog, const struct elf_spec *specs, size_t nr);
/* After program_finish(): a note for each file or folder that was given, and is of no use. */
void program_note_unused(struct program *prog);
void note_unused(struct program *prog, const char *name, const char *why);

void code_map(struct program *prog, const struct mapping *mapping);
struct code_change *code_add_change(struct program *prog);
/* It is left out unless its root is above those so far. */
void code_add_stale_space(struct program *prog, const struct stale_space *space);

/* &code_source.read, with the program as @ctx. */
size_t code_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size);
/* The same, with no note of what is missing. */
size_t code_peek(struct program *prog, u64 cr3, u64 addr, void *buf, size_t size);
/* There is no code at @addr: how far on there may be some. */
u64 code_hole(const struct program *prog, u64 addr);
/* Whether the kernel's page at @page has any code, its changes aside. */
bool code_has_page(struct program *prog, u64 page);
/* Whether the code at @addr would be read through the page tables at @cr3. */
bool code_is_of_process(const struct program *prog, u64 cr3, u64 addr);

struct source_line {
	const char *function;
	const char *file;
	unsigned int line;
};

/*
 * The source of the instruction at @addr in @symbol: the innermost inlined
 * function first, the real one last. Returns how many of @max were filled; 0
 * without debug information. The first call for a module searches for its file.
 */
size_t program_source(struct program *prog, const struct symbol *symbol, u64 addr,
		      struct source_line *lines, size_t max);

/* The debug information of @module, which is NULL for vmlinux; or NULL. */
struct dwarf_index *program_dwarf(struct program *prog, const struct module *module);
/* Where @symbol is in that. False if it is not known. */
bool program_dwarf_address(struct program *prog, const struct symbol *symbol, u64 *addr);

void sources_free(struct sources *sources);

#endif
