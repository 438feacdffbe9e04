// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU that hung or triple-faulted never said where it was writing, so its
 * ring has to tell. Until it wraps, the ring ends in poison. After that:
 *
 *	  newest PSB      last MTC in step   head       oldest PSB
 *	... |=====================|??????????|???????????|======== ...
 *
 * Old packets can pass for new ones. The head lies after the last timing packet
 * that continues those before it, and before the first that does not.
 *
 * The TSC packets are still bare here. A guest's, and those on the far side of a
 * mark, cannot be compared with the others.
 */
#include "lib/input/store.h"
#include "lib/source/chunk.h"
#include "lib/source/psb.h"
#include "lib/source/tsc_steps.h"

#define POISON_RUN	16
#define LOOK_BEYOND	4096ULL
#define TSC_STEP_MAX	(1ULL << 38)

/* The TSC in the PSB+ at @psb; 0 if it has none, is not whole, or is a guest's. */
static u64 time_of(const u8 *psb, const u8 *end)
{
	struct packet_reader reader = { .pos = psb + PSB_SIZE, .end = end };
	struct packet packet;
	u64 tsc = 0;

	if (psb_is_of_guest(reader))
		return 0;
	while (packet_next(&reader, &packet) && packet.type != PACKET_PSB &&
	       (packet.type < PACKET_TNT8 || packet.type > PACKET_TIP_PGD)) {
		if (packet.type == PACKET_PSBEND)
			return tsc;
		if (packet.type == PACKET_TSC)
			tsc = packet.payload;
	}
	return 0;
}

/* The last packet may itself end in bytes that look like poison. */
static u64 written_end(const u8 *ring, u64 size)
{
	struct packet_reader reader = { .end = ring + size };
	const u8 *end = ring + size;
	struct packet packet;

	while (end > ring && end[-1] == PTLOG_POISON)
		end--;
	for (const u8 *psb = psb_find(ring, end); psb < end; psb = psb_find(psb + PSB_SIZE, end))
		reader.pos = psb;
	while (reader.pos && reader.pos < end && packet_next(&reader, &packet))
		;
	return (reader.pos > end ? reader.pos : end) - ring;
}

/**
 * struct witness - a walk from the newest PSB on
 * @sure: all before this offset is new
 * @old: the first offset that is known to be old, or 0
 * @timed: @sure, going by TSC packets alone
 * @tsc: the last TSC that went forward
 * @step_max: a TSC that is so much further on is an old one
 * @guest: a virtual machine runs
 * @mtc_period: how many low bits of the crystal clock an MTC leaves out
 * @mtc: the last MTC, or what the last TMA implies for it
 * @mtc_mask: the bits of @mtc that are known
 */
struct witness {
	u64 sure;
	u64 old;
	u64 timed;
	u64 tsc;
	u64 step_max;
	bool guest;
	unsigned int mtc_period;
	u8 mtc;
	u8 mtc_mask;
};

/* Returns false once nothing more can be learnt. @limit is the offset of the oldest PSB. */
static bool hear(struct witness *witness, const struct packet *packet, u64 end, u64 limit)
{
	u64 start = end - packet->size;

	if (packet->type == PACKET_PIP)
		witness->guest = packet->payload & PIP_NON_ROOT;
	if (witness->guest && packet->type != PACKET_MTC)
		return true;

	if (packet->type == PACKET_TSC && end <= limit &&
	    (!witness->tsc || packet->payload - witness->tsc < witness->step_max)) {
		*witness = (struct witness){ .sure = start, .timed = start, .tsc = packet->payload,
					     .step_max = witness->step_max,
					     .mtc_period = witness->mtc_period };
	} else if (packet->type == PACKET_TSC && end <= limit) {
		witness->old = witness->old ?: start;
	} else if (packet->type == PACKET_TMA && end <= limit && !witness->mtc_mask) {
		witness->mtc = TMA_CTC(packet->payload) >> witness->mtc_period;
		witness->mtc_mask = UINT16_MAX >> witness->mtc_period;
	} else if (packet->type == PACKET_MTC && !witness->old) {
		if (!witness->mtc_mask)
			return true;
		/* Once in 256 times, the old MTCs continue the new. Then they prove nothing. */
		if ((packet->payload - witness->mtc - 1) & witness->mtc_mask)
			witness->old = start;
		else
			witness->sure = end > limit ? witness->timed : start;
		witness->mtc = packet->payload;
		witness->mtc_mask = UINT8_MAX;
		return end <= limit;
	}
	return true;
}

static void find_head(struct ring_order *order, const u8 *ring, u64 size, u64 newest,
		      struct witness witness)
{
	u64 limit = (order->oldest + size - newest - 1) % size + 1;
	u64 length = min_t(u64, limit + LOOK_BEYOND, size), first = min(length, size - newest);
	struct packet_reader reader;
	struct packet packet;
	u8 *copy = xmalloc(length);

	memcpy(copy, ring + newest, first);
	memcpy(copy + first, ring, length - first);
	reader = (struct packet_reader){ .pos = copy, .end = copy + length };
	while (packet_next(&reader, &packet) && hear(&witness, &packet, reader.pos - copy, limit))
		;
	order->unsure = min_t(u64, witness.old ?: (u64)(reader.pos - copy), limit) - witness.sure;
	order->valid = size - limit + witness.sure + order->unsure;
	if (limit == size)
		order->oldest = newest;
	free(copy);
}

static const u8 *find_latest(const u8 *ring, const u8 *end)
{
	const u8 *newest = NULL;
	u64 latest = 0;

	for (const u8 *psb = psb_find(ring, end); psb < end; psb = psb_find(psb + PSB_SIZE, end)) {
		u64 tsc = time_of(psb, end);

		if (tsc && tsc >= latest) {
			latest = tsc;
			newest = psb;
		}
	}
	return newest;
}

/**
 * struct leap - the largest break in a series of times
 * @psb: the latest of the series, or NULL
 * @tsc: its time
 * @before: the PSB before the break, or NULL
 * @ticks: how far the time leaps forward there; UINT64_MAX if it goes back
 */
struct leap {
	const u8 *psb;
	u64 tsc;
	const u8 *before;
	u64 ticks;
};

static void leap_to(struct leap *leap, const u8 *psb, u64 tsc)
{
	u64 ticks = tsc < leap->tsc ? UINT64_MAX : tsc - leap->tsc;

	if (!tsc)
		return;
	if (leap->psb && (!leap->before || ticks > leap->ticks)) {
		leap->before = leap->psb;
		leap->ticks = ticks;
	}
	leap->psb = psb;
	leap->tsc = tsc;
}

static void leap_through(struct leap *leap, const u8 *from, const u8 *to)
{
	for (const u8 *psb = psb_find(from, to); psb < to; psb = psb_find(psb + PSB_SIZE, to))
		leap_to(leap, psb, time_of(psb, to));
}

/*
 * The head lies between the newest mark and the next, going round. The times
 * rise from the one up to the head, and from the head up to the other's end.
 * If they do not step back at the head, they leap by most of an uptime.
 */
static struct leap find_leap(const u8 *ring, const u8 *end, const u8 *mark)
{
	const u8 *next = mark_find(mark + 1, end);
	struct leap leap = { };

	leap_through(&leap, mark, next);
	if (next == end) {
		next = mark_find(ring, end);
		leap_through(&leap, ring, next);
	}
	leap_to(&leap, NULL, mark_end(next));
	return leap;
}

static const u8 *find_timed(const u8 *from, const u8 *end)
{
	const u8 *psb = psb_find(from, end);

	while (psb < end && !time_of(psb, end))
		psb = psb_find(psb + PSB_SIZE, end);
	return psb;
}

/*
 * One that is cut off, by the head or the end of the ring, may be newer still,
 * and so may any number of a guest's.
 */
static const u8 *find_oldest(const u8 *ring, const u8 *end, const u8 *newest)
{
	const u8 *psb = find_timed(newest + PSB_SIZE, end);

	if (psb == end)
		psb = find_timed(ring, end);
	return psb < end ? psb : newest;
}

void ring_order(struct ring_order *order, const u8 *ring, u64 size, u64 ctl)
{
	struct witness witness = { .step_max = TSC_STEP_MAX, .mtc_period = PT_CTL_MTC_FREQ(ctl) };
	const u8 *end = ring + size, *newest, *mark;
	u64 poison = 0;

	while (poison < min_t(u64, size, POISON_RUN) && *(end - 1 - poison) == PTLOG_POISON)
		poison++;
	*order = (struct ring_order){ .valid = size, .wrapped = poison < POISON_RUN };
	if (!order->wrapped) {
		order->valid = written_end(ring, size);
		return;
	}

	mark = mark_find_newest(ring, end);
	if (mark) {
		struct leap leap = find_leap(ring, end, mark);

		newest = leap.before;
		witness.step_max = min(witness.step_max, leap.ticks / 2);
	} else {
		newest = find_latest(ring, end);
	}
	if (!newest)
		return;
	order->oldest = find_oldest(ring, end, newest) - ring;
	find_head(order, ring, size, newest - ring, witness);
}
