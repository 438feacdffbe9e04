// SPDX-License-Identifier: GPL-2.0
/* What can be asked of a type, whichever reader it comes from. */
#include <stdio.h>

#include "lib/program/type_reader.h"

/* No kernel has a larger object, and sums of such sizes cannot overflow. */
#define MAX_TYPE_SIZE	(1ULL << 40)

static u64 id_of(const void *type)
{
	return ((const struct type *)type)->id;
}

struct type *type_known(struct type_reader *reader, u64 id)
{
	struct type *type;

	hash_for_each_possible(type, &reader->known, id) {
		if (type->id == id)
			break;
	}
	return type;
}

struct type *type_make(struct type_reader *reader, enum type_kind kind, const struct type *target)
{
	struct type *type = arena_alloc(&reader->arena, sizeof(*type));

	*type = (struct type){
		.kind = kind, .linked = true, .name = kind == TYPE_VOID ? "void" : "",
		.size = kind == TYPE_POINTER ? sizeof(u64) : 0, .target = target, .reader = reader,
	};
	return type;
}

struct type *type_add(struct type_reader *reader, u64 id)
{
	struct type *type = type_make(reader, TYPE_UNKNOWN, NULL);

	type->id = id;
	type->linked = false;
	hash_table_add(&reader->known, type, id_of);
	return type;
}

const char *type_copy_name(struct type_reader *reader, const char *name)
{
	return name ? arena_text(&reader->arena, name, strnlen(name, MAX_TYPE_NAME)) : "";
}

void type_set_name(struct type *type, const char *keyword, const char *name, const char *alias)
{
	char text[MAX_TYPE_NAME];

	if (!name || !*name) {
		keyword = alias ? NULL : keyword;
		name = alias ?: "{...}";
	}
	snprintf(text, sizeof(text), "%s%s%.*s", keyword ?: "", keyword ? " " : "",
		 MAX_TYPE_NAME - 16, name);
	type->name = type_copy_name(type->reader, text);
}

/* To its users a type is constant, though part of it is read only now. */
const struct type *type_linked(const struct type *type)
{
	struct type *own = (struct type *)type;

	if (own && !own->linked) {
		own->linked = true;
		own->reader->link(own->reader, own);
	}
	return type;
}

u64 type_name_hash(const char *name)
{
	u64 hash = 0;

	for (size_t i = 0; i < MAX_TYPE_NAME && name[i]; i++)
		hash = hash * 131 + (u8)name[i];
	return hash;
}

void type_reader_free(struct type_reader *reader)
{
	hash_table_free(&reader->known);
	arena_free(&reader->arena);
}

enum type_kind type_kind(const struct type *type)
{
	return type ? type->kind : TYPE_UNKNOWN;
}

u64 type_size(const struct type *type)
{
	u64 size = 1;

	for (int depth = 0; type && depth < MAX_TYPE_DEPTH; depth++, type = type->target) {
		bool is_array = type->kind == TYPE_ARRAY;

		if (__builtin_mul_overflow(size, is_array ? type_linked(type)->count : type->size,
					   &size) || size > MAX_TYPE_SIZE)
			break;
		if (!is_array)
			return size;
	}
	return 0;
}

bool type_is_signed(const struct type *type)
{
	return type && type->is_signed;
}

const struct type *type_pointee(const struct type *type)
{
	return type_kind(type) == TYPE_POINTER ? type_linked(type)->target : NULL;
}

const struct type *type_pointer_to(const struct type *type)
{
	if (type && !type->pointer)
		((struct type *)type)->pointer = type_make(type->reader, TYPE_POINTER, type);
	return type ? type->pointer : NULL;
}

/* C wraps the declarator around the name, from the outermost type inwards. */
char *type_text(const struct type *type, char text[TYPE_TEXT_MAX])
{
	char declarator[TYPE_TEXT_MAX / 2] = "";
	const int room = sizeof(declarator) - 32;

	for (int depth = 0; type && !*type->name && depth < MAX_TYPE_DEPTH; depth++) {
		bool wrap = *declarator == '*';

		type_linked(type);
		if (type->kind == TYPE_POINTER)
			sprintf(text, "*%.*s", room, declarator);
		else if (type->kind == TYPE_FUNCTION)
			sprintf(text, wrap ? "(%.*s)()" : "%.*s()", room, declarator);
		else
			sprintf(text, wrap ? "(%.*s)[%.0" PRIu64 "]" : "%.*s[%.0" PRIu64 "]", room,
				declarator, type->count);
		strcpy(declarator, text);
		type = type->target;
	}
	snprintf(text, TYPE_TEXT_MAX, "%s%s%s", type && *type->name ? type->name : "?",
		 *declarator && *declarator != '[' ? " " : "", declarator);
	return text;
}

bool type_prototype(const struct type *function, struct prototype *prototype)
{
	*prototype = (struct prototype){ };
	if (type_kind(function) != TYPE_FUNCTION ||
	    type_linked(function)->nr_fields > MAX_PARAMETERS)
		return false;
	prototype->returns = function->target;
	prototype->variadic = function->variadic;
	prototype->nr = function->nr_fields;
	for (size_t i = 0; i < function->nr_fields; i++)
		prototype->parameters[i] =
			(struct parameter){ function->fields[i].name, function->fields[i].type };
	return true;
}
