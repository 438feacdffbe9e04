// SPDX-License-Identifier: GPL-2.0
#include <sys/wait.h>

#include "cli/run/signals.h"
#include "cli/run/snapshot.h"
#include "cli/run/space.h"
#include "lib/flow/flow.h"
#include "lib/input/fill.h"
#include "lib/session/session.h"

/* Add a stream of @first, and of what @later has after that. */
static void add_stream(struct input *in, const struct run_source *source,
		       const struct run_thread *thread, const struct run_trace *first,
		       const struct run_trace *later)
{
	size_t overlap = trace_overlap(first, later), added = later->size - overlap;
	u8 *data = arena_alloc(&in->arena, first->size + added);
	struct input_stream *stream = input_add_stream(in, &(struct pt_stream){
		.format = source->format,
		.cpu = in->nr_streams,
		.data = data,
		.size = first->size + added,
		.wrapped = first->wrapped,
		.config = source->config,
	});

	if (first->size)
		memcpy(data, first->data, first->size);
	if (added)
		memcpy(data + first->size, later->data + overlap, added);
	if (first->size && added && !overlap)
		stream_add_break(stream, first->size, 0, GAP_WRAP);
	stream_add_switch(stream, 0, &thread->task, &thread->task);
	if (thread->ring.maps)
		in->clock.tsc_khz = ring_tsc_khz(&thread->ring);
}

/* The copy that was made at a fatal signal or at the thread's end; else a new one, in @fresh. */
static const struct run_trace *last_trace(const struct run_thread *thread,
					  const struct run_source *source, struct run_trace *fresh)
{
	const struct run_signal *signal = thread->signals + thread->nr_signals;

	if (thread->nr_signals && signal[-1].fatal && signal[-1].trace.size)
		return &signal[-1].trace;
	if (thread->final.size)
		return &thread->final;
	ring_read_trace(&thread->ring, source, fresh);
	return fresh;
}

/* Returns the size of the stream up to @cause, which may be NULL. */
static u64 add_thread(struct input *in, const struct run_source *source,
		      const struct run_thread *thread, const struct run_signal *cause)
{
	struct run_trace fresh = { };
	const struct run_trace *last = last_trace(thread, source, &fresh);
	const struct run_trace *first = cause && cause->trace.size ? &cause->trace : last;
	u64 size = first->size;

	add_stream(in, source, thread, first, last);
	trace_free(&fresh);
	return size;
}

static int by_tid(const void *left, const void *right)
{
	const struct run_thread * const *a = left, * const *b = right;

	return compare_u64((*a)->task.pid, (*b)->task.pid);
}

static void add_other_threads(struct input *in, const struct run_source *source,
			      const struct run_end *end)
{
	const struct run_thread **others = NULL, *thread;
	size_t nr = 0, untraced = 0;

	for (thread = end->process->threads; thread; thread = thread->next) {
		if (thread != end->thread)
			*array_add(others, nr) = thread;
	}
	array_sort(others, nr, sizeof(*others), by_tid);
	for (size_t i = 0; i < nr; i++) {
		bool fits = in->nr_streams < MAX_CPUS;

		if (fits)
			add_thread(in, source, others[i], NULL);
		untraced += !fits || (!others[i]->ring.trace && !others[i]->final.data);
	}
	if (untraced)
		input_note(in, "no_trace", "%zu of the other threads have no trace", untraced);
	free(others);
}

static struct process_signal describe_signal(const struct run_signal *signal)
{
	if (!signal)
		return (struct process_signal){ };
	return (struct process_signal){
		.number = signal->info.si_signo,
		.code = signal->info.si_code,
		.address = signal->info.si_code > 0 ? (u64)signal->info.si_addr : 0,
		.sender = signal_sender(signal),
		.ip = signal->context.regs.rip,
	};
}

/* Without leave to read the mappings, every address counts as code. */
static bool is_code(const struct process *process, u64 addr)
{
	const struct process_mapping *mapping = process_mapping_at(process, addr);

	return !process->nr_mappings || process->mappings->unmapped ||
	       (mapping && !mapping->unmapped);
}

/* A thread that stands where there is no code was sent there by its last branch. */
static void find_wild_branch(struct input *in, struct death *death)
{
	struct decoder *decoder = decoder_new(&in->program.code, NULL, NULL);
	struct pt_stream before = in->streams->pt;
	const struct flow_event *events;
	struct flow_event last = { };
	struct flow *flow;
	size_t nr;

	before.size = death->trace_size;
	before.nr_breaks = 0;
	flow = flow_open(decoder, &before, &(struct flow_options){ .level = FLOW_BLOCKS });
	while ((nr = flow_read(flow, &events))) {
		for (size_t i = 0; i < nr; i++) {
			if (flow_is_insn(&events[i]) || events[i].kind == FLOW_TARGET)
				last = events[i];
		}
	}
	flow_close(flow);
	decoder_free(decoder);

	if (!last.from || last.to != death->signal.ip || last.kind == FLOW_FAR_CALL)
		return;
	death->site = last.from;
	death->branch = last.kind == FLOW_CALL ? WILD_CALL :
			last.kind == FLOW_RETURN ? WILD_RETURN : WILD_JUMP;
}

static void add_death(struct input *in, const struct run_end *end, u64 trace_size)
{
	struct death *death = arena_alloc(&in->arena, sizeof(*death));

	*death = (struct death){
		.task = end->thread->task,
		.trace_size = trace_size,
		.signal = describe_signal(end->cause),
		.site = end->cause->context.regs.rip,
		.handled = end->handled,
		.final = describe_signal(end->handled ? end->final : NULL),
		.exit_status = WEXITSTATUS(end->status),
	};
	if (!is_code(&in->process, death->site))
		find_wild_branch(in, death);
	in->process.death = death;
}

struct input *snapshot_take(const struct run_end *end, const struct run_source *source,
			    bool all_threads)
{
	struct input *in = input_new("run");
	u64 trace_size = add_thread(in, source, end->thread, end->cause);

	if (!trace_size)
		input_note(in, "no_trace", "thread %u has no trace: %s", end->thread->task.pid,
			   end->thread->ring.trace ?
			   "another perf session may have had the hardware" :
			   "it could not be given a buffer");
	if (all_threads)
		add_other_threads(in, source, end);
	space_add_code(in, end->process, end->stopped);
	input_finish(in);
	if (end->cause)
		add_death(in, end, trace_size);
	return in;
}
