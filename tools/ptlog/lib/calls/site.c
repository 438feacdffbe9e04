// SPDX-License-Identifier: GPL-2.0
#include "lib/calls/site.h"
#include "lib/input/store.h"
#include "lib/program/demangle.h"

#define FIRST_BITS	10
#define MAX_LINES	256

static struct site **find_slot(const struct functions *table, const struct function *fn, u64 addr)
{
	size_t slot = addr * GOLDEN_RATIO >> (64 - table->site_bits);

	for (;; slot++) {
		struct site **site = &table->sites[slot & ((1UL << table->site_bits) - 1)];

		if (!*site || ((*site)->addr == addr && (*site)->fn == fn))
			return site;
	}
}

static void grow(struct functions *table)
{
	size_t nr_slots = table->sites ? 1UL << table->site_bits : 0;
	struct site **old = table->sites;

	table->site_bits = old ? table->site_bits + 1 : FIRST_BITS;
	table->sites = xcalloc(1UL << table->site_bits, sizeof(*table->sites));
	for (size_t i = 0; i < nr_slots; i++) {
		if (old[i])
			*find_slot(table, old[i]->fn, old[i]->addr) = old[i];
	}
	free(old);
}

static noinline struct site *add_site(struct input *in, const struct function *fn, u64 addr)
{
	struct functions *table = fn->table;
	struct source_line lines[MAX_LINES];
	size_t nr = input_source(in, fn->symbol, addr, lines, MAX_LINES);
	struct site *site = arena_alloc(&table->arena, sizeof(*site) + nr * sizeof(*lines));

	site->addr = addr;
	site->fn = fn;
	site->nr_lines = nr;
	memcpy(site->lines, lines, nr * sizeof(*lines));
	if (2 * ++table->nr_sites > 1UL << table->site_bits)
		grow(table);
	*find_slot(table, fn, addr) = site;
	return site;
}

struct site *site_at(struct input *in, const struct function *fn, u64 addr)
{
	struct site *site = fn->table->sites ? *find_slot(fn->table, fn, addr) : NULL;

	return site ?: add_site(in, fn, addr);
}

void sites_explain(struct input *in, const struct functions *table)
{
	for (size_t i = 0; table->sites && i < 1UL << table->site_bits; i++) {
		if (table->sites[i] && table->sites[i]->nr_lines)
			return;
	}
	if (table->sites)
		input_note(in, "no_source",
			   "no debug information was found for this code; add its file or folder with -e");
}

const char *site_function(const struct site *site, size_t line)
{
	if (line + 1 == site->nr_lines)
		return site->fn->name;
	return demangle(&site->fn->table->arena, site->lines[line].function);
}

void site_print(struct out *out, const struct site *site, struct rendering *rendering,
		render_fn *render)
{
	if (unlikely(!rendering->bytes)) {
		struct functions *table = site->fn->table;
		struct out *scratch = &table->scratch;

		scratch->pos = scratch->start;
		render(scratch, site);
		rendering->len = scratch->pos - scratch->start;
		rendering->bytes = arena_copy(&table->arena, scratch->start, rendering->len);
	}
	out_bytes(out, rendering->bytes, rendering->len);
}
