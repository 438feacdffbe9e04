// SPDX-License-Identifier: GPL-2.0
/* A queue of lines in which loops are folded. Positions count up; the queue is a ring. */
#include "cli/listing/holdback.h"

#define HELD_LINES	(1 << 15)
#define MAX_PERIOD	128
#define SEEN_BITS	9

/**
 * struct loop_finder - finds the loops of one CPU
 * @keys: of its latest lines, by their number modulo MAX_PERIOD
 * @places: the positions of those lines
 * @seen: the number of the latest line, by a hash of its key
 * @nr: how many lines it has had
 * @period: the length of the loop that it may be in, or 0
 * @matched: how many lines of the next repetition have come
 * @counter: the position of the line that counts the repetitions, or 0
 */
struct loop_finder {
	u64 keys[MAX_PERIOD];
	u64 places[MAX_PERIOD];
	u64 seen[1 << SEEN_BITS];
	u64 nr;
	u32 period;
	u32 matched;
	u64 counter;
};

struct holdback {
	struct line lines[HELD_LINES];
	u64 head;
	u64 tail;
	struct loop_finder *finders;
	line_fn *emit;
	void *ctx;
};

static struct line *line_at(struct holdback *holdback, u64 position)
{
	return &holdback->lines[position % HELD_LINES];
}

static void emit_oldest(struct holdback *holdback)
{
	struct line *line = line_at(holdback, holdback->tail++);

	if (line->hidden)
		return;
	if (!line->relative)
		line->call.depth -= line->call.task->floor;
	/* A note about one repeated line would save nothing. */
	if (line->repeats == 1 && line->period == 1)
		line->repeats = 0;
	holdback->emit(holdback->ctx, line);
}

static u64 line_key(const struct call *call)
{
	u64 key = call->from * GOLDEN_RATIO;

	key = (key ^ call->to) * GOLDEN_RATIO;
	return (key ^ call->task->key << 24 ^ call->depth * 16 ^ call->kind) * GOLDEN_RATIO;
}

/* The CPU's last lines were one whole repetition. */
static void hide_repetition(struct holdback *holdback, struct loop_finder *finder)
{
	u64 first = finder->nr - finder->period;
	struct line *counter;

	if (finder->places[first % MAX_PERIOD] < holdback->tail)
		return;
	if (finder->counter < holdback->tail) {
		finder->counter = finder->places[first++ % MAX_PERIOD];
		line_at(holdback, finder->counter)->period = finder->period;
	}
	counter = line_at(holdback, finder->counter);
	counter->repeats++;
	for (u64 i = first; i < finder->nr; i++) {
		struct line *line = line_at(holdback, finder->places[i % MAX_PERIOD]);

		line->hidden = true;
		counter->call.depth = min(counter->call.depth, line->call.depth);
	}
	while (line_at(holdback, holdback->head - 1)->hidden)
		holdback->head--;
}

static void fold(struct holdback *holdback, struct loop_finder *finder, u64 key)
{
	u64 *seen = &finder->seen[key >> (64 - SEEN_BITS)];

	if (!finder->period || finder->keys[(finder->nr - finder->period) % MAX_PERIOD] != key) {
		u64 distance = finder->nr - *seen;
		bool repeated = distance <= MAX_PERIOD && finder->keys[*seen % MAX_PERIOD] == key;

		finder->period = repeated ? distance : 0;
		finder->matched = 0;
		finder->counter = 0;
	}
	*seen = finder->nr;
	finder->keys[finder->nr % MAX_PERIOD] = key;
	finder->places[finder->nr++ % MAX_PERIOD] = holdback->head - 1;
	if (finder->period && ++finder->matched == finder->period) {
		finder->matched = 0;
		hide_repetition(holdback, finder);
	}
}

void holdback_add(struct holdback *holdback, const struct call *call, u64 number, bool relative)
{
	if (holdback->head - holdback->tail == HELD_LINES)
		emit_oldest(holdback);
	*line_at(holdback, holdback->head++) = (struct line){
		.call = *call, .number = number, .relative = relative
	};
	if (holdback->finders)
		fold(holdback, &holdback->finders[call->cpu], line_key(call));
}

struct holdback *holdback_new(const struct input *in, bool fold, line_fn *emit, void *ctx)
{
	struct holdback *holdback = xcalloc(1, sizeof(*holdback));

	holdback->head = 1;
	holdback->tail = 1;
	holdback->emit = emit;
	holdback->ctx = ctx;
	if (fold)
		holdback->finders = xcalloc(cpu_limit(in), sizeof(*holdback->finders));
	return holdback;
}

void holdback_finish(struct holdback *holdback)
{
	while (holdback->tail < holdback->head)
		emit_oldest(holdback);
	free(holdback->finders);
	free(holdback);
}
