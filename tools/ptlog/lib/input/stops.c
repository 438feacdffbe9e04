// SPDX-License-Identifier: GPL-2.0
/* When and why the recorder was not writing. */
#include "lib/input/fill.h"

enum gap_cause gap_of_stop(u32 cause)
{
	switch (cause) {
	case PTLOG_STOP_PERF_PT:
		return GAP_PERF;
	case PTLOG_STOP_PERF_BTS:
	case PTLOG_STOP_LBR:
		return GAP_LBR_BTS;
	case PTLOG_STOP_VMX:
		return GAP_VMX;
	case PTLOG_STOP_REPORT:
		return GAP_REPORT;
	case PTLOG_STOP_GUEST:
		return GAP_GUEST;
	default:
		return GAP_STOPPED;
	}
}

bool input_is_frozen(const struct input *in)
{
	return in->cause || failure_is_copy(in->failure) || in->status.state == PTLOG_STATE_FROZEN;
}

/* A freeze asks each CPU that is online. */
bool input_cpu_is_offline(const struct input *in, size_t cpu)
{
	const struct ptlog_cpu *row = cpu < in->nr_cpus ? &in->cpus[cpu] : NULL;

	if (!row || !row->signature || row->flags & PTLOG_CPU_F_ASKED)
		return false;
	return row->stop_cause == PTLOG_STOP_OFFLINE || (in->cause && row->stop_cause);
}

enum ptlog_stop_cause input_early_stop(const struct input *in, const struct input_stream *stream)
{
	const struct stream_pause *pause = stream_open_pause(stream);
	size_t cpu = stream->pt.cpu;
	u32 last = cpu < in->nr_cpus ? in->cpus[cpu].stop_cause : PTLOG_STOP_NONE;

	if (stream->buffer.kind != PTLOG_BUFFER_RECORDER)
		return stream_is_idle(stream) ? PTLOG_STOP_OFF : PTLOG_STOP_NONE;
	if (input_cpu_is_offline(in, cpu))
		return PTLOG_STOP_OFFLINE;
	if (stream->buffer.flags & PTLOG_BUFFER_F_FULL)
		return PTLOG_STOP_FULL;
	if (last == PTLOG_STOP_ERROR ||
	    (gap_of_stop(last) != GAP_STOPPED && last != PTLOG_STOP_REPORT))
		return last;

	/* A freeze overwrites the cause in the CPU's record, so only its store still has it. */
	switch (pause ? pause->cause : GAP_NONE) {
	case GAP_PERF:
		return PTLOG_STOP_PERF_PT;
	case GAP_LBR_BTS:
		return PTLOG_STOP_LBR;
	case GAP_VMX:
		return PTLOG_STOP_VMX;
	case GAP_REPORT:
		return PTLOG_STOP_REPORT;
	case GAP_GUEST:
		return PTLOG_STOP_GUEST;
	case GAP_STOPPED:
		/* With no freeze, it is a reader or a shutdown that has stopped all CPUs alike. */
		return input_is_frozen(in) ? PTLOG_STOP_HOLD : PTLOG_STOP_NONE;
	default:
		return PTLOG_STOP_NONE;
	}
}

static const struct stream_pause *pause_at(const struct pt_stream *pt, u64 tsc)
{
	size_t begun = partition_point(i, pt->nr_pauses, pt->pauses[i].begin <= tsc);

	if (!begun || (pt->pauses[begun - 1].end && pt->pauses[begun - 1].end < tsc))
		return NULL;
	return &pt->pauses[begun - 1];
}

const struct ptlog_task *input_borrower(const struct input *in, size_t cpu, u64 tsc)
{
	const struct ptlog_task *borrower = NULL;

	if (tsc == UINT64_MAX && cpu < in->nr_cpus && ptlog_stop_is_loan(in->cpus[cpu].stop_cause))
		borrower = &in->cpus[cpu].borrower;
	for (size_t i = 0; i < in->nr_streams && !borrower; i++) {
		const struct pt_stream *pt = &in->streams[i].pt;
		const struct stream_pause *pause = pt->cpu == (int)cpu ? pause_at(pt, tsc) : NULL;

		borrower = pause ? &pause->borrower : NULL;
	}
	return borrower && borrower->pid ? borrower : NULL;
}

const struct off_reason *off_reason(u32 why)
{
	static const struct off_reason reasons[] = {
		[PTLOG_OFF_NOT_ASKED] = {
			"not_recording", "the recorder was not started",
			"boot with early_pt, or start it with 'ptlog arm'",
		},
		[PTLOG_OFF_NO_PT] = {
			"no_pt", "the CPU has no Intel PT",
			"the recorder needs bare-metal Intel, Broadwell or later; most virtual machines hide PT",
		},
		[PTLOG_OFF_NO_MEMORY] = {
			"not_recording", "the recorder got no memory",
			"boot with a smaller early_pt_buf_len=",
		},
		[PTLOG_OFF_BAD_OPTION] = {
			"not_recording", "the recorder refused a boot option",
			"see the kernel's log for which",
		},
		[PTLOG_OFF_LOCKDOWN] = {
			"lockdown", "lockdown=confidentiality forbids the recorder",
			"boot with lockdown=integrity, under which it works",
		},
		[PTLOG_OFF_KDUMP] = {
			"not_recording", "a crash kernel does not record",
			"give /proc/vmcore as the input",
		},
	};

	return &reasons[why < ARRAY_SIZE(reasons) ? why : PTLOG_OFF_NOT_ASKED];
}

int fail_no_trace(const struct input *in)
{
	const struct off_reason *off = off_reason(in->status.why_off);
	const char *name = in->name ?: "the running kernel";

	if (in->status.state != PTLOG_STATE_OFF)
		return fail("no_trace", "%s has no trace: its buffers are empty or unusable", name);
	fail(off->code, "%s has no trace: %s", name, off->why);
	return remedy("%s", off->remedy);
}
