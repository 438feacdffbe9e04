// SPDX-License-Identifier: GPL-2.0
/*
 * Converts a buffer's TSC packets to the time scale of the journal, when the buffer is
 * read. So the decoder, saved traces and exports do not have to know of steps.
 */
#include <linux/ptlog.h>

#include "lib/base/base.h"
#include "lib/source/scan.h"
#include "lib/source/tsc_steps.h"

#define TSC_BYTES	7
#define TSC_MASK	((1ULL << 8 * TSC_BYTES) - 1)
/* A thread that changes CPUs may see the TSC go back a little, and no sleep is so short. */
#define STEP_MIN	(1 << 20)

#define MARK_SIZE		sizeof(struct ptlog_clock_mark)
#define MARK_FIELD(mark, name)	\
	load_le((mark) + offsetof(struct ptlog_clock_mark, name.payload), sizeof(u64))

static const u8 mnt[] = PTLOG_MNT_HEADER;

static bool is_mark(const u8 *at)
{
	return (u32)MARK_FIELD(at, id) == PTLOG_MARK_MAGIC &&
	       !memcmp(at + offsetof(struct ptlog_clock_mark, offset), mnt, sizeof(mnt)) &&
	       !memcmp(at + offsetof(struct ptlog_clock_mark, end), mnt, sizeof(mnt));
}

const u8 *mark_find(const u8 *from, const u8 *end)
{
	for (; from < end && (from = memmem(from, end - from, mnt, sizeof(mnt))); from++) {
		if ((size_t)(end - from) >= MARK_SIZE && is_mark(from))
			return from;
	}
	return end;
}

const u8 *mark_find_newest(const u8 *from, const u8 *end)
{
	const u8 *newest = NULL;

	for (; (from = mark_find(from, end)) < end; from += MARK_SIZE) {
		if (!newest || MARK_FIELD(from, id) > MARK_FIELD(newest, id))
			newest = from;
	}
	return newest;
}

u64 mark_end(const u8 *mark)
{
	return MARK_FIELD(mark, end) & TSC_MASK;
}

/**
 * struct pending - the TSC packets that still lack their offset
 * @packets: their addresses, oldest first
 * @nr: the number of packets
 * @stepped: the index of the first packet after the last step back, or 0
 * @earlier: the index of the first packet after the step before that, or 0
 * @last: the host's latest TSC
 */
struct pending {
	u8 **packets;
	size_t nr;
	size_t stepped;
	size_t earlier;
	u64 last;
};

static void add_offset(u8 *packet, u64 offset)
{
	u64 tsc = load_le(packet + 1, TSC_BYTES) + offset;

	for (int i = 0; i < TSC_BYTES; i++)
		packet[1 + i] = tsc >> 8 * i;
}

static void apply_offsets(struct pending *pending, const struct tsc_offsets *offsets)
{
	for (size_t i = 0; i < pending->nr; i++) {
		if (i >= pending->stepped)
			add_offset(pending->packets[i], offsets->newest);
		else if (i >= pending->earlier && offsets->has_earlier)
			add_offset(pending->packets[i], offsets->earlier);
		else
			memset(pending->packets[i], 0, 1 + TSC_BYTES);
	}
	free(pending->packets);
	*pending = (struct pending){ };
}

static void note_time(struct pending *pending, u64 tsc)
{
	if (tsc + STEP_MIN < pending->last) {
		pending->earlier = pending->stepped;
		pending->stepped = pending->nr;
	}
	pending->last = tsc;
}

/*
 * The last step was at @place. If a perf event was idle until the TSC had caught up again,
 * its packets show no step back there. Returns whether that is the case.
 */
static bool note_unseen_step(struct pending *pending, const u8 *place)
{
	size_t index = pending->stepped;

	while (index < pending->nr && pending->packets[index] < place)
		index++;
	if (index == pending->stepped)
		return false;
	pending->earlier = pending->stepped;
	pending->stepped = index;
	return true;
}

/* Apply the offset of @mark to the packets before it, and erase it. Returns the next mark. */
static u8 *pass_mark(struct pending *pending, u8 *mark, const u8 *end)
{
	apply_offsets(pending, &(struct tsc_offsets){ .newest = MARK_FIELD(mark, offset) });
	memset(mark, 0, MARK_SIZE);
	return (u8 *)mark_find(mark, end);
}

void steps_undo(const struct pt_stream *pt, const struct tsc_offsets *offsets)
{
	/* A page that is missing from the dump may have had a mark. */
	bool unmarked = offsets->unmarked || pt->nr_breaks;
	u8 *data = (u8 *)pt->data, *end = data + pt->size, *mark;
	struct tsc_offsets last = *offsets;
	struct pending pending = { };
	struct scan_item item;
	struct scan scan;

	if (pt->format != STREAM_PT || !pt->size || !tsc_offsets_matter(offsets))
		return;

	mark = offsets->marked ? (u8 *)mark_find(data, end) : end;
	scan_init(&scan, pt, 0, pt->size);
	while (scan_next(&scan, &item)) {
		if (item.cause || item.packet.type != PACKET_TSC)
			continue;
		while (mark < data + item.offset)
			mark = pass_mark(&pending, mark, end);
		if (unmarked && !scan.clock.guest)
			note_time(&pending, item.packet.payload);
		*array_add(pending.packets, pending.nr) = data + item.offset;
	}
	while (mark < end)
		mark = pass_mark(&pending, mark, end);
	/* If the ring has wrapped, the packets before that place may be from a later lap. */
	if (last.since_step && last.since_step < pt->size &&
	    note_unseen_step(&pending, end - last.since_step) && pt->wrapped)
		last.has_earlier = false;
	apply_offsets(&pending, &last);
}
