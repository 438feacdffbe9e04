// SPDX-License-Identifier: GPL-2.0
/* The streams of an input, and what is known of each besides its bytes. */
#include <malloc.h>
#include <sys/mman.h>

#include "lib/input/fill.h"

/* malloc() would keep the hole that such a stream leaves, and put the next one beside it. */
#define LARGE_STREAM	(4 << 20)

struct input_stream *input_add_stream(struct input *in, const struct pt_stream *stream)
{
	struct stream_origin *origin = arena_alloc(&in->arena, sizeof(*origin));
	struct input_stream *added = array_add(in->streams, in->nr_streams);

	added->pt = *stream;
	added->origin = origin;
	if (!stream->config.ctl || stream->config.ctl & PT_CTL_USER ||
	    stream->format == STREAM_BTS)
		in->program.traces_user = true;
	return added;
}

void stream_add_break(struct input_stream *stream, u64 offset, u64 size, enum gap_cause cause)
{
	struct stream_origin *origin = stream->origin;
	struct stream_break *last = stream->pt.nr_breaks ?
				    &origin->breaks[stream->pt.nr_breaks - 1] : NULL;

	if (last && last->cause == cause && last->offset + last->size == offset)
		last->size += size;
	else
		*array_add(origin->breaks, stream->pt.nr_breaks) =
			(struct stream_break){ offset, size, cause };
	stream->pt.breaks = origin->breaks;
}

struct task_switch *stream_add_switch(struct input_stream *stream, u64 tsc,
				      const struct ptlog_task *prev, const struct ptlog_task *next)
{
	struct task_switch *added;

	if (stream->nr_switches && tsc < stream->switches[stream->nr_switches - 1].tsc)
		return NULL;
	added = array_add(stream->origin->switches, stream->nr_switches);
	*added = (struct task_switch){ .tsc = tsc, .prev = *prev, .next = *next };
	sanitize(added->prev.comm);
	sanitize(added->next.comm);
	stream->switches = stream->origin->switches;
	return added;
}

void stream_add_excerpt(struct input_stream *stream, const struct ptlog_excerpt *excerpt)
{
	struct ptlog_excerpt *added;

	if (!excerpt->kind || excerpt->kind > PTLOG_EXCERPT_SLEEP ||
	    stream->nr_excerpts >= 2 * MAX_EXCERPTS)
		return;
	added = array_add(stream->origin->excerpts, stream->nr_excerpts);
	*added = *excerpt;
	sanitize(added->task.comm);
	stream->excerpts = stream->origin->excerpts;
}

void stream_add_return(struct input_stream *stream, u64 addr)
{
	if (stream->nr_returns >= PTLOG_STACK_SIZE / sizeof(addr))
		return;
	*array_add(stream->origin->returns, stream->nr_returns) = addr;
	stream->returns = stream->origin->returns;
}

struct stream_pause *stream_open_pause(const struct input_stream *stream)
{
	size_t nr = stream->pt.nr_pauses;

	return nr && !stream->origin->pauses[nr - 1].end ? &stream->origin->pauses[nr - 1] : NULL;
}

size_t input_running_streams(const struct input *in)
{
	size_t nr = 0;

	for (size_t i = 0; i < in->nr_streams; i++)
		nr += !stream_is_idle(&in->streams[i]);
	return nr;
}

u64 stream_stall_time(const struct input_stream *stream)
{
	u64 tsc = 0;

	for (size_t i = 0; i < stream->nr_excerpts; i++) {
		if (stream->excerpts[i].kind != PTLOG_EXCERPT_SLEEP)
			tsc = max_t(u64, tsc, stream->excerpts[i].since_tsc ?: 1);
	}
	return tsc;
}

const struct ptlog_task *input_task_at(const struct input *in, const struct input_stream *stream,
				       u64 tsc)
{
	size_t past = partition_point(i, stream->nr_switches, stream->switches[i].tsc <= tsc);
	size_t cpu = stream->pt.cpu;

	if (past)
		return &stream->switches[past - 1].next;
	if (stream->nr_switches)
		return &stream->switches[0].prev;
	if (cpu < in->nr_cpus && in->cpus[cpu].flags & PTLOG_CPU_F_ANSWERED &&
	    tsc >= in->cpus[cpu].freeze_tsc)
		return &in->cpus[cpu].freeze_task;
	return NULL;
}

bool stream_is_in_dump(const struct input_stream *stream)
{
	return stream->origin->from_image && !stream->origin->pinned;
}

void stream_unload(struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	if (!stream_is_in_dump(stream))
		return;
	free(origin->memory);
	free(origin->switches);
	origin->memory = NULL;
	origin->switches = NULL;
	stream->pt.data = NULL;
	stream->pt.nr_pauses = 0;
	stream->switches = NULL;
	stream->nr_switches = 0;
}

void stream_free(struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	if (origin->mapped)
		munmap((void *)stream->pt.data, stream->pt.size);
	free(origin->memory);
	free(origin->breaks);
	free(origin->pauses);
	free(origin->switches);
	free(origin->excerpts);
	free(origin->returns);
	free(origin->pieces);
}

const struct pt_stream *input_stream_get(struct input *in, struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	scope_lock(&in->program.lock);
	stream->users++;
	if (origin->load && !origin->memory)
		origin->load(in, stream);
	scope_unlock(&in->program.lock);
	return &stream->pt;
}

void input_stream_put(struct input *in, struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	scope_lock(&in->program.lock);
	if (!--stream->users && origin->load && !origin->pinned) {
		free(origin->memory);
		origin->memory = NULL;
		stream->pt.data = NULL;
		if (stream->pt.size >= LARGE_STREAM)
			malloc_trim(0);
	}
	scope_unlock(&in->program.lock);
}

static int by_cpu(const void *left, const void *right)
{
	const struct input_stream *a = left, *b = right;

	return compare_u64(a->pt.cpu, b->pt.cpu) ?: stream_is_idle(a) - stream_is_idle(b) ?:
	       compare_u64(a->buffer.kind, b->buffer.kind) ?:
	       compare_u64(a->buffer.base_phys, b->buffer.base_phys);
}

void keep_streams(struct input *in, bool (*wanted)(const struct input_stream *, const void *),
		  const void *arg)
{
	size_t kept = 0;

	for (size_t i = 0; i < in->nr_streams; i++) {
		if (wanted(&in->streams[i], arg))
			in->streams[kept++] = in->streams[i];
		else
			stream_free(&in->streams[i]);
	}
	in->nr_streams = kept;
	array_sort(in->streams, kept, sizeof(*in->streams), by_cpu);
}
