// SPDX-License-Identifier: GPL-2.0
#include "lib/program/symbols.h"

#define RANK_SHIFT	28
/* A damaged table may have any number of symbols that overlap. */
#define MAX_OVERLAPS	1024

struct module *symbols_add_module(struct symbols *table, const char *name)
{
	struct module *module = arena_alloc(&table->arena, sizeof(*module));

	module->name = arena_text(&table->arena, name, strlen(name));
	module->index = table->nr_modules;
	*array_add(table->modules, table->nr_modules) = module;
	return module;
}

void symbols_add(struct symbols *table, const struct module *module, u64 addr, u64 size,
		 const char *name, enum symbol_rank rank)
{
	struct symbol *symbol = array_add(table->all, table->nr);

	symbol->addr = addr;
	symbol->size = min_t(u64, size, UINT32_MAX);
	symbol->rank = (u32)rank << RANK_SHIFT | table->nr;
	symbol->is_variable = rank == RANK_VARIABLE;
	symbol->name = name ? arena_text(&table->arena, name, strlen(name)) : NULL;
	symbol->module = module;
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare_u64(a->addr, b->addr) ?: compare_u64(a->rank, b->rank);
}

static void fill_sizes(struct symbols *table)
{
	struct { u64 here, next; } *owners = xcalloc(table->nr_modules + 1, sizeof(*owners));

	for (size_t i = table->nr; i--;) {
		struct symbol *symbol = &table->all[i];
		typeof(owners) owner = &owners[symbol->module ? symbol->module->index + 1 : 0];

		if (owner->here != symbol->addr) {
			owner->next = owner->here;
			owner->here = symbol->addr;
		}
		if (!symbol->size)
			symbol->size = owner->next ?
				min_t(u64, owner->next - symbol->addr, UINT32_MAX) : 1;
	}
	free(owners);
}

static bool is_repeated(const struct symbols *table, size_t nr, const struct symbol *symbol)
{
	for (size_t back = 1; back <= nr && back <= 8; back++) {
		const struct symbol *other = &table->all[nr - back];

		if (other->addr != symbol->addr)
			break;
		if (other->module == symbol->module && !strcmp(other->name, symbol->name))
			return true;
	}
	return false;
}

static u64 size_of(const void *symbol)
{
	return ((const struct symbol *)symbol)->size;
}

void symbols_sort(struct symbols *table)
{
	size_t kept = 0;

	array_sort(table->all, table->nr, sizeof(*table->all), by_address);
	fill_sizes(table);
	for (size_t i = 0; i < table->nr; i++) {
		if (table->all[i].name && !is_repeated(table, kept, &table->all[i]))
			table->all[kept++] = table->all[i];
	}
	table->nr = kept;
	intervals_build(&table->index, table->all, table->nr, sizeof(*table->all), size_of);
}

/* Times in a trace are coarse, so a symbol of another time is better than none. */
static u64 distance(const struct module *module, u64 tsc)
{
	if (!module)
		return 0;
	if (module->until && tsc > module->until)
		return tsc - module->until;
	return tsc < module->from ? module->from - tsc : 0;
}

const struct symbol *symbols_find(const struct symbols *table, u64 cr3, u64 addr, u64 tsc)
{
	const struct symbol *symbol, *best = NULL;
	unsigned int tried = 0;
	u64 nearest = UINT64_MAX;

	intervals_for_each_possible(symbol, &table->index, addr, addr) {
		u64 away = distance(symbol->module, tsc ?: INT64_MAX);

		if (tried++ > MAX_OVERLAPS)
			break;
		if (addr - symbol->addr >= symbol->size ||
		    (symbol->module && !same_space(symbol->module->cr3, cr3)))
			continue;
		if (!best || away < nearest || (away == nearest && symbol->addr == best->addr)) {
			best = symbol;
			nearest = away;
		}
	}
	return best;
}

const struct symbol *symbols_named(const struct symbols *table, const char *name,
				   const struct symbol *previous)
{
	for (size_t i = previous ? previous - table->all + 1 : 0; i < table->nr; i++) {
		if (table->all[i].name && !strcmp(table->all[i].name, name))
			return &table->all[i];
	}
	return NULL;
}

void symbols_free(struct symbols *table)
{
	free(table->all);
	intervals_free(&table->index);
	free(table->modules);
	arena_free(&table->arena);
}
