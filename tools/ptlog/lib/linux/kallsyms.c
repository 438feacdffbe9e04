// SPDX-License-Identifier: GPL-2.0
/* The kernel's own table of its symbols. */
#include "lib/linux/read.h"

#define NR_TOKENS	256
#define TOKEN_TABLE_MAX	(1U << 16)
#define NAME_MAX_LEN	1024

/**
 * struct kallsyms - the table, being read
 * @image: where it is
 * @index: where each token is in @tokens
 * @tokens: ends in NUL, whatever the image says
 * @page: a piece of the names
 * @at: the next byte of @page
 * @filled: how many it has
 * @phys: where the next piece is
 * @failed: a piece could not be read
 */
struct kallsyms {
	struct image *image;
	u16 index[NR_TOKENS];
	char tokens[TOKEN_TABLE_MAX + NAME_MAX_LEN + 1];
	u8 page[PAGE_BYTES];
	size_t at;
	size_t filled;
	u64 phys;
	bool failed;
};

static u8 next_byte(struct kallsyms *table)
{
	if (table->at == table->filled && !table->failed) {
		table->filled = image_read(table->image, table->phys, table->page,
					   PAGE_BYTES - table->phys % PAGE_BYTES);
		table->phys += table->filled;
		table->failed = !table->filled;
		table->at = 0;
	}
	return table->failed ? 0 : table->page[table->at++];
}

/* The type letter, then the name. */
static void next_name(struct kallsyms *table, char name[NAME_MAX_LEN])
{
	size_t count = next_byte(table), len = 0;

	if (count & 0x80)
		count = (count & 0x7f) | next_byte(table) << 7;
	while (count--) {
		const char *token = table->tokens + table->index[next_byte(table)];

		while (*token && len < NAME_MAX_LEN - 1)
			name[len++] = *token++;
	}
	name[len] = '\0';
}

static bool read_tokens(struct kallsyms *table, const struct ptlog_rec_kallsyms *record)
{
	size_t last = 0;

	if (!image_get(table->image, record->token_index_phys, table->index, sizeof(table->index)))
		return false;
	for (size_t i = 0; i < NR_TOKENS; i++)
		last = max_t(size_t, last, table->index[i]);
	return image_read(table->image, record->token_table_phys, table->tokens,
			  last + NAME_MAX_LEN) > last;
}

static u64 address_of(const struct ptlog_rec_kallsyms *record, s32 offset)
{
	if (record->encoding == PTLOG_KALLSYMS_RELATIVE)
		return record->relative_base + (u32)offset;
	return offset >= 0 ? (u64)offset : record->relative_base - 1 - offset;
}

static bool add_symbols(struct input *in, struct kallsyms *table, const s32 *offsets, size_t nr)
{
	char name[NAME_MAX_LEN];

	for (size_t i = 0; i < nr; i++) {
		u64 addr = address_of(&in->directory->kallsyms, offsets[i]);

		next_name(table, name);
		if (table->failed)
			return false;
		/* The kernel has sorted them, with the name that it prefers first. */
		if (name[0] && addr >= in->kernel.text)
			symbols_add(&in->program.symbols, NULL, addr, 0,
				    is_text_end(name + 1) ? NULL : name + 1, RANK_FIRST);
		else if (name[0] && !is_kernel_address(addr))
			symbols_add(&in->program.per_cpu, NULL, addr, 0, name + 1, RANK_FIRST);
	}
	return true;
}

void kallsyms_load(struct input *in)
{
	const struct ptlog_rec_kallsyms *record = &in->directory->kallsyms;
	size_t nr = min(record->count, MAX_SYMBOLS);
	struct kallsyms *table;
	s32 *offsets;

	in->program.needs_vmlinux = true;
	if (!nr || !record->encoding || record->encoding > PTLOG_KALLSYMS_ABSOLUTE_PERCPU)
		return;

	table = xcalloc(1, sizeof(*table));
	table->image = in->image;
	table->phys = record->names_phys;
	offsets = xcalloc(nr, sizeof(*offsets));
	if (read_tokens(table, record) &&
	    image_get(table->image, record->offsets_phys, offsets, nr * sizeof(*offsets)) &&
	    add_symbols(in, table, offsets, nr)) {
		in->program.needs_vmlinux = false;
	} else {
		in->program.symbols.nr = 0;
		in->program.per_cpu.nr = 0;
		image_fail(table->image, "the kernel's symbols");
		input_note_failure(in);
	}
	free(offsets);
	free(table);
}
