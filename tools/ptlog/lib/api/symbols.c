// SPDX-License-Identifier: GPL-2.0
/* Symbols and source lines. */
#include "lib/api/api.h"
#include "lib/calls/site.h"

struct ptlog_location api_location(const struct function *fn, u64 addr)
{
	if (!fn)
		return (struct ptlog_location){ .address = addr };
	return (struct ptlog_location){
		.address = addr,
		.function = fn->name,
		.module = fn->module ? fn->module->name : NULL,
		.offset = function_holds(fn, addr) ? addr - fn->addr : 0,
		.size = fn->size,
	};
}

/**
 * struct lookup - the arguments of one call
 * @input: the input
 * @name: the symbol that is wanted; NULL for that at @addr
 * @addr: the address
 * @tsc: the time
 * @location: for the symbol
 * @lines: for the source
 * @max: how many of those fit
 */
struct lookup {
	struct ptlog_input *input;
	const char *name;
	u64 addr;
	u64 tsc;
	struct ptlog_location *location;
	struct ptlog_source_line *lines;
	size_t max;
};

static int find_at(void *arg)
{
	const struct lookup *lookup = arg;
	const struct function *fn = function_at(lookup->input->functions, 0, lookup->addr,
						lookup->tsc);

	*lookup->location = api_location(fn, lookup->addr);
	return !!fn;
}

int ptlog_symbol_at(struct ptlog_input *input, uint64_t address, uint64_t tsc,
		    struct ptlog_location *location, struct ptlog_error *error)
{
	struct lookup lookup = { input, .addr = address, .tsc = tsc, .location = location };

	return api_run(input, find_at, &lookup, error);
}

/* A module that was loaded twice has its symbols twice. Those that stayed longest count. */
static u64 last_seen(const struct symbol *symbol)
{
	return symbol->module ? symbol->module->until - 1 : UINT64_MAX;
}

static int find_named(void *arg)
{
	const struct lookup *lookup = arg;
	const struct symbols *table = &lookup->input->in->program.symbols;
	const struct symbol *symbol = NULL, *best = NULL;

	while ((symbol = symbols_named(table, lookup->name, symbol))) {
		if (!best || last_seen(symbol) > last_seen(best))
			best = symbol;
	}
	*lookup->location = best ? api_location(function_of(lookup->input->functions, best),
						best->addr) : api_location(NULL, 0);
	return !!best;
}

int ptlog_symbol_named(struct ptlog_input *input, const char *name,
		       struct ptlog_location *location, struct ptlog_error *error)
{
	struct lookup lookup = { input, .name = name, .location = location };

	return api_run(input, find_named, &lookup, error);
}

static int find_source(void *arg)
{
	const struct lookup *lookup = arg;
	const struct function *fn = function_at(lookup->input->functions, 0, lookup->addr,
						lookup->tsc);
	const struct site *site;

	if (!fn)
		return 0;
	site = site_at(lookup->input->in, fn, lookup->addr);
	for (size_t i = 0; i < site->nr_lines && i < lookup->max; i++)
		lookup->lines[i] = (struct ptlog_source_line){
			.function = site_function(site, i),
			.file = site->lines[i].file,
			.line = site->lines[i].line,
		};
	return site->nr_lines;
}

int ptlog_source_at(struct ptlog_input *input, uint64_t address, uint64_t tsc,
		    struct ptlog_source_line *lines, size_t max, struct ptlog_error *error)
{
	struct lookup lookup = { input, .addr = address, .tsc = tsc, .lines = lines, .max = max };

	return api_run(input, find_source, &lookup, error);
}
