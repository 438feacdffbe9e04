// SPDX-License-Identifier: GPL-2.0
/*
 * Between an old trace and a new one, ftrace may have been switched a dozen
 * times. As changes, that takes more memory than a crash kernel has, so fold
 * the batches as the kernel would have had it been short of room.
 */
#include "lib/linux/fold.h"
#include "lib/source/chunk.h"
#include "lib/source/scan.h"

/* With fewer sites, it is not worth reading every stream. */
#define MIN_WORDS	50000

/* A time of which there is trace. */
struct period {
	u64 begin;
	u64 end;
};

struct periods {
	struct period *all;
	size_t nr;
};

/* The latest time that a packet tells, of those from @begin up to @end. */
static u64 last_time(const struct pt_stream *pt, u64 begin, u64 end)
{
	struct scan_item item;
	struct scan scan;
	u64 tsc = 0;

	scan_init(&scan, pt, max(begin, chunk_before(pt, end)), end);
	while (scan_next(&scan, &item) && item.offset < end)
		tsc = max(tsc, item.tsc);
	return tsc;
}

/* One period for each stretch without a break. */
static void add_stream(struct periods *periods, const struct pt_stream *pt)
{
	u64 begin = stream_find_psb(pt, 0, pt->size);

	if (pt->format != STREAM_PT)
		*array_add(periods->all, periods->nr) = (struct period){ 0, UINT64_MAX };
	while (pt->format == STREAM_PT && begin < pt->size) {
		u64 end = max(stream_piece_end(pt, begin + 1), begin + 1);

		*array_add(periods->all, periods->nr) = (struct period){
			.begin = chunk_time(pt, begin),
			.end = last_time(pt, begin, end) ?: UINT64_MAX,
		};
		begin = stream_find_psb(pt, end, pt->size);
	}
}

static void add_failure(struct input *in, void *periods)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		add_stream(periods, input_stream_get(in, &in->streams[i]));
		input_stream_put(in, &in->streams[i]);
	}
}

static bool has_trace(const struct periods *periods, u64 from, u64 to)
{
	for (const struct period *each = periods->all; each != periods->all + periods->nr; each++) {
		if (each->begin - min(each->begin, PATCH_MARGIN) <= to &&
		    each->end >= from - min(from, PATCH_MARGIN))
			return true;
	}
	return false;
}

static int compare_sites(const struct ptlog_entry_sites *a, const struct ptlog_entry_sites *b)
{
	return compare_u64(a->address, b->address) ?: compare_u64(a->nr_words, b->nr_words) ?:
	       compare_u64(a->length, b->length) ?:
	       memcmp(a->words, b->words, a->nr_words * sizeof(*a->words));
}

static int by_sites_and_time(const void *left, const void *right)
{
	const struct ptlog_entry_sites * const *a = left, * const *b = right;

	return compare_sites(*a, *b) ?: compare_u64((*a)->header.tsc, (*b)->header.tsc);
}

static const struct ptlog_entry_sites *fold(struct input *in, const struct ptlog_entry_sites *first,
					    const struct ptlog_entry_sites *last)
{
	struct ptlog_entry_sites *folded = arena_copy(&in->arena, first, first->header.size);
	size_t new = first->nr_words * sizeof(*first->words) + first->length;

	folded->flags |= PTLOG_SITES_F_FOLDED;
	folded->end_tsc = last->end_tsc;
	folded->last_sequence = last->last_sequence;
	memcpy((u8 *)folded->words + new, (const u8 *)last->words + new, first->length);
	return folded;
}

size_t batches_fold(struct input *in, const struct ptlog_entry_sites **batches, size_t nr)
{
	struct periods periods = { };
	size_t words = 0, kept = 0;

	for (size_t i = 0; i < nr; i++)
		words += batches[i]->nr_words;
	if (words < MIN_WORDS)
		return nr;

	failures_visit(in, add_failure, &periods);
	array_sort(batches, nr, sizeof(*batches), by_sites_and_time);
	for (size_t i = 0, last; i < nr; i = last + 1) {
		for (last = i; last + 1 < nr; last++) {
			const struct ptlog_entry_sites *next = batches[last + 1];

			if (compare_sites(batches[i], next) || !batches[last]->end_tsc ||
			    next->end_tsc < batches[last]->end_tsc ||
			    has_trace(&periods, batches[i]->header.tsc, next->end_tsc))
				break;
		}
		batches[kept++] = last > i ? fold(in, batches[i], batches[last]) : batches[i];
	}
	free(periods.all);
	return kept;
}
