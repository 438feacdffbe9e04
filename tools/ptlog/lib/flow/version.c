// SPDX-License-Identifier: GPL-2.0
/*
 * Which version of a block ran. Each test is made only if the cheaper ones
 * before it leave a doubt:
 *
 *  1. The block is the same from the segment's first PSB to the next.
 *  2. This CPU made the change, and the walk has counted its passes of the site.
 *  3. The timing packets on either side lie wholly before or after the change.
 *  4. Only one version fits the packets that follow.
 *
 * Failing all four, the clock's favourite is taken, and marked FLOW_UNSURE. If
 * the journal has lost that one, the block is a gap; if another, it is unsure too.
 */
#include "lib/base/base.h"
#include "lib/flow/walk.h"

#define VERSIONS_MAX	16	/* that are tried for one block */
#define TRIAL_INSNS	1024	/* a version fits if the walk gets so far with it */
#define TRIAL_STEPS	16384	/* for one version, with all that it leads to */
#define BYTE_STEPS	256	/* for all the trials of a chunk, for each of its bytes */
#define TRIAL_DEPTH	32	/* doubts within doubts */
#define TSC_SKEW	256	/* between RDTSC and a TSC packet */
#define FITS		UINT64_MAX

enum seen {
	SEEN_NO,
	SEEN_UNLIKELY,
	SEEN_LIKELY,
	SEEN_YES,
};

/**
 * struct trial - a search for a path that fits the packets
 * @goal: the count of instructions at which a path fits
 * @steps: how many are left
 * @depth: of the attempt that is running
 * @prompt: a path that needs a deferred TIP does not fit
 * @score: the offset that the best path has reached, or FITS
 * @path: a hash of that path
 */
struct trial {
	u64 goal;
	unsigned int steps;
	unsigned int depth;
	bool prompt;
	u64 score;
	u64 path;
};

/* The versions of a block that may have run, oldest first; the likeliest; if more are lost. */
struct candidates {
	struct block *blocks[VERSIONS_MAX];
	unsigned int nr;
	unsigned int best;
	bool lost;
};

static u64 earlier(u64 tsc, u64 ticks)
{
	return tsc > ticks ? tsc - ticks : 0;
}

static u64 later(u64 tsc, u64 ticks)
{
	return tsc + ticks < tsc ? UINT64_MAX : tsc + ticks;
}

/* A time that the packet at hand is not later than: that of the next timing packet. */
static u64 latest_time(struct walk *walk)
{
	struct dating *dating = &walk->dating;

	if (!dating->ahead || walk->in.pos >= dating->ahead) {
		struct packet_reader in = walk->in;
		struct clock clock = walk->clock;
		struct packet packet;
		bool found;

		while (clock.floor == walk->clock.floor && packet_next(&in, &packet))
			clock_update(&clock, &packet);
		found = clock.floor != walk->clock.floor;
		dating->ahead = found ? in.pos : in.end;
		dating->ahead_tsc = found ? clock.floor : dating->end_tsc;
	}
	return dating->ahead_tsc;
}

/* How many of its changes this CPU had finished, or else begun, at @tsc. */
static u32 made_by(const struct walk *walk, u64 tsc, bool finished)
{
	const struct cpu_changes *own = walk->dating.own;
	const struct code_change *all = walk->history->source.changes;

	if (finished)
		return partition_point(i, own->nr, all[own->changes[i]].tsc_after <= tsc);
	return partition_point(i, own->nr, all[own->changes[i]].tsc_before <= tsc);
}

static bool counts_changes(const struct walk *walk)
{
	return walk->dating.own && walk->dating.oldest != walk->dating.newest;
}

void version_anchor(struct walk *walk, u64 earliest, u64 latest)
{
	struct dating *dating = &walk->dating;

	if (!counts_changes(walk))
		return;
	dating->made_min = made_by(walk, earlier(earliest, TSC_SKEW), true);
	dating->made_max = made_by(walk, later(latest ?: latest_time(walk), TSC_SKEW), false);
	dating->made_max = max(dating->made_max, dating->made_min);
}

void version_pass_site(struct walk *walk)
{
	struct dating *dating = &walk->dating;
	u32 begun;

	if (!counts_changes(walk))
		return;
	begun = made_by(walk, later(latest_time(walk), TSC_SKEW), false);
	/* The change at hand was folded or lost, and so has no rank. */
	if (begun <= dating->made_min && dating->made_min == dating->made_max)
		return;
	if (dating->made_min < dating->made_max) {
		/* The change at hand has begun and is not finished, which may tell which it is. */
		u32 finished = made_by(walk, earlier(min(walk->since, walk->clock.floor), TSC_SKEW),
				       true);

		dating->made_min = min(max(dating->made_min, finished), dating->made_max);
		dating->made_max = max(min(dating->made_max, begun - !!begun), dating->made_min);
	}
	dating->made_min++;
	dating->made_max++;
}

void version_open_segment(struct walk *walk, u64 tsc, u64 end_tsc)
{
	const struct code_source *source = &walk->history->source;
	struct dating *dating = &walk->dating;

	/* Without time there is no telling, and the last version is the best guess. */
	dating->oldest = tsc ? history_oldest(walk->history, earlier(tsc, PATCH_SLACK)) :
			       source->nr_changes;
	dating->newest = history_newest(walk->history, later(end_tsc, PATCH_SLACK));
	dating->newest = max(dating->newest, dating->oldest);
	dating->end_tsc = end_tsc;
	dating->ahead = NULL;
	/* No block is in this version, so each is held against the clock. */
	if (tsc && (tsc < source->known_from || end_tsc > (source->known_until ?: UINT64_MAX)))
		dating->newest = UINT32_MAX;
	version_anchor(walk, tsc, tsc);
}

bool version_is_lost(const struct walk *walk)
{
	const struct code_source *source = &walk->history->source;

	return walk->since && (walk->since < source->known_from ||
			       (source->known_until && walk->since > source->known_until));
}

static enum seen seen(struct walk *walk, u32 index)
{
	const struct code_change *change = &walk->history->source.changes[index];
	u32 rank = walk->history->ranks[index];

	if (rank != NO_RANK && change->cpu == walk->stream->cpu && counts_changes(walk)) {
		if (rank < walk->dating.made_min)
			return SEEN_YES;
		if (rank >= walk->dating.made_max)
			return SEEN_NO;
	}
	if (change->tsc_after <= earlier(walk->since, PATCH_SLACK))
		return SEEN_YES;
	if (change->tsc_before > later(latest_time(walk), PATCH_SLACK))
		return SEEN_NO;
	return change->tsc_before <= walk->since ? SEEN_LIKELY : SEEN_UNLIKELY;
}

/* A lost version cannot be tried. It stays, alone, only if it is the likeliest. */
static void leave_out_lost(struct candidates *list)
{
	struct candidates was = *list;
	bool only_best = block_is_lost(was.blocks[was.best]);

	list->nr = 0;
	for (unsigned int i = 0; i < was.nr; i++) {
		if (i == was.best)
			list->best = list->nr;
		if (i == was.best || !(only_best || block_is_lost(was.blocks[i])))
			list->blocks[list->nr++] = was.blocks[i];
	}
	list->lost = list->nr < was.nr;
}

static void list_candidates(struct walk *walk, u64 ip, struct candidates *list)
{
	u32 newest = min_t(u32, walk->dating.newest, walk->history->source.nr_changes);
	u64 context = walk_context(walk, ip);
	struct block *block = block_find(walk->cache->store, context, ip, walk->dating.oldest);

	*list = (struct candidates){ .blocks[0] = block, .nr = 1 };
	while (block->last < newest) {
		enum seen verdict = seen(walk, block->last);

		if (verdict == SEEN_NO || (verdict == SEEN_UNLIKELY && list->nr == VERSIONS_MAX))
			break;
		if (verdict == SEEN_YES || list->nr == VERSIONS_MAX)
			list->nr = 0;
		if (verdict >= SEEN_LIKELY)
			list->best = list->nr;
		block = block_find(walk->cache->store, context, ip, block->last + 1);
		list->blocks[list->nr++] = block;
		if (verdict == SEEN_UNLIKELY && block_is_lost(block))
			break;
	}
	if (list->nr > 1)
		leave_out_lost(list);
}

/* Put the candidates in order of their distance from the likeliest, the newer first. */
static void rank_candidates(struct candidates *list)
{
	struct candidates was = *list;
	unsigned int nr = 1;

	list->blocks[0] = was.blocks[was.best];
	for (unsigned int distance = 1; nr < was.nr; distance++) {
		if (was.best + distance < was.nr)
			list->blocks[nr++] = was.blocks[was.best + distance];
		if (distance <= was.best)
			list->blocks[nr++] = was.blocks[was.best - distance];
	}
}

struct block *version_guess(struct walk *walk, u64 ip, bool trap)
{
	struct candidates list;

	list_candidates(walk, ip, &list);
	rank_candidates(&list);
	for (unsigned int i = 0; i < list.nr; i++)
		if (trap ? list.blocks[i]->class == OP_TRAP : list.blocks[i]->class != OP_UNKNOWN)
			return list.blocks[i];
	return list.blocks[0];
}

static bool trial_is_over(const struct trial *trial)
{
	return !trial->steps || trial->score == FITS;
}

/* Walk on from @from with @block, in a copy, until the packets object or the goal is reached. */
static void attempt(const struct walk *from, struct block *block, struct trial *trial)
{
	struct flow_event events[STEP_EVENTS];
	struct walk walk = *from;

	walk.level = FLOW_BLOCKS;
	walk.told_insns = walk.totals.insns;
	walk.trial = trial;
	walk.forced = block;
	walk.prompt = trial->prompt;
	trial->depth++;
	while (!trial_is_over(trial)) {
		u64 score = 0;

		trial->steps--;
		walk.out = events;
		walk_step(&walk);
		for (const struct flow_event *event = events; event < walk.out; event++)
			walk.path = (walk.path ^ event->from ^ event->insns) * 0x100000001b3;

		/* Code that the journal has lost says nothing against a path. */
		if (walk.state == WALK_LOST && walk.gap.gap.cause == GAP_JOURNAL)
			score = FITS;
		else if (walk.state == WALK_LOST && walk.gap.gap.cause != GAP_FILTERED)
			score = walk_offset(&walk);
		else if (walk.state == WALK_DONE || walk.totals.insns >= trial->goal)
			score = FITS;
		if (score > trial->score) {
			trial->score = score;
			trial->path = walk.path;
		}
		if (score)
			break;
	}
	trial->depth--;
}

/* Within a trial any path that fits will do. The caller itself goes on with the last. */
static struct block *search_on(struct walk *walk, const struct candidates *list)
{
	if (walk->trial->depth == TRIAL_DEPTH)
		return list->blocks[0];
	for (unsigned int i = 0; i < list->nr - 1; i++)
		attempt(walk, list->blocks[i], walk->trial);
	return list->blocks[list->nr - 1];
}

/* Returns how far the best of the versions gets, and whether another path gets as far. */
static u64 try_each(struct walk *walk, const struct candidates *list, bool prompt,
		    struct block **choice, bool *tied)
{
	struct trial best = {};

	for (unsigned int i = 0; i < list->nr; i++) {
		struct trial trial = {
			.goal = walk->totals.insns + TRIAL_INSNS,
			.steps = TRIAL_STEPS,
			.prompt = prompt,
		};

		attempt(walk, list->blocks[i], &trial);
		walk->trial_steps += TRIAL_STEPS - trial.steps;
		if (!i || trial.score > best.score) {
			best = trial;
			*choice = list->blocks[i];
			*tied = false;
		} else if (trial.score == best.score && trial.path != best.path) {
			*tied = true;
		}
	}
	return best.score;
}

static void mark_unsure(struct walk *walk)
{
	walk->marks |= FLOW_UNSURE;
	walk->totals.unsure++;
}

static struct block *decide(struct walk *walk, const struct candidates *list)
{
	struct block *choice = list->blocks[0];
	u64 allowed = BYTE_STEPS * (walk->chunk_end - walk->chunk_begin);
	bool tied = true;

	/* A wrong path passes more easily if TIPs may be deferred, and few CPUs defer any. */
	if (walk->trial_steps < allowed && try_each(walk, list, true, &choice, &tied) != FITS)
		try_each(walk, list, false, &choice, &tied);
	if (tied)
		mark_unsure(walk);
	return choice;
}

struct block *version_choose(struct walk *walk)
{
	struct block *block = walk->forced;
	struct candidates list;

	walk->forced = NULL;
	if (block)
		return block;
	if (block_in_versions(walk->block, walk->dating.oldest, walk->dating.newest))
		return walk->block;
	if (version_is_lost(walk)) {
		walk_lose(walk, GAP_JOURNAL);
		return NULL;
	}

	list_candidates(walk, walk->ip, &list);
	if (block_is_lost(list.blocks[list.best])) {
		walk_lose(walk, GAP_JOURNAL);
		return NULL;
	}
	if (list.lost)
		mark_unsure(walk);
	if (list.nr == 1) {
		link_set(walk->link, list.blocks[0]);
		return list.blocks[0];
	}
	rank_candidates(&list);
	return walk->trial ? search_on(walk, &list) : decide(walk, &list);
}
