// SPDX-License-Identifier: GPL-2.0
/* The recorder at work, on one CPU. */
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#include "cli/check/check.h"
#include "lib/base/out.h"
#include "lib/base/parse.h"
#include "lib/input/input.h"
#include "lib/linux/control.h"
#include "lib/linux/function_names.h"
#include "lib/session/session.h"

#define LOAD_CALLS	1000
#define LOAD_ROUNDS	7
#define ADDRESS_RANGES	(0xffffULL << 32)	/* in IA32_RTIT_CTL */

/* Two system calls that nothing else is likely to make. */
static const struct { long number; enum function_class function; } ways[] = {
	{ SYS_sched_get_priority_min, FN_SELFCHECK_LEFT },
	{ SYS_sched_get_priority_max, FN_SELFCHECK_RIGHT },
};

static char chosen_cpu[FORMAT_MAX];

static void stop_recorder(void)
{
	control_set_state("off");
}

/* A signal waits for the end, which is seconds away, so that the recorder is turned off again. */
static int start_recorder(void)
{
	sigset_t all;

	if (control_set_state("arm"))
		return -1;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	atexit(stop_recorder);
	return 0;
}

static bool move_to(int cpu)
{
	cpu_set_t *set = CPU_ALLOC(MAX_CPUS);
	size_t size = CPU_ALLOC_SIZE(MAX_CPUS);
	bool moved;

	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	moved = !sched_setaffinity(0, size, set);
	CPU_FREE(set);
	return moved;
}

static void choose_cpu(struct finding *finding, const struct input *in, bool started)
{
	const char *cause = "off";
	char size[FORMAT_MAX];

	for (size_t i = 0; i < in->nr_streams; i++) {
		const struct input_stream *stream = &in->streams[i];
		u32 stop = in->cpus[stream->pt.cpu].stop_cause;

		if (stream->buffer.flags & PTLOG_BUFFER_F_ONCE ||
		    stream->buffer.ctl & ADDRESS_RANGES)
			return conclude(finding, VERDICT_WARNING,
					"to check it, run 'ptlog arm' in ring mode with no ranges",
					"the recorder records only once, or only some addresses; this check does not change that");
		cause = ptlog_stop_name(stop);
		if (stop || !move_to(stream->pt.cpu))
			continue;
		*put_dec(chosen_cpu, stream->pt.cpu, 0) = '\0';
		return conclude(finding, VERDICT_OK,
				started ?
				"boot with early_pt, so that it is on when a crash comes" : NULL,
				"%s on %zu CPUs, with rings of %s",
				started ? "off, and started for this check" : "recording",
				in->nr_streams, format_size(size, stream->buffer.size));
	}
	conclude(finding, VERDICT_FAILED, "'ptlog status' names the remedy",
		 "no CPU that this process may use is recording (%s)", cause);
}

void check_recorder(struct finding *finding)
{
	const struct input_spec spec = { .failure = FAILURE_RINGS, .state_only = true };
	char *state = control_read("state");
	bool off = state && !strcmp(state, "off");
	struct input *in = NULL;

	if (state && !strcmp(state, "frozen")) {
		conclude(finding, VERDICT_WARNING,
			 "keep its trace with 'ptlog save --rearm -o FILE', then check again",
			 "the recorder is frozen; this check does not change that");
	} else {
		if (state && !(off && start_recorder()))
			in = input_open(&spec);
		if (in)
			choose_cpu(finding, in, off);
		else
			conclude_failure(finding);
	}
	if (in)
		input_close(in);
	free(state);
}

struct input *check_read_trace(struct finding *finding, bool with_code)
{
	struct input *in = input_open(&(struct input_spec){ .cpus = chosen_cpu,
							    .failure = FAILURE_RINGS,
							    .state_only = !with_code });

	if (in && in->nr_streams)
		return in;
	if (in) {
		input_close(in);
		fail("not_recording", "the recorder was turned off meanwhile");
	}
	conclude_failure(finding);
	return NULL;
}

void check_kernel_trace(struct finding *finding)
{
	bool settled = false;

	for (int try = 0; try < PATH_TRIES && !settled; try++) {
		const struct pt_stream *stream;
		struct path path = { };
		u64 start = __rdtsc();
		struct input *in;

		for (unsigned int step = 0; step < PATH_STEPS; step++)
			syscall(ways[path_way(step)].number, SCHED_OTHER);
		in = check_read_trace(finding, true);
		if (!in)
			return;

		for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
			const char *name = function_name(ways[way].function);
			const struct symbol *entry =
				symbols_named(&in->program.symbols, name, NULL);

			path.entries[way] = entry ? entry->addr : 0;
		}
		stream = input_stream_get(in, in->streams);
		start += in->status.clock_offset;
		path_follow(&path, &in->program.code, stream, chunk_at_time(stream, start));
		settled = path_judge(&path, finding);
		input_close(in);
	}
}

/* Path lookups keep the CPU in the kernel, and are rich in branches. */
u64 check_make_load(int calls)
{
	u64 start = __rdtsc();
	struct stat st;

	for (int i = 0; i < calls; i++)
		stat("/sys/kernel", &st);
	return __rdtsc() - start;
}

void check_overhead(struct finding *finding)
{
	u64 recording = UINT64_MAX, paused = UINT64_MAX;

	for (int round = 0; round < LOAD_ROUNDS; round++) {
		int hold;

		recording = min(recording, check_make_load(LOAD_CALLS));
		hold = control_hold();
		if (hold < 0)
			return conclude_failure(finding);
		paused = min(paused, check_make_load(LOAD_CALLS));
		close(hold);
	}
	finding->unit = "percent";
	finding->value = 100.0 * recording / paused - 100;
	conclude(finding, VERDICT_OK, NULL, "%+.1f%% on a loop of system calls, best of %d",
		 finding->value, LOAD_ROUNDS);
}

void check_ring_span(struct finding *finding)
{
	u64 start = __rdtsc(), end = start + check_make_load(LOAD_CALLS), first, last, ticks;
	struct input *in = check_read_trace(finding, false);
	const struct pt_stream *stream;
	char span[FORMAT_MAX];

	if (!in)
		return;
	stream = input_stream_get(in, in->streams);
	first = chunk_after(stream, chunk_at_time(stream, start + in->status.clock_offset));
	last = chunk_at_time(stream, end + in->status.clock_offset);
	ticks = chunk_time(stream, last) - chunk_time(stream, first);
	if (first < last && (s64)ticks > 0 && in->clock.tsc_khz) {
		finding->unit = "span_ns";
		finding->value = input_ns(in, ticks) * in->streams->buffer.size / (last - first);
		conclude(finding, VERDICT_OK, NULL, "a ring holds %s of that loop",
			 format_duration(span, finding->value));
	} else {
		conclude(finding, VERDICT_WARNING,
			 "a larger early_pt_buf_len= holds a longer trace",
			 "the ring has too few time stamps to tell");
	}
	input_close(in);
}
