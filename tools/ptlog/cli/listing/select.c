// SPDX-License-Identifier: GPL-2.0
/* Selects calls by task, function and time. */
#include <math.h>

#include "cli/listing/describe.h"
#include "cli/listing/select.h"
#include "lib/calls/site.h"
#include "lib/input/fill.h"
#include "lib/program/demangle.h"

enum verdict {
	VERDICT_NONE,
	VERDICT_FITS,
	VERDICT_DIFFERS,
};

static bool task_fits(const struct selection *selection, const struct ptlog_task *who)
{
	for (size_t i = 0; i < selection->tasks.nr; i++) {
		if (task_filter_fits(&selection->task_filters[i], who))
			return true;
	}
	return false;
}

static int make_filters(struct selection *selection, const struct input *in)
{
	const struct strings *functions = &selection->functions, *tasks = &selection->tasks;
	struct arena *arena = &selection->arena;

	selection->function_filters =
		arena_alloc(arena, functions->nr * sizeof(*selection->function_filters));
	for (size_t i = 0; i < functions->nr; i++)
		function_filter_init(&selection->function_filters[i], functions->items[i], arena);
	if (functions->nr)
		selection->verdicts = arena_alloc(arena, in->program.symbols.nr);

	selection->task_filters = arena_alloc(arena, tasks->nr * sizeof(*selection->task_filters));
	for (size_t i = 0; i < tasks->nr; i++) {
		if (task_filter_init(&selection->task_filters[i], tasks->items[i], in))
			return -1;
	}
	selection->who_fits = task_fits(selection, selection->who);
	return 0;
}

int select_begin(struct selection *selection, struct timeline *timeline)
{
	const struct input *in = timeline->in;
	u64 ticks = fmin(selection->since_ns / 1e6 * in->clock.tsc_khz, INT64_MAX);

	selection->origin = timeline_origin(timeline);
	if (selection->since_ns && (!selection->origin || !in->clock.tsc_khz)) {
		fail("no_time", "--since needs the time, which this input does not tell");
		return remedy("use --last");
	}
	if (selection->since_ns && ticks < selection->origin)
		selection->since = selection->origin - ticks;
	return make_filters(selection, in);
}

void select_end(struct selection *selection)
{
	arena_free(&selection->arena);
}

/* @name is that of @fn if @is_real, or else of a function that is inlined into it. */
static bool name_fits(struct selection *selection, const struct function *fn, const char *name,
		      bool is_real)
{
	struct demangler *demangler = fn->table->in->program.demangler;
	bool any = false;

	for (size_t i = 0; i < selection->functions.nr; i++) {
		struct function_filter *filter = &selection->function_filters[i];
		bool fits = filter->addr ?
				    is_real && function_holds(fn, filter->addr) :
				    function_filter_fits(filter, name, fn->module, demangler);

		any |= fits;
		filter->matched |= fits;
		if (!filter->matched && !filter->addr)
			nearest_offer(&filter->nearest, filter->name,
				      demangle_short(demangler, name));
	}
	return any;
}

static bool address_fits(struct selection *selection, u64 addr)
{
	bool any = false;

	for (size_t i = 0; addr && i < selection->functions.nr; i++) {
		struct function_filter *filter = &selection->function_filters[i];

		filter->matched |= filter->addr == addr;
		any |= filter->addr == addr;
	}
	return any;
}

/* Where the kernel is entered, a listing has words such as "[page fault]" in place of a name. */
static bool entry_fits(struct selection *selection, struct timeline *timeline,
		       const struct function *fn)
{
	struct call entry = { .fn = fn, .to = fn->addr };
	bool any = false;
	struct out words;

	if (fn->role != FN_INTERRUPT && fn->role != FN_SYSCALL)
		return false;
	entry.kind = fn->role == FN_SYSCALL ? CALL_SYSCALL : CALL_INTERRUPT;
	out_init(&words, -1);
	describe_call(&words, timeline, &entry);
	out_char(&words, '\0');
	for (size_t i = 0; i < selection->functions.nr; i++) {
		struct function_filter *filter = &selection->function_filters[i];
		bool fits = !strcmp(filter->name, words.start);

		filter->matched |= fits;
		any |= fits;
	}
	out_free(&words);
	return any;
}

static bool target_fits(struct selection *selection, struct timeline *timeline,
			const struct call *call)
{
	const struct function *fn = call->fn;
	u8 *verdict;

	if (!fn)
		return address_fits(selection, call->to);
	verdict = &selection->verdicts[function_index(timeline->functions, fn)];
	if (!*verdict) {
		bool fits = name_fits(selection, fn, fn->symbol->name, true);

		fits |= entry_fits(selection, timeline, fn);
		*verdict = fits ? VERDICT_FITS : VERDICT_DIFFERS;
	}
	return *verdict == VERDICT_FITS;
}

/* An inlined function has no call of its own, so those that it makes stand for it. */
static bool site_fits(struct selection *selection, struct timeline *timeline,
		      const struct call *call)
{
	const struct function *caller = call_source(timeline, call);
	struct site *site = caller ? site_at(timeline->in, caller, call->from) : NULL;

	if (site && !site->verdict) {
		site->verdict = VERDICT_DIFFERS;
		for (size_t i = 0; i + 1 < site->nr_lines; i++) {
			if (name_fits(selection, caller, site->lines[i].function, false))
				site->verdict = VERDICT_FITS;
		}
	}
	return site && site->verdict == VERDICT_FITS;
}

/* A frame's mark is how many frames there are up to the outermost one that fits, or 0. */
static bool is_within(struct selection *selection, struct timeline *timeline,
		      const struct call *call)
{
	struct frame *top = task_top(call->task);
	bool fits;

	if (!top || call->kind == CALL_SWITCH)
		return false;
	if (!call_opens(call))
		return top->mark;
	/* Both are asked even inside a frame that fits, so that each filter learns of its match. */
	fits = target_fits(selection, timeline, call);
	fits |= site_fits(selection, timeline, call);
	if (fits && !top->mark)
		top->mark = call->task->nr_frames;
	return top->mark;
}

bool select_call(struct selection *selection, struct timeline *timeline, const struct call *call)
{
	if (selection->functions.nr && !is_within(selection, timeline, call))
		return false;
	if (call->tsc < selection->since)
		return false;
	if (selection->tasks.nr && call->who != selection->who) {
		selection->who = call->who;
		selection->who_fits = task_fits(selection, call->who);
	}
	if (selection->tasks.nr && !selection->who_fits)
		return false;
	selection->any = true;
	return true;
}

static bool is_symbol(const struct function_filter *filter, const struct program *prog)
{
	const struct symbols *symbols = &prog->symbols;

	if (filter->addr)
		return symbols_find(symbols, 0, filter->addr, 0);
	for (size_t i = 0; i < symbols->nr; i++) {
		if (function_filter_fits(filter, symbols->all[i].name, symbols->all[i].module,
					 prog->demangler))
			return true;
	}
	return false;
}

static bool is_cut(const struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->in->nr_streams; i++) {
		if (timeline->tracks[i].cut)
			return true;
	}
	return false;
}

/* Describes it as a failure, and returns whether there is such a function at all. */
static bool describe_unmatched(struct selection *selection, const struct timeline *timeline,
			       const struct function_filter *filter)
{
	const char *where = is_cut(timeline) ? "that part of the trace" : "the trace";
	bool exists = is_symbol(filter, &timeline->in->program);

	if (exists)
		fail("no_match", "'%s' is not called in %s", filter->text, where);
	else
		fail("no_such_function",
		     "no function is called '%s', nor is one known to be inlined at a call in %s",
		     filter->text, where);
	if (filter->nearest.name)
		remedy("the nearest name there is '%s'", filter->nearest.name);
	return exists;
}

int select_explain(struct selection *selection, struct timeline *timeline)
{
	bool explained = false;

	for (size_t i = 0; i < selection->functions.nr; i++) {
		if (selection->function_filters[i].matched)
			continue;
		if (!describe_unmatched(selection, timeline, &selection->function_filters[i]) &&
		    !selection->any)
			return -1;
		input_note_failure(timeline->in);
		explained = true;
	}
	if (!selection->any && !explained &&
	    (selection->functions.nr || selection->tasks.nr || selection->since))
		input_note(timeline->in, "no_match", "no call in the trace passes all the filters");
	return 0;
}

int select_depth(const struct call *call)
{
	return call->depth - call->task->frames[task_top(call->task)->mark - 1].call.depth;
}
