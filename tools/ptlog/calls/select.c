// SPDX-License-Identifier: GPL-2.0
/* Selects calls by task, function and time. */
#include <fnmatch.h>
#include <math.h>

#include "calls/select.h"
#include "util/parse.h"

static bool task_fits(const char *pattern, const struct ptlog_task *who)
{
	u64 pid;

	if (parse_number(pattern, 10, &pid))
		return who->pid == pid;
	return !fnmatch(pattern, who->comm, 0) || (!who->pid && !strcmp(pattern, "idle"));
}

static int want_functions(struct selection *selection, const struct symbols *symbols)
{
	bool any = false;

	selection->wanted = xcalloc(symbols->nr + 1, sizeof(*selection->wanted));
	for (size_t i = 0; i < symbols->nr; i++) {
		const char *name = symbols->all[i].name;

		selection->wanted[i] = name && !fnmatch(selection->function, name, 0);
		any |= selection->wanted[i];
	}
	if (any)
		return 0;
	fail("no_such_function", "no function is called '%s'", selection->function);
	return remedy("it may be inlined, or have a suffix; try the pattern '*%s*'",
		      selection->function);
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
	return selection->function ? want_functions(selection, &in->symbols) : 0;
}

void select_end(struct selection *selection)
{
	free(selection->wanted);
}

/* A frame's mark is how many frames there are up to the outermost one that fits, or 0. */
static bool is_within(struct selection *selection, struct timeline *timeline,
		      const struct call *call)
{
	struct frame *top = task_top(call->task);

	if (!top || call->kind == CALL_SWITCH)
		return false;
	if (call_opens(call) && !top->mark && call->fn &&
	    selection->wanted[function_index(timeline->functions, call->fn)])
		top->mark = call->task->nr_frames;
	return top->mark;
}

bool select_call(struct selection *selection, struct timeline *timeline, const struct call *call)
{
	if (selection->wanted && !is_within(selection, timeline, call))
		return false;
	if (call->tsc < selection->since)
		return false;
	if (!selection->task)
		return true;
	if (call->who != selection->who) {
		selection->who = call->who;
		selection->who_fits = call->who && task_fits(selection->task, call->who);
	}
	return selection->who_fits;
}

int select_depth(const struct call *call)
{
	return call->depth - call->task->frames[task_top(call->task)->mark - 1].call.depth;
}
