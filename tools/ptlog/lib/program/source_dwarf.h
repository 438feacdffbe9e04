/* SPDX-License-Identifier: GPL-2.0 */
/* The line and the inlined functions at an address of one file's DWARF. */
#ifndef PTLOG_PROGRAM_SOURCE_DWARF_H
#define PTLOG_PROGRAM_SOURCE_DWARF_H

#include <elfutils/libdw.h>

#include "lib/program/program.h"

struct dwarf_index *dwarf_index_new(struct Dwarf *dwarf);
void dwarf_index_free(struct dwarf_index *index);

/* NULL if the file has no DWARF after all. */
Dwarf *dwarf_index_file(const struct dwarf_index *index);
/* The function whose code has @pc. */
bool dwarf_index_function(struct dwarf_index *index, Dwarf_Addr pc, Dwarf_Die *die);

/* As program_source(), but nothing is escaped, and the last line has no function. */
size_t dwarf_index_lines(struct dwarf_index *index, Dwarf_Addr pc, struct source_line *lines,
			 size_t max);

#endif
