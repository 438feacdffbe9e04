// SPDX-License-Identifier: GPL-2.0
/*
 * Puts older trace in front of a ring or a copy: the excerpts of its CPU and,
 * for a copy, what the ring itself still has of the time before.
 *
 *	excerpt   |==A==|==B==|=C..
 *	excerpt                        ..=|==F==|==G==|=H..
 *	ring                                    ..=G==|==H==|==I==
 *	result    |==A==|==B==|=C  gap    |==F==|==G==|==H==|==I==
 *
 * All are cut into segments at their PSBs. No two PSBs of a CPU have the same
 * TSC, so that tells which segments are the same, and which follow each other.
 *
 * A gap holds an OVF packet and padding, for the sake of other decoders, which
 * get the bytes without the breaks.
 */
#include "lib/linux/ring.h"
#include "lib/source/chunk.h"
#include "lib/source/scan.h"

static const u8 overflow[] = { 0x02, 0xf3 };

/**
 * struct segment - the bytes from a PSB up to the next
 * @tsc: the time of that PSB
 * @next_tsc: that of the next, or 0 if the bytes end before it
 * @data: the bytes
 * @size: the length of @data
 */
struct segment {
	u64 tsc;
	u64 next_tsc;
	const u8 *data;
	u64 size;
};

/* Bytes of the same CPU as another stream's, with a life of their own. */
struct part {
	struct input_stream stream;
	struct stream_origin origin;
};

static void part_init(struct part *part, const struct input_stream *like,
		      const struct ptlog_buffer *buffer)
{
	*part = (struct part){ .stream = { .pt = like->pt, .buffer = *buffer } };
	part->stream.origin = &part->origin;
	part->stream.pt.size = 0;
	part->stream.pt.nr_breaks = 0;
}

static void part_free(struct part *part)
{
	free(part->origin.memory);
	free(part->origin.breaks);
}

/* The first PSB from @offset on that tells its time, or the stream's size and the time 0. */
static u64 find_dated(const struct pt_stream *pt, u64 offset, u64 *tsc)
{
	for (; (offset = stream_find_psb(pt, offset, pt->size)) < pt->size; offset += PSB_SIZE) {
		*tsc = chunk_time(pt, offset);
		if (*tsc)
			return offset;
	}
	*tsc = 0;
	return pt->size;
}

/* Keep the bytes before the first PSB from @limit on. Returns the time of that PSB, or 0. */
static u64 cut_at_time(struct input_stream *stream, u64 limit)
{
	struct pt_stream *pt = &stream->pt;
	u64 tsc, first = find_dated(pt, 0, &tsc), end = first;

	while (tsc && tsc < limit)
		end = find_dated(pt, end + PSB_SIZE, &tsc);
	stream_truncate(pt, end > first ? end : 0);
	return tsc;
}

/* Keep the packets before the first that tells a time from @limit on. */
static void cut_at_packet(struct input_stream *stream, u64 limit)
{
	struct pt_stream *pt = &stream->pt;
	struct scan_item item;
	struct scan scan;

	cut_at_time(stream, limit);
	scan_init(&scan, pt, chunk_before(pt, pt->size), pt->size);
	while (pt->size && scan_next(&scan, &item)) {
		if (item.tsc >= limit) {
			stream_truncate(pt, item.offset);
			return;
		}
	}
}

/* End @stream with a gap. Its memory has room for that. */
static void add_gap(struct input_stream *stream)
{
	memcpy(stream->origin->memory + stream->pt.size, overflow, sizeof(overflow));
	stream_add_break(stream, stream->pt.size, sizeof(overflow), GAP_OVERWRITTEN);
	stream->pt.size += sizeof(overflow);
}

/* The larger of the two grows, so that there is never a second copy of it. */
static u8 *join_bytes(struct input_stream *older, struct input_stream *stream, u64 skip)
{
	u64 size = older->pt.size, rest = stream->pt.size - skip;
	u8 *first = older->origin->memory, *second = stream->origin->memory;

	older->origin->memory = NULL;
	if (size >= rest) {
		first = xrealloc(first, size + rest, 1);
		memcpy(first + size, second + skip, rest);
		free(second);
		return first;
	}
	second = xrealloc(second, max(size, skip) + rest, 1);
	memmove(second + size, second + skip, rest);
	memcpy(second, first, size);
	free(first);
	return second;
}

/* If it is @seamless, @older ends with what @stream has before its first PSB, at @lead. */
static void prepend(struct input_stream *stream, struct part *part, u64 lead, bool seamless)
{
	struct input_stream *older = &part->stream;
	struct stream_origin *origin = stream->origin;
	u64 size = older->pt.size, skip = seamless ? lead : 0;

	if (size <= skip)
		return;
	if (!seamless) {
		part->origin.memory = xrealloc(part->origin.memory, size + sizeof(overflow), 1);
		add_gap(older);
		size = older->pt.size;
		memset(origin->memory, 0, lead);
		stream_add_break(older, size, lead, GAP_OVERWRITTEN);
	}
	for (size_t i = 0; i < stream->pt.nr_breaks; i++) {
		const struct stream_break *brk = &stream->pt.breaks[i];

		if (brk->offset >= lead)
			stream_add_break(older, brk->offset - skip + size, brk->size, brk->cause);
	}
	free(origin->breaks);
	origin->breaks = part->origin.breaks;
	part->origin.breaks = NULL;
	origin->memory = join_bytes(older, stream, skip);
	stream->pt.breaks = origin->breaks;
	stream->pt.nr_breaks = older->pt.nr_breaks;
	stream->pt.data = origin->memory;
	stream->pt.size += size - skip;
	stream->pt.wrapped = older->pt.wrapped;
	stream->spliced += size - skip;
}

static void splice_ring(struct input *in, struct input_stream *stream)
{
	u64 first, lead = find_dated(&stream->pt, 0, &first);
	struct part ring;

	part_init(&ring, stream, &stream->origin->ring);
	ring.origin.offsets = stream->origin->ring_offsets;
	if (ring_first_time(in, &ring.stream) >= first)
		return;
	ring_read(in, &ring.stream);
	prepend(stream, &ring, lead, cut_at_time(&ring.stream, first) == first);
	part_free(&ring);
}

static void read_excerpt(struct input *in, struct part *part, const struct input_stream *stream,
			 const struct ptlog_excerpt *excerpt)
{
	part_init(part, stream, &(struct ptlog_buffer){
		.kind = PTLOG_BUFFER_RECORDER,
		.layout = PTLOG_LAYOUT_CONTIGUOUS,
		.flags = PTLOG_BUFFER_F_STOPPED,
		.base_phys = excerpt->data_phys,
		.size = excerpt->size,
		.valid = excerpt->size,
	});
	part->origin.offsets.newest = excerpt->clock_offset;
	part->origin.offsets.marked = stream->origin->offsets.marked;
	ring_read(in, &part->stream);
}

/* How many of the @size bytes at @data are whole packets. */
static u64 whole_packets(const u8 *data, u64 size)
{
	struct packet_reader reader = { .pos = data, .end = data + size };
	const u8 *end = data;
	struct packet packet;

	while (packet_next(&reader, &packet))
		end = reader.pos;
	return end - data;
}

static void add_segments(struct segment **segments, size_t *nr, const struct pt_stream *pt,
			 u64 before)
{
	u64 tsc, next_tsc, next;

	for (u64 at = find_dated(pt, 0, &tsc); tsc; at = next, tsc = next_tsc) {
		u64 end = stream_piece_end(pt, at);

		next = find_dated(pt, at + PSB_SIZE, &next_tsc);
		/* Where the time steps back, newer trace ends somewhere in the midst of older. */
		if (tsc >= before || (next_tsc && next_tsc <= tsc))
			continue;
		*array_add(*segments, *nr) = (struct segment){
			.tsc = tsc,
			.next_tsc = next <= end ? next_tsc : 0,
			.data = pt->data + at,
			.size = next_tsc && next <= end ? next - at :
							  whole_packets(pt->data + at, end - at),
		};
	}
}

/* Of those with one time, the most complete comes first. */
static int by_time(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return compare_u64(a->tsc, b->tsc) ?: !a->next_tsc - !b->next_tsc ?:
	       compare_u64(b->size, a->size);
}

/* Returns the time of the PSB that follows the last byte of @joined, or 0. */
static u64 join_segments(struct input_stream *joined, struct segment *segments, size_t nr)
{
	const struct segment *last = NULL;
	u64 size = 0;

	array_sort(segments, nr, sizeof(*segments), by_time);
	for (size_t i = 0; i < nr; i++)
		size += segments[i].size + sizeof(overflow);
	joined->origin->memory = xmalloc(size + 1);
	joined->pt.wrapped = true;
	for (const struct segment *segment = segments; segment != segments + nr; segment++) {
		if (last && segment->tsc == last->tsc)
			continue;
		if (last && segment->tsc != last->next_tsc)
			add_gap(joined);
		memcpy(joined->origin->memory + joined->pt.size, segment->data, segment->size);
		joined->pt.size += segment->size;
		last = segment;
	}
	return last ? last->next_tsc : 0;
}

static void splice_excerpts(struct input *in, struct input_stream *stream)
{
	struct part *parts = xcalloc(stream->nr_excerpts, sizeof(*parts)), joined;
	u64 first, lead = find_dated(&stream->pt, 0, &first), next_tsc;
	struct segment *segments = NULL;
	size_t nr = 0;

	for (size_t i = 0; i < stream->nr_excerpts; i++) {
		read_excerpt(in, &parts[i], stream, &stream->excerpts[i]);
		add_segments(&segments, &nr, &parts[i].stream.pt, first);
	}
	part_init(&joined, stream, &stream->buffer);
	next_tsc = join_segments(&joined.stream, segments, nr);
	for (size_t i = 0; i < stream->nr_excerpts; i++)
		part_free(&parts[i]);
	free(parts);
	free(segments);
	prepend(stream, &joined, lead, next_tsc == first);
	part_free(&joined);
}

void splice_older(struct input *in, struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	stream->spliced = 0;
	if (origin->until) {
		cut_at_packet(stream, origin->until);
		origin->unsure = 0;
	}
	if (origin->ring.kind)
		splice_ring(in, stream);
	if (stream->nr_excerpts)
		splice_excerpts(in, stream);
}
