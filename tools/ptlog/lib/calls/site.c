// SPDX-License-Identifier: GPL-2.0
#include "lib/calls/site.h"
#include "lib/input/input.h"
#include "lib/program/demangle.h"

#define MAX_LINES	256

static u64 key_of(const void *site)
{
	return ((const struct site *)site)->addr;
}

static noinline struct site *add_site(struct input *in, const struct function *fn, u64 addr)
{
	struct functions *table = fn->table;
	struct source_line lines[MAX_LINES];
	size_t nr = program_source(&in->program, fn->symbol, addr, lines, MAX_LINES);
	struct site *site = arena_alloc(&table->arena, sizeof(*site) + nr * sizeof(*lines));

	site->addr = addr;
	site->fn = fn;
	site->nr_lines = nr;
	memcpy(site->lines, lines, nr * sizeof(*lines));
	table->has_source |= nr > 0;
	hash_table_add(&table->sites, site, key_of);
	return site;
}

struct site *site_at(struct input *in, const struct function *fn, u64 addr)
{
	struct site *site;

	hash_for_each_possible(site, &fn->table->sites, addr) {
		if (site->addr == addr && site->fn == fn)
			return site;
	}
	return add_site(in, fn, addr);
}

void sites_explain(struct input *in, const struct functions *table)
{
	if (table->sites.nr && !table->has_source)
		input_note(in, "no_source",
			   "no debug information was found for this code; add its file or folder with -e");
}

const char *site_function(const struct site *site, size_t line)
{
	if (line + 1 == site->nr_lines)
		return site->fn->name;
	return demangle(site->fn->table->in->program.demangler, site->lines[line].function);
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
