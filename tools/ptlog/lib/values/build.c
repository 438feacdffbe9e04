// SPDX-License-Identifier: GPL-2.0
/* Turns the runs of all lanes into the steps of a window. */
#include "lib/linux/oops.h"
#include "lib/values/excursion.h"
#include "lib/values/values.h"

/**
 * struct builder - one lane's share of the work
 * @values: the analysis
 * @window: its window
 * @lane: the lane
 * @index: its number
 * @open_note: one more than the index of its note whose store has yet to run; or 0
 * @previous: its run before this one, or NULL
 * @in_switch: it has entered FN_SWITCH, and taken no note since
 * @excursions: in the trace of one module, its open calls; else NULL
 */
struct builder {
	struct values *values;
	struct window *window;
	struct lane *lane;
	unsigned int index;
	size_t open_note;
	const struct run *previous;
	bool in_switch;
	struct excursions *excursions;
};

static void lose_count(struct builder *builder)
{
	struct note_sites *notes = &builder->values->notes;

	array_add(notes->all, notes->nr)->lane = builder->index;
	builder->open_note = 0;
	builder->in_switch = false;
}

static void add_note(struct builder *builder, const struct insn *insn, struct ref value)
{
	const struct symbol *switcher = builder->values->switcher;
	struct note_sites *notes = &builder->values->notes;

	*array_add(notes->all, notes->nr) = (struct note_site){
		.fact = graph_fact(&builder->window->graph, value, (struct bits){ }, TRUST_RECORD),
		.lane = builder->index,
		.begins_switch = builder->in_switch &&
				 insn->form.ip - switcher->addr < switcher->size,
	};
	builder->in_switch = false;
	builder->open_note = notes->nr;
}

static void add_snapshot(struct builder *builder, const struct insn *insn)
{
	const struct ptlog_regs *regs = &builder->lane->snapshot.regs;
	const struct cpu *cpu = &builder->lane->cpu;

	window_begin_step(builder->window, builder->index, cpu, STEP_SNAPSHOT, insn);
	for (unsigned int reg = 0; reg < NR_REGISTERS; reg++)
		graph_fact(&builder->window->graph, cpu->regs[reg],
			   (struct bits){ register_value(regs, reg), ALL_BITS }, TRUST_RECORD);
}

/* The trace's own time gives the upper half of what RDTSC has read, unless an offset was added. */
static void add_time(struct builder *builder, const struct run *run)
{
	u64 slack = builder->window->memory.tie, upper = run->tsc >> 32;

	if (!builder->values->in->status.clock_offset && slack < run->tsc &&
	    (run->tsc - slack) >> 32 == upper && (run->tsc + slack) >> 32 == upper)
		graph_fact(&builder->window->graph, builder->lane->cpu.regs[X86_RDX],
			   (struct bits){ upper, ALL_BITS }, TRUST_LINK);
}

/* Whether an instruction needs more than window_insn(). */
static inline bool is_special(const struct builder *builder, const struct run *run,
			      const struct insn *insn)
{
	return insn->form.op == FORM_XADD || insn->form.op == FORM_RDTSC || insn->moves_gs ||
	       builder->open_note || run->has_snapshot || run->flags & FLOW_UNSURE;
}

static void add_special(struct builder *builder, const struct run *run, const struct insn *insn,
			const struct outcome *outcome)
{
	struct window *window = builder->window;
	struct cpu *cpu = &builder->lane->cpu;
	struct ref rax = cpu->regs[X86_RAX];

	if (run->flags & FLOW_UNSURE) {
		window_begin_step(window, builder->index, cpu, STEP_UNSURE, insn);
		window_unknown(window, builder->index, cpu, ORIGIN_GAP);
		lose_count(builder);
		return;
	}
	if (run->has_snapshot && insn->form.ip == builder->lane->snapshot.regs.ip)
		add_snapshot(builder, insn);
	if (insn->moves_gs)
		cpu->regs[REG_GS] = graph_unknown(&window->graph, sizeof(u64), ORIGIN_MACHINE);
	window_insn(window, builder->index, cpu, insn, outcome);
	if (insn->form.op == FORM_RDTSC) {
		add_time(builder, run);
	} else if (takes_note(builder->lane, &insn->form)) {
		add_note(builder, insn, rax);
	} else if (builder->open_note && insn->form.address.written) {
		builder->values->notes.all[builder->open_note - 1].is_written = true;
		builder->open_note = 0;
	}
}

static void add_insns(struct builder *builder, const struct run *run)
{
	struct outcome outcome = { };
	struct insn *insn = run->first;

	for (u32 left = run->insns; left--;) {
		if (!left && run->kind != FLOW_RUN)
			outcome = (struct outcome){
				!(run->flags & FLOW_OUT), run->kind == FLOW_TAKEN, run->to
			};
		if (unlikely(is_special(builder, run, insn)))
			add_special(builder, run, insn, &outcome);
		else
			window_insn(builder->window, builder->index, &builder->lane->cpu, insn,
				    &outcome);
		if (left)
			insn = insn_next(&builder->window->insns, insn);
	}
}

static const struct function *target_of(const struct builder *builder, const struct run *run)
{
	return function_at(builder->values->functions, 0, run->to, run->tsc);
}

/* A near branch stays in the kernel, even if it goes to a user's address. */
static bool interrupts_kernel(const struct builder *builder, const struct run *run)
{
	const struct run *previous = builder->previous;

	return is_kernel_address(run->from) ||
	       (previous && previous->kind <= FLOW_RETURN && is_kernel_address(previous->from));
}

static enum frame_kind frame_of(const struct builder *builder, const struct run *run)
{
	const struct function *handler = target_of(builder, run);

	if (!interrupts_kernel(builder, run) || !function_is(handler, FN_INTERRUPT) ||
	    function_is(handler, FN_OWN_STACK))
		return FRAME_ELSEWHERE;
	if (!function_is(handler, FN_ERROR_CODE))
		return FRAME_PLAIN;
	return run->flags & FLOW_SOFTWARE ? FRAME_ELSEWHERE : FRAME_ERROR_CODE;
}

static void add_interrupt(struct builder *builder, const struct run *run)
{
	struct window *window = builder->window;
	const struct insn *insn = insn_at_time(&window->insns, run->tsc, run->from);
	struct cpu *cpu = &builder->lane->cpu;
	bool software = run->flags & FLOW_SOFTWARE;

	builder->open_note = 0;
	/* An abort rolls the registers back; and code that is not known may be a REP. */
	if (run->flags & FLOW_ABORT || (!insn->form.length && !run->has_snapshot)) {
		window_unknown(window, builder->index, cpu, ORIGIN_GAP);
	} else if (insn->form.repeats) {
		window_begin_step(window, builder->index, cpu, STEP_UNFINISHED, insn);
		lift_unfinished(&window->graph, cpu, &insn->form);
		window_end_step(window, cpu);
	}
	if (run->has_snapshot)
		add_snapshot(builder, insn);
	if (builder->excursions)
		excursions_follow(builder->excursions, builder->values->in, run, cpu);
	window_begin_step(window, builder->index, cpu, STEP_INTERRUPT, insn);
	lift_interrupt(&window->graph, cpu, frame_of(builder, run),
		       run->from + (software ? run->size : 0));
	window_end_step(window, cpu);
}

static void add_gap(struct builder *builder, const struct run *run)
{
	if (builder->excursions) {
		/* Like another CPU, the rest of the kernel is assumed to leave memory alone. */
		if (run->is_filtered)
			return;
		builder->excursions->nr = 0;
	}
	window_unknown(builder->window, builder->index, &builder->lane->cpu,
		       run->is_start ? ORIGIN_OLDER : ORIGIN_GAP);
	if (!run->is_start && run->kind != FLOW_SYNC)
		graph_add(&builder->window->graph, NODE_GAP, sizeof(u64), small(0), small(0), 0);
	lose_count(builder);
}

static void add_return_to_module(struct builder *builder, const struct run *run)
{
	unsigned int known = excursions_resume(builder->excursions, builder->values->in, run,
					       builder->lane);

	window_forget(builder->window, builder->index, &builder->lane->cpu, ALL_REGISTERS & ~known,
		      ORIGIN_GAP);
}

static void add_run(struct builder *builder, const struct run *run)
{
	const struct symbol *switcher = builder->values->switcher;
	const struct function *entry;

	switch (run->kind) {
	case FLOW_RUN ... FLOW_FAR_JUMP:
		add_insns(builder, run);
		if (unlikely(builder->values->sleeps) && run->kind == FLOW_RETURN)
			sleeps_recall(builder->values->sleeps, builder->window, &builder->lane->cpu,
				      run->to);
		builder->in_switch |= switcher && run->to == switcher->addr;
		if (unlikely(builder->excursions))
			excursions_follow(builder->excursions, builder->values->in, run,
					  &builder->lane->cpu);
		break;
	case FLOW_INTERRUPT:
		add_interrupt(builder, run);
		break;
	case FLOW_ENABLE:
		if (builder->excursions) {
			add_return_to_module(builder, run);
			break;
		}
		entry = target_of(builder, run);
		window_unknown(builder->window, builder->index, &builder->lane->cpu,
			       function_is(entry, FN_SYSCALL) || function_is(entry, FN_INTERRUPT) ?
			       ORIGIN_USER : ORIGIN_GAP);
		break;
	default:
		add_gap(builder, run);
	}
}

static void open_lane(struct builder *builder)
{
	struct lane *lane = builder->lane;

	lane->cpu = (struct cpu){ };
	window_unknown(builder->window, builder->index, &lane->cpu, ORIGIN_OLDER);
	lane->cpu.regs[REG_GS] = graph_unknown(&builder->window->graph, sizeof(u64), ORIGIN_OLDER);
	memcpy(lane->first_regs, lane->cpu.regs, sizeof(lane->first_regs));
	lane->is_active = true;
	if (stream_is_of_module(builder->values->in, lane->stream))
		builder->excursions = xcalloc(1, sizeof(*builder->excursions));
}

/* The facts get a step of their own, which reads and writes nothing. */
static void close_lane(struct builder *builder)
{
	struct graph *graph = &builder->window->graph;
	const struct lane *lane = builder->lane;

	window_begin_step(builder->window, builder->index, &lane->cpu, STEP_EDGE, NULL);
	for (unsigned int reg = 0; reg < NR_FOLLOWED; reg++) {
		const struct carried *carried = &lane->carried[reg];
		struct bits proven = { carried->bits.value, bytes_to_bits(carried->proven) };

		if (proven.known)
			graph_fact(graph, lane->cpu.regs[reg], proven, TRUST_RECORD);
		if (carried->bits.known != proven.known)
			graph_fact(graph, lane->cpu.regs[reg], carried->bits, TRUST_CARRIED);
	}
}

void values_build(struct values *values)
{
	size_t nr_lanes = values->in->nr_streams;
	struct builder *builders = xcalloc(nr_lanes, sizeof(*builders));

	for (size_t i = 0; i < nr_lanes; i++)
		builders[i] = (struct builder){
			values, values->window, &values->lanes[i], .index = i
		};
	for (const struct run *run = values->runs + values->nr_runs; run-- > values->runs;) {
		struct builder *builder = &builders[run->lane];

		window_set_time(values->window, run->tsc);
		if (unlikely(!builder->lane->is_active))
			open_lane(builder);
		add_run(builder, run);
		builder->previous = run;
	}
	for (size_t i = 0; i < nr_lanes; i++) {
		if (values->lanes[i].is_active)
			close_lane(&builders[i]);
		free(builders[i].excursions);
	}
	free(builders);
}
