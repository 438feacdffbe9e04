// SPDX-License-Identifier: GPL-2.0
/*
 * libdw walks a whole unit for each address that it is asked about, and finds
 * no unit at all without .debug_aranges, which clang leaves out. So the ranges
 * of units and of their functions are sorted here, when they are first needed.
 */
#include <dwarf.h>
#include <search.h>

#include "lib/program/source_dwarf.h"

#define MAX_SCOPES	256

struct range {
	Dwarf_Addr start;
	Dwarf_Addr end;
	Dwarf_Die die;
};

struct ranges {
	struct range *all;
	size_t nr;
};

/**
 * struct unit - a compilation unit that has been asked about
 * @cu: libdw's handle of it
 * @functions: its functions that have code
 * @nested: @functions also has those inside types and other functions
 */
struct unit {
	Dwarf_CU *cu;
	struct ranges functions;
	bool nested;
};

/**
 * struct dwarf_index - what has been learnt of one file
 * @dwarf: the file
 * @listed: @ranges has been filled
 * @ranges: those of all units
 * @units: a tsearch() tree of &struct unit
 */
struct dwarf_index {
	Dwarf *dwarf;
	bool listed;
	struct ranges ranges;
	void *units;
};

static void add_ranges(struct ranges *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* The linker leaves what it has discarded at 0. */
		if (start && start < end)
			*array_add(ranges->all, ranges->nr) = (struct range){ start, end, *die };
	}
}

static int by_start(const void *left, const void *right)
{
	return compare_u64(((const struct range *)left)->start,
			   ((const struct range *)right)->start);
}

static int holds(const void *key, const void *element)
{
	const struct range *range = element;
	const Dwarf_Addr *pc = key;

	return *pc < range->start ? -1 : *pc >= range->end;
}

static Dwarf_Die *find_range(const struct ranges *ranges, Dwarf_Addr pc, Dwarf_Die *die)
{
	const struct range *range =
		ranges->nr ? bsearch(&pc, ranges->all, ranges->nr, sizeof(*range), holds) : NULL;

	return range ? memcpy(die, &range->die, sizeof(*die)) : NULL;
}

static Dwarf_Die *find_unit(struct dwarf_index *index, Dwarf_Addr pc, Dwarf_Die *die)
{
	if (dwarf_addrdie(index->dwarf, pc, die))
		return die;
	if (!index->listed) {
		for (Dwarf_CU *cu = NULL;
		     !dwarf_get_units(index->dwarf, cu, &cu, NULL, NULL, die, NULL);)
			add_ranges(&index->ranges, die);
		array_sort(index->ranges.all, index->ranges.nr, sizeof(struct range), by_start);
		index->listed = true;
	}
	return find_range(&index->ranges, pc, die);
}

static void add_functions(struct unit *unit, Dwarf_Die *parent, unsigned int depth)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(&unit->functions, &die);
		if ((unit->nested || tag == DW_TAG_namespace) && depth < MAX_SCOPES)
			add_functions(unit, &die, depth + 1);
	}
}

static void list_functions(struct unit *unit)
{
	Dwarf_Die whole, split;

	/* With split DWARF, the file has only the lines, and the rest is in a .dwo file. */
	if (dwarf_cu_info(unit->cu, NULL, NULL, &whole, &split, NULL, NULL, NULL))
		return;
	free(unit->functions.all);
	unit->functions = (struct ranges){ };
	add_functions(unit, split.addr ? &split : &whole, 0);
	array_sort(unit->functions.all, unit->functions.nr, sizeof(struct range), by_start);
}

static int by_cu(const void *left, const void *right)
{
	return compare_u64((uintptr_t)((const struct unit *)left)->cu,
			   (uintptr_t)((const struct unit *)right)->cu);
}

static bool find_function(struct dwarf_index *index, Dwarf_CU *cu, Dwarf_Addr pc, Dwarf_Die *die)
{
	struct unit key = { .cu = cu }, **found = tfind(&key, &index->units, by_cu), *unit;

	unit = found ? *found : memcpy(xmalloc(sizeof(key)), &key, sizeof(key));
	if (!found) {
		tsearch(unit, &index->units, by_cu);
		list_functions(unit);
	}
	if (!find_range(&unit->functions, pc, die) && !unit->nested) {
		unit->nested = true;
		list_functions(unit);
	}
	return find_range(&unit->functions, pc, die);
}

bool dwarf_index_function(struct dwarf_index *index, Dwarf_Addr pc, Dwarf_Die *die)
{
	Dwarf_Die unit;

	return find_unit(index, pc, &unit) && find_function(index, unit.cu, pc, die);
}

static bool find_child(Dwarf_Die *die, Dwarf_Addr pc)
{
	Dwarf_Die child;

	for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, pc) > 0) {
			*die = child;
			return true;
		}
	}
	return false;
}

/* The functions that are inlined at @pc, outermost first. */
static size_t find_inlined(struct dwarf_index *index, Dwarf_CU *cu, Dwarf_Addr pc,
			   Dwarf_Die *inlined)
{
	size_t nr = 0;
	Dwarf_Die die;

	if (!find_function(index, cu, pc, &die))
		return 0;
	for (size_t depth = 0; depth < MAX_SCOPES && find_child(&die, pc); depth++) {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			inlined[nr++] = die;
	}
	return nr;
}

static Dwarf_Word attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attr), &value) ? 0 : value;
}

/* The linkage name has the class and the namespace. */
static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr)) ?:
	       dwarf_diename(die) ?: "";
}

size_t dwarf_index_lines(struct dwarf_index *index, Dwarf_Addr pc, struct source_line *lines,
			 size_t max)
{
	Dwarf_Die inlined[MAX_SCOPES], unit;
	Dwarf_Files *files = NULL;
	size_t filled = 0;
	Dwarf_Line *row;
	const char *file;
	int line;

	row = find_unit(index, pc, &unit) ? dwarf_getsrc_die(&unit, pc) : NULL;
	file = dwarf_linesrc(row, NULL, NULL);
	if (!file || dwarf_lineno(row, &line))
		return 0;
	dwarf_getsrcfiles(&unit, &files, NULL);

	for (size_t nr = find_inlined(index, unit.cu, pc, inlined); nr--;) {
		Dwarf_Die *die = &inlined[nr];

		/* With too little room, those in the middle give way to the real one. */
		if (filled + 1 < max || !filled)
			lines[filled++] = (struct source_line){ function_name(die), file, line };
		file = dwarf_filesrc(files, attribute(die, DW_AT_call_file), NULL, NULL) ?: "";
		line = attribute(die, DW_AT_call_line);
	}
	if (filled < max)
		lines[filled++] = (struct source_line){ NULL, file, line };
	return filled;
}

struct dwarf_index *dwarf_index_new(struct Dwarf *dwarf)
{
	struct dwarf_index *index = xcalloc(1, sizeof(*index));

	index->dwarf = dwarf;
	return index;
}

Dwarf *dwarf_index_file(const struct dwarf_index *index)
{
	return index->dwarf;
}

static void free_unit(void *unit)
{
	free(((struct unit *)unit)->functions.all);
	free(unit);
}

void dwarf_index_free(struct dwarf_index *index)
{
	if (!index)
		return;
	tdestroy(index->units, free_unit);
	free(index->ranges.all);
	free(index);
}
