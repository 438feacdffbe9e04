/* SPDX-License-Identifier: GPL-2.0 */
/* Between types.c and the readers of BTF and DWARF: the one form that both give to a type. */
#ifndef PTLOG_PROGRAM_TYPE_READER_H
#define PTLOG_PROGRAM_TYPE_READER_H

#include <elfutils/libdw.h>

#include "lib/base/hash_table.h"
#include "lib/program/types.h"

/* Types from a dump can form any graph, so each walk through them ends after this many steps. */
#define MAX_TYPE_DEPTH	32
#define MAX_TYPE_NAME	128
#define MAX_FIELDS	65535

/**
 * struct field - a member of a structure, or a parameter of a function
 * @name: "" if it has none
 * @type: its type, or NULL
 * @bit_offset: where a member begins
 * @bits: the width of a bit field; else 0
 */
struct field {
	const char *name;
	const struct type *type;
	u64 bit_offset;
	u32 bits;
};

/**
 * struct type - a type, without typedefs and qualifiers
 * @kind: what it is
 * @is_signed: it is a signed integer
 * @linked: @target, @count, @fields, @nr_fields and @variadic have been read
 * @variadic: a function takes more arguments than its @fields
 * @name: such as "struct file" or "long"; "" for pointers, arrays and functions
 * @size: in bytes, except for an array
 * @target: what a pointer points to, an array holds or a function returns
 * @count: the length of an array; 0 if it is flexible
 * @fields: the members or the parameters
 * @nr_fields: the number of elements in @fields
 * @pointer: a pointer to this type, once type_pointer_to() has made one
 * @reader: where it comes from
 * @id: what @reader knows it by
 */
struct type {
	enum type_kind kind;
	bool is_signed;
	bool linked;
	bool variadic;
	const char *name;
	u64 size;
	const struct type *target;
	u64 count;
	struct field *fields;
	size_t nr_fields;
	const struct type *pointer;
	struct type_reader *reader;
	u64 id;
};

/**
 * struct type_reader - the BTF or the DWARF of vmlinux or of one module
 * @link: reads the types that @type leads to, but not those that they lead to
 * @known: the types that have been read, by id
 * @arena: holds them and their names
 */
struct type_reader {
	void (*link)(struct type_reader *reader, struct type *type);
	struct hash_table known;
	struct arena arena;
};

/* types.c */
struct type *type_known(struct type_reader *reader, u64 id);
struct type *type_add(struct type_reader *reader, u64 id);
/* A type that has no id, and needs no linking. */
struct type *type_make(struct type_reader *reader, enum type_kind kind, const struct type *target);
/* "@keyword @name"; for one with no name, the typedef @alias. Each of the three may be NULL. */
void type_set_name(struct type *type, const char *keyword, const char *name, const char *alias);
const char *type_copy_name(struct type_reader *reader, const char *name);
const struct type *type_linked(const struct type *type);
u64 type_name_hash(const char *name);
void type_reader_free(struct type_reader *reader);

/* type_btf.c. A module's BTF builds on @base, which is vmlinux's. NULL if @data is not BTF. */
struct btf_reader *btf_reader_new(const void *data, size_t size, struct btf_reader *base);
void btf_reader_free(struct btf_reader *reader);
const struct type *btf_struct(struct btf_reader *reader, const char *name);
const struct type *btf_function(struct btf_reader *reader, const char *name);
const struct type *btf_variable(struct btf_reader *reader, const char *name);

/* type_dwarf.c. The addresses are those of the file. */
struct dwarf_reader *dwarf_reader_new(Dwarf *dwarf);
void dwarf_reader_free(struct dwarf_reader *reader);
const struct type *dwarf_struct(struct dwarf_reader *reader, const char *name);
const struct type *dwarf_function(struct dwarf_reader *reader, Dwarf_Die *function);
const struct type *dwarf_variable(struct dwarf_reader *reader, u64 addr);

#endif
