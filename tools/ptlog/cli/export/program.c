// SPDX-License-Identifier: GPL-2.0
/*
 * A mapping of a program as an ELF file. Its own file may have been rebuilt or
 * be on another machine, and the vDSO and generated code never had one. The
 * pages that never ran are holes.
 */
#include <elf.h>

#include "cli/export/perf.h"
#include "lib/input/fill.h"

#define SECTION_NAMES	"\0.text\0.symtab\0.strtab"

enum { SECTION_NONE, SECTION_TEXT, SECTION_SYMBOLS, SECTION_STRINGS, NR_SECTIONS };

/* A program's code is all in the store's mappings, and those do not overlap. */
static bool next_piece(const struct input *in, const struct process_mapping *mapping,
		       size_t *index, struct mapping *piece)
{
	u64 end = mapping->start + mapping->size;

	while (*index < in->program.nr_mappings) {
		*piece = in->program.mappings[(*index)++];
		if (piece->start >= end)
			break;
		if (piece->start < mapping->start) {
			u64 before = min(mapping->start - piece->start, piece->size);

			piece->start += before;
			piece->data += before;
			piece->size -= before;
		}
		piece->size = min(piece->size, end - piece->start);
		if (piece->size)
			return true;
	}
	return false;
}

bool program_has_code(const struct input *in, const struct process_mapping *mapping)
{
	struct mapping piece;

	return next_piece(in, mapping, &(size_t){ 0 }, &piece);
}

static u64 text_size(const struct input *in, const struct process_mapping *mapping)
{
	struct mapping piece;
	u64 size = 0;

	for (size_t i = 0; next_piece(in, mapping, &i, &piece);)
		size = max(size, piece.start + piece.size - mapping->start);
	return size;
}

static void write_text(struct out *out, const struct input *in,
		       const struct process_mapping *mapping)
{
	struct mapping piece;

	for (size_t i = 0; next_piece(in, mapping, &i, &piece);) {
		u64 offset = PROGRAM_TEXT_OFFSET + piece.start - mapping->start;
		u64 written = offset < out_offset(out) ? out_offset(out) - offset : 0;

		if (written >= piece.size)
			continue;
		out_hole(out, offset + written - out_offset(out));
		out_block(out, piece.data + written, piece.size - written);
	}
}

static void make_symbols(struct out *symbols, struct out *strings, const struct input *in,
			 const struct process_mapping *mapping)
{
	static const Elf64_Sym none;

	out_bytes(symbols, &none, sizeof(none));
	out_bytes(strings, SECTION_NAMES, sizeof(SECTION_NAMES));
	for (size_t i = 0; i < in->program.symbols.nr; i++) {
		const struct symbol *symbol = &in->program.symbols.all[i];
		Elf64_Sym entry = {
			.st_name = out_offset(strings),
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = SECTION_TEXT,
			.st_value = PROGRAM_TEXT_OFFSET + symbol->addr - mapping->start,
			.st_size = symbol->size,
		};

		/* Of several names for one address, only the one that ptlog prints. */
		if (symbol->addr - mapping->start >= mapping->size ||
		    input_symbol(in, 0, symbol->addr, 0) != symbol)
			continue;
		out_bytes(symbols, &entry, sizeof(entry));
		out_bytes(strings, symbol->name, strlen(symbol->name) + 1);
	}
}

static void write_headers(struct out *out, u64 text, u64 symbols, u64 strings)
{
	u64 symbols_at = round_up(PROGRAM_TEXT_OFFSET + text, 8);
	const struct headers {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
		Elf64_Shdr sections[NR_SECTIONS];
	} headers = {
		.file = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
				     ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			.e_type = ET_DYN, .e_machine = EM_X86_64, .e_version = EV_CURRENT,
			.e_ehsize = sizeof(Elf64_Ehdr),
			.e_phoff = offsetof(struct headers, segment),
			.e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 1,
			.e_shoff = offsetof(struct headers, sections),
			.e_shentsize = sizeof(Elf64_Shdr), .e_shnum = NR_SECTIONS,
			.e_shstrndx = SECTION_STRINGS,
		},
		.segment = {
			.p_type = PT_LOAD, .p_flags = PF_R | PF_X,
			.p_offset = PROGRAM_TEXT_OFFSET, .p_vaddr = PROGRAM_TEXT_OFFSET,
			.p_filesz = text, .p_memsz = text,
		},
		.sections[SECTION_TEXT] = {
			.sh_name = sizeof(""), .sh_type = SHT_PROGBITS,
			.sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addr = PROGRAM_TEXT_OFFSET,
			.sh_offset = PROGRAM_TEXT_OFFSET, .sh_size = text,
		},
		.sections[SECTION_SYMBOLS] = {
			.sh_name = sizeof("\0.text"), .sh_type = SHT_SYMTAB,
			.sh_offset = symbols_at, .sh_size = symbols, .sh_addralign = 8,
			.sh_link = SECTION_STRINGS, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym),
		},
		.sections[SECTION_STRINGS] = {
			.sh_name = sizeof("\0.text\0.symtab"), .sh_type = SHT_STRTAB,
			.sh_offset = symbols_at + symbols, .sh_size = strings,
		},
	};

	out_bytes(out, &headers, sizeof(headers));
}

void program_write(struct out *out, const struct input *in, const struct process_mapping *mapping)
{
	struct out symbols, strings;

	out_init(&symbols, -1);
	out_init(&strings, -1);
	make_symbols(&symbols, &strings, in, mapping);
	write_headers(out, text_size(in, mapping), out_offset(&symbols), out_offset(&strings));
	write_text(out, in, mapping);
	out_hole(out, -out_offset(out) % 8);
	out_block(out, symbols.start, out_offset(&symbols));
	out_block(out, strings.start, out_offset(&strings));
	out_free(&strings);
	out_free(&symbols);
}
