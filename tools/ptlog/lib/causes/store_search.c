// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the stores to a word anywhere in the trace. The code of each block that ran says how well
 * it fits, and values are recovered only around the runs of those that fit best.
 */
#include "lib/causes/inquiry.h"

/* In instructions: the most that one round may analyse. */
#define ROUND_BUDGET	(1 << 20)

/* How many stores, and how many instructions, one round of a loop has at most. */
#define LOOP_STORES	8
#define LOOP_INSNS	128
/* What a value that rests on the dump adds to a score, if it is that of the word. */
#define LIKENESS_SCORE	3
/* What it takes from a score that a store cannot have made the word what it is. */
#define UNFIT_SCORE	3

/* The least scores of the rounds. */
static const int rounds[] = {
	AFFINITY_RELATED + MATCH_FAINT, AFFINITY_MODULE + MATCH_ANY, MATCH_FIELD, MATCH_ANY
};

#define FIRST_FAR_ROUND	2

/**
 * struct target - a run of a block that fits
 * @at: its position
 * @round: the index in rounds[] of the round that looks at it
 */
struct target {
	struct position at;
	size_t round;
};

/**
 * struct hunt - one search
 * @inquiry: that it is part of
 * @wanted: the word
 * @place: the same, for access_fits()
 * @targets: by round, and then newest first
 * @nr_targets: the number of elements in @targets
 * @probe: the target that is being looked at
 * @sightings: in no order
 * @nr_sightings: the number of elements in @sightings
 * @last: the newest of them that is sure to be of the word
 * @good: the newest load of the word that had another value, if @has_good
 * @has_good: there is one
 */
struct hunt {
	struct inquiry *inquiry;
	struct wanted wanted;
	struct place place;
	struct target *targets;
	size_t nr_targets;
	struct position probe;
	struct sighting *sightings;
	size_t nr_sightings;
	struct sighting last;
	struct position good;
	bool has_good;
};

static bool precedes_read(const struct hunt *hunt, const struct position *at)
{
	const struct position *read = &hunt->wanted.read->at;

	return is_before(at, read) ||
	       (at->lane != read->lane &&
		at->tsc - read->tsc < hunt->inquiry->values->window->memory.tie);
}

static size_t round_of(struct hunt *hunt, const struct surveyed_block *block)
{
	struct inquiry *inquiry = hunt->inquiry;
	enum affinity affinity = affinity_of(inquiry, block->module, block->first->form.ip);
	struct constants constants = { };
	struct insn *insn = block->first;
	enum match best = MATCH_NONE;
	size_t round = affinity ? 0 : FIRST_FAR_ROUND;

	for (u32 left = block->insns; left--; insn = insn->next) {
		enum match match = match_next(affinity ? inquiry : NULL, &hunt->wanted, &insn->form,
					      block->runs->tsc, &constants);

		best = max(best, match);
	}
	if (best >= MATCH_ADDRESS)
		return 0;
	if (!best || (!affinity && block->count > RARE_RUNS))
		return ARRAY_SIZE(rounds);
	while ((int)(best + affinity) < rounds[round])
		round++;
	return round;
}

static int compare_targets(const void *left, const void *right)
{
	const struct target *a = left, *b = right;

	return compare_u64(a->round, b->round) ?: compare_positions(&a->at, &b->at);
}

static void choose_targets(struct hunt *hunt)
{
	struct survey *survey = &hunt->inquiry->survey;
	/* Where a module has a part in it, vmlinux is searched only for what fits well. */
	size_t nr_rounds = ARRAY_SIZE(rounds) - !!hunt->inquiry->nr_related;

	survey_all(survey);
	for (size_t i = 0; i < survey->nr_blocks; i++) {
		const struct surveyed_block *block = survey->blocks[i];
		size_t round = block ? round_of(hunt, block) : nr_rounds;

		for (size_t run = 0; round < nr_rounds && run < block->nr_runs; run++) {
			struct position first = block->runs[run];

			first.age += block->insns - 1;
			if (precedes_read(hunt, &first))
				*array_add(hunt->targets, hunt->nr_targets) =
					(struct target){ block->runs[run], round };
		}
	}
	array_sort(hunt->targets, hunt->nr_targets, sizeof(*hunt->targets), compare_targets);
}

static void add_sighting(struct hunt *hunt, const struct sighting *seen)
{
	for (size_t i = 0; i < hunt->nr_sightings; i++) {
		struct sighting *known = &hunt->sightings[i];

		if (known->at.lane == seen->at.lane && known->at.age == seen->at.age) {
			if (seen->kind <= known->kind)
				return;
			*known = hunt->sightings[--hunt->nr_sightings];
			break;
		}
	}
	*array_add(hunt->sightings, hunt->nr_sightings) = *seen;
	if (seen->kind > SEEN_MAYBE && (!hunt->last.kind || is_before(&hunt->last.at, &seen->at)))
		hunt->last = *seen;
}

/* Whether @at is one more round of a loop whose store at @ip is known to fit. */
static bool count_run(struct hunt *hunt, u64 ip, const struct position *at)
{
	for (size_t i = hunt->nr_sightings; i-- && i + LOOP_STORES >= hunt->nr_sightings;) {
		struct sighting *known = &hunt->sightings[i];

		if (known->ip == ip && known->kind == SEEN_MAYBE && known->is_spill &&
		    known->at.lane == at->lane && known->at.age - at->age - 1 < LOOP_INSNS) {
			known->at = *at;
			known->score += known->runs == 1 && hunt->wanted.is_garbage;
			return ++known->runs;
		}
	}
	return false;
}

static void look_at_store(struct hunt *hunt, const struct step *step, u32 index,
			  const struct position *at, const struct whose *whose)
{
	const struct window *window = hunt->inquiry->values->window;
	enum fit fit = hunt->place.address ? access_fits(window, &hunt->place, index) : FIT_MISSES;
	int score = fit ? 0 : rival_score(hunt->inquiry, &hunt->wanted, step, index, whose);
	int likeness = score ? likeness_of(hunt->inquiry, &hunt->wanted, index) : 0;
	struct sighting seen;

	if (!fit &&
	    (score < RIVAL_SCORE || count_run(hunt, step_insn(window, step)->form.ip, at)))
		return;
	seen = sighting_of(hunt->inquiry, step, index, hunt->wanted.read);
	if (seen.is_idle)
		return;
	seen.kind = fit == FIT_DIFFERS ? SEEN_OTHER : fit ? SEEN_STORE : SEEN_MAYBE;
	seen.score = score;
	seen.at = *at;
	seen.probe = hunt->probe;
	if (!fit)
		seen.score = spill_score(hunt->inquiry, &hunt->wanted, &seen, whose);
	if (!fit && seen.score)
		seen.score += likeness > 0 ? LIKENESS_SCORE : likeness;
	if (!fit && !seen.is_spill)
		seen.support = support_of(hunt->inquiry, &hunt->wanted, index);
	add_sighting(hunt, &seen);
}

/* A pointer that has been used without a fault was not the bad one. */
static void look_at_load(struct hunt *hunt, u32 load, const struct position *at)
{
	const struct window *window = hunt->inquiry->values->window;
	const struct node *nodes = window->graph.nodes;
	const struct read *read = hunt->wanted.read;
	u64 address;

	if (!hunt->inquiry->is_pointer || read->value.known != ALL_BITS ||
	    can_be_pointer(hunt->inquiry->in, read->value.value) ||
	    nodes[load].size != read->size ||
	    !window_value(window, nodes[load].a, sizeof(address), &address) ||
	    address != read->address || trust_in(nodes, nodes[load].a) > TRUST_POINTER ||
	    !is_before(at, &read->at) || (hunt->has_good && is_before(at, &hunt->good)) ||
	    !is_dereferenced(&window->graph, load, load))
		return;
	hunt->good = *at;
	hunt->has_good = true;
}

static void look_at_step(void *ctx, const struct step *step, const struct position *at,
			 const struct whose *whose)
{
	struct hunt *hunt = ctx;
	const struct node *nodes = hunt->inquiry->values->window->graph.nodes;

	for (u32 i = step->node; i < step[1].node; i++) {
		if (node_writes(&nodes[i]) && precedes_read(hunt, at))
			look_at_store(hunt, step, i, at, whose);
		else if (nodes[i].op == NODE_LOAD && whose->own)
			look_at_load(hunt, i, at);
	}
}

static bool has_good_rival(const struct hunt *hunt)
{
	for (size_t i = 0; i < hunt->nr_sightings; i++) {
		if (hunt->sightings[i].score >= GOOD_SCORE)
			return true;
	}
	return false;
}

/* It looks only at what is newer than @known, which may be SEEN_NOTHING; with NULL, at all. */
static void hunt_stores(struct hunt *hunt, struct inquiry *inquiry, const struct read *read,
			const struct sighting *known)
{
	s64 budgets[ARRAY_SIZE(rounds)];
	struct probes probes = { };

	*hunt = (struct hunt){
		.inquiry = inquiry,
		.wanted = wanted_for(inquiry, read),
		.place = { .address = read->address, .size = read->size, .expected = read->value },
	};
	if (known)
		hunt->last = *known;
	for (size_t i = 0; i < ARRAY_SIZE(budgets); i++)
		budgets[i] = i < FIRST_FAR_ROUND ? ROUND_BUDGET : ROUND_BUDGET / 2;
	gather_deeds(inquiry);
	choose_targets(hunt);
	for (size_t i = 0; i < hunt->nr_targets && inquiry->budget > 0; i++) {
		const struct target *target = &hunt->targets[i];
		size_t cost;

		if (target->round >= FIRST_FAR_ROUND &&
		    ((hunt->last.kind == SEEN_STORE && !hunt->last.is_fill) ||
		     has_good_rival(hunt)))
			break;
		if ((known && hunt->last.kind && is_before(&target->at, &hunt->last.at)) ||
		    budgets[target->round] <= 0)
			continue;
		hunt->probe = target->at;
		cost = probe(inquiry, &probes, &target->at, look_at_step, hunt);
		budgets[target->round] -= cost;
		inquiry->budget -= cost;
	}
	free(hunt->targets);
	free(probes.done);
}

static int newest_first(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return compare_positions(&a->at, &b->at);
}

static int best_first(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return b->score - a->score ?: b->has_failed - a->has_failed ?:
	       b->has_value - a->has_value ?:
	       b->support - a->support ?: compare_u64(b->runs, a->runs) ?: newest_first(a, b);
}

bool is_rival(const struct inquiry *inquiry, const struct writers *writers,
	      const struct function *fn)
{
	for (size_t i = 0; i < writers->nr_rivals; i++) {
		const struct sighting *rival = &writers->rivals[i];

		if (same_function(fn, code_at(inquiry, rival->ip, rival->at.tsc)))
			return true;
	}
	return false;
}

/* Whether @store only belongs to the upkeep of the word: by the kernel, or in a new object. */
static bool is_upkeep(struct inquiry *inquiry, const struct read *read,
		      const struct sighting *store)
{
	struct callers callers;

	callers_at(inquiry, &store->at, store->ip, &callers);
	return !chooser_affinity(inquiry, &callers) || is_by_maker(inquiry, read, &callers);
}

/*
 * The dump lends its value to the last store that is found, so that one always seems to fit. A
 * later store whose code has the very value, or that can have spilt garbage, fits better. So does
 * one to the same member, if the first was only upkeep.
 */
static bool is_outdone(struct inquiry *inquiry, const struct read *read,
		       const struct writers *writers)
{
	const struct sighting *rival = writers->rivals;

	if (writers->last.kind != SEEN_STORE ||
	    (writers->last.has_value && !writers->last.is_fill) ||
	    !writers->nr_rivals)
		return false;
	if (rival->is_spill)
		return is_garbage(inquiry, read) &&
		       (!writers->last.is_number || writers->last.is_spill);
	if (rival->is_link && !writers->last.is_link && !writers->last.is_fill)
		return false;
	if (rival->has_value && rival->score >= GOOD_SCORE)
		return true;
	return (rival->has_value || rival->score >= GOOD_SCORE) && !rival->is_update &&
	       !writers->last.has_value && !is_garbage(inquiry, read) &&
	       is_upkeep(inquiry, read, &writers->last);
}

static bool has_constant_rival(const struct hunt *hunt)
{
	for (const struct sighting *seen = hunt->sightings;
	     seen < hunt->sightings + hunt->nr_sightings; seen++) {
		if (seen->kind == SEEN_MAYBE && seen->has_value && seen->score >= RIVAL_SCORE &&
		    (!hunt->last.kind || is_before(&hunt->last.at, &seen->at)))
			return true;
	}
	return false;
}

/* A store fits less if the word was good after it, and better if its function then failed. */
static void weigh_rivals(struct hunt *hunt)
{
	bool is_constant = is_stored_as_constant(hunt->inquiry, hunt->wanted.read);

	for (struct sighting *seen = hunt->sightings; seen < hunt->sightings + hunt->nr_sightings;
	     seen++) {
		if (seen->kind != SEEN_MAYBE || !seen->score)
			continue;
		seen->score -= hunt->has_good && is_before(&seen->at, &hunt->good);
		/* One constant is more likely a flag than the start of a spill. */
		seen->score -= 2 * (seen->is_spill && !seen->start && !seen->runs &&
				    !seen->is_fill && seen->has_value);
		/* A count makes no garbage of a pointer, unless an index has led it there. */
		if (is_too_narrow(hunt->inquiry->in, &hunt->wanted, seen, &hunt->last) ||
		    (hunt->wanted.is_garbage && seen->added && !seen->is_spill &&
		     !seen->is_indexed))
			seen->score -= UNFIT_SCORE;
		/* NULL and poison are stored as constants. */
		seen->score -= 2 * (is_constant && !seen->has_value && !seen->is_spill &&
				    has_constant_rival(hunt));
		seen->has_failed = store_has_failed(hunt->inquiry, seen);
	}
}

void find_newer_writers(struct inquiry *inquiry, const struct read *read, struct writers *writers)
{
	struct hunt hunt;
	bool was_good;

	hunt_stores(&hunt, inquiry, read, &writers->last);
	*writers = (struct writers){ .last = hunt.last };
	weigh_rivals(&hunt);
	array_sort(hunt.sightings, hunt.nr_sightings, sizeof(*hunt.sightings), best_first);
	for (size_t i = 0; i < hunt.nr_sightings && writers->nr_rivals < MAX_RIVALS; i++) {
		const struct sighting *seen = &hunt.sightings[i];

		if (seen->kind == SEEN_MAYBE && seen->score >= RIVAL_SCORE &&
		    (!hunt.last.kind || is_before(&hunt.last.at, &seen->at)) &&
		    !is_rival(inquiry, writers, code_at(inquiry, seen->ip, seen->at.tsc)))
			writers->rivals[writers->nr_rivals++] = *seen;
	}
	was_good = hunt.last.kind && hunt.has_good && is_before(&hunt.last.at, &hunt.good);
	writers->is_outdone = !was_good && is_outdone(inquiry, read, writers);
	if (was_good || writers->is_outdone)
		writers->last.kind = SEEN_OTHER;
	free(hunt.sightings);
}

void find_writers(struct inquiry *inquiry, const struct read *read, struct writers *writers)
{
	*writers = (struct writers){ };
	find_newer_writers(inquiry, read, writers);
}

size_t find_all_writers(struct inquiry *inquiry, const struct read *read,
			struct sighting **sightings)
{
	struct hunt hunt;

	hunt_stores(&hunt, inquiry, read, NULL);
	array_sort(hunt.sightings, hunt.nr_sightings, sizeof(*hunt.sightings), newest_first);
	*sightings = hunt.sightings;
	return hunt.nr_sightings;
}

bool last_as_member(struct inquiry *inquiry, const struct read *read, struct position *at)
{
	struct sighting *all;
	size_t nr = find_all_writers(inquiry, read, &all), i = 0;

	while (i < nr && (all[i].kind <= SEEN_MAYBE || all[i].is_fill || all[i].is_spill ||
			  function_is(code_at(inquiry, all[i].ip, all[i].at.tsc), FN_COPY)))
		i++;
	if (i < nr)
		*at = all[i].at;
	free(all);
	return i < nr;
}
