// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/program/history.h"

#define PATCH_MAX	64	/* bytes; a longer change is a region */
#define SITES_MAX	16	/* the kernel has one */
#define CPUS_MAX	8192	/* NR_CPUS at its largest */

/**
 * struct neighbours - for each byte of a window, the changes around one version
 * @before: the latest that supplies it, plus 1; or 0
 * @after: the next that does, or VERSION_LAST
 * @losses: how many stretches of lost changes the version lies in
 */
struct neighbours {
	u32 before[CODE_WINDOW];
	u32 after[CODE_WINDOW];
	int losses[CODE_WINDOW];
};

static u64 end_of(const struct code_change *change)
{
	return change->addr + change->len < change->addr ? UINT64_MAX : change->addr + change->len;
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct place *)a)->addr, ((const struct place *)b)->addr);
}

static u64 length_of(const void *place)
{
	return ((const struct place *)place)->len;
}

static void index_places(struct places *places)
{
	array_sort(places->at, places->nr, sizeof(*places->at), by_address);
	intervals_build(&places->index, places->at, places->nr, sizeof(*places->at), length_of);
}

static void free_places(struct places *places)
{
	intervals_free(&places->index);
	free(places->at);
}

bool history_is_site(const struct history *history, u64 ip)
{
	for (size_t i = 0; i < history->nr_sites; i++)
		if (history->sites[i] == ip)
			return true;
	return false;
}

const struct cpu_changes *history_changes_of(const struct history *history, int cpu)
{
	if (cpu < 0 || (size_t)cpu >= history->nr_cpus || !history->by_cpu[cpu].nr)
		return NULL;
	return &history->by_cpu[cpu];
}

/* A change that gets no rank is dated by the clock alone. */
static u32 add_to_cpu(struct history *history, u32 index)
{
	const struct code_change *change = &history->source.changes[index];
	struct cpu_changes *own;

	if (!change->ip || change->cpu < 0 || change->cpu >= CPUS_MAX)
		return NO_RANK;
	if (!history_is_site(history, change->ip)) {
		if (history->nr_sites == SITES_MAX)
			return NO_RANK;
		*array_add(history->sites, history->nr_sites) = change->ip;
	}
	while (history->nr_cpus <= (size_t)change->cpu)
		array_add(history->by_cpu, history->nr_cpus);
	own = &history->by_cpu[change->cpu];
	*array_add(own->changes, own->nr) = index;
	return own->nr - 1;
}

void history_init(struct history *history, const struct code_source *source, leaves_fn *leaves,
		  void *ctx)
{
	const struct code_change *changes = source->changes;
	u32 nr = min_t(size_t, source->nr_changes, VERSION_LAST - 1);
	u64 settled = 0, begun = UINT64_MAX;

	*history = (struct history){ .source = *source, .leaves = leaves, .ctx = ctx };
	history->source.nr_changes = nr;
	history->settled = xcalloc(nr + 1, sizeof(u64));
	history->begun = xcalloc(nr + 1, sizeof(u64));
	history->ranks = xcalloc(nr + 1, sizeof(u32));

	for (u32 i = 0; i < nr; i++) {
		struct places *places = changes[i].len > PATCH_MAX ? &history->regions :
								     &history->patches;

		*array_add(places->at, places->nr) =
			(struct place){ changes[i].addr, changes[i].len, i };
		history->ranks[i] = add_to_cpu(history, i);
		settled = max(settled, changes[i].tsc_after);
		history->settled[i] = settled;
		begun = min(begun, changes[nr - 1 - i].tsc_before);
		history->begun[nr - 1 - i] = begun;
	}
	index_places(&history->patches);
	index_places(&history->regions);
}

void history_free(struct history *history)
{
	for (size_t i = 0; i < history->nr_cpus; i++)
		free(history->by_cpu[i].changes);
	free(history->by_cpu);
	free(history->sites);
	free(history->ranks);
	free(history->begun);
	free(history->settled);
	free_places(&history->patches);
	free_places(&history->regions);
}

u32 history_oldest(const struct history *history, u64 tsc)
{
	return partition_point(i, history->source.nr_changes, history->settled[i] <= tsc);
}

u32 history_newest(const struct history *history, u64 tsc)
{
	return partition_point(i, history->source.nr_changes, history->begun[i] <= tsc);
}

static void note_change(const struct code_change *change, u32 index, u32 version, size_t i,
			struct code_window *code, struct neighbours *near)
{
	bool supplies = !change_is_bare_loss(change);

	if (index < version) {
		code->first[i] = max(code->first[i], index + 1);
		near->before[i] = max(near->before[i], supplies ? index + 1 : 0);
		near->losses[i] += change->loss;
	} else {
		code->last[i] = min(code->last[i], index);
		near->after[i] = min(near->after[i], supplies ? index : VERSION_LAST);
	}
}

/* Narrow the versions of each byte at @addr by the changes to it, on either side of @version. */
static bool find_neighbours(const struct history *history, const struct places *places, u64 addr,
			    u32 version, struct code_window *code, struct neighbours *near)
{
	u64 end = addr + CODE_WINDOW;
	const struct place *place;
	bool found = false;

	intervals_for_each_possible(place, &places->index, addr, end - 1) {
		u32 index = place->change;
		const struct code_change *change = &history->source.changes[index];

		for (u64 at = max(addr, change->addr); at < min(end, end_of(change)); at++) {
			note_change(change, index, version, at - addr, code, near);
			found = true;
		}
	}
	return found;
}

static size_t read_image(const struct history *history, u64 cr3, u64 addr, u8 *buf, size_t size)
{
	const struct code_source *source = &history->source;
	size_t got = source->read ? source->read(source->ctx, cr3, addr, buf, size) : 0;

	return min(got, size);
}

/* Byte @i as the changes next to it have it, or NULL. */
static const u8 *byte_from_changes(const struct history *history, const struct neighbours *near,
				   u64 addr, size_t i)
{
	const struct code_change *change;

	if (near->after[i] != VERSION_LAST) {
		change = &history->source.changes[near->after[i]];
		if (change->old)
			return change->old + (addr + i - change->addr);
	}
	if (near->before[i]) {
		change = &history->source.changes[near->before[i] - 1];
		if (change->new)
			return change->new + (addr + i - change->addr);
	}
	return NULL;
}

static void apply_changes(const struct history *history, u64 cr3, u64 addr,
			  struct code_window *code, const struct neighbours *near)
{
	size_t in_image = code->size, i;

	for (i = 0; i < CODE_WINDOW; i++) {
		const u8 *byte = byte_from_changes(history, near, addr, i);

		code->lost = near->losses[i] > 0;
		if (code->lost)
			break;
		if (byte) {
			code->bytes[i] = *byte;
			continue;
		}
		/* A dump says nothing of what was there before code appeared. */
		if (!history->source.initial && near->after[i] != VERSION_LAST)
			break;
		if (i > in_image)
			in_image = i + read_image(history, cr3, addr + i, code->bytes + i,
						  CODE_WINDOW - i);
		if (i >= in_image)
			break;
	}
	code->size = i;
}

void history_read(const struct history *history, u64 cr3, u64 addr, u32 version,
		  struct code_window *code)
{
	struct neighbours near;
	bool changed;

	code->lost = false;
	for (size_t i = 0; i < CODE_WINDOW; i++) {
		code->first[i] = 0;
		code->last[i] = VERSION_LAST;
		near.before[i] = 0;
		near.after[i] = VERSION_LAST;
		near.losses[i] = 0;
	}
	if (addr + CODE_WINDOW < addr) {
		code->size = 0;
		return;
	}
	code->size = read_image(history, cr3, addr, code->bytes, CODE_WINDOW);
	changed = find_neighbours(history, &history->patches, addr, version, code, &near);
	changed |= find_neighbours(history, &history->regions, addr, version, code, &near);
	if (changed)
		apply_changes(history, cr3, addr, code, &near);
}

bool history_leaves(const struct history *history, u64 from, u64 to)
{
	return history->leaves && history->leaves(history->ctx, from, to);
}
