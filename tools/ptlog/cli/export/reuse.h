/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel addresses that held different code at different times, as when a
 * module or a BPF program takes the place of one that was freed. A kcore and a
 * kallsyms can show only one of them, so perf is told of these by records.
 */
#ifndef PTLOG_CLI_EXPORT_REUSE_H
#define PTLOG_CLI_EXPORT_REUSE_H

#include "lib/input/input.h"

/**
 * struct reused_symbol - a symbol that shares addresses with one of another time
 * @symbol: the symbol
 * @size: how many of its bytes count
 * @from: the TSC from which the addresses are its own; 0 for the start
 * @until: the TSC at which it makes way; 0 if it never does
 */
struct reused_symbol {
	const struct symbol *symbol;
	u32 size;
	u64 from;
	u64 until;
};

/**
 * struct reuse - all such symbols
 * @symbols: by address; only those that have their addresses at some time of the export
 * @nr_symbols: the number of elements in @symbols
 * @bounds: the addresses at which one of @symbols begins or ends, in order
 * @nr_bounds: the number of elements in @bounds
 * @unlisted: for each symbol of the input, whether kallsyms has to leave it out
 */
struct reuse {
	struct reused_symbol *symbols;
	size_t nr_symbols;
	u64 *bounds;
	size_t nr_bounds;
	bool *unlisted;
};

/* For an export that begins at the TSC @start. */
void reuse_find(struct reuse *reuse, const struct symbols *table, u64 start);
/* How many of the @size bytes at @addr come before the next bound. */
u64 reuse_until_bound(const struct reuse *reuse, u64 addr, u64 size);
void reuse_free(struct reuse *reuse);

#endif
