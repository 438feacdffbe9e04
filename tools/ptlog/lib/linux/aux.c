// SPDX-License-Identifier: GPL-2.0
/* The kernel's list of perf's AUX areas, which has those of events that are scheduled out too. */
#include "lib/linux/aux.h"

#define MAX_AREAS	4096

static bool read_area(struct input *in, u64 phys, struct aux_area *area)
{
	struct image *image = in->image;
	struct ptlog_aux *row = &area->row;

	if (!image_get(image, phys, row, sizeof(*row)))
		image_fail(image, "the list of perf's buffers");
	else if (row->magic != PTLOG_AUX_MAGIC || !row->lap ||
		 row->buffer.kind <= PTLOG_BUFFER_RECORDER)
		fail("damaged", "the list of perf's buffers was overwritten");
	else if (!image_get(image, row->head_phys, &area->head, sizeof(area->head)) ||
		 !image_get(image, row->room_phys, &area->room, sizeof(area->room)))
		image_fail(image, "the list of perf's buffers");
	else
		return true;
	input_note_failure(in);
	return false;
}

void aux_list_read(struct aux_list *list, struct input *in)
{
	struct aux_area area = { };

	for (u64 phys = in->status.aux_phys; phys && read_area(in, phys, &area);
	     phys = area.row.next_phys) {
		if (aux_list_find(list, &area.row.buffer)) {
			input_note(in, "damaged", "the list of perf's buffers was overwritten");
			return;
		}
		if (list->nr == MAX_AREAS) {
			input_note(in, "too_many", "only the first %d buffers of perf are read",
				   MAX_AREAS);
			return;
		}
		*array_add(list->areas, list->nr) = area;
	}
}

struct aux_area *aux_list_find(const struct aux_list *list, const struct ptlog_buffer *buffer)
{
	for (size_t i = 0; i < list->nr; i++) {
		if (list->areas[i].row.buffer.base_phys == buffer->base_phys)
			return &list->areas[i];
	}
	return NULL;
}

static bool was_scheduled_in(const struct aux_area *area)
{
	return area->row.buffer.flags & PTLOG_BUFFER_F_STOPPED;
}

/*
 * An area also has room just before its event starts, and if it is scheduled in
 * while the oops prints. A frozen CPU has written nothing to it then.
 */
static bool may_be_running(const struct aux_area *area, const struct ptlog_cpu *cpu)
{
	return area->room &&
	       (!(cpu->flags & PTLOG_CPU_F_FATAL) || cpu->flags & PTLOG_CPU_F_AUX_LOST);
}

bool aux_area_describe(struct input *in, const struct ptlog_cpu *cpus, const struct aux_area *area,
		       struct ptlog_buffer *buffer)
{
	*buffer = area->row.buffer;
	if (area->row.cpu >= in->nr_cpus)
		return false;
	if (was_scheduled_in(area))
		return true;
	if (may_be_running(area, &cpus[area->row.cpu])) {
		input_note(in, "not_frozen",
			   "no freeze has noted where a buffer of perf on CPU %u ends, so it is left out",
			   area->row.cpu);
		return false;
	}
	/* What was never written is zeros, and is left out as it is read. */
	buffer->flags = PTLOG_BUFFER_F_STOPPED | PTLOG_BUFFER_F_WRAPPED | PTLOG_BUFFER_F_IDLE;
	buffer->head = min(area->head % area->row.lap, buffer->size);
	buffer->valid = buffer->size;
	return true;
}

void aux_area_truncations(struct input *in, const struct aux_area *area,
			  struct input_stream *stream)
{
	const struct ptlog_aux *row = &area->row;
	size_t nr = min_t(u32, row->nr_truncations, PTLOG_AUX_TRUNCATIONS);
	u64 head = was_scheduled_in(area) ? row->frozen_head : area->head;
	struct stream_origin *origin = stream->origin;

	/* A whole lap since the last start ends where it began. */
	for (size_t i = 0; i < nr; i++) {
		if (row->truncations[i] - head == row->lap)
			head += row->lap;
	}
	origin->truncations = arena_copy(&in->arena, row->truncations, sizeof(row->truncations));
	for (size_t i = 0; i < nr; i++) {
		u64 back = head - row->truncations[i];

		if (back >= row->lap)
			continue;
		/* BTS leaves the last few bytes of each lap unused. */
		if (back > head % row->lap)
			back -= row->lap - stream->buffer.size;
		origin->truncations[origin->nr_truncations++] = back;
	}
}

/* 0 if the step is known to have been overwritten. */
static u64 bytes_since_step(const struct aux_area *area, const struct ptlog_buffer *buffer)
{
	const struct ptlog_aux *row = &area->row;

	if (area->head > row->step_head && area->head - row->step_head >= row->lap)
		return 0;
	return (buffer->head + row->lap - row->step_head % row->lap) % row->lap;
}

struct tsc_offsets aux_area_offsets(const struct input *in, const struct aux_area *area,
				    const struct ptlog_buffer *buffer)
{
	const struct ptlog_aux *row = area ? &area->row : NULL;

	if (!row || !row->clock_steps)
		return (struct tsc_offsets){
			.newest = in->status.clock_offset,
			.unmarked = !row && in->status.clock_offset,
		};
	if (area->head == row->step_head && !was_scheduled_in(area))
		return (struct tsc_offsets){ .newest = row->step_offset, .unmarked = true };
	return (struct tsc_offsets){
		.newest = in->status.clock_offset,
		.earlier = row->step_offset,
		.since_step = bytes_since_step(area, buffer),
		.has_earlier = true,
		.unmarked = true,
	};
}
