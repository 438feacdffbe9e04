// SPDX-License-Identifier: GPL-2.0
#include "lib/calls/timeline.h"
#include "lib/linux/data.h"
#include "lib/values/earlier.h"
#include "lib/values/values.h"

/* An event that is no instruction makes about as many nodes as this many of them. */
#define EVENT_WEIGHT	16

/*
 * In instructions. A larger window finds no more: it has more to go on, but a false
 * assumption also spreads further. Only the first, which has the fault, gets much larger.
 */
#define WINDOW		(1U << 17)
#define FIRST_GROWTH	4
#define SMALLEST_WINDOW	4096
#define BYTES_PER_INSN	160

/* An analysis that seeks lets go of its streams when they come to more than this. */
#define OPEN_BYTES	(16 << 20)

/* An instruction can be older than the time of its run, as well as newer. */
static u64 tie_ticks(const struct input *in)
{
	u64 ticks = 0;

	for (size_t i = 0; i < in->nr_streams; i++)
		ticks = max(ticks, switch_uncertainty(&in->streams[i]) ?: UINT64_MAX);
	return ticks;
}

/* The lane of the CPU on which @freeze was made, or -1. */
static int lane_of_freeze(const struct input *in, const struct ptlog_freeze *freeze)
{
	for (size_t i = 0; freeze && i < in->nr_streams; i++)
		if ((u32)in->streams[i].pt.cpu == freeze->cpu)
			return i;
	return -1;
}

/* The CPU that the kernel has died on does little more than print. The others run on. */
static int still_lane(const struct input *in)
{
	return in->fatal && !in->stale && failure_is_fatal(in, in->failure) ?
	       lane_of_freeze(in, in->fatal) : -1;
}

static void find_clocks(struct values *values)
{
	for (const char *const *name = clock_variables; *name; name++) {
		const struct symbol *clock =
			symbols_named(&values->in->program.symbols, *name, NULL);

		if (clock)
			*array_add(values->clocks, values->nr_clocks) = clock;
	}
}

/* Whichever CPU takes a tick writes these, and some CPU does until the very end. */
static void forget_clocks(struct values *values)
{
	for (size_t i = 0; i < values->nr_clocks; i++)
		later_forget(&values->window->later, values->clocks[i]->addr,
			     min_t(u64, values->clocks[i]->size, PAGE_BYTES));
}

struct values *values_new_seeking(struct input *in, u64 memory)
{
	struct values *values = xcalloc(1, sizeof(*values));
	struct window *window = window_new();

	values->in = in;
	values->window = window;
	values->failed_lane = lane_of_freeze(in, in->cause);
	values->memory = memory;
	values->wanted = WINDOW;
	values->functions = functions_new(in);
	values->switcher = symbols_named(&in->program.symbols, function_name(FN_SWITCH), NULL);
	values->lanes = xcalloc(in->nr_streams + 1, sizeof(*values->lanes));
	window->insns.decoder = decoder_new(&in->program.code, NULL, NULL);
	window->insns.gs_mover = symbols_named(&in->program.symbols, function_name(FN_MOVE_GS),
					       NULL);
	window->memory.is_program = in->nr_streams && stream_thread(in->streams);
	window->memory.tie = tie_ticks(in);
	window->memory.nr_lanes = in->nr_streams;
	window->memory.still_lane = still_lane(in);
	later_init(&window->later, in);
	find_clocks(values);
	return values;
}

static void open_lane(struct values *values, size_t index)
{
	lane_init(&values->lanes[index], values->in, &values->in->streams[index], &values->arena);
	values->lanes[index].is_frugal = values->memory;
}

static void put_pieces(struct values *values, const struct lane *lane)
{
	for (size_t i = 0; i < NR_PIECES; i++)
		later_put_piece(&values->window->later, &lane->snapshot.pieces[i]);
}

struct values *values_new(struct input *in, u64 memory)
{
	struct values *values = values_new_seeking(in, memory);

	forget_clocks(values);
	for (size_t i = 0; i < in->nr_streams; i++) {
		open_lane(values, i);
		put_pieces(values, &values->lanes[i]);
	}
	return values;
}

static void close_lanes(struct values *values)
{
	for (size_t i = 0; i < values->in->nr_streams; i++) {
		lane_free(&values->lanes[i], values->in);
		values->lanes[i] = (struct lane){ };
	}
	arena_free(&values->arena);
	values->arena = (struct arena){ };
}

static void put_word(struct values *values, const struct ptlog_word *word)
{
	later_put_piece(&values->window->later, &(struct memory_piece){
		word->address, sizeof(word->value), (const u8 *)&word->value
	});
}

void values_hint(struct values *values, u64 address, u64 value)
{
	u64 dumped;

	if (!data_read(values->in, address, &dumped, sizeof(dumped)))
		*array_add(values->hints, values->nr_hints) =
			(struct ptlog_word){ .address = address, .value = value };
}

static u64 open_bytes(const struct values *values)
{
	u64 bytes = 0;

	for (size_t i = 0; i < values->in->nr_streams; i++)
		bytes += values->lanes[i].size;
	return bytes;
}

struct lane *values_seek(struct values *values, unsigned int index, const struct lane_mark *mark)
{
	struct lane *lane = &values->lanes[index];

	if (values->only)
		values->only->is_active = false;
	if (!lane->stream) {
		if (values->memory || open_bytes(values) >= OPEN_BYTES)
			close_lanes(values);
		open_lane(values, index);
		lane_hold(lane, values->in);
	}
	lane_seek(lane, mark);
	values->only = lane;
	values->is_solved = false;
	values->window->is_older = false;
	later_reset(&values->window->later);
	forget_clocks(values);
	for (size_t i = 0; i < values->nr_hints; i++)
		put_word(values, &values->hints[i]);
	return lane;
}

void values_skip(struct values *values, u64 age)
{
	struct insns *insns = &values->window->insns;
	struct lane *lane = values->only;
	struct run *run;

	while (age && (run = lane_peek(lane, values->in, insns)) &&
	       lane->taken + run->insns <= age) {
		notes_pass(lane, run, notes_in_run(lane, insns, run), values->switcher);
		lane_take(lane, run);
	}
}

u64 step_age(const struct values *values, const struct step *step)
{
	u64 age = values->only->taken;

	for (const struct step *older = values->window->steps; older <= step; older++)
		age -= step_is_listed(older);
	return age;
}

void values_free(struct values *values)
{
	close_lanes(values);
	decoder_free(values->window->insns.decoder);
	window_free(values->window);
	functions_free(values->functions);
	free(values->hints);
	free(values->clocks);
	free(values->lanes);
	free(values->runs);
	free(values);
}

static struct run *peek(struct values *values, size_t index)
{
	struct lane *lane = &values->lanes[index];

	if ((values->limit && lane->taken >= values->limit) ||
	    (values->only && lane != values->only))
		return NULL;
	return lane_peek(lane, values->in, &values->window->insns);
}

/* The lane with the newest run, or -1. @until is the time of the newest run of any other. */
static int newest_lane(struct values *values, u64 *until)
{
	u64 newest = 0;
	int found = -1;

	*until = 0;
	for (size_t i = 0; i < values->in->nr_streams; i++) {
		const struct run *run = peek(values, i);

		if (run && (found < 0 || run->tsc > newest)) {
			*until = newest;
			newest = run->tsc;
			found = i;
		} else if (run) {
			*until = max(*until, run->tsc);
		}
	}
	return found;
}

/*
 * A system call is best analysed whole, so a window of @wanted instructions goes on to where
 * one begins, if that is within @most. In the first, only those of the CPU that has failed
 * count towards @wanted. Returns about how many its runs are worth.
 */
static size_t gather_runs(struct values *values, size_t wanted, size_t most)
{
	int lane, leader = values->is_solved || values->only ? -1 : values->failed_lane;
	size_t weight = 0, counted = 0;
	struct run *run;
	u64 until;

	values->nr_runs = 0;
	while (weight < most && (lane = newest_lane(values, &until)) >= 0) {
		while (weight < most && (run = peek(values, lane)) && run->tsc >= until) {
			if (values->nr_runs == values->max_runs) {
				values->max_runs = 2 * values->max_runs + 1024;
				values->runs = xrealloc(values->runs, values->max_runs,
							sizeof(*run));
			}
			lane_take(&values->lanes[lane], run);
			run->lane = lane;
			values->runs[values->nr_runs++] = *run;
			weight += run->insns ?: EVENT_WEIGHT;
			if (leader >= 0 && lane != leader)
				continue;
			counted += run->insns ?: EVENT_WEIGHT;
			if (counted >= wanted && run->kind == FLOW_ENABLE)
				return weight;
		}
	}
	return weight;
}

/* Each CPU has saved the shared variables. The one whose trace ends last has the final word. */
static void put_shared(struct values *values)
{
	for (const struct run *run = values->runs; run < values->runs + values->nr_runs; run++) {
		const struct cpu_snapshot *snapshot = &values->lanes[run->lane].snapshot;

		for (size_t i = 0; i < snapshot->nr_shared; i++)
			put_word(values, &snapshot->shared[i]);
		if (snapshot->nr_shared)
			break;
	}
}

/* What the window has found of its start is the end of the next. */
static void step_back(struct values *values)
{
	const struct graph *graph = &values->window->graph;

	for (struct lane *lane = values->lanes; lane < values->lanes + values->in->nr_streams;
	     lane++) {
		for (unsigned int reg = 0; lane->is_active && reg < NR_FOLLOWED; reg++) {
			const struct node *node = &graph->nodes[lane->first_regs[reg].node];

			lane->carried[reg] = (struct carried){ node->bits, node->proven };
		}
		lane->is_active = false;
	}
	memory_undo(&values->window->memory, graph->nr);
	/* The CPU that took the ticks may not be among those that are analysed. */
	forget_clocks(values);
	values->window->is_older = true;
}

bool values_older(struct values *values)
{
	size_t wanted = values->wanted, weight;
	size_t most = values->is_solved ? wanted + wanted / 4 : FIRST_GROWTH * wanted;
	bool is_newest = !values->is_solved && !values_insns(values);

	if (values->memory)
		most = min_t(size_t, most, values->memory / BYTES_PER_INSN + SMALLEST_WINDOW);
	weight = gather_runs(values, min(most - most / 5, wanted), most);
	if (!weight || is_cancelled())
		return false;
	if (values->is_solved)
		step_back(values);
	if (is_newest && values->only)
		put_pieces(values, values->only);
	if (is_newest)
		put_shared(values);
	window_begin(values->window, weight);
	if (values->earlier && !values->is_solved)
		earlier_store(values->earlier, values->window);
	values_build(values);
	notes_assign(&values->notes, values->window, values->lanes, values->in->nr_streams);
	window_solve(values->window);
	values->is_solved = true;
	return true;
}

u64 values_insns(const struct values *values)
{
	u64 insns = 0;

	if (values->only)
		return values->only->taken;
	for (size_t i = 0; i < values->in->nr_streams; i++)
		insns += values->lanes[i].taken;
	return insns;
}
