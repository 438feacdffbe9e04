// SPDX-License-Identifier: GPL-2.0
/*
 * Modules. Those that are loaded have a row in a table, whether or not the
 * recorder is on. Code and names go to the journal only as they are freed:
 * until then a dump has them.
 */
#define pr_fmt(fmt) "ptlog: " fmt

#include <linux/buildid.h>
#include <linux/elf.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/ptlog_journal.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "journal.h"

/* Guards the table. A module's entries in the journal are in order by its own life. */
static DEFINE_MUTEX(table_mutex);
static const struct module *row_owner[PTLOG_NR_MODULES];

static struct ptlog_module *find_row(const struct module *mod)
{
	unsigned int i;

	for (i = 0; i < PTLOG_NR_MODULES; i++)
		if (row_owner[i] == mod)
			return &ptlog_modules[i];
	return NULL;
}

/* This takes no lock: a row changes only while its module does not run. */
const struct ptlog_module *ptlog_module_at(u64 addr)
{
	unsigned int i;

	for (i = 0; ptlog_modules && i < PTLOG_NR_MODULES; i++)
		if (ptlog_module_has(&ptlog_modules[i], addr))
			return &ptlog_modules[i];
	return NULL;
}

static void set_symbols(struct ptlog_module *row, const struct mod_kallsyms *symbols)
{
	row->symtab = (unsigned long)symbols->symtab;
	row->strtab = (unsigned long)symbols->strtab;
	row->nr_symbols = symbols->num_symtab;
}

static void log_symbols(enum ptlog_entry_type type, const struct ptlog_module *row, u64 text,
			u64 size)
{
	const struct elf64_sym *symbols = (void *)row->symtab, *sym;
	const char *names = (void *)row->strtab;

	for (sym = symbols; ptlog_journaling && sym < symbols + row->nr_symbols; sym++) {
		const char *name = names + sym->st_name;

		/* The padding before each function has a name too, and never runs alone. */
		if (sym->st_value - text < size && *name && !str_has_prefix(name, "__pfx_"))
			ptlog_journal_symbol(type, name, row->name, sym->st_value, sym->st_size);
	}
}

/* Code is padded with zeros to a whole page. The last instruction can end in a few too. */
static size_t used_size(u64 text, u64 size)
{
	const u64 *words = (void *)text;
	size_t nr = size / sizeof(u64);

	while (nr && !words[nr - 1])
		nr--;
	return min(size, (nr + 2) * sizeof(u64));
}

/* A reader takes the names to mean that all the code is there, so they come last. */
static void log_copy(const struct ptlog_module *row)
{
	ptlog_journal_copy((void *)row->text, used_size(row->text, row->text_size));
	ptlog_journal_copy((void *)row->init_text, used_size(row->init_text, row->init_text_size));
	log_symbols(PTLOG_ENTRY_SYMBOL_ADD, row, row->text, row->text_size);
	log_symbols(PTLOG_ENTRY_SYMBOL_ADD, row, row->init_text, row->init_text_size);
}

static void log_old_text(const struct ptlog_module *row, u64 text, u64 size)
{
	log_symbols(PTLOG_ENTRY_SYMBOL_REMOVE, row, text, size);
	ptlog_text_free((void *)text, used_size(text, size));
}

static bool section_has(const struct elf64_shdr *section, unsigned long flags)
{
	return section->sh_size && (section->sh_flags & flags) == flags;
}

static void describe(struct ptlog_module *row, const struct module *mod,
		     const struct elf64_shdr *sections, unsigned int nr_sections)
{
	const struct elf64_shdr *section;

	*row = (struct ptlog_module) {
		.load_tsc = ptlog_clock(),
		.text = (unsigned long)mod->mem[MOD_TEXT].base,
		.text_size = mod->mem[MOD_TEXT].size,
		.init_text = (unsigned long)mod->mem[MOD_INIT_TEXT].base,
		.init_text_size = mod->mem[MOD_INIT_TEXT].size,
	};
	set_symbols(row, rcu_dereference_protected(mod->kallsyms, true));
	for (section = sections; section < sections + nr_sections; section++)
		if (section->sh_type == SHT_NOTE && section_has(section, SHF_ALLOC) &&
		    !build_id_parse_buf((void *)section->sh_addr, row->build_id, section->sh_size))
			break;
	strscpy(row->name, mod->name);
}

/*
 * BPF keeps each module's BTF too, but the way to it leads through slabs, which a
 * filtered dump can lack. Only a large one is left to that chance. BTF with a base of
 * its own would first have to be relocated.
 */
static void copy_btf(struct ptlog_module *row, const struct module *mod)
{
#ifdef CONFIG_DEBUG_INFO_BTF_MODULES
	void *copy;

	if (!ptlog_journaling || !mod->btf_data_size || mod->btf_data_size > SZ_64K ||
	    mod->btf_base_data_size)
		return;
	copy = __vmalloc(mod->btf_data_size, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
	if (!copy)
		return;
	row->btf = (unsigned long)memcpy(copy, mod->btf_data, mod->btf_data_size);
	row->btf_size = mod->btf_data_size;
#endif
}

/* @mod is relocated and has its symbols, but is not yet patched. */
void ptlog_module_load(const struct module *mod, const struct elf64_shdr *sections,
		       unsigned int nr_sections, const char *section_names)
{
	const struct elf64_shdr *section;
	struct ptlog_module *row;

	guard(mutex)(&table_mutex);
	row = find_row(NULL);
	if (!row) {
		pr_warn_once("more than %u modules are loaded; a trace will lack the symbols of the rest\n",
			     PTLOG_NR_MODULES);
		return;
	}
	row_owner[row - ptlog_modules] = mod;
	describe(row, mod, sections, nr_sections);
	copy_btf(row, mod);
	ptlog_kept_flush(row, sizeof(*row));

	ptlog_journal_module(PTLOG_ENTRY_MODULE_LOAD, row);
	for (section = sections; section < sections + nr_sections; section++)
		if (section_has(section, SHF_ALLOC | SHF_EXECINSTR))
			ptlog_journal_symbol(PTLOG_ENTRY_MODULE_SECTION,
					     section_names + section->sh_name, row->name,
					     section->sh_addr, section->sh_size);

	/* After a reset there is no dump, and the module's file may be hard to find. */
	if (ptlog_journal_takes_copy(row->text_size + row->init_text_size))
		log_copy(row);
	ptlog_sites_begin_module(row);
}

/* @mod is patched, and its code is about to run for the first time. */
void ptlog_module_ready(const struct module *mod)
{
	struct ptlog_module *row;

	guard(mutex)(&table_mutex);
	row = find_row(mod);
	if (row)
		ptlog_sites_end_module(row);
}

void ptlog_module_free_init(const struct module *mod)
{
	struct ptlog_module *row;

	guard(mutex)(&table_mutex);
	row = find_row(mod);
	if (!row)
		return;

	log_old_text(row, row->init_text, row->init_text_size);
	row->init_text_size = 0;
	set_symbols(row, &mod->core_kallsyms);
	ptlog_kept_flush(row, sizeof(*row));
}

/* Also called for a module that failed to load, at whatever stage. */
void ptlog_module_free(const struct module *mod)
{
	struct ptlog_module *row;

	guard(mutex)(&table_mutex);
	row = find_row(mod);
	if (!row)
		return;

	ptlog_sites_end_module(row);
	log_old_text(row, row->init_text, row->init_text_size);
	log_old_text(row, row->text, row->text_size);
	ptlog_journal_module(PTLOG_ENTRY_MODULE_UNLOAD, row);

	vfree((void *)row->btf);
	memset(row, 0, sizeof(*row));
	ptlog_kept_flush(row, sizeof(*row));
	row_owner[row - ptlog_modules] = NULL;
}
