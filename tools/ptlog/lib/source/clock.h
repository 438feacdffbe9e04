/* SPDX-License-Identifier: GPL-2.0 */
/* Works out the time from the TSC, TMA, MTC, CYC and CBR packets. */
#ifndef PTLOG_SOURCE_CLOCK_H
#define PTLOG_SOURCE_CLOCK_H

#include "lib/source/packet.h"

#define CLOCK_POINT	24	/* the bits after the binary point in @per_crystal and @per_cycle */

/**
 * struct clock - what the packets so far say of the time, in TSC ticks
 * @now: the best estimate of the time; 0 until a TSC packet has come
 * @floor: the time of the latest TSC or MTC packet, which is exact
 * @room: how far an estimate may exceed @floor without passing the next MTC
 * @base: the time of the crystal tick that the latest TMA names; 0 if none does
 * @crystal: crystal ticks from @base to the latest MTC
 * @ctc: the low bits of the crystal clock at the latest TMA or MTC
 * @ctc_mask: which bits of @ctc are known
 * @cycles: the sum of the CYC packets since @floor
 * @cyc_start: the time of the MTC from which @cycles count, or 0 if that is unknown.
 *	It is before @floor if some MTC periods had no CYC, because of a CYC threshold.
 * @cyc_lead: how many of the ticks that @cycles took lie before @floor
 * @per_crystal: TSC ticks in a crystal tick; 0 if unknown
 * @per_mtc: TSC ticks between two MTC packets; 0 if unknown
 * @per_cycle: TSC ticks in a core cycle, from CBR or else as measured; 0 if unknown
 * @mtc_shift: log2 of the crystal ticks between MTC packets
 * @ratio: the ratio of the core's clock to the bus's; 0 until a CBR packet has come
 * @guest: a virtual machine runs, whose TSC has an offset that is not known
 * @config: the CPU that wrote the stream, and its settings
 */
struct clock {
	u64 now;
	u64 floor;
	u64 room;
	u64 base;
	u64 crystal;
	u32 ctc;
	u32 ctc_mask;
	u64 cycles;
	u64 cyc_start;
	u64 cyc_lead;
	u64 per_crystal;
	u64 per_mtc;
	u64 per_cycle;
	unsigned int mtc_shift;
	unsigned int ratio;
	bool guest;
	const struct pt_config *config;
};

void clock_init(struct clock *clock, const struct pt_config *config);
/* Update the time with any @packet. Those that have no bearing on it are ignored. */
void clock_update(struct clock *clock, const struct packet *packet);

/* Consume the PAD, MTC and short CYC packets at @reader, faster than clock_update() would. */
void clock_read_run(struct clock *clock, struct packet_reader *reader);

static inline u64 clock_scale(u64 count, u64 rate)
{
	u64 product;

	/* The product nearly always fits 64 bits, and a shift of 128 bits is slow on AMD's CPUs. */
	if (__builtin_expect(!__builtin_mul_overflow(count, rate, &product), 1))
		return product >> CLOCK_POINT;
	return (__uint128_t)count * rate >> CLOCK_POINT;
}

/* Whether CBR packets tell the rate of the core's clock. */
static inline bool clock_knows_rate(const struct clock *clock)
{
	return clock->ratio && clock->config->nonturbo_ratio;
}

/* An MTC has moved @floor. If its period had a CYC, the last one is taken to be at its end. */
static inline void clock_end_period(struct clock *clock)
{
	u64 ticks = clock->floor - clock->cyc_start;

	if (clock->cycles && clock->cyc_start && !clock_knows_rate(clock))
		clock->per_cycle = (ticks << CLOCK_POINT) / clock->cycles;
	if (clock->cycles || !clock->cyc_start)
		clock->cyc_start = clock->floor;
	clock->cyc_lead = clock->floor - clock->cyc_start;
	clock->cycles = 0;
}

static inline void clock_mtc(struct clock *clock, u8 payload)
{
	u32 period = 1U << clock->mtc_shift, ctc = payload * period;
	u32 ticks = (ctc - clock->ctc) & clock->ctc_mask;

	if (!clock->base)
		return;
	if (!clock->crystal) {
		/* An MTC that was due just before the TSC packet may follow it. */
		if (((clock->ctc - ctc) & clock->ctc_mask) < period)
			return;
	} else if (!ticks) {
		ticks = 256 * period;
	}
	clock->ctc = ctc;
	clock->ctc_mask = 256 * period - 1;
	clock->crystal += ticks;
	clock->floor = clock->base + clock_scale(clock->crystal, clock->per_crystal);
	clock->now = clock->floor;
	clock->room = clock->per_mtc;
	clock_end_period(clock);
}

static inline void clock_cyc(struct clock *clock, u64 cycles)
{
	u64 ticks;

	clock->cycles += cycles;
	ticks = clock_scale(clock->cycles, clock->per_cycle);
	if (__builtin_expect(clock->cyc_lead, 0)) {
		/* Too few cycles mean that the core slept. */
		clock->cyc_lead = clock->cyc_lead < ticks ? clock->cyc_lead : ticks;
		ticks -= clock->cyc_lead;
	}
	clock->now = clock->floor + (ticks < clock->room ? ticks : clock->room);
}

#endif
