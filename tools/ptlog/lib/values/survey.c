// SPDX-License-Identifier: GPL-2.0
#include "lib/values/slice.h"
#include "lib/values/survey.h"

/* How many runs of a block are kept. Modules have little code, and most of the bugs. */
#define KERNEL_RUNS	2
#define MODULE_RUNS	24
#define MAX_EVENTS	(1U << 20)

void survey_init(struct survey *survey, struct values *values, u64 bytes)
{
	size_t nr = values->in->nr_streams;

	*survey = (struct survey){
		.values = values,
		.limit = max_t(u64, bytes / (nr ?: 1), 2 * CHUNK_SIZE),
	};
	values->sleeps = &survey->sleeps;
	survey->lanes = xcalloc(nr + 1, sizeof(*survey->lanes));
}

void survey_release(struct survey *survey)
{
	for (size_t i = 0; survey->lanes && i < survey->values->in->nr_streams; i++)
		free(survey->lanes[i].marks);
	free(survey->lanes);
	free(survey->blocks);
	free(survey->events);
	past_release(&survey->past);
	free(survey->sleeps.all);
	arena_free(&survey->arena);
}

static enum note_kind note_kind_of(const struct function *fn)
{
	if (function_is(fn, FN_SLAB_FREE))
		return NOTE_FREE;
	return function_is(fn, FN_SLAB_ALLOC) ? NOTE_ALLOCATION : NOTE_OTHER;
}

static void measure_block(struct survey *survey, struct surveyed_block *block,
			  const struct lane *lane, const struct run *run)
{
	struct values *values = survey->values;
	const struct function *fn = function_at(values->functions, 0, run->from, run->tsc);

	block->first = run->first;
	block->insns = run->insns;
	block->notes = notes_in_run(lane, &values->window->insns, run);
	block->last = run->first;
	for (u32 left = run->insns; --left;)
		block->last = block->last->next;
	block->note_kind = block->notes ? note_kind_of(fn) : NOTE_OTHER;
	if (block->runs)
		return;
	block->module = module_of(fn);
	block->runs = arena_alloc(&survey->arena, (block->module ? MODULE_RUNS : KERNEL_RUNS) *
					  sizeof(*block->runs));
}

static struct surveyed_block *block_of(struct survey *survey, const struct lane *lane,
				       const struct run *run)
{
	struct surveyed_block **slot;

	while (unlikely(run->first->number >= survey->nr_blocks))
		array_add(survey->blocks, survey->nr_blocks);
	slot = &survey->blocks[run->first->number];
	if (unlikely(!*slot))
		*slot = arena_alloc(&survey->arena, sizeof(**slot));
	if (unlikely(run->insns > (*slot)->insns))
		measure_block(survey, *slot, lane, run);
	return *slot;
}

static void keep_run(struct surveyed_block *block, const struct position *at)
{
	size_t room = block->module ? MODULE_RUNS : KERNEL_RUNS, i = block->nr_runs;
	struct position *runs = block->runs;

	block->count++;
	if (i == room && runs[i - 1].tsc >= at->tsc)
		return;
	while (i && runs[i - 1].tsc < at->tsc)
		i--;
	/* One probe would have both. */
	for (size_t newer = i; newer--;) {
		if (runs[newer].lane == at->lane && at->age - runs[newer].age < PROBE_BEFORE / 2)
			return;
	}
	block->nr_runs += block->nr_runs < room;
	memmove(runs + i + 1, runs + i, (block->nr_runs - 1 - i) * sizeof(*runs));
	runs[i] = *at;
}

static void add_event(struct survey *survey, const struct lane *lane, enum note_kind kind,
		      const struct position *at)
{
	struct surveyed_lane *own = &survey->lanes[at->lane];
	u64 object = lane->counts_notes ? note_numbered(&lane->snapshot, lane->notes_taken) : 0;

	/* An allocation that has failed notes NULL. */
	own->has_lost_notes |= !lane->counts_notes || survey->nr_events == MAX_EVENTS ||
			       lane->snapshot.notes_taken - lane->notes_taken >
			       lane->snapshot.nr_notes;
	if (object && survey->nr_events < MAX_EVENTS)
		*array_add(survey->events, survey->nr_events) =
			(struct slab_event){ object, *at, kind == NOTE_FREE, false, false };
}

/*
 * The lane's latest events are those that came next after @at. The trace is read backwards, so an
 * event that is marked has had the closest block of a module, and so have all before it.
 */
static void mark_events(struct survey *survey, const struct position *at)
{
	for (size_t i = survey->nr_events; i--;) {
		struct slab_event *event = &survey->events[i];

		if (event->is_near_module || event->at.lane != at->lane ||
		    at->age - event->at.age >= 4 * HELPER_INSNS)
			break;
		event->follows_module = at->age - event->at.age < HELPER_INSNS;
		event->is_near_module = true;
	}
}

static void pass_run(struct survey *survey, unsigned int index, struct run *run)
{
	struct values *values = survey->values;
	struct lane *lane = &values->lanes[index];
	struct surveyed_lane *own = &survey->lanes[index];
	struct position at = { lane->taken, run->tsc, index };
	struct surveyed_block *block = run->insns ? block_of(survey, lane, run) : NULL;
	unsigned int notes = block ? block->notes : 0;

	if (notes && run->insns != block->insns)
		notes = notes_in_run(lane, &values->window->insns, run);
	notes_pass(lane, run, notes, values->switcher);
	if (block)
		keep_run(block, &at);
	if (block && block->module)
		mark_events(survey, &at);
	if (notes && block->note_kind)
		add_event(survey, lane, block->note_kind, &at);
	own->has_lost_notes |= run->kind == FLOW_GAP && !run->is_start;
	if (!own->has_lost_notes && run->tsc)
		own->notes_tsc = run->tsc;
	lane_take(lane, run);
}

/* Reads on until @spare chunks lie before the one that has @age. */
static void read_lane(struct survey *survey, unsigned int index, u64 age, size_t spare)
{
	struct surveyed_lane *own = &survey->lanes[index];
	struct values *values = survey->values;
	struct lane *lane = NULL;
	struct run *run;

	while (!own->is_done &&
	       (own->nr_marks <= spare || own->marks[own->nr_marks - 1 - spare].taken <= age)) {
		if (!lane) {
			lane = values_seek(values, index,
					   own->nr_marks ? &own->marks[own->nr_marks - 1] : NULL);
		}
		if (!own->nr_marks) {
			own->notes_tsc = UINT64_MAX;
			own->has_lost_notes = !lane->counts_notes;
			*array_add(own->marks, own->nr_marks) = lane_mark(lane);
		}
		do {
			run = lane_peek(lane, values->in, &values->window->insns);
			if (run)
				pass_run(survey, index, run);
		} while (run && (lane->nr_runs || lane->dropped));
		*array_add(own->marks, own->nr_marks) = lane_mark(lane);
		own->is_done = !run || !lane->offset || lane->size - lane->offset >= survey->limit;
		survey->is_cut |= own->is_done && run && lane->offset;
	}
}

static int compare_events(const void *left, const void *right)
{
	const struct slab_event *a = left, *b = right;

	return compare_u64(a->object, b->object) ?: compare_positions(&a->at, &b->at);
}

void survey_all(struct survey *survey)
{
	size_t nr = survey->values->in->nr_streams;

	if (survey->is_whole)
		return;
	for (size_t i = 0; i < nr; i++) {
		progress("searching the trace", i, nr);
		read_lane(survey, i, UINT64_MAX, 0);
	}
	progress_end();
	array_sort(survey->events, survey->nr_events, sizeof(*survey->events), compare_events);
	survey->is_whole = true;
}

struct lane_mark survey_mark(struct survey *survey, const struct position *at, size_t back)
{
	const struct surveyed_lane *own = &survey->lanes[at->lane];
	size_t after;

	read_lane(survey, at->lane, at->age, back ? back - 1 : 0);
	after = partition_point(i, own->nr_marks, own->marks[i].taken <= at->age);
	return own->marks[min(after - 1 + back, own->nr_marks - 1)];
}

bool survey_probe(struct survey *survey, const struct position *at)
{
	struct position end = { at->age - min_t(u64, at->age, PROBE_AFTER), at->tsc, at->lane };
	struct lane_mark mark = survey_mark(survey, &end, 0);

	values_seek(survey->values, at->lane, end.age ? &mark : NULL);
	values_skip(survey->values, end.age);
	end.age = values_insns(survey->values);
	past_restore(&survey->past, &end, &survey->values->window->later);
	survey->values->wanted = PROBE_AFTER + PROBE_BEFORE;
	return values_older(survey->values);
}

const struct step *survey_step(struct survey *survey, const struct position *at)
{
	const struct window *window = survey->values->window;
	u64 age;

	if (!survey_probe(survey, at))
		return NULL;
	age = values_insns(survey->values);
	for (const struct step *step = window->steps; step < window->steps + window->nr_steps;
	     step++) {
		if (step_is_listed(step) && --age == at->age)
			return step;
	}
	return NULL;
}

const struct step *survey_step_of(struct survey *survey, const struct position *at, u64 ip)
{
	const struct window *window = survey->values->window;
	const struct step *step = survey_step(survey, at);

	while (step && (step->kind != STEP_INSN || step_insn(window, step)->form.ip != ip))
		step = step_before(window, step, step->lane);
	return step;
}

size_t survey_events(struct survey *survey, u64 object, const struct slab_event **events)
{
	size_t first;

	survey_all(survey);
	first = partition_point(i, survey->nr_events, survey->events[i].object < object);
	*events = survey->events + first;
	return partition_point(i, survey->nr_events, survey->events[i].object <= object) - first;
}

u64 survey_object_before(struct survey *survey, u64 address)
{
	size_t after;

	survey_all(survey);
	after = partition_point(i, survey->nr_events, survey->events[i].object <= address);
	return after ? survey->events[after - 1].object : 0;
}

static bool block_has(const struct surveyed_block *block, u64 ip)
{
	return block && block->first->form.ip <= ip && ip <= block->last->form.ip;
}

u64 survey_count(struct survey *survey, u64 ip)
{
	u64 count = 0;

	survey_all(survey);
	for (size_t i = 0; i < survey->nr_blocks; i++)
		count += block_has(survey->blocks[i], ip) ? survey->blocks[i]->count : 0;
	return count;
}

u64 survey_last_run(struct survey *survey, u64 ip, u64 tsc)
{
	u64 last = 0;

	survey_all(survey);
	for (size_t i = 0; i < survey->nr_blocks; i++) {
		const struct surveyed_block *block = survey->blocks[i];

		for (size_t run = 0; block_has(block, ip) && run < block->nr_runs; run++)
			last = block->runs[run].tsc < tsc ? max(last, block->runs[run].tsc) : last;
	}
	return last;
}

size_t survey_sites(struct survey *survey, u64 target)
{
	size_t nr = 0;

	survey_all(survey);
	for (size_t i = 0; i < survey->nr_blocks; i++)
		nr += survey->blocks[i] && form_target(&survey->blocks[i]->last->form) == target;
	return nr;
}

u64 survey_since(struct survey *survey)
{
	const struct input *in = survey->values->in;
	u64 since = 0;

	survey_all(survey);
	for (size_t i = 0; i < in->nr_streams; i++) {
		const struct surveyed_lane *own = &survey->lanes[i];
		const struct lane_mark *oldest = &own->marks[own->nr_marks - 1];

		if (oldest->taken)
			since = max(since, oldest->newest_tsc);
	}
	return since;
}

u64 survey_notes_since(struct survey *survey)
{
	u64 since = 0;

	survey_all(survey);
	for (size_t i = 0; i < survey->values->in->nr_streams; i++)
		since = max(since, survey->lanes[i].notes_tsc);
	return since;
}
