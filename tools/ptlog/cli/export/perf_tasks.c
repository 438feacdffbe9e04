// SPDX-License-Identifier: GPL-2.0
/* The records that tell perf which task ran, and by what name. */
#include "cli/export/perf.h"

/* The ids come first in a &struct sample_id, in the order that the bodies have them. */
#define IDS_SIZE	(2 * sizeof(u32))

static void put_name(const struct perf_export *export, const struct ptlog_task *who, int cpu,
		     u64 tsc)
{
	struct sample_id id = perf_sample_id(export, who, cpu, tsc);

	if (who && who->pid)
		perf_put_record(export->out, (struct perf_event_header){ .type = PERF_RECORD_COMM },
				&id, IDS_SIZE, who->comm, &id);
}

static void put_switch(const struct perf_export *export, const struct ptlog_task *prev,
		       const struct ptlog_task *next, int cpu, u64 tsc)
{
	struct perf_event_header header = { .type = PERF_RECORD_SWITCH_CPU_WIDE };
	struct sample_id out = perf_sample_id(export, prev, cpu, tsc);
	struct sample_id in = perf_sample_id(export, next, cpu, tsc);

	put_name(export, next, cpu, tsc);
	header.misc = PERF_RECORD_MISC_SWITCH_OUT;
	perf_put_record(export->out, header, &in, IDS_SIZE, NULL, &out);
	header.misc = 0;
	perf_put_record(export->out, header, &out, IDS_SIZE, NULL, &in);
}

/*
 * The task that ran before switch @index, or after the last. Nothing dates an
 * exec, so it has the name under which it left, as in ptlog's own listings.
 */
static const struct ptlog_task *task_before(const struct input *in,
					    const struct input_stream *stream, size_t index)
{
	const struct ptlog_task *came = index ? &stream->switches[index - 1].next : NULL;
	const struct ptlog_cpu *cpu = &in->cpus[stream->pt.cpu];
	const struct ptlog_task *left = NULL;

	if (index < stream->nr_switches)
		left = &stream->switches[index].prev;
	else if (cpu->flags & PTLOG_CPU_F_ANSWERED && stream->buffer.kind == PTLOG_BUFFER_RECORDER)
		left = &cpu->freeze_task;
	return left && (!came || came->pid == left->pid) ? left : came;
}

static void put_first_task(const struct perf_export *export, const struct input_stream *stream,
			   const struct ptlog_task *first, u64 begin)
{
	const struct ptlog_store *journal = &export->in->cpus[stream->pt.cpu].store;
	bool lost = journal->lost && journal->lost_tsc >= begin;
	int cpu = stream->pt.cpu;
	struct sample_id id = perf_sample_id(export, lost ? NULL : first, cpu, export->start - 1);

	put_name(export, first, cpu, lost ? 0 : export->start - 1);
	perf_put_record(export->out, (struct perf_event_header){ .type = PERF_RECORD_ITRACE_START },
			&id, IDS_SIZE, NULL, &id);
	if (lost)
		put_switch(export, NULL, first, cpu, journal->lost_tsc);
}

static void put_cpu_tasks(const struct perf_export *export, const struct input_stream *stream,
			  u64 begin)
{
	const struct pt_stream *pt = &stream->pt;
	size_t i = 0;

	while (i < stream->nr_switches && stream->switches[i].tsc <= begin)
		i++;
	put_first_task(export, stream, task_before(export->in, stream, i), begin);
	for (; i < stream->nr_switches; i++) {
		const struct task_switch *change = &stream->switches[i];
		const struct ptlog_task *next = task_before(export->in, stream, i + 1);

		if (strcmp(next->comm, change->next.comm))
			put_name(export, &change->next, pt->cpu, change->tsc);
		put_switch(export, &change->prev, next, pt->cpu, change->tsc);
	}
	/* No switch is journalled while perf has the unit, and its buffer may be exported too. */
	for (i = 0; i < pt->nr_pauses; i++) {
		if (pt->pauses[i].cause == GAP_PERF)
			put_switch(export, NULL, NULL, pt->cpu, pt->pauses[i].begin);
	}
}

void perf_put_tasks(const struct perf_export *export, const struct input_stream *stream, u64 begin)
{
	if (!export->in->has_kernel)
		put_name(export, stream_thread(stream), -1, 0);
	else if (stream == export->in->streams || stream[-1].pt.cpu != stream->pt.cpu)
		put_cpu_tasks(export, stream, begin);
}
