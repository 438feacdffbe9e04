// SPDX-License-Identifier: GPL-2.0
/*
 * Types from BTF. libbpf checks that each record lies within the data, and answers NULL for an
 * id or a string that does not. It does not check what the records refer to, so its functions
 * that follow references are not used.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "lib/program/type_reader.h"

/* A chain in the index is no longer than this, unless the names were made to collide. */
#define MAX_CHAIN	256

/**
 * struct btf_reader - the BTF of vmlinux or of one module
 * @reader: the types that have been read from it
 * @btf: libbpf's handle
 * @base: for a module, that of vmlinux; else NULL
 * @first: the lowest id that is not one of @base
 * @bits: there are 1 << @bits of @buckets
 * @buckets: by the hash of a name, the id of a structure, function or variable; or 0
 * @next: by id less @first, another id of the same bucket; or 0
 */
struct btf_reader {
	struct type_reader reader;
	struct btf *btf;
	struct btf_reader *base;
	u32 first;
	unsigned int bits;
	u32 *buckets;
	u32 *next;
};

static const char *name_at(const struct btf_reader *reader, u32 offset)
{
	return btf__name_by_offset(reader->btf, offset) ?: "";
}

/* Structures and unions share their names, as in C. */
static u32 name_space(const struct btf_type *record)
{
	return btf_is_union(record) ? BTF_KIND_STRUCT : btf_kind(record);
}

static u32 *bucket_of(const struct btf_reader *reader, const char *name)
{
	return &reader->buckets[hash_u64(type_name_hash(name), reader->bits)];
}

static void build_index(struct btf_reader *reader)
{
	u32 end = btf__type_cnt(reader->btf), nr = end - reader->first;

	for (reader->bits = 4; nr >> reader->bits > 1;)
		reader->bits++;
	reader->buckets = xcalloc(1UL << reader->bits, sizeof(*reader->buckets));
	reader->next = xcalloc(nr, sizeof(*reader->next));
	for (u32 id = reader->first; id < end; id++) {
		const struct btf_type *record = btf__type_by_id(reader->btf, id);
		u32 kind = name_space(record), *bucket;

		if (!record->name_off ||
		    (kind != BTF_KIND_STRUCT && kind != BTF_KIND_FUNC && kind != BTF_KIND_VAR))
			continue;
		bucket = bucket_of(reader, name_at(reader, record->name_off));
		reader->next[id - reader->first] = *bucket;
		*bucket = id;
	}
}

/* Returns how many records of this reader's own have @name; @id gets one of them. */
static unsigned int find_named(struct btf_reader *reader, u32 kind, const char *name, u32 *id)
{
	unsigned int nr = 0, steps = 0;

	if (!reader->buckets)
		build_index(reader);
	for (u32 at = *bucket_of(reader, name); at; at = reader->next[at - reader->first]) {
		const struct btf_type *record = btf__type_by_id(reader->btf, at);

		if (steps++ > MAX_CHAIN)
			return MAX_CHAIN;
		if (name_space(record) == kind &&
		    !strncmp(name_at(reader, record->name_off), name, 4 * MAX_TYPE_NAME)) {
			*id = at;
			nr++;
		}
	}
	return nr;
}

/* The id of the one record that has @name, or 0. A module's names hide those of vmlinux. */
static u32 find_unique(struct btf_reader *reader, u32 kind, const char *name)
{
	u32 id = 0, nr = find_named(reader, kind, name, &id);

	if (!nr && reader->base && kind == BTF_KIND_STRUCT)
		nr = find_named(reader->base, kind, name, &id);
	return nr == 1 ? id : 0;
}

static void describe(struct btf_reader *reader, struct type *type, const struct btf_type *record,
		     const char *alias)
{
	const char *keyword = NULL;

	switch (btf_kind(record)) {
	case BTF_KIND_INT:
		type->kind = btf_int_encoding(record) & BTF_INT_BOOL ? TYPE_BOOL : TYPE_INTEGER;
		type->is_signed = btf_int_encoding(record) & BTF_INT_SIGNED;
		break;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		type->kind = TYPE_INTEGER;
		type->is_signed = btf_kflag(record);
		keyword = "enum";
		break;
	case BTF_KIND_FLOAT:
		type->kind = TYPE_FLOAT;
		break;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_FWD:
		type->kind = (btf_is_fwd(record) ? btf_kflag(record) : btf_is_union(record)) ?
			     TYPE_UNION : TYPE_STRUCT;
		keyword = type->kind == TYPE_UNION ? "union" : "struct";
		break;
	case BTF_KIND_PTR:
		type->kind = TYPE_POINTER;
		type->size = sizeof(u64);
		return;
	case BTF_KIND_ARRAY:
		type->kind = TYPE_ARRAY;
		return;
	case BTF_KIND_FUNC_PROTO:
		type->kind = TYPE_FUNCTION;
		return;
	default:
		type->kind = type->id ? TYPE_UNKNOWN : TYPE_VOID;
		type->name = type->id ? "?" : "void";
		return;
	}
	type->size = btf_is_fwd(record) ? 0 : record->size;
	type_set_name(type, keyword, name_at(reader, record->name_off), alias);
}

static const struct type *type_of_id(struct btf_reader *reader, u32 id)
{
	const struct btf_type *record;
	const char *alias = NULL;
	struct type *type;

	for (int depth = 0; ; depth++, id = record->type) {
		record = btf__type_by_id(reader->btf, id);
		if (!record || depth > MAX_TYPE_DEPTH)
			return NULL;
		if (btf_is_typedef(record))
			alias = name_at(reader, record->name_off);
		else if (!btf_is_mod(record))
			break;
	}
	if (btf_is_fwd(record)) {
		id = find_unique(reader, BTF_KIND_STRUCT, name_at(reader, record->name_off)) ?: id;
		record = btf__type_by_id(reader->btf, id);
	}
	if (reader->base && id < reader->first)
		reader = reader->base;
	type = type_known(&reader->reader, id);
	if (!type) {
		type = type_add(&reader->reader, id);
		describe(reader, type, record, alias);
	}
	return type->kind == TYPE_UNKNOWN ? NULL : type;
}

static void link_fields(struct btf_reader *reader, struct type *type, const struct btf_type *record)
{
	bool is_function = btf_is_func_proto(record);

	type->nr_fields = btf_vlen(record);
	type->variadic = is_function && type->nr_fields &&
			 !btf_params(record)[type->nr_fields - 1].type;
	type->nr_fields -= type->variadic;
	type->fields = arena_alloc(&reader->reader.arena, type->nr_fields * sizeof(*type->fields));
	for (size_t i = 0; i < type->nr_fields; i++) {
		struct field *field = &type->fields[i];
		u32 name, id;

		if (is_function) {
			name = btf_params(record)[i].name_off;
			id = btf_params(record)[i].type;
		} else {
			name = btf_members(record)[i].name_off;
			id = btf_members(record)[i].type;
			field->bit_offset = btf_member_bit_offset(record, i);
			field->bits = btf_member_bitfield_size(record, i);
		}
		field->name = type_copy_name(&reader->reader, name_at(reader, name));
		field->type = type_of_id(reader, id);
	}
}

static void link_type(struct type_reader *common, struct type *type)
{
	struct btf_reader *reader = container_of(common, struct btf_reader, reader);
	const struct btf_type *record = btf__type_by_id(reader->btf, type->id);

	if (btf_is_array(record)) {
		type->target = type_of_id(reader, btf_array(record)->type);
		type->count = btf_array(record)->nelems;
	}
	if (btf_is_ptr(record) || btf_is_func_proto(record))
		type->target = type_of_id(reader, record->type);
	if (btf_is_composite(record) || btf_is_func_proto(record))
		link_fields(reader, type, record);
}

const struct type *btf_struct(struct btf_reader *reader, const char *name)
{
	u32 id = find_unique(reader, BTF_KIND_STRUCT, name);

	return id ? type_of_id(reader, id) : NULL;
}

static const struct type *type_of_object(struct btf_reader *reader, u32 kind, const char *name)
{
	u32 id = find_unique(reader, kind, name);

	return id ? type_of_id(reader, btf__type_by_id(reader->btf, id)->type) : NULL;
}

const struct type *btf_function(struct btf_reader *reader, const char *name)
{
	const struct type *type = type_of_object(reader, BTF_KIND_FUNC, name);

	return type_kind(type) == TYPE_FUNCTION ? type : NULL;
}

const struct type *btf_variable(struct btf_reader *reader, const char *name)
{
	return type_of_object(reader, BTF_KIND_VAR, name);
}

/* libbpf has btf__new_split() only from 1.4 on. Before that, split BTF must come from a file. */
static struct btf *parse_split(const void *data, size_t size, struct btf *base)
{
	int fd = memfd_create("btf", MFD_CLOEXEC);
	struct btf *btf = NULL;
	char path[32];

	if (fd < 0)
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (write(fd, data, size) == (ssize_t)size)
		btf = btf__parse_raw_split(path, base);
	close(fd);
	return btf;
}

/* libbpf 1.1 adds these numbers without regard for overflow, and reads the types unaligned. */
static bool is_sane(const void *data, size_t size)
{
	struct btf_header header;

	if (size < sizeof(header) || size > MAX_BTF_SIZE)
		return false;
	memcpy(&header, data, sizeof(header));
	return header.magic == BTF_MAGIC && header.hdr_len >= sizeof(header) &&
	       !((header.hdr_len | header.type_off) % sizeof(u32)) &&
	       (u64)header.type_off + header.type_len <= header.str_off &&
	       (u64)header.hdr_len + header.str_off + header.str_len <= size;
}

struct btf_reader *btf_reader_new(const void *data, size_t size, struct btf_reader *base)
{
	struct btf_reader *reader;
	libbpf_print_fn_t print;
	struct btf *btf;

	if (!is_sane(data, size))
		return NULL;
	/* The setting is the whole process's, and the program may use libbpf itself. */
	print = libbpf_set_print(NULL);
	btf = base ? parse_split(data, size, base->btf) : btf__new(data, size);
	libbpf_set_print(print);
	if (!btf)
		return NULL;
	reader = xcalloc(1, sizeof(*reader));
	reader->reader.link = link_type;
	reader->btf = btf;
	reader->base = base;
	reader->first = base ? btf__type_cnt(base->btf) : 1;
	return reader;
}

void btf_reader_free(struct btf_reader *reader)
{
	if (!reader)
		return;
	type_reader_free(&reader->reader);
	btf__free(reader->btf);
	free(reader->buckets);
	free(reader->next);
	free(reader);
}
