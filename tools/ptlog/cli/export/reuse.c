// SPDX-License-Identifier: GPL-2.0
#include "cli/export/reuse.h"

/* No function is so long, and a damaged size must not make the export huge. */
#define MAX_SIZE	(1U << 20)
/* As far as symbols_find() looks. */
#define MAX_NEIGHBOURS	1024

/**
 * struct lifetime - when a symbol's addresses are its own
 * @from: the TSC from which they are, or 0
 * @until: the TSC until which they are, or 0
 * @shared: another symbol has some of them at some time of the export
 * @hidden: it has them at no such time, or is a second name for them
 */
struct lifetime {
	u64 from;
	u64 until;
	bool shared;
	bool hidden;
};

static bool is_loaded_code(const struct symbol *symbol)
{
	return symbol->module && is_kernel_address(symbol->addr) &&
	       symbol->addr + symbol->size > symbol->addr;
}

/* A time of 0 is the earliest arrival, and the latest departure. */
static bool came_first(const struct module *a, const struct module *b)
{
	return (compare_u64(a->from, b->from) ?: compare_u64(a->until - 1, b->until - 1) ?:
		compare_u64(a->index, b->index)) < 0;
}

/*
 * The time in a trace lags, so the later symbol is given the addresses as soon
 * as the earlier has gone. A module's init text goes with no record of it.
 */
static void hand_over(struct lifetime *older, const struct module *old_owner,
		      struct lifetime *newer, const struct module *new_owner, u64 start)
{
	u64 tsc = old_owner->until && (old_owner->until < new_owner->from || !new_owner->from) ?
		  old_owner->until : new_owner->from;

	if (tsc <= start) {
		older->hidden = true;
		return;
	}
	older->until = min(older->until ?: tsc, tsc);
	newer->from = max(newer->from, tsc);
	older->shared = true;
	newer->shared = true;
}

static void compare_with_next(const struct symbols *table, struct lifetime *lives, size_t i,
			      u64 start)
{
	const struct symbol *a = &table->all[i];

	for (size_t j = i + 1; j < table->nr && j - i <= MAX_NEIGHBOURS; j++) {
		const struct symbol *b = &table->all[j];

		if (b->addr - a->addr >= a->size)
			break;
		if (!is_loaded_code(b))
			continue;
		if (a->module == b->module)
			lives[j].hidden |= a->addr == b->addr;
		else if (came_first(a->module, b->module))
			hand_over(&lives[i], a->module, &lives[j], b->module, start);
		else
			hand_over(&lives[j], b->module, &lives[i], a->module, start);
	}
}

static int by_value(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

void reuse_find(struct reuse *reuse, const struct symbols *table, u64 start)
{
	struct lifetime *lives = xcalloc(table->nr + 1, sizeof(*lives));

	*reuse = (struct reuse){ .unlisted = xcalloc(table->nr + 1, sizeof(bool)) };
	for (size_t i = 0; i < table->nr; i++) {
		const struct symbol *symbol = &table->all[i];
		const struct lifetime *life = &lives[i];
		u32 size = min(symbol->size, MAX_SIZE);

		if (!is_loaded_code(symbol))
			continue;
		compare_with_next(table, lives, i, start);
		reuse->unlisted[i] = life->shared || life->hidden;
		if (!life->shared || life->hidden || (life->until && life->until <= life->from))
			continue;
		*array_add(reuse->symbols, reuse->nr_symbols) =
			(struct reused_symbol){ symbol, size, life->from, life->until };
		*array_add(reuse->bounds, reuse->nr_bounds) = symbol->addr;
		*array_add(reuse->bounds, reuse->nr_bounds) = symbol->addr + size;
	}
	array_sort(reuse->bounds, reuse->nr_bounds, sizeof(*reuse->bounds), by_value);
	free(lives);
}

u64 reuse_until_bound(const struct reuse *reuse, u64 addr, u64 size)
{
	size_t next = partition_point(i, reuse->nr_bounds, reuse->bounds[i] <= addr);

	return next < reuse->nr_bounds ? min(size, reuse->bounds[next] - addr) : size;
}

void reuse_free(struct reuse *reuse)
{
	free(reuse->symbols);
	free(reuse->bounds);
	free(reuse->unlisted);
}
