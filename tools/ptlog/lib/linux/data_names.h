/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names for a kernel's data. They tell what an address was when the dump was taken. What
 * rests on a missing or damaged page gets no name. Only one thread at a time may ask.
 */
#ifndef PTLOG_LINUX_DATA_NAMES_H
#define PTLOG_LINUX_DATA_NAMES_H

#include "lib/input/input.h"
#include "lib/program/types.h"

enum data_kind {
	DATA_UNKNOWN,
	DATA_NULL,
	DATA_ERROR,		/* a negative errno */
	DATA_ERROR_POINTER,	/* the same, as a pointer */
	DATA_POISON,
	DATA_USER,
	DATA_CODE,
	DATA_VARIABLE,
	DATA_PER_CPU,
	DATA_SLAB,
	DATA_TASK,
	DATA_TASK_STACK,
	DATA_IRQ_STACK,
};

/**
 * struct data_name - what a value is, or what it points to
 * @kind: which of the other members are valid
 * @name: the symbol, slab cache, poison, error ("ENOMEM") or task; else "". It is safe to print.
 * @base: where the symbol, object or stack begins, or the value of the poison or error
 * @offset: the value less @base
 * @size: the size of what is at @base, or 0
 * @id: the pid of a task or of its stack; the CPU of a per-CPU variable or an interrupt stack
 * @symbol: for code and variables, or NULL
 */
struct data_name {
	enum data_kind kind;
	char name[128];
	u64 base;
	s64 offset;
	u64 size;
	u32 id;
	const struct symbol *symbol;
};

/* What the caller knows of a value. */
enum data_use {
	/* It may be a number: 0 and small values get no name, and -12 is "-ENOMEM". */
	USED_AS_NUMBER,
	/* It is a pointer: 8 is "NULL+0x8", -12 is "ERR_PTR(-ENOMEM)", and it may be a user's. */
	USED_AS_POINTER,
};

#define DATA_TEXT_MAX	224

/* Describes @value, which was seen at @tsc (0: at the end). False if it has no name. */
bool data_name_of(struct input *in, u64 value, enum data_use use, u64 tsc, struct data_name *name);
/* Such as "request+0x8 [ptlog_demo]" or "kmalloc-64 object+0x10"; "" for no name. Returns @text. */
char *data_name_text(const struct data_name *name, char text[DATA_TEXT_MAX]);
/* The type of what is at @name->base, if that is a variable or a task; else NULL. */
const struct type *data_name_type(struct input *in, const struct data_name *name);

/* The slab object that @address is in or next to, even if it is a task. False if there is none. */
bool slab_object(struct input *in, u64 address, struct data_name *name);

/* Whether the kernel takes some objects of that cache many at a time; or may, for all we know. */
bool comes_in_bulk(const struct data_name *object);

/* Where the map of all memory begins; 0 if that is unknown. */
u64 direct_map(struct input *in);

enum slab_state { SLAB_UNKNOWN, SLAB_FREE, SLAB_IN_USE };

/* Whether the object that begins at @object is on one of its allocator's lists of free ones. */
enum slab_state slab_state(struct input *in, u64 object);
/*
 * If @head is where @cpu keeps the free objects of the cache of @object: the word in that object
 * which led to the next one, while it was on that list. Else 0.
 */
u64 slab_link(struct input *in, u64 object, u32 cpu, u64 head);
/* Whether @value is what slub_debug fills a freed object with. */
bool is_freed_poison(u64 value);

/*
 * The variable that @what names: "NAME" or "MODULE:NAME". A static variable of a function needs
 * no ".0" after its name. Of a per-CPU variable, it gives the instance of @cpu. @name->base and
 * @name->size say where it is; for vmlinux, the size may include padding. Returns 0, or -1 after
 * fail() with "no_symbol" or "ambiguous".
 */
int data_find(struct input *in, const char *what, u32 cpu, struct data_name *name);

#endif
