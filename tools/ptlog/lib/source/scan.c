// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/source/chunk.h"
#include "lib/source/errata.h"
#include "lib/source/psb.h"
#include "lib/source/scan.h"
#include "lib/source/zeros.h"

void scan_init(struct scan *scan, const struct pt_stream *stream, u64 begin, u64 end)
{
	*scan = (struct scan){
		.stream = stream,
		.in.pos = stream->data + begin,
		.in.end = stream->data + begin,
		.in.errata = errata_of(&stream->config),
		.end = end,
		.breaks_from = begin ? begin + 1 : 0,
		.started = begin,
	};
	clock_init(&scan->clock, &stream->config);
}

enum gap_cause scan_lead(const struct pt_stream *stream, u64 *end)
{
	u64 piece_end = stream_piece_end(stream, 0), psb = stream_find_psb(stream, 0, piece_end);
	u64 zeros = 0;

	*end = zeros_find(stream, 0, psb);
	if (stream->wrapped)
		return GAP_WRAP;
	while (zeros < psb && !stream->data[zeros])
		zeros++;
	/* Tools that copy a ring oldest byte first put its unused part before the first PSB. */
	if (zeros == psb && psb < piece_end)
		*end = psb;
	return zeros < *end ? GAP_NO_SYNC : GAP_NONE;
}

static u64 next_stop(const struct scan *scan, u64 offset)
{
	return stream_next_stop(scan->stream, offset, scan->breaks_from);
}

static bool give_gap(struct scan *scan, struct scan_item *item, enum gap_cause cause, u64 end)
{
	scan->in.pos = scan->stream->data + end;
	scan->in.end = scan->in.pos;
	item->cause = cause;
	item->size = end - item->offset;
	item->tsc = scan->clock.now;
	return true;
}

static bool ends_at_zeros(const struct scan *scan)
{
	return stream_stops_at_zeros(scan->stream, scan->in.end - scan->stream->data,
				     scan->breaks_from);
}

static bool give_zeros(struct scan *scan, struct scan_item *item)
{
	return give_gap(scan, item, GAP_ZEROS,
			stream_find_psb(scan->stream, scan->in.end - scan->stream->data,
					stream_piece_end(scan->stream, scan->breaks_from)));
}

/* Give the gap for the break at @offset, with any packet that it cuts. False if there is none. */
static bool give_break(struct scan *scan, struct scan_item *item, u64 offset)
{
	const struct stream_break *brk = stream_break_from(scan->stream, scan->breaks_from);

	if (!brk || brk->offset > offset)
		return false;
	scan->breaks_from = brk->offset + 1;
	return give_gap(scan, item, brk->cause ?: GAP_CORRUPT,
			next_stop(scan, max(offset, stream_break_end(scan->stream, brk))));
}

bool scan_next(struct scan *scan, struct scan_item *item)
{
	const struct pt_stream *stream = scan->stream;

	item->offset = scan->in.pos - stream->data;
	if (!scan->started) {
		u64 first;
		enum gap_cause cause = scan_lead(stream, &first);

		scan->started = true;
		if (cause)
			return give_gap(scan, item, cause, first);
		scan->in.end = stream->data + first;
	}
	if (scan->in.pos == scan->in.end) {
		if (give_break(scan, item, item->offset))
			return true;
		if (item->offset >= scan->end)
			return false;
		if (ends_at_zeros(scan))
			return give_zeros(scan, item);
		scan->in.end = stream->data + next_stop(scan, item->offset + 1);
	}
	if (!packet_next(&scan->in, &item->packet)) {
		u64 end = scan->in.end - stream->data;

		if (item->packet.type == PACKET_CUT && ends_at_zeros(scan))
			return give_zeros(scan, item);
		if (item->packet.type == PACKET_CUT && give_break(scan, item, end))
			return true;
		return give_gap(scan, item, GAP_CORRUPT, end);
	}

	if (item->packet.type == PACKET_PSB && psb_is_of_guest(scan->in)) {
		scan->clock.guest = true;
	} else if (item->packet.type == PACKET_PSB) {
		/* Start afresh, so that a packet has the same time wherever the pass began. */
		clock_init(&scan->clock, &stream->config);
		scan->clock.floor = chunk_time(stream, item->offset);
		scan->clock.now = scan->clock.floor;
	}
	clock_update(&scan->clock, &item->packet);
	item->cause = GAP_NONE;
	item->size = item->packet.size;
	item->tsc = scan->clock.now;
	return true;
}
