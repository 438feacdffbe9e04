// SPDX-License-Identifier: GPL-2.0
/* The members of structures: by their offset, and by their name. */
#include <stdarg.h>
#include <stdio.h>

#include "lib/program/type_reader.h"

/* Nested unions multiply the ways to a byte, so a search looks at no more fields than this. */
#define MAX_VISITS	20000
#define MAX_TOUCHED	16
#define MAX_LISTED	3

/* A named member, and where it is in the structure that is searched. */
struct touched {
	const struct field *field;
	u64 offset;
};

/**
 * struct access - the bytes whose member is sought
 * @offset: from the start of the type that is searched
 * @size: 0 if only the address is taken
 * @depth: how many types that one lies within
 * @visits: counts the fields that the whole search has looked at
 */
struct access {
	u64 offset;
	u64 size;
	unsigned int depth;
	unsigned int *visits;
};

static bool has_members(const struct type *type)
{
	return type_kind(type) == TYPE_STRUCT || type_kind(type) == TYPE_UNION;
}

static bool is_flexible(const struct type *type)
{
	return type_kind(type) == TYPE_ARRAY && !type_linked(type)->count;
}

static __printf(2, 3) void append(struct member *member, const char *fmt, ...)
{
	size_t len = strlen(member->text), room = sizeof(member->text) - len;
	va_list args;

	va_start(args, fmt);
	if ((size_t)vsnprintf(member->text + len, room, fmt, args) >= room)
		strcpy(member->text + sizeof(member->text) - sizeof("..."), "...");
	va_end(args);
}

/* An array of no length in the middle of a structure only marks a place. */
static u64 field_size(const struct type *parent, const struct field *field)
{
	if (field->bits)
		return DIV_ROUND_UP(field->bit_offset % 8 + field->bits, 8);
	if (is_flexible(field->type) && field == &parent->fields[parent->nr_fields - 1])
		return UINT32_MAX;
	return type_size(field->type);
}

/* Lists the members that @access overlaps. Those of an anonymous member count as @type's own. */
static size_t find_touched(const struct type *type, u64 base, struct access access,
			   struct touched *touched, size_t nr)
{
	if (access.depth++ > MAX_TYPE_DEPTH)
		return nr;
	type_linked(type);
	for (size_t i = 0; i < type->nr_fields && nr < MAX_TOUCHED; i++) {
		const struct field *field = &type->fields[i];
		u64 offset = base + field->bit_offset / 8, size = field_size(type, field);

		if (++*access.visits > MAX_VISITS)
			break;
		if (!*field->name && has_members(field->type))
			nr = find_touched(field->type, offset, access, touched, nr);
		else if (*field->name && size && offset < access.offset + (access.size ?: 1) &&
			 access.offset < offset + size)
			touched[nr++] = (struct touched){ field, offset };
	}
	return nr;
}

static bool holds_all(const struct touched *touched, const struct access *access)
{
	const struct type *type = touched->field->type;

	return !touched->field->bits && touched->offset <= access->offset &&
	       (is_flexible(type) ||
		access->offset - touched->offset + access->size <= type_size(type));
}

static bool descend(const struct type *type, struct access access, struct member *member);

static void descend_field(const struct touched *touched, struct access access,
			  struct member *member)
{
	*member = (struct member){ };
	append(member, "%s", touched->field->name);
	access.offset -= touched->offset;
	access.depth++;
	descend(touched->field->type, access, member);
}

static void append_list(struct member *member, const struct member *list, size_t nr, char between)
{
	append(member, nr > 1 ? ".{%s" : ".%s", list->text);
	for (size_t i = 1; i < nr && i <= MAX_LISTED; i++)
		append(member, "%c%s", between, i < MAX_LISTED ? list[i].text : "...");
	if (nr > 1)
		append(member, "}");
}

/* Of the members of a union, those that the access fits exactly are the likely ones. */
static size_t keep_exact(struct member *list, size_t nr)
{
	size_t kept = 0;

	for (size_t i = 0; i < nr; i++) {
		if (list[i].type)
			list[kept++] = list[i];
	}
	return kept ?: nr;
}

/* struct_group() declares its members twice: by themselves, and then within a named structure. */
static bool is_group_of(const struct member *group, const struct member *first)
{
	const char *inner = group->text + strcspn(group->text, ".");
	size_t len = strlen(first->text);

	inner += strspn(inner, ".{");
	return !strncmp(inner, first->text, len) && strchr("|", inner[len]);
}

static bool descend_members(const struct type *type, struct access access, struct member *member)
{
	struct touched touched[MAX_TOUCHED];
	struct member list[MAX_TOUCHED];
	size_t nr_touched = find_touched(type, 0, access, touched, 0), nr = 0;

	for (size_t i = 0; i < nr_touched; i++) {
		if (!holds_all(&touched[i], &access))
			continue;
		descend_field(&touched[i], access, &list[nr]);
		nr += !nr || !is_group_of(&list[nr], list);
	}
	if (nr) {
		nr = keep_exact(list, nr);
		member->type = list->type;
		for (size_t i = 1; i < nr; i++)
			member->type = list[i].type == member->type ? member->type : NULL;
		append_list(member, list, nr, '|');
	} else if (nr_touched && !member->type) {
		for (; nr < nr_touched; nr++)
			snprintf(list[nr].text, sizeof(list->text), "%s", touched[nr].field->name);
		append_list(member, list, nr, ',');
	}
	return nr;
}

static bool descend_array(const struct type *array, struct access access, struct member *member)
{
	u64 size = type_size(type_linked(array)->target), index = size ? access.offset / size : 0;

	if (!size || (array->count && index >= array->count))
		return false;
	access.offset %= size;
	if (member->type && access.size > size)
		return true;
	append(member, "[%" PRIu64 "]", index);
	member->type = NULL;
	access.depth++;
	if (access.offset + access.size <= size)
		descend(array->target, access, member);
	return true;
}

/* Adds to the text of @member, which names @type. Returns whether @access is to a part of that. */
static bool descend(const struct type *type, struct access access, struct member *member)
{
	bool is_whole = access.depth && !access.offset &&
			(!access.size || access.size == type_size(type));

	member->type = is_whole ? type : NULL;
	if ((is_whole && !access.size) || access.depth > MAX_TYPE_DEPTH)
		return false;
	if (type_kind(type) == TYPE_ARRAY)
		return descend_array(type, access, member);
	return has_members(type) && descend_members(type, access, member);
}

bool type_member_at(const struct type *type, u64 offset, u64 size, struct member *member)
{
	unsigned int visits = 0;

	*member = (struct member){ };
	if (offset > UINT32_MAX || size > UINT32_MAX)
		return false;
	member->path = min_t(size_t, strlen(type_text(type, member->text)), TYPE_TEXT_MAX - 4);
	if (descend(type, (struct access){ offset, size, 0, &visits }, member) &&
	    visits <= MAX_VISITS)
		return true;
	*member = (struct member){ };
	return false;
}

static const struct field *find_named(const struct type *type, const char *name, size_t len,
				      struct access search, u64 *offset)
{
	if (!has_members(type) || search.depth++ > MAX_TYPE_DEPTH)
		return NULL;
	type_linked(type);
	for (size_t i = 0; i < type->nr_fields && ++*search.visits <= MAX_VISITS; i++) {
		const struct field *field = &type->fields[i], *found = NULL;

		if (!*field->name)
			found = find_named(field->type, name, len, search, offset);
		else if (!strncmp(field->name, name, len) && !field->name[len])
			found = field;
		if (found) {
			*offset += field->bit_offset / 8;
			return found;
		}
	}
	return NULL;
}

const struct type *type_member_named(const struct type *type, const char *path, u64 *offset)
{
	unsigned int visits = 0;

	for (*offset = 0; ; path++) {
		size_t len = strcspn(path, ".");
		const struct field *field =
			find_named(type, path, len, (struct access){ .visits = &visits }, offset);

		if (!field || field->bits)
			return NULL;
		type = field->type;
		path += len;
		if (!*path)
			return type;
	}
}
