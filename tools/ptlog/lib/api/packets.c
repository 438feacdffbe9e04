// SPDX-License-Identifier: GPL-2.0
/* The iterator over packets. */
#include "lib/api/api.h"
#include "lib/source/scan.h"

/**
 * struct ptlog_packets - a pass over one stream
 * @iterator: its head
 * @scan: its place
 * @progress_due: the offset at which to call progress() next
 * @item: the latest packet
 */
struct ptlog_packets {
	struct iterator iterator;
	struct scan scan;
	u64 progress_due;
	struct ptlog_packet item;
};

static int start_packets(void *arg)
{
	struct ptlog_packets *packets = arg;
	const struct pt_stream *pt = iterator_get_stream(&packets->iterator);

	if (!pt)
		return -1;
	if (pt->format == STREAM_BTS) {
		fail("unsupported", "a stream of BTS records has no packets");
		return remedy("read its branches");
	}
	scan_init(&packets->scan, pt, 0, pt->size);
	return 0;
}

static int next_packet(void *arg)
{
	struct ptlog_packets *packets = arg;
	u64 size = packets->scan.stream->size;
	struct scan_item item;

	if (!size || !scan_next(&packets->scan, &item)) {
		progress_end();
		return 0;
	}
	if (item.offset >= packets->progress_due) {
		packets->progress_due = item.offset + CHUNK_SIZE;
		progress("reading", item.offset, size);
	}
	packets->item = (struct ptlog_packet){
		.name = item.cause ? "gap" : packet_name(item.packet.type),
		.gap = item.cause ? gap_cause_name(item.cause) : NULL,
		.tsc = item.tsc,
		.offset = item.offset,
		.size = item.size,
		.payload = item.cause ? 0 : item.packet.payload,
	};
	return 1;
}

static const struct iterator_type packets_type = {
	.size = sizeof(struct ptlog_packets),
	.start = start_packets,
	.next = next_packet,
};

struct ptlog_packets *ptlog_packets_open(struct ptlog_input *input, size_t stream,
					 struct ptlog_error *error)
{
	return iterator_open(input, &packets_type, stream, error);
}

int ptlog_packets_next(struct ptlog_packets *packets, const struct ptlog_packet **packet,
		       struct ptlog_error *error)
{
	*packet = &packets->item;
	return iterator_next(&packets->iterator, error);
}

void ptlog_packets_close(struct ptlog_packets *packets)
{
	iterator_close((struct iterator *)packets);
}
