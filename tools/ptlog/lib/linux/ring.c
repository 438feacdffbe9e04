// SPDX-License-Identifier: GPL-2.0
/* From a trace buffer in memory to its bytes in order, oldest first. */
#include <search.h>
#include <stdio.h>

#include "lib/linux/ring.h"
#include "lib/source/chunk.h"

#define TOPA_END		(1ULL << 0)
#define TOPA_SIZE(entry)	(PAGE_BYTES << ((entry) >> 6 & 0xf))
#define TOPA_BASE(entry)	((entry) & (PHYS_LIMIT - PAGE_BYTES))
#define FIRST_BYTES		(8 * PAGE_BYTES)

/* @size bytes at @offset of the buffer are at @phys. */
struct region {
	u64 offset;
	u64 size;
	u64 phys;
};

struct ring {
	struct input *in;
	struct input_stream *stream;
	struct region *regions;
	size_t nr_regions;
	char what[32];
	bool noted;
};

static void note_loss(struct ring *ring)
{
	if (!ring->noted)
		input_note_failure(ring->in);
	ring->noted = true;
}

static int by_address(const void *a, const void *b)
{
	return compare_u64((uintptr_t)a, (uintptr_t)b);
}

static void leave(void *key)
{
}

/* False if @table was met before, in a chain that closes before the buffer is complete. */
static bool visit(void **tables, u64 table)
{
	void *key = (void *)(uintptr_t)table;

	return !tfind(key, tables, by_address) && tsearch(key, tables, by_address);
}

static int walk_topa(struct ring *ring, void **tables)
{
	const struct ptlog_buffer *buffer = &ring->stream->buffer;
	struct image *image = ring->in->image;
	u64 at = buffer->base_phys, offset = 0, entry;

	visit(tables, at);
	while (offset < buffer->size) {
		if (!image_get(image, at, &entry, sizeof(entry)))
			return image_fail(image, ring->what);
		entry &= ~ring->in->kernel.page_table_mask;
		if (!entry || (entry & TOPA_END && !visit(tables, TOPA_BASE(entry))))
			return fail("damaged", "the tables that lead to %s were overwritten",
				    ring->what);
		if (entry & TOPA_END) {
			at = TOPA_BASE(entry);
			continue;
		}
		*array_add(ring->regions, ring->nr_regions) =
			(struct region){ offset, TOPA_SIZE(entry), TOPA_BASE(entry) };
		offset += TOPA_SIZE(entry);
		at += sizeof(entry);
	}
	return 0;
}

static void find_regions(struct ring *ring)
{
	const struct ptlog_buffer *buffer = &ring->stream->buffer;
	void *tables = NULL;

	if (buffer->layout != PTLOG_LAYOUT_TOPA)
		*array_add(ring->regions, ring->nr_regions) =
			(struct region){ .size = buffer->size, .phys = buffer->base_phys };
	else if (walk_topa(ring, &tables))
		note_loss(ring);
	tdestroy(tables, leave);
}

static void read_span(struct ring *ring, u64 phys, u64 size, u64 to)
{
	struct image *image = ring->in->image;
	u8 *memory = ring->stream->origin->memory;

	for (u64 done = 0; done < size;) {
		u64 lost;

		done += image_read(image, phys + done, memory + to + done, size - done);
		if (done == size)
			break;
		if (!ring->noted)
			image_fail(image, ring->what);
		note_loss(ring);
		lost = min(size - done, PAGE_BYTES - (phys + done) % PAGE_BYTES);
		stream_add_break(ring->stream, to + done, lost, GAP_MISSING_PAGE);
		done += lost;
	}
}

/* Copy the buffer's bytes from @start up to @end into the stream, at @to. */
static void read_part(struct ring *ring, u64 start, u64 end, u64 to)
{
	for (size_t i = 0; i < ring->nr_regions && start < end; i++) {
		const struct region *region = &ring->regions[i];
		u64 skip = start - region->offset, size;

		if (skip >= region->size)
			continue;
		size = min(end - start, region->size - skip);
		read_span(ring, region->phys + skip, size, to);
		start += size;
		to += size;
	}
	if (start < end)
		stream_add_break(ring->stream, to, end - start, GAP_MISSING_PAGE);
}

/* The @valid bytes from @oldest on, going round. */
static void read_round(struct ring *ring, u64 oldest, u64 valid)
{
	struct input_stream *stream = ring->stream;
	u64 first = min_t(u64, valid, stream->buffer.size - oldest);

	zfree(stream->origin->memory);
	stream->origin->memory = xcalloc(valid, 1);
	stream->pt.data = stream->origin->memory;
	stream->pt.size = valid;
	stream->pt.nr_breaks = 0;
	read_part(ring, oldest, oldest + first, 0);
	read_part(ring, 0, valid - first, first);
}

static void read_running(struct ring *ring)
{
	struct input_stream *stream = ring->stream;
	u64 size = stream->buffer.size;
	struct ring_order order;

	read_round(ring, 0, size);
	ring_order(&order, stream->pt.data, size, stream->buffer.ctl);
	if (stream->buffer.flags & PTLOG_BUFFER_F_ONCE && order.wrapped)
		order = (struct ring_order){ .valid = size };
	stream->origin->unsure = order.unsure;
	order.valid -= min(stream->origin->overrun, order.valid);
	if (order.oldest || order.valid != size)
		read_round(ring, order.oldest, order.valid);
	stream->pt.wrapped = order.wrapped;
}

/* perf's buffers start out as zeros, and perf does not know how far it has got in them. */
static u64 never_written(const struct pt_stream *pt)
{
	u64 zeros = 0, end = pt->nr_breaks ? pt->breaks[0].offset : pt->size;

	while (zeros < end && !pt->data[zeros])
		zeros++;
	return pt->format == STREAM_BTS ? zeros - zeros % BTS_RECORD_SIZE : zeros;
}

static u64 oldest_byte(const struct ptlog_buffer *buffer)
{
	return (buffer->head + buffer->size - min(buffer->valid, buffer->size)) % buffer->size;
}

static int by_offset(const void *left, const void *right)
{
	const struct stream_break *a = left, *b = right;

	return compare_u64(a->offset, b->offset);
}

static void add_truncations(struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;
	const struct pt_stream *pt = &stream->pt;

	for (size_t i = 0; i < origin->nr_truncations; i++) {
		u64 offset = pt->size - origin->truncations[i];

		if (origin->truncations[i] >= pt->size || stream_skip_break(pt, offset) > offset)
			continue;
		stream_add_break(stream, offset, 0, GAP_TRUNCATED);
		array_sort(origin->breaks, pt->nr_breaks, sizeof(*origin->breaks), by_offset);
	}
}

static void read_stopped(struct ring *ring)
{
	struct input_stream *stream = ring->stream;
	const struct ptlog_buffer *buffer = &stream->buffer;
	u64 unused;

	read_round(ring, oldest_byte(buffer), min(buffer->valid, buffer->size));
	stream->pt.wrapped = buffer->flags & PTLOG_BUFFER_F_WRAPPED;
	if (buffer->kind == PTLOG_BUFFER_RECORDER)
		return;

	unused = never_written(&stream->pt);
	stream->pt.data += unused;
	stream->pt.size -= unused;
	for (size_t i = 0; i < stream->pt.nr_breaks; i++)
		stream->origin->breaks[i].offset -= unused;
	if (unused >= PAGE_BYTES)
		stream->pt.wrapped = false;
	add_truncations(stream);
}

void ring_read(struct input *in, struct input_stream *stream)
{
	struct ring ring = { .in = in, .stream = stream };

	snprintf(ring.what, sizeof(ring.what), "the trace of CPU %d", stream->pt.cpu);
	find_regions(&ring);
	if (stream->buffer.flags & PTLOG_BUFFER_F_STOPPED || stream->pt.format == STREAM_BTS)
		read_stopped(&ring);
	else
		read_running(&ring);
	steps_undo(&stream->pt, &stream->origin->offsets);
	free(ring.regions);
}

void ring_load(struct input *in, struct input_stream *stream)
{
	ring_read(in, stream);
	splice_older(in, stream);
}

u64 ring_first_time(struct input *in, const struct input_stream *stream)
{
	const struct ptlog_buffer *buffer = &stream->buffer;
	struct stream_origin origin = { };
	struct input_stream start = { .pt = stream->pt, .buffer = *buffer, .origin = &origin };
	struct ring ring = { .in = in, .stream = &start, .noted = true };
	u64 tsc;

	if (stream->origin->memory)
		return chunk_time(&stream->pt, 0);
	/* Their offset is in a mark, which may be anywhere. */
	if (!(buffer->flags & PTLOG_BUFFER_F_STOPPED) ||
	    tsc_offsets_matter(&stream->origin->offsets))
		return 0;
	find_regions(&ring);
	read_round(&ring, oldest_byte(buffer),
		   min_t(u64, min(buffer->valid, buffer->size), FIRST_BYTES));
	tsc = chunk_time(&start.pt, 0);
	free(ring.regions);
	free(origin.memory);
	free(origin.breaks);
	return tsc;
}

static void lower_first_time(struct input *in, void *ctx)
{
	u64 *tsc = ctx;

	for (size_t i = 0; i < in->nr_streams && *tsc; i++) {
		struct input_stream *stream = &in->streams[i];

		if (stream->nr_excerpts || stream->origin->ring.kind) {
			*tsc = min(*tsc, chunk_time(input_stream_get(in, stream), 0));
			input_stream_put(in, stream);
		} else {
			*tsc = min(*tsc, ring_first_time(in, stream));
		}
	}
}

u64 input_first_time(struct input *in)
{
	u64 tsc = UINT64_MAX;

	failures_visit(in, lower_first_time, &tsc);
	return tsc;
}
