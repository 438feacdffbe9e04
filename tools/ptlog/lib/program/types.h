/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The C types of a program, from BTF or DWARF. Typedefs and qualifiers are looked through.
 * A type lasts as long as its program. NULL is the unknown type, and every function here takes
 * it. Types are read when they are first asked for, so only one thread at a time may ask.
 */
#ifndef PTLOG_PROGRAM_TYPES_H
#define PTLOG_PROGRAM_TYPES_H

#include "lib/program/program.h"

struct type;

enum type_kind {
	TYPE_UNKNOWN,
	TYPE_VOID,
	TYPE_BOOL,
	TYPE_INTEGER,	/* or an enumeration */
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
};

#define TYPE_TEXT_MAX	160
#define MAX_PARAMETERS	16
#define MAX_BTF_SIZE	(64U << 20)

enum type_kind type_kind(const struct type *type);
/* In bytes; 0 if it has none, or is incomplete. */
u64 type_size(const struct type *type);
bool type_is_signed(const struct type *type);
/* Such as "struct file *". Returns @text. */
char *type_text(const struct type *type, char text[TYPE_TEXT_MAX]);

/* NULL unless @type is a pointer. */
const struct type *type_pointee(const struct type *type);
const struct type *type_pointer_to(const struct type *type);

/* "struct @name" or "union @name", as @module knows it. A @module of NULL is vmlinux. */
const struct type *type_named(struct program *prog, const struct module *module, const char *name);
/* The type of the variable at @symbol, which may be one of &program.per_cpu. */
const struct type *type_of_variable(struct program *prog, const struct symbol *symbol);
/*
 * The type of the function at @symbol. It is NULL for a copy whose parameters the compiler may
 * have changed, such as "f.isra.0", and if it cannot be told from another of that name.
 */
const struct type *type_of_function(struct program *prog, const struct symbol *symbol);

/**
 * struct prototype - how a function is called
 * @returns: of kind TYPE_VOID if it returns nothing
 * @nr: the number of elements in @parameters
 * @variadic: more arguments may follow those
 * @parameters: in the order of the source; a name may be ""
 */
struct prototype {
	const struct type *returns;
	unsigned int nr;
	bool variadic;
	struct parameter {
		const char *name;
		const struct type *type;
	} parameters[MAX_PARAMETERS];
};

/* False unless @function is of kind TYPE_FUNCTION, as the pointee of a callback is too. */
bool type_prototype(const struct type *function, struct prototype *prototype);

/**
 * struct member - what an access to a structure touches
 * @type: its type; NULL if the access is to only a part of it, or may be to several
 * @text: such as "struct request.done" or "struct rq.cfs.load[2]". Members that share the bytes
 *	are written "{a|b}", and neighbours that are accessed together "{a,b}".
 * @path: the index in @text of what follows the outer type, such as ".done"
 */
struct member {
	const struct type *type;
	char text[TYPE_TEXT_MAX];
	size_t path;
};

/*
 * The innermost member of the structure, union or array @type that holds @size bytes at @offset.
 * With a @size of 0, as for LEA, the outermost one that begins there. False if there is none.
 */
bool type_member_at(const struct type *type, u64 offset, u64 size, struct member *member);

/*
 * The member of @type at @path, such as "size" or "tasks.next", and its @offset in bytes. NULL if
 * there is none, or if it is a bit field.
 */
const struct type *type_member_named(const struct type *type, const char *path, u64 *offset);

/* Reading the BTF of vmlinux takes twice its size for a moment. This gets that over with. */
void types_prepare(struct program *prog);
void types_free(struct types *types);

#endif
