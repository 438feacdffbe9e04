// SPDX-License-Identifier: GPL-2.0
/* paths FIRST COUNT BYTES: for each seed, draw a path and its trace, and require the path back. */
#include <stdio.h>

#include "lib/source/scan.h"
#include "lib/x86/opcode.h"
#include "paths.h"
#include "scoped.h"
#include "writer.h"

struct events {
	struct flow_event *at;
	size_t nr;
	struct flow_totals totals;
};

static u64 seed;

#define require(condition, fmt, ...) do {						\
	if (!(condition)) {								\
		fprintf(stderr, "seed %" PRIu64 ": " fmt "\n", seed, ##__VA_ARGS__);	\
		exit(1);								\
	}										\
} while (0)

static void decode(struct events *all, struct decoder *decoder, const struct trace *trace,
		   struct flow_options options)
{
	struct flow *flow = flow_open(decoder, &trace->stream, &options);
	const struct flow_event *events;
	size_t nr;

	while ((nr = flow_read(flow, &events)))
		for (size_t i = 0; i < nr; i++)
			*array_add(all->at, all->nr) = events[i];
	all->totals = *flow_totals(flow);
	flow_close(flow);
}

static const struct step *check_run(struct decoder *decoder, const struct flow_event *run,
				    const struct step *step, const struct step *end)
{
	unsigned int bits = run->flags & FLOW_CODE32 ? 32 : run->flags & FLOW_CODE16 ? 16 : 64;
	u64 ip = run->run.start, period = CTC_TICKS << MTC_FREQ;

	for (u32 i = 0; i < run->insns; i++, step++) {
		struct op op;
		u8 code[15];

		require(step < end && step->addr == ip,
			"decoded %" PRIx64 " for %" PRIx64 ", %zu before the end",
			ip, step < end ? step->addr : 0, end - step);
		op_decode(&op, code, decoder_read(decoder, run, ip, code, sizeof(code)), ip, bits);
		ip += op.size;
	}
	require(ip == run->from + run->size, "the run at %" PRIx64 " ends wrongly", run->run.start);

	/* The CYCs are noise, yet a branch that wrote a packet is dated within its MTC period. */
	if (run->kind == FLOW_TAKEN || run->kind == FLOW_RETURN)
		require(run->tsc - step[-1].tsc / period * period <= period,
			"time %" PRIu64 " for %" PRIu64, run->tsc, step[-1].tsc);
	return step;
}

static void check_path(struct decoder *decoder, const struct trace *trace, const struct events *all)
{
	const struct step *step = trace->steps, *end = step + trace->nr_steps;
	bool in_gap = false;

	for (const struct flow_event *event = all->at; event < all->at + all->nr; event++) {
		if (event->kind == FLOW_GAP) {
			enum gap_cause cause = event->gap.cause;

			require((cause == GAP_OVERFLOW || cause == GAP_GUEST) &&
				(in_gap || (step < end && !step->addr)), "%s at offset %" PRIu64,
				gap_cause_name(cause), event->gap.offset);
			while (step < end && !step->addr)
				step++;
			in_gap = true;
		} else if (event->insns) {
			step = check_run(decoder, event, step, end);
			in_gap = false;
		}
	}
	require(step == end, "%zu steps are missing", end - step);
}

/* Calls alone must be the same calls, with the same instructions between them. */
static void check_calls(const struct events *blocks, const struct events *calls)
{
	size_t next = 0;
	u64 behind = 0;

	for (size_t i = 0; i < blocks->nr; i++) {
		const struct flow_event *event = &blocks->at[i], *call;

		behind += event->insns;
		if (event->kind <= FLOW_JUMP && !(event->flags & FLOW_INDIRECT))
			continue;
		do {
			require(next < calls->nr, "calls are missing");
			call = &calls->at[next++];
			behind -= call->insns;
		} while (call->kind == FLOW_RUN);
		require(!behind && call->kind == event->kind && call->from == event->from &&
			call->to == event->to && call->tsc == event->tsc, "call %zu differs", next);
	}
	require(!memcmp(&blocks->totals, &calls->totals, sizeof(calls->totals)), "totals differ");
}

static void check_packets(const struct trace *trace, const u64 *counts)
{
	for (int type = 0; type < NR_PACKET_TYPES; type++)
		require(counts[type] == trace->packets[type], "%" PRIu64 " %s packets for %" PRIu64,
			counts[type], packet_name(type), trace->packets[type]);
}

static void check(struct decoder *decoder, const struct trace *trace)
{
	struct events blocks = {}, calls = {}, gaps = {}, threaded = {}, pieces = {};
	u64 scanned[NR_PACKET_TYPES] = {}, decoded[NR_PACKET_TYPES] = {};
	u64 by_threads[NR_PACKET_TYPES] = {}, size = trace->stream.size;

	scan_count(&trace->stream, 3, scanned);
	check_packets(trace, scanned);
	decode(&blocks, decoder, trace, (struct flow_options){ FLOW_BLOCKS });
	check_path(decoder, trace, &blocks);
	decode(&calls, decoder, trace, (struct flow_options){ FLOW_CALLS });
	check_calls(&blocks, &calls);
	decode(&gaps, decoder, trace, (struct flow_options){ FLOW_GAPS, .packets = decoded });
	check_packets(trace, decoded);
	require(!memcmp(&blocks.totals, &gaps.totals, sizeof(gaps.totals)), "totals differ");

	decode(&threaded, decoder, trace,
	       (struct flow_options){ FLOW_CALLS, .threads = 3, .packets = by_threads });
	check_packets(trace, by_threads);
	require(threaded.nr == calls.nr &&
		!memcmp(threaded.at, calls.at, calls.nr * sizeof(*calls.at)), "threads differ");

	for (u64 begin = 0, end; begin < size; begin = end) {
		end = chunk_after(&trace->stream, begin);
		require(chunk_before(&trace->stream, end) == begin, "chunks differ backwards");
		decode(&pieces, decoder, trace,
		       (struct flow_options){ FLOW_BLOCKS, begin, end, begin });
	}
	check_path(decoder, trace, &pieces);

	free(blocks.at);
	free(calls.at);
	free(gaps.at);
	free(threaded.at);
	free(pieces.at);
}

static int run_test(int argc, char **argv)
{
	static struct program program, initial;
	u64 first, count, size, steps = 0;

	if (argc != 4)
		return 2;
	first = atoll(argv[1]);
	count = atoll(argv[2]);
	size = atoll(argv[3]);
	for (seed = first; seed < first + count; seed++) {
		struct code_source code = { .read = program_read, .initial = seed & 1 };
		struct decoder *decoder;
		struct trace trace;

		random_state = seed;
		program_draw(&program);
		initial = program;
		trace_draw(&trace, &program, size);
		code.ctx = code.initial ? &initial : &program;
		code.changes = trace.changes;
		code.nr_changes = trace.nr_changes;
		decoder = decoder_new(&code, NULL, NULL);
		check(decoder, &trace);
		steps += trace.nr_steps;
		decoder_free(decoder);
		trace_free(&trace);
	}
	printf("%" PRIu64 "\n", steps);
	return 0;
}

int main(int argc, char **argv)
{
	return run_in_scope(run_test, argc, argv);
}
