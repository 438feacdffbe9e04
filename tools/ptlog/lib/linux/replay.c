// SPDX-License-Identifier: GPL-2.0
/*
 * Putting the journal in order. Changes to code are numbered across the stores.
 * Losses, and modules that come from their files, go between them by their times.
 */
#include "lib/linux/fold.h"
#include "lib/linux/replay.h"
#include "lib/linux/ring.h"

/* An entry of two bytes a site can claim far more than any kernel makes. */
#define MAX_CHANGES	(12U << 20)

/**
 * struct step - an entry's place among the others
 * @order: its sequence number, counted so that it does not wrap
 * @index: tells equal ones apart
 * @entry: a change to code
 * @last: this is the second place of a folded entry
 */
struct step {
	u32 order;
	u32 index;
	const struct ptlog_entry *entry;
	bool last;
};

/**
 * struct event - what has a time but no number
 * @tsc: the time
 * @index: tells equal ones apart
 * @module: one that is loaded; or NULL
 * @loss: else a loss
 * @sign: as &code_change.loss
 */
struct event {
	u64 tsc;
	size_t index;
	const struct loaded_module *module;
	const struct ptlog_entry_loss *loss;
	int sign;
};

/**
 * struct replay - the work
 * @in: what it is for
 * @needless: the image has all that was changed before this time
 * @origin: the sequence number whose &step.order is 0
 * @batches: the TEXT_SITES entries that are to become steps
 * @nr_batches: the number of elements in @batches
 * @steps: the changes
 * @nr_steps: the number of elements in @steps
 * @events: what goes between them
 * @nr_events: the number of elements in @events
 */
struct replay {
	struct input *in;
	u64 needless;
	u32 origin;
	const struct ptlog_entry_sites **batches;
	size_t nr_batches;
	struct step *steps;
	size_t nr_steps;
	struct event *events;
	size_t nr_events;
};

/* No trace of any ring, copy or excerpt is older. That can be most of the journal. */
static u64 needless_before(struct input *in)
{
	u64 tsc = in->program.code.initial ? 0 : input_first_time(in);

	return tsc - min(tsc, PATCH_MARGIN);
}

static void add_step(struct replay *replay, const struct ptlog_entry *entry, u32 sequence,
		     bool last)
{
	u32 index = replay->nr_steps;

	if (!index)
		replay->origin = sequence - INT32_MAX;
	*array_add(replay->steps, replay->nr_steps) =
		(struct step){ sequence - replay->origin, index, entry, last };
}

static void add_steps(struct replay *replay, const struct entries *entries)
{
	const struct ptlog_entry *entry;

	for (size_t at = 0; (entry = entries_next(entries, &at));) {
		const struct ptlog_entry_sites *sites = entry_as_sites(entry);
		const struct ptlog_entry_text *text = entry_as_text(entry);
		bool is_free = entry->type == PTLOG_ENTRY_TEXT_FREE;

		if (text && (entry->tsc >= replay->needless || is_free))
			add_step(replay, entry, text->sequence, false);
		if (sites && (!sites->end_tsc || sites->end_tsc >= replay->needless))
			*array_add(replay->batches, replay->nr_batches) = sites;
	}
}

static void add_batches(struct replay *replay)
{
	size_t nr = batches_fold(replay->in, replay->batches, replay->nr_batches);

	for (size_t i = 0; i < nr; i++) {
		const struct ptlog_entry_sites *sites = replay->batches[i];

		add_step(replay, &sites->header, sites->sequence, false);
		if (sites->flags & PTLOG_SITES_F_FOLDED)
			add_step(replay, &sites->header, sites->last_sequence, true);
	}
	free(replay->batches);
}

static void add_event(struct replay *replay, u64 tsc, const struct loaded_module *module,
		      const struct ptlog_entry_loss *loss, int sign)
{
	struct event event = { tsc, replay->nr_events, module, loss, sign };

	*array_add(replay->events, replay->nr_events) = event;
}

static void add_losses(struct replay *replay, const struct ptlog_entry_loss **losses, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		const struct ptlog_entry_loss *loss = losses[i];

		if (loss->header.tsc > replay->needless) {
			add_event(replay, 0, NULL, loss, 1);
			add_event(replay, loss->header.tsc, NULL, loss, -1);
		}
		if (loss->forward_tsc && replay->in->program.code.initial)
			add_event(replay, loss->forward_tsc, NULL, loss, 1);
	}
}

static int by_order(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return compare_u64(a->order, b->order) ?: compare_u64(a->index, b->index);
}

static int by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return compare_u64(a->tsc, b->tsc) ?: compare_u64(a->index, b->index);
}

/* Without bytes, it hides what was there before. */
static void add_bare_change(struct input *in, u64 addr, u64 size, u64 tsc, int loss)
{
	if (size)
		*code_add_change(&in->program) = (struct code_change){
			.addr = addr,
			.len = min_t(u64, size, UINT32_MAX),
			.cpu = -1,
			.tsc_before = tsc,
			.tsc_after = tsc,
			.loss = loss,
		};
}

static void play_event(struct input *in, const struct event *event, struct absent_modules *absent)
{
	const struct loaded_module *module = event->module;

	if (!module)
		return add_bare_change(in, event->loss->address, event->loss->size, event->tsc,
				       event->sign);
	add_bare_change(in, module->row.text, module->row.text_size, event->tsc, 0);
	add_bare_change(in, module->row.init_text, module->row.init_text_size, event->tsc, 0);
	if (!module->copied)
		module_rebuild(in, module, absent);
}

static u64 time_of(const struct step *step)
{
	return step->last ? entry_as_sites(step->entry)->end_tsc : step->entry->tsc;
}

static void play(struct replay *replay)
{
	struct absent_modules absent = { };
	struct input *in = replay->in;
	size_t next = 0, i;

	for (i = 0; i < replay->nr_steps && in->program.code.nr_changes < MAX_CHANGES; i++) {
		const struct step *step = &replay->steps[i];

		while (next < replay->nr_events && replay->events[next].tsc <= time_of(step))
			play_event(in, &replay->events[next++], &absent);
		if (entry_as_text(step->entry))
			changes_add_text(in, entry_as_text(step->entry));
		else
			changes_add_sites(in, entry_as_sites(step->entry), step->last);
	}
	while (next < replay->nr_events)
		play_event(in, &replay->events[next++], &absent);
	note_absent_modules(in, &absent);

	if (i < replay->nr_steps) {
		input_note(in, "damaged", "the journal has more changes to code than can be read");
		in->program.code.known_from = UINT64_MAX;
	}
}

/* What a change wrote may have been replaced by one that is lost. The image knows better. */
static void forget_stale_bytes(struct input *in, const struct losses *losses)
{
	for (size_t i = 0; i < in->program.code.nr_changes; i++) {
		struct code_change *change = &in->program.changes[i];

		if (change->tsc_after < in->program.code.known_from ||
		    change->tsc_after < losses_until(losses, change->addr, change->len))
			change->new = NULL;
	}
}

void journal_replay(struct input *in, const struct entries stores[NR_STORES],
		    const struct module_list *modules)
{
	struct replay replay = { .in = in };
	struct losses losses;

	if (stores[PTLOG_STORE_BOOT].size || stores[PTLOG_STORE_CODE].size)
		replay.needless = needless_before(in);
	add_steps(&replay, &stores[PTLOG_STORE_BOOT]);
	add_steps(&replay, &stores[PTLOG_STORE_ARCHIVE]);
	add_steps(&replay, &stores[PTLOG_STORE_CODE]);
	add_batches(&replay);

	losses_read(&losses, in, &stores[PTLOG_STORE_LOSSES]);
	add_losses(&replay, losses.pages, losses.nr_pages);
	add_losses(&replay, losses.wide, losses.nr_wide);
	for (const struct loaded_module *module = modules->all;
	     in->program.code.initial && module != modules->all + modules->nr; module++)
		add_event(&replay, module->row.load_tsc, module, NULL, 0);

	array_sort(replay.steps, replay.nr_steps, sizeof(*replay.steps), by_order);
	array_sort(replay.events, replay.nr_events, sizeof(*replay.events), by_time);
	play(&replay);
	if (!in->program.code.initial)
		forget_stale_bytes(in, &losses);

	losses_free(&losses);
	free(replay.events);
	free(replay.steps);
}
