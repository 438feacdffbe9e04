/* SPDX-License-Identifier: GPL-2.0 */
/* The code at any time. Version N is the code after the first N changes. */
#ifndef PTLOG_PROGRAM_HISTORY_H
#define PTLOG_PROGRAM_HISTORY_H

#include "lib/base/intervals.h"
#include "lib/program/code.h"

#define VERSION_LAST	(UINT32_MAX - 1)
#define NO_RANK		UINT32_MAX
#define CODE_WINDOW	80

/*
 * TSC ticks by which the moment a CPU meets a patch may lie outside the times
 * of the patch: it fetches ahead, and its packets lag behind.
 */
#define PATCH_SLACK	4096

/* The bytes that the change with the number @change touches. */
struct place {
	u64 addr;
	u32 len;
	u32 change;
};

/* Changes in order of address. */
struct places {
	struct place *at;
	size_t nr;
	struct interval_index index;
};

/* The changes that one CPU made at a site, in order. */
struct cpu_changes {
	u32 *changes;
	size_t nr;
};

/**
 * struct history - read-only once built, so that threads share it
 * @source: the image and its changes
 * @leaves: tells whether a jump leaves its function; may be NULL
 * @ctx: for @leaves
 * @patches: the short changes
 * @regions: the long ones, kept apart since each would lengthen every search within it
 * @settled: for each change, a time after which all CPUs saw it and those before it
 * @begun: for each change, a time before which none saw it or those after it
 * @ranks: for each change, its index in its &cpu_changes.changes, or NO_RANK
 * @by_cpu: by CPU
 * @nr_cpus: the number of elements in @by_cpu
 * @sites: the distinct values of &code_change.ip
 * @nr_sites: the number of elements in @sites
 */
struct history {
	struct code_source source;
	leaves_fn *leaves;
	void *ctx;
	struct places patches;
	struct places regions;
	u64 *settled;
	u64 *begun;
	u32 *ranks;
	struct cpu_changes *by_cpu;
	size_t nr_cpus;
	u64 *sites;
	size_t nr_sites;
};

/**
 * struct code_window - some code, in one version
 * @bytes: the code
 * @size: how many of them are known
 * @lost: the next one is unknown because the journal has lost changes to it
 * @first: for each byte, known or not, the first version in which it is so
 * @last: and the last
 */
struct code_window {
	u8 bytes[CODE_WINDOW];
	size_t size;
	bool lost;
	u32 first[CODE_WINDOW];
	u32 last[CODE_WINDOW];
};

void history_init(struct history *history, const struct code_source *source, leaves_fn *leaves,
		  void *ctx);
void history_free(struct history *history);

void history_read(const struct history *history, u64 cr3, u64 addr, u32 version,
		  struct code_window *code);
bool history_leaves(const struct history *history, u64 from, u64 to);

/* The oldest version that a CPU can have seen at or after @tsc; the newest, at or before it. */
u32 history_oldest(const struct history *history, u64 tsc);
u32 history_newest(const struct history *history, u64 tsc);

bool history_is_site(const struct history *history, u64 ip);
/* The changes of @cpu, or NULL. */
const struct cpu_changes *history_changes_of(const struct history *history, int cpu);

/* The address space that @addr belongs to while @cr3 is loaded. */
static inline u64 history_space(const struct history *history, u64 cr3, u64 addr)
{
	return history->source.per_cr3 && (s64)addr >= 0 ? cr3 : 0;
}

#endif
