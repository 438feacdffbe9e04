// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/program/history.h"

#define PATCH_MAX	64	/* bytes; a longer change is a region */
#define SITES_MAX	16	/* the kernel has one */
#define AUTHORS_MAX	8192	/* NR_CPUS at its largest */

/**
 * struct neighbours - for each byte of an excerpt, the changes around one version
 * @before: the latest that supplies it, plus 1; or 0
 * @after: the next that does, or VERSION_LAST
 * @losses: how many stretches of lost changes the version lies in
 */
struct neighbours {
	u32 before[EXCERPT_SIZE];
	u32 after[EXCERPT_SIZE];
	int losses[EXCERPT_SIZE];
};

static u64 end_of(const struct code_change *change)
{
	return change->addr + change->len < change->addr ? UINT64_MAX : change->addr + change->len;
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct place *)a)->addr, ((const struct place *)b)->addr);
}

static void sort_places(struct places *places, const struct code_change *changes)
{
	u64 reach = 0;

	array_sort(places->at, places->nr, sizeof(*places->at), by_address);
	for (size_t i = 0; i < places->nr; i++) {
		reach = max(reach, end_of(&changes[places->at[i].change]));
		places->at[i].reach = reach;
	}
}

bool history_is_site(const struct history *history, u64 ip)
{
	for (size_t i = 0; i < history->nr_sites; i++)
		if (history->sites[i] == ip)
			return true;
	return false;
}

const struct author *history_author(const struct history *history, int cpu)
{
	if (cpu < 0 || (size_t)cpu >= history->nr_authors || !history->authors[cpu].nr)
		return NULL;
	return &history->authors[cpu];
}

/* A change that gets no rank is dated by the clock alone. */
static u32 add_to_author(struct history *history, u32 index)
{
	const struct code_change *change = &history->source.changes[index];
	struct author *author;

	if (!change->ip || change->cpu < 0 || change->cpu >= AUTHORS_MAX)
		return NO_RANK;
	if (!history_is_site(history, change->ip)) {
		if (history->nr_sites == SITES_MAX)
			return NO_RANK;
		*array_add(history->sites, history->nr_sites) = change->ip;
	}
	while (history->nr_authors <= (size_t)change->cpu)
		array_add(history->authors, history->nr_authors);
	author = &history->authors[change->cpu];
	*array_add(author->changes, author->nr) = index;
	return author->nr - 1;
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

		*array_add(places->at, places->nr) = (struct place){ changes[i].addr, 0, i };
		history->ranks[i] = add_to_author(history, i);
		settled = max(settled, changes[i].tsc_after);
		history->settled[i] = settled;
		begun = min(begun, changes[nr - 1 - i].tsc_before);
		history->begun[nr - 1 - i] = begun;
	}
	sort_places(&history->patches, changes);
	sort_places(&history->regions, changes);
}

void history_free(struct history *history)
{
	for (size_t i = 0; i < history->nr_authors; i++)
		free(history->authors[i].changes);
	free(history->authors);
	free(history->sites);
	free(history->ranks);
	free(history->begun);
	free(history->settled);
	free(history->patches.at);
	free(history->regions.at);
}

/* How many of the @nr rising @times are at most @tsc. */
static u32 count_until(const u64 *times, u32 nr, u64 tsc)
{
	u32 low = 0;

	while (low < nr) {
		u32 middle = low + (nr - low) / 2;

		if (times[middle] <= tsc)
			low = middle + 1;
		else
			nr = middle;
	}
	return low;
}

u32 history_oldest(const struct history *history, u64 tsc)
{
	return count_until(history->settled, history->source.nr_changes, tsc);
}

u32 history_newest(const struct history *history, u64 tsc)
{
	return count_until(history->begun, history->source.nr_changes, tsc);
}

static void meet(const struct code_change *change, u32 index, u32 version, size_t i,
		 struct excerpt *code, struct neighbours *near)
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
static bool bracket(const struct history *history, const struct places *places, u64 addr,
		    u32 version, struct excerpt *code, struct neighbours *near)
{
	size_t low = 0, high = places->nr;
	u64 end = addr + EXCERPT_SIZE;
	bool found = false;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (places->at[middle].addr < end)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && places->at[low].reach > addr) {
		u32 index = places->at[low].change;
		const struct code_change *change = &history->source.changes[index];

		for (u64 at = max(addr, change->addr); at < min(end, end_of(change)); at++) {
			meet(change, index, version, at - addr, code, near);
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
static const u8 *journalled(const struct history *history, const struct neighbours *near, u64 addr,
			    size_t i)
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

static void apply_changes(const struct history *history, u64 cr3, u64 addr, struct excerpt *code,
			  const struct neighbours *near)
{
	size_t in_image = code->size, i;

	for (i = 0; i < EXCERPT_SIZE; i++) {
		const u8 *byte = journalled(history, near, addr, i);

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
						  EXCERPT_SIZE - i);
		if (i >= in_image)
			break;
	}
	code->size = i;
}

void history_read(const struct history *history, u64 cr3, u64 addr, u32 version,
		  struct excerpt *code)
{
	struct neighbours near;
	bool changed;

	code->lost = false;
	for (size_t i = 0; i < EXCERPT_SIZE; i++) {
		code->first[i] = 0;
		code->last[i] = VERSION_LAST;
		near.before[i] = 0;
		near.after[i] = VERSION_LAST;
		near.losses[i] = 0;
	}
	if (addr + EXCERPT_SIZE < addr) {
		code->size = 0;
		return;
	}
	code->size = read_image(history, cr3, addr, code->bytes, EXCERPT_SIZE);
	changed = bracket(history, &history->patches, addr, version, code, &near);
	changed |= bracket(history, &history->regions, addr, version, code, &near);
	if (changed)
		apply_changes(history, cr3, addr, code, &near);
}

bool history_leaves(const struct history *history, u64 from, u64 to)
{
	return history->leaves && history->leaves(history->ctx, from, to);
}
