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
#include "lib/linux/ring.h"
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
 * struct head_search - a walk from the newest PSB on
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
struct head_search {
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
static bool take_packet(struct head_search *search, const struct packet *packet, u64 end, u64 limit)
{
	u64 start = end - packet->size;

	if (packet->type == PACKET_PIP)
		search->guest = packet->payload & PIP_NON_ROOT;
	if (search->guest && packet->type != PACKET_MTC)
		return true;

	if (packet->type == PACKET_TSC && end <= limit &&
	    (!search->tsc || packet->payload - search->tsc < search->step_max)) {
		*search = (struct head_search){
			.sure = start,
			.timed = start,
			.tsc = packet->payload,
			.step_max = search->step_max,
			.mtc_period = search->mtc_period,
		};
	} else if (packet->type == PACKET_TSC && end <= limit) {
		search->old = search->old ?: start;
	} else if (packet->type == PACKET_TMA && end <= limit && !search->mtc_mask) {
		search->mtc = TMA_CTC(packet->payload) >> search->mtc_period;
		search->mtc_mask = UINT16_MAX >> search->mtc_period;
	} else if (packet->type == PACKET_MTC && !search->old) {
		if (!search->mtc_mask)
			return true;
		/* Once in 256 times, the old MTCs continue the new. Then they prove nothing. */
		if ((packet->payload - search->mtc - 1) & search->mtc_mask)
			search->old = start;
		else
			search->sure = end > limit ? search->timed : start;
		search->mtc = packet->payload;
		search->mtc_mask = UINT8_MAX;
		return end <= limit;
	}
	return true;
}

static void find_head(struct ring_order *order, const u8 *ring, u64 size, u64 newest,
		      struct head_search search)
{
	u64 limit = (order->oldest + size - newest - 1) % size + 1;
	u64 length = min_t(u64, limit + LOOK_BEYOND, size), first = min(length, size - newest);
	struct packet_reader reader;
	struct packet packet;
	u8 *copy = xmalloc(length);

	memcpy(copy, ring + newest, first);
	memcpy(copy + first, ring, length - first);
	reader = (struct packet_reader){ .pos = copy, .end = copy + length };
	while (packet_next(&reader, &packet) &&
	       take_packet(&search, &packet, reader.pos - copy, limit))
		;
	order->unsure = min_t(u64, search.old ?: (u64)(reader.pos - copy), limit) - search.sure;
	order->valid = size - limit + search.sure + order->unsure;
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
 * struct time_jump - the largest break in a series of times
 * @psb: the latest of the series, or NULL
 * @tsc: its time
 * @before: the PSB before the break, or NULL
 * @ticks: how far the time jumps forward there; UINT64_MAX if it goes back
 */
struct time_jump {
	const u8 *psb;
	u64 tsc;
	const u8 *before;
	u64 ticks;
};

static void jump_add(struct time_jump *jump, const u8 *psb, u64 tsc)
{
	u64 ticks = tsc < jump->tsc ? UINT64_MAX : tsc - jump->tsc;

	if (!tsc)
		return;
	if (jump->psb && (!jump->before || ticks > jump->ticks)) {
		jump->before = jump->psb;
		jump->ticks = ticks;
	}
	jump->psb = psb;
	jump->tsc = tsc;
}

static void jump_add_all(struct time_jump *jump, const u8 *from, const u8 *to)
{
	for (const u8 *psb = psb_find(from, to); psb < to; psb = psb_find(psb + PSB_SIZE, to))
		jump_add(jump, psb, time_of(psb, to));
}

/*
 * The head lies between the newest mark and the next, going round. The times
 * rise from the one up to the head, and from the head up to the other's end.
 * If they do not step back at the head, they jump by most of an uptime.
 */
static struct time_jump find_jump(const u8 *ring, const u8 *end, const u8 *mark)
{
	const u8 *next = mark_find(mark + 1, end);
	struct time_jump jump = { };

	jump_add_all(&jump, mark, next);
	if (next == end) {
		next = mark_find(ring, end);
		jump_add_all(&jump, ring, next);
	}
	jump_add(&jump, NULL, mark_end(next));
	return jump;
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
	struct head_search search = { .step_max = TSC_STEP_MAX,
				      .mtc_period = PT_CTL_MTC_FREQ(ctl) };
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
		struct time_jump jump = find_jump(ring, end, mark);

		newest = jump.before;
		search.step_max = min(search.step_max, jump.ticks / 2);
	} else {
		newest = find_latest(ring, end);
	}
	if (!newest)
		return;
	order->oldest = find_oldest(ring, end, newest) - ring;
	find_head(order, ring, size, newest - ring, search);
}
