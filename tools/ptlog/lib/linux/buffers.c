// SPDX-License-Identifier: GPL-2.0
/* Which buffers a failure has: the rings or their copies, and those of perf. */
#include "lib/linux/aux.h"
#include "lib/linux/read.h"
#include "lib/linux/ring.h"

static struct pt_config config_of(const struct input *in, const struct ptlog_cpu *cpu,
				  const struct ptlog_buffer *buffer)
{
	struct pt_config config = {
		.tsc_ctc_num = in->clock.tsc_art_numerator,
		.tsc_ctc_den = in->clock.tsc_art_denominator,
		.nonturbo_ratio = in->clock.max_nonturbo_ratio,
		.tsc_near = in->cause ? in->cause->tsc : in->status.armed_tsc,
	};

	config_set_cpu(&config, cpu->signature);
	if (buffer->kind != PTLOG_BUFFER_PERF_BTS) {
		config.ctl = buffer->ctl;
		memcpy(config.ranges, buffer->ranges, sizeof(config.ranges));
	}
	return config;
}

/* @room is the memory that no buffer has claimed yet. */
static bool claim_buffer(struct input *in, size_t cpu, const struct ptlog_buffer *buffer, u64 *room)
{
	if (!buffer->kind || buffer->kind > PTLOG_BUFFER_PERF_BTS || !buffer->size)
		return false;
	if (buffer->size > min_t(u64, *room, MAX_STREAM_BYTES) || buffer->head > buffer->size) {
		input_note(in, "damaged", "the record of CPU %zu has an impossible buffer", cpu);
		return false;
	}
	*room -= buffer->size;
	return true;
}

static struct input_stream *add_buffer(struct input *in, size_t cpu,
				       const struct ptlog_buffer *buffer, u64 *room)
{
	struct input_stream *stream;

	if (!claim_buffer(in, cpu, buffer, room))
		return NULL;
	stream = input_add_stream(in, &(struct pt_stream){
		.format = buffer->kind == PTLOG_BUFFER_PERF_BTS ? STREAM_BTS : STREAM_PT,
		.cpu = cpu,
		.config = config_of(in, &in->cpus[cpu], buffer),
	});
	stream->buffer = *buffer;
	stream->origin->load = ring_load;
	stream->origin->from_image = true;
	return stream;
}

static struct tsc_offsets offsets_of(const struct ptlog_cpu *cpu)
{
	return (struct tsc_offsets){ .newest = cpu->clock_offset, .marked = cpu->clock_marks };
}

static void add_ring(struct input *in, size_t cpu, u64 *room)
{
	struct input_stream *stream = add_buffer(in, cpu, &in->cpus[cpu].recorder, room);

	if (!stream || stream->buffer.kind != PTLOG_BUFFER_RECORDER)
		return;
	stream->origin->offsets = offsets_of(&in->cpus[cpu]);
	excerpts_read(in, stream, &in->cpus[cpu], UINT64_MAX, room);
	returns_read(in, stream, &in->cpus[cpu]);
}

/* The ring may still reach further back than its copy, or be all that there is of that time. */
static void add_copy(struct input *in, size_t cpu, u64 *room)
{
	const struct ptlog_cpu *live = &in->failures->parked.cpus[cpu];
	u64 tsc = in->cause ? in->cause->tsc : 0;
	struct ptlog_cpu *row = &in->cpus[cpu];
	bool copied = row->recorder.kind;
	struct input_stream *stream;

	if (!copied && (!tsc || !row->signature))
		return;
	stream = add_buffer(in, cpu, copied ? &row->recorder : &live->recorder, room);
	if (!stream || stream->buffer.kind != PTLOG_BUFFER_RECORDER)
		return;
	stream->origin->offsets = offsets_of(copied ? row : live);
	if (!copied) {
		stream->origin->until = tsc;
		row->store = live->store;
	} else if (live->recorder.kind == PTLOG_BUFFER_RECORDER &&
		   claim_buffer(in, cpu, &live->recorder, room)) {
		stream->origin->ring = live->recorder;
		stream->origin->ring_offsets = offsets_of(live);
	}
	excerpts_read(in, stream, row, UINT64_MAX, room);
	excerpts_read(in, stream, live, tsc, room);
	returns_read(in, stream, row);
}

static void add_perf_buffer(struct input *in, size_t cpu, const struct ptlog_buffer *buffer,
			    struct aux_area *area, u64 *room)
{
	struct input_stream *stream = add_buffer(in, cpu, buffer, room);

	if (!stream)
		return;
	stream->origin->offsets = aux_area_offsets(in, area, buffer);
	if (!area)
		return;
	aux_area_truncations(in, area, stream);
	area->taken = true;
}

void buffers_add(struct input *in, bool live)
{
	/* perf's buffers are described at the fatal freeze, which goes with an adopted copy. */
	const struct ptlog_cpu *perf = failure_is_adopted(in->failure) ? in->failures->parked.cpus :
									 in->cpus;
	u64 room = in->image->end;
	struct aux_list list = { };
	struct ptlog_buffer buffer;

	/* Those of a running kernel are perf's to read, and go on changing. */
	if (!live && !in->previous_boot &&
	    (!failure_is_copy(in->failure) || failure_is_adopted(in->failure)))
		aux_list_read(&list, in);
	for (size_t i = 0; i < in->nr_cpus; i++) {
		(failure_is_copy(in->failure) ? add_copy : add_ring)(in, i, &room);
		if (!in->previous_boot)
			add_perf_buffer(in, i, &perf[i].perf, aux_list_find(&list, &perf[i].perf),
					&room);
	}
	for (size_t i = 0; i < list.nr; i++) {
		struct aux_area *area = &list.areas[i];

		if (!area->taken && aux_area_describe(in, perf, area, &buffer))
			add_perf_buffer(in, area->row.cpu, &buffer, area, &room);
	}
	free(list.areas);
}
