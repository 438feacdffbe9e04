// SPDX-License-Identifier: GPL-2.0
/*
 * Types from DWARF. It has no index of structures or of variables, so one is made here, a unit
 * at a time, and only until it has what is asked for.
 */
#include <dwarf.h>

#include "lib/program/type_reader.h"

/**
 * struct entry - a structure or a variable in the index
 * @key: the hash of the structure's name, or the variable's address
 * @die: its &Dwarf_Die.addr
 */
struct entry {
	u64 key;
	void *die;
};

/**
 * struct dwarf_reader - the DWARF of one file
 * @reader: the types that have been read from it. Their ids are &Dwarf_Die.addr.
 * @dwarf: libdw's handle
 * @void_type: DWARF has no entry for it
 * @last_unit: the last that is in the index, or NULL
 * @indexed: all of them are
 * @structs: of &struct entry; the first definition of each name
 * @variables: of &struct entry
 */
struct dwarf_reader {
	struct type_reader reader;
	Dwarf *dwarf;
	const struct type *void_type;
	Dwarf_CU *last_unit;
	bool indexed;
	struct hash_table structs;
	struct hash_table variables;
};

static u64 number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attr), &value) ? 0 : value;
}

static u64 key_of(const void *entry)
{
	return ((const struct entry *)entry)->key;
}

static void add_entry(struct dwarf_reader *reader, struct hash_table *table, u64 key,
		      const Dwarf_Die *die)
{
	struct entry entry = { key, die->addr };

	hash_table_add(table, arena_copy(&reader->reader.arena, &entry, sizeof(entry)), key_of);
}

/* @name is NULL for a variable. */
static bool find_entry(struct dwarf_reader *reader, u64 key, const char *name, Dwarf_Die *die)
{
	const struct entry *entry;

	hash_for_each_possible(entry, name ? &reader->structs : &reader->variables, key) {
		if (entry->key == key && dwarf_die_addr_die(reader->dwarf, entry->die, die) &&
		    (!name || !strcmp(dwarf_diename(die) ?: "", name)))
			return true;
	}
	return false;
}

static bool is_struct(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_structure_type || dwarf_tag(die) == DW_TAG_union_type;
}

static void index_struct(struct dwarf_reader *reader, Dwarf_Die *die)
{
	const char *name = dwarf_hasattr(die, DW_AT_declaration) ? NULL : dwarf_diename(die);
	Dwarf_Die other;

	if (name && !find_entry(reader, type_name_hash(name), name, &other))
		add_entry(reader, &reader->structs, type_name_hash(name), die);
}

static void index_variable(struct dwarf_reader *reader, Dwarf_Die *die)
{
	Dwarf_Attribute attr, indirect;
	Dwarf_Die other;
	Dwarf_Addr addr;
	Dwarf_Op *ops;
	size_t nr;

	if (!dwarf_attr(die, DW_AT_location, &attr) || dwarf_getlocation(&attr, &ops, &nr) ||
	    nr != 1)
		return;
	addr = ops->number;
	if (ops->atom != DW_OP_addr &&
	    (ops->atom != DW_OP_addrx || dwarf_getlocation_attr(&attr, ops, &indirect) ||
	     dwarf_formaddr(&indirect, &addr)))
		return;
	if (!find_entry(reader, addr, NULL, &other))
		add_entry(reader, &reader->variables, addr, die);
}

static void index_scope(struct dwarf_reader *reader, Dwarf_Die *scope, unsigned int depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable)
			index_variable(reader, &die);
		else if (!depth && is_struct(&die))
			index_struct(reader, &die);
		else if ((tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
			 depth < MAX_TYPE_DEPTH)
			index_scope(reader, &die, depth + 1);
	}
}

static bool search(struct dwarf_reader *reader, u64 key, const char *name, Dwarf_Die *die)
{
	Dwarf_Die unit, split;

	while (!find_entry(reader, key, name, die)) {
		reader->indexed = reader->indexed ||
				  dwarf_get_units(reader->dwarf, reader->last_unit,
						  &reader->last_unit, NULL, NULL, &unit, &split);
		if (reader->indexed)
			return false;
		if (unit.addr)
			index_scope(reader, split.addr ? &split : &unit, 0);
	}
	return true;
}

static void describe_number(struct type *type, Dwarf_Die *die)
{
	u64 encoding = number(die, DW_AT_encoding);

	type->kind = encoding == DW_ATE_boolean ? TYPE_BOOL :
		     encoding == DW_ATE_float ? TYPE_FLOAT : TYPE_INTEGER;
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static void describe(struct type *type, Dwarf_Die *die, const char *alias)
{
	const char *keyword = NULL;

	switch (dwarf_tag(die)) {
	case DW_TAG_enumeration_type:
		keyword = "enum";
		fallthrough;
	case DW_TAG_base_type:
		describe_number(type, die);
		break;
	case DW_TAG_structure_type:
		type->kind = TYPE_STRUCT;
		keyword = "struct";
		break;
	case DW_TAG_union_type:
		type->kind = TYPE_UNION;
		keyword = "union";
		break;
	case DW_TAG_pointer_type:
		type->kind = TYPE_POINTER;
		type->size = sizeof(u64);
		return;
	case DW_TAG_array_type:
		type->kind = TYPE_ARRAY;
		return;
	case DW_TAG_subprogram:
	case DW_TAG_subroutine_type:
		type->kind = TYPE_FUNCTION;
		return;
	default:
		return;
	}
	type->size = number(die, DW_AT_byte_size);
	type_set_name(type, keyword, dwarf_diename(die), alias);
}

static const struct type *type_of_die(struct dwarf_reader *reader, Dwarf_Die *die,
				      const char *alias)
{
	struct type *type = type_known(&reader->reader, (uintptr_t)die->addr);

	if (!type) {
		type = type_add(&reader->reader, (uintptr_t)die->addr);
		describe(type, die, alias);
	}
	return type->kind == TYPE_UNKNOWN ? NULL : type;
}

/* The type that the attribute DW_AT_type of @owner leads to. */
static const struct type *type_within(struct dwarf_reader *reader, Dwarf_Die *owner)
{
	const char *alias = NULL, *name;
	Dwarf_Die die = *owner, whole;
	Dwarf_Attribute attr;

	for (int depth = 0, tag; ; depth++) {
		if (!dwarf_attr_integrate(&die, DW_AT_type, &attr))
			return reader->void_type;
		if (depth > MAX_TYPE_DEPTH || !dwarf_formref_die(&attr, &die))
			return NULL;
		tag = dwarf_tag(&die);
		if (tag == DW_TAG_typedef)
			alias = dwarf_diename(&die);
		else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
			 tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
			break;
	}
	/* A definition can take a search of all units, so only what is followed gets one. */
	name = dwarf_tag(owner) == DW_TAG_pointer_type && is_struct(&die) &&
	       dwarf_hasattr(&die, DW_AT_declaration) ? dwarf_diename(&die) : NULL;
	if (name && search(reader, type_name_hash(name), name, &whole))
		die = whole;
	return type_of_die(reader, &die, alias);
}

/* One entry has all the dimensions of an array. */
static void link_array(struct dwarf_reader *reader, struct type *array, Dwarf_Die *die)
{
	unsigned int nr = 0;
	Dwarf_Die range;

	for (int end = dwarf_child(die, &range); !end; end = dwarf_siblingof(&range, &range)) {
		if (nr++ > MAX_TYPE_DEPTH)
			return;
		if (nr > 1) {
			struct type *inner = type_make(&reader->reader, TYPE_ARRAY, NULL);

			array->target = inner;
			array = inner;
		}
		array->count = dwarf_hasattr(&range, DW_AT_upper_bound) ?
			       number(&range, DW_AT_upper_bound) + 1 : number(&range, DW_AT_count);
	}
	array->target = type_within(reader, die);
}

/* Before DWARF 4, the bits of a field are counted from the top of its storage. */
static u64 bit_offset_of(Dwarf_Die *member)
{
	u64 bits = 8 * number(member, DW_AT_data_member_location) +
		   number(member, DW_AT_data_bit_offset);

	if (dwarf_hasattr(member, DW_AT_bit_offset))
		bits += 8 * number(member, DW_AT_byte_size) - number(member, DW_AT_bit_offset) -
			number(member, DW_AT_bit_size);
	return bits;
}

static bool is_field(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_member || dwarf_tag(die) == DW_TAG_formal_parameter;
}

static void link_fields(struct dwarf_reader *reader, struct type *type, Dwarf_Die *parent)
{
	size_t nr = 0;
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		nr += nr < MAX_FIELDS && is_field(&die);
		type->variadic |= dwarf_tag(&die) == DW_TAG_unspecified_parameters;
	}
	type->fields = arena_alloc(&reader->reader.arena, nr * sizeof(*type->fields));
	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (type->nr_fields < nr && is_field(&die))
			type->fields[type->nr_fields++] = (struct field){
				type_copy_name(&reader->reader, dwarf_diename(&die)),
				type_within(reader, &die), bit_offset_of(&die),
				number(&die, DW_AT_bit_size),
			};
	}
}

static void link_type(struct type_reader *common, struct type *type)
{
	struct dwarf_reader *reader = container_of(common, struct dwarf_reader, reader);
	Dwarf_Die die;

	if (!dwarf_die_addr_die(reader->dwarf, (void *)(uintptr_t)type->id, &die))
		return;
	if (type->kind == TYPE_ARRAY)
		link_array(reader, type, &die);
	if (type->kind == TYPE_POINTER || type->kind == TYPE_FUNCTION)
		type->target = type_within(reader, &die);
	if (is_struct(&die) || type->kind == TYPE_FUNCTION)
		link_fields(reader, type, &die);
}

const struct type *dwarf_struct(struct dwarf_reader *reader, const char *name)
{
	Dwarf_Die die;

	return search(reader, type_name_hash(name), name, &die) ? type_of_die(reader, &die, NULL) :
								  NULL;
}

const struct type *dwarf_function(struct dwarf_reader *reader, Dwarf_Die *function)
{
	Dwarf_Die die = *function;
	Dwarf_Attribute attr;

	/* The copy of a function that is also inlined may list its parameters in another order. */
	if (dwarf_attr(&die, DW_AT_abstract_origin, &attr) && !dwarf_formref_die(&attr, &die))
		return NULL;
	/* Assembly has no prototypes, nor has what was built with -g1. */
	return dwarf_hasattr_integrate(&die, DW_AT_prototyped) ? type_of_die(reader, &die, NULL) :
								 NULL;
}

const struct type *dwarf_variable(struct dwarf_reader *reader, u64 addr)
{
	const struct type *type;
	Dwarf_Die die;

	type = search(reader, addr, NULL, &die) ? type_within(reader, &die) : NULL;
	return type == reader->void_type ? NULL : type;
}

struct dwarf_reader *dwarf_reader_new(Dwarf *dwarf)
{
	struct dwarf_reader *reader = xcalloc(1, sizeof(*reader));

	reader->reader.link = link_type;
	reader->dwarf = dwarf;
	reader->void_type = type_make(&reader->reader, TYPE_VOID, NULL);
	return reader;
}

void dwarf_reader_free(struct dwarf_reader *reader)
{
	if (!reader)
		return;
	hash_table_free(&reader->structs);
	hash_table_free(&reader->variables);
	type_reader_free(&reader->reader);
	free(reader);
}
