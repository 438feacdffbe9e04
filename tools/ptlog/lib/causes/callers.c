// SPDX-License-Identifier: GPL-2.0
/* Who ran an instruction: its stack, and which function on that had the choice. */
#include <stdio.h>

#include "lib/calls/context.h"
#include "lib/causes/inquiry.h"

/* How many chunks of trace are read for a stack. The calls that matter are rarely older. */
#define STACK_CHUNKS	3

static bool acts_for_caller(const struct function *fn)
{
	return !fn || role_of(fn) == FN_THUNK || role_of(fn) == FN_RETPOLINE ||
	       role_of(fn) == FN_TRACER || function_is(fn, FN_HELPER) ||
	       function_is(fn, FN_ALLOCATOR) || function_is(fn, FN_WRITER) ||
	       function_is(fn, FN_LIBRARY);
}

/*
 * What the kernel does when a module calls it, it does for that module. Within vmlinux, the
 * helpers are known by name, and all that one of them calls is a helper too.
 */
static size_t find_chooser(const struct callers *callers)
{
	size_t chooser = 0;

	for (size_t i = 0; i < callers->nr; i++) {
		const struct function *fn = callers->all[i].fn;

		if (module_of(fn) && role_of(fn) != FN_TRACER)
			return i;
		if (i + 1 < callers->nr && (function_is(fn, FN_ALLOCATOR) ||
					    (i == chooser && acts_for_caller(fn))))
			chooser = i + 1;
	}
	return chooser;
}

void callers_choose(struct callers *callers, size_t chooser)
{
	callers->chooser = chooser;
	callers->act.address = callers->all[chooser].site;
}

static void add_caller(const struct inquiry *inquiry, struct callers *callers, u64 site)
{
	const struct function *fn = code_at(inquiry, site, callers->act.tsc);

	callers->all[callers->nr++] = (struct caller){ fn ? fn->whole : NULL, site, 0, 0 };
}

static void take_frames(const struct inquiry *inquiry, struct callers *callers, u64 ip,
			const struct frame *frames, size_t nr)
{
	snprintf(callers->act.context, sizeof(callers->act.context), "%s",
		 stack_context(frames, nr) ?: "");
	callers->nr = 0;
	add_caller(inquiry, callers, ip);
	while (nr-- && !frame_in_doubt(&frames[nr]) && callers->nr < MAX_CALLERS) {
		const struct call *call = &frames[nr].call;

		if (call_enters(call)) {
			callers->all[callers->nr - 1].entered = call->tsc;
			callers->all[callers->nr - 1].call = frames[nr].mark;
		}
		if (!call->from || function_context(call->fn) ||
		    (call->kind != CALL_NEAR && call->kind != CALL_TAIL &&
		     call->kind != CALL_STRAY))
			break;
		add_caller(inquiry, callers, call->from);
	}
	callers_choose(callers, find_chooser(callers));
}

static struct act act_of(int cpu, u64 tsc, const struct ptlog_task *who)
{
	struct act act = { .cpu = cpu, .tsc = tsc, .has_task = who };

	if (who)
		act.task = *who;
	return act;
}

void callers_of_failure(const struct inquiry *inquiry, struct callers *callers)
{
	const struct report *report = inquiry->report;
	const struct end_state *state = report->focus;
	int site;

	callers->act = act_of(state->cpu, state->tsc ?: report->origin, state->who);
	take_frames(inquiry, callers,
		    state->ip		       ?:
			    report->fault.kind ? state->ip :
						 report->fault.site,
		    state->frames, state->nr_frames);
	for (size_t i = 0; i < callers->nr; i++)
		callers->all[i].call = 0;
	/* The report knows which functions have only noticed the failure. */
	site = callers_find(callers, report->fault.fn);
	if (site > (int)callers->chooser)
		callers_choose(callers, site);
}

void callers_of_act(const struct inquiry *inquiry, const struct act *act, struct callers *callers)
{
	callers->act = *act;
	callers->has_position = false;
	callers->nr = 0;
	add_caller(inquiry, callers, act->address);
	callers_choose(callers, 0);
}

/**
 * struct replay - a pass up to one instruction
 * @inquiry: the search
 * @callers: the result
 * @ip: the instruction, or 0
 * @age: its age
 * @left: how many come before it
 * @is_over: it has been reached
 */
struct replay {
	const struct inquiry *inquiry;
	struct callers *callers;
	u64 ip;
	u64 age;
	u64 left;
	bool is_over;
};

static void replay_event(void *ctx, const struct track *track, const struct flow_event *event)
{
	struct replay *replay = ctx;

	if (replay->is_over || !flow_is_insn(event))
		return;
	if (replay->left >= event->insns) {
		replay->left -= event->insns;
		return;
	}
	replay->is_over = true;
	if (replay->ip && (replay->ip < event->run.start || replay->ip > event->from))
		return;
	take_frames(replay->inquiry, replay->callers, replay->ip ?: event->from,
		    track->task->frames, track->task->nr_frames);
}

static void mark_call(void *ctx, const struct call *call)
{
	const struct replay *replay = ctx;

	if (call_opens(call))
		task_top(call->task)->mark = replay->age + replay->left + 1;
}

void callers_at(struct inquiry *inquiry, const struct position *at, u64 ip,
		struct callers *callers)
{
	const struct input_stream *stream = &inquiry->in->streams[at->lane];
	struct lane_mark start = survey_mark(&inquiry->survey, at, STACK_CHUNKS);
	struct replay replay = { inquiry, callers, ip, at->age, start.taken - 1 - at->age, false };
	struct act act =
		act_of(stream->pt.cpu, at->tsc, input_task_at(inquiry->in, stream, at->tsc));

	act.address = ip;
	callers_of_act(inquiry, &act, callers);
	callers->at = *at;
	callers->has_position = true;
	if (start.taken <= at->age)
		return;
	inquiry->timeline = inquiry->timeline ?: timeline_new_beside(inquiry->report->timeline);
	timeline_start(inquiry->timeline, &(struct timeline_options){
		.visit = mark_call, .step = replay_event, .no_leaves = true,
		.ctx = &replay, .blocks = UINT64_MAX, .only = stream,
		.begin = start.offset,
	});
	while (!replay.is_over && timeline_advance(inquiry->timeline))
		;
}

bool callers_choose_giver(struct inquiry *inquiry, struct callers *callers)
{
	const struct window *window = inquiry->values->window;
	const struct step *step = survey_step(&inquiry->survey, &callers->at);
	u32 store = step ? step_node(window, step, NODE_STORE) : 0;
	int level = 0;
	struct source source = store ? source_of_store(window, step, store) :
				       (struct source){ .kind = SOURCE_MACHINE };

	while (source.kind == SOURCE_REGISTER && source.reg != X86_RSP &&
	       (step = writer_before(window, step, step->lane, source.reg)) &&
	       step->kind == STEP_INSN) {
		level = callers_find(callers, code_at(inquiry, step_insn(window, step)->form.ip,
						      callers->at.tsc));
		source = source_of_register(window, step, source.reg);
		/* A register that a callee has saved has only passed by. */
		store = source.kind == SOURCE_LOAD && step_insn(window, step)->form.op == FORM_POP ?
			linked_store(window, source.node) : 0;
		if (store) {
			step = step_of_node(window, store);
			source = source_of_store(window, step, store);
		}
	}
	if (step && step->kind == STEP_INSN && level > (int)callers->chooser &&
	    module_of(callers->all[level].fn))
		callers_choose(callers, level);
	return source.kind == SOURCE_REGISTER && source.reg == X86_RSP &&
	       level == (int)callers->chooser;
}

int callers_find(const struct callers *callers, const struct function *fn)
{
	for (size_t i = 0; i < callers->nr; i++) {
		if (same_function(callers->all[i].fn, fn))
			return i;
	}
	return -1;
}

bool callers_have(const struct callers *callers, enum function_class class)
{
	for (size_t i = 0; i < callers->nr; i++) {
		if (function_is(callers->all[i].fn, class))
			return true;
	}
	return false;
}

struct caller driver_entry(const struct callers *callers)
{
	size_t entry = callers->chooser;

	for (size_t i = entry; i < callers->nr; i++) {
		if (module_of(callers->all[i].fn))
			entry = i;
	}
	return callers->all[entry];
}

bool is_one_call(const struct callers *a, const struct callers *b)
{
	return a->act.cpu == b->act.cpu && driver_entry(a).fn == driver_entry(b).fn &&
	       driver_entry(a).call == driver_entry(b).call;
}
