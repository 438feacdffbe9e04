// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "lib/linux/modules.h"

#define NAME_MAX_LEN	512
#define LOOSE_SEARCHED	4096
/* What each version of the format has. Nothing after it is of use once the module has gone. */
#define SHORTEST_ROW	offsetof(struct ptlog_module, btf)

struct loose_symbol {
	u64 addr;
	struct module *owner;
};

static struct module *new_owner(struct input *in, const struct ptlog_module *row)
{
	struct module *owner = symbols_add_module(&in->program.symbols, row->name);

	memcpy(owner->build_id, row->build_id, sizeof(owner->build_id));
	owner->from = row->load_tsc;
	return owner;
}

struct loaded_module *module_find(struct module_list *list, const char *name, u64 tsc)
{
	struct loaded_module *best = list->latest;

	if (best && !strcmp(best->row.name, name) && best->row.load_tsc <= tsc &&
	    (!best->core->until || tsc <= best->core->until))
		return best;

	best = NULL;
	for (size_t i = 0; i < list->nr; i++) {
		struct loaded_module *module = &list->all[i];

		if (module->row.load_tsc <= tsc && !strcmp(module->row.name, name) &&
		    (!best || module->row.load_tsc > best->row.load_tsc))
			best = module;
	}
	list->latest = best;
	return best;
}

static struct loaded_module *add_module(struct module_list *list, struct input *in,
					struct ptlog_module row)
{
	struct loaded_module *module;

	row.name[sizeof(row.name) - 1] = '\0';
	list->latest = NULL;
	module = module_find(list, row.name, row.load_tsc);
	list->latest = NULL;
	if (module && module->row.load_tsc == row.load_tsc)
		return module;
	if (!row.name[0] || list->nr >= MAX_MODULES)
		return NULL;

	module = array_add(list->all, list->nr);
	module->row = row;
	module->core = new_owner(in, &row);
	module->init = new_owner(in, &row);
	symbols_add(&in->program.symbols, module->core, row.text + row.text_size, 0, NULL,
		    RANK_FIRST);
	symbols_add(&in->program.symbols, module->init, row.init_text + row.init_text_size, 0, NULL,
		    RANK_FIRST);
	return module;
}

static bool in_core_text(const struct loaded_module *module, u64 addr)
{
	return addr - module->row.text < module->row.text_size;
}

static void add_elf_symbol(struct input *in, const struct loaded_module *module,
			   const struct ptlog_module *row, const Elf64_Sym *sym)
{
	bool is_init = sym->st_value - row->init_text < row->init_text_size;
	bool is_code = is_init || in_core_text(module, sym->st_value);
	char name[NAME_MAX_LEN];

	if (sym->st_shndx == SHN_UNDEF || !(is_code || sym->st_size))
		return;
	name[read_virtual(&in->program.space, row->strtab + sym->st_name, name,
			  sizeof(name) - 1)] = '\0';
	if (name[0] && name[0] != '.')
		symbols_add(&in->program.symbols, is_init ? module->init : module->core,
			    sym->st_value, is_code ? 0 : sym->st_size, name,
			    is_code ? RANK_FIRST : RANK_VARIABLE);
}

static void read_symtab(struct input *in, const struct loaded_module *module,
			const struct ptlog_module *row)
{
	size_t nr = row->nr_symbols, got;
	Elf64_Sym *symbols = xcalloc(nr, sizeof(*symbols));

	got = read_virtual(&in->program.space, row->symtab, symbols, nr * sizeof(*symbols)) /
	      sizeof(*symbols);
	if (got < nr) {
		char *what = xasprintf("the symbols of module %s", module->core->name);

		image_fail(in->image, what);
		input_note_failure(in);
		free(what);
	}
	for (size_t i = 0; i < got; i++)
		add_elf_symbol(in, module, row, &symbols[i]);
	free(symbols);
}

static void read_table(struct module_list *list, struct input *in)
{
	const struct ptlog_rec_table *table = &in->directory->modules;
	struct loaded_module *module;
	struct ptlog_module row;

	for (size_t i = 0; i < min(table->count, MAX_MODULES); i++) {
		if (!table_row(in, table, i, &row, sizeof(row))) {
			/* Unused rows are zeros, which is the one reason to exclude such a page. */
			if (in->image->fault == FAULT_EXCLUDED)
				continue;
			image_fail(in->image, "the list of modules");
			return input_note_failure(in);
		}
		module = row.name[0] ? add_module(list, in, row) : NULL;
		if (!module || module->present)
			continue;
		module->present = true;
		module->core->btf = row.btf;
		module->core->btf_size = row.btf_size;
		if (!in->program.space.image || row.nr_symbols > MAX_SYMBOLS - list->nr_claimed)
			continue;
		list->nr_claimed += row.nr_symbols;
		read_symtab(in, module, &row);
	}
}

static struct module *loose_owner(struct module_list *list, struct input *in, const char *name,
				  const struct ptlog_entry_symbol *entry)
{
	bool comes = entry->header.type == PTLOG_ENTRY_SYMBOL_ADD;
	struct module *owner;

	for (size_t back = 1; !comes && back <= min_t(size_t, list->nr_loose, LOOSE_SEARCHED);
	     back++) {
		struct loose_symbol *loose = &list->loose[list->nr_loose - back];

		if (loose->addr == entry->address && !loose->owner->until)
			return loose->owner;
	}
	owner = symbols_add_module(&in->program.symbols, name);
	if (comes) {
		owner->from = entry->header.tsc;
		*array_add(list->loose, list->nr_loose) =
			(struct loose_symbol){ entry->address, owner };
	}
	return owner;
}

/* The second of the two strings from @name on, or NULL if @entry ends before they do. */
static const char *owner_after(const struct ptlog_entry *entry, const char *name)
{
	const char *end = (const char *)entry + entry->size;
	const char *owner = memchr(name, '\0', end - name);

	return owner && memchr(owner + 1, '\0', end - owner - 1) ? owner + 1 : NULL;
}

static bool is_generator(const char *owner)
{
	return !strcmp(owner, "bpf") || !strcmp(owner, "ftrace") || !strcmp(owner, "kprobes");
}

static void add_gone(struct input *in, const struct ptlog_entry_gone *entry)
{
	const char *owner_name = owner_after(&entry->header, entry->name);
	struct module *owner;

	if (!owner_name || in->program.symbols.nr >= MAX_SYMBOLS)
		return;
	owner = symbols_add_module(&in->program.symbols, owner_name);
	owner->from = entry->since_tsc;
	owner->until = entry->header.tsc;
	symbols_add(&in->program.symbols, owner, entry->address, entry->length, entry->name,
		    RANK_FIRST);
}

static void add_named(struct module_list *list, struct input *in,
		      const struct ptlog_entry_symbol *entry)
{
	const char *owner_name = owner_after(&entry->header, entry->name);
	struct loaded_module *module;
	struct module *owner;

	if (!owner_name || in->program.symbols.nr >= MAX_SYMBOLS)
		return;
	module = module_find(list, owner_name, entry->header.tsc);
	if (entry->header.type == PTLOG_ENTRY_MODULE_SECTION) {
		if (module)
			*array_add(module->sections, module->nr_sections) =
				(struct module_section){ entry->name, entry->address };
		return;
	}

	/* Its module is forgotten, and with it the time when the name went. */
	if (!module && entry->header.type == PTLOG_ENTRY_SYMBOL_ADD && !is_generator(owner_name))
		return;

	if (module)
		owner = in_core_text(module, entry->address) ? module->core : module->init;
	else
		owner = loose_owner(list, in, owner_name, entry);
	if (entry->header.type == PTLOG_ENTRY_SYMBOL_REMOVE)
		owner->until = max_t(u64, owner->until, entry->header.tsc);
	else if (module)
		module->copied = true;
	/* A module's sizes are counted as in its table, so that both give the same. */
	symbols_add(&in->program.symbols, owner, entry->address,
		    module && owner == module->core ? 0 : entry->length, entry->name, RANK_FIRST);
}

static void add_event(struct module_list *list, struct input *in,
		      const struct ptlog_entry_module *entry)
{
	struct loaded_module *module;
	struct ptlog_module row = { };

	memcpy(&row, &entry->module, SHORTEST_ROW);
	module = add_module(list, in, row);
	if (module && entry->header.type == PTLOG_ENTRY_MODULE_UNLOAD) {
		module->core->until = entry->header.tsc;
		module->init->until = entry->header.tsc;
	}
}

static bool share_text(const struct ptlog_module *a, const struct ptlog_module *b)
{
	return a->text - b->text < b->text_size || b->text - a->text < a->text_size;
}

/* A module whose departure was dropped had gone by the time another took its place. */
static void end_replaced(struct module_list *list)
{
	for (struct loaded_module *old = list->all; old != list->all + list->nr; old++) {
		u64 until = UINT64_MAX;

		if (old->present || old->core->until)
			continue;
		for (size_t i = 0; i < list->nr; i++) {
			const struct ptlog_module *new = &list->all[i].row;

			if (new->load_tsc > old->row.load_tsc && share_text(new, &old->row))
				until = min_t(u64, until, new->load_tsc - 1);
		}
		if (until != UINT64_MAX) {
			old->core->until = until;
			old->init->until = until;
		}
	}
}

static int by_time(const void *left, const void *right)
{
	const struct ptlog_entry * const *a = left, * const *b = right;

	return compare_u64((*a)->tsc, (*b)->tsc) ?: compare_u64((uintptr_t)*a, (uintptr_t)*b);
}

static bool is_module(const struct ptlog_entry *entry)
{
	return (entry->type == PTLOG_ENTRY_MODULE_LOAD ||
		entry->type == PTLOG_ENTRY_MODULE_UNLOAD) &&
	       entry_of_size(entry, offsetof(struct ptlog_entry_module, module) + SHORTEST_ROW);
}

static bool is_named(const struct ptlog_entry *entry)
{
	return (entry->type == PTLOG_ENTRY_SYMBOL_ADD || entry->type == PTLOG_ENTRY_SYMBOL_REMOVE ||
		entry->type == PTLOG_ENTRY_MODULE_SECTION) && entry_as(entry, ptlog_entry_symbol);
}

void modules_load(struct module_list *list, struct input *in, const struct entries *stores,
		  size_t nr)
{
	const struct ptlog_entry *entry, **found = NULL;
	size_t nr_found = 0;

	for (const struct entries *store = stores; store < stores + nr; store++) {
		for (size_t at = 0; (entry = entries_next(store, &at));) {
			if (is_module(entry) || is_named(entry))
				*array_add(found, nr_found) = entry;
			else if (entry->type == PTLOG_ENTRY_SYMBOL_GONE &&
				 entry_as(entry, ptlog_entry_gone))
				add_gone(in, (const void *)entry);
		}
	}
	array_sort(found, nr_found, sizeof(*found), by_time);

	/* Two passes: if a module's arrival was dropped, only its departure describes it. */
	for (size_t i = 0; i < nr_found; i++) {
		if (is_module(found[i]))
			add_event(list, in, (const void *)found[i]);
	}
	read_table(list, in);
	end_replaced(list);
	for (size_t i = 0; i < nr_found; i++) {
		if (is_named(found[i]))
			add_named(list, in, (const void *)found[i]);
	}
	free(found);
}

void modules_free(struct module_list *list)
{
	for (size_t i = 0; i < list->nr; i++)
		free(list->all[i].sections);
	free(list->all);
	free(list->loose);
}
