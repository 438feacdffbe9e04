// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/source/clock.h"

#define TSC_BITS	56

void clock_init(struct clock *clock, const struct pt_config *config)
{
	*clock = (struct clock){ .config = config, .mtc_shift = PT_CTL_MTC_FREQ(config->ctl) };

	/* Rounded up, so that a whole number of ticks comes out whole. */
	if ((config->ctl & PT_CTL_MTC) && config->tsc_ctc_den)
		clock->per_crystal = (((u64)config->tsc_ctc_num << CLOCK_POINT) +
				      config->tsc_ctc_den - 1) / config->tsc_ctc_den;
	clock->per_mtc = clock_scale(1U << clock->mtc_shift, clock->per_crystal);
}

/* A TSC packet has only the @low bits. Returns the value with those that is closest to @near. */
static u64 extend_tsc(u64 low, u64 near)
{
	s64 distance = (s64)((low - near) << (64 - TSC_BITS)) >> (64 - TSC_BITS);

	return near >> (TSC_BITS - 1) ? near + distance : low;
}

static void clock_tma(struct clock *clock, u64 payload)
{
	u32 period = 1U << clock->mtc_shift;
	u64 to_mtc = clock_scale(period - TMA_CTC(payload) % period, clock->per_crystal);

	if (!clock->per_crystal || !TMA_IS_SOUND(payload) || clock->floor <= TMA_FAST(payload))
		return;
	clock->room = to_mtc > TMA_FAST(payload) ? to_mtc - TMA_FAST(payload) : 0;
	clock->base = clock->floor - TMA_FAST(payload);
	clock->crystal = 0;
	clock->ctc = TMA_CTC(payload);
	clock->ctc_mask = ((256U << clock->mtc_shift) - 1) & 0xffff;
}

static void clock_cbr(struct clock *clock, unsigned int ratio)
{
	u64 per_bus_cycle = (u64)clock->config->nonturbo_ratio << CLOCK_POINT ?:
			    clock->per_cycle * clock->ratio;

	if (ratio == clock->ratio)
		return;
	/* The cycles so far keep the time that they took at the old rate. */
	clock->cycles = clock->ratio ? DIV_ROUND_UP(clock->cycles * ratio, clock->ratio) : 0;
	clock->per_cycle = ratio ? per_bus_cycle / ratio : 0;
	clock->ratio = ratio;
}

void clock_update(struct clock *clock, const struct packet *packet)
{
	/* A guest's TSC has an unknown offset. MTC packets have none, so they keep the time. */
	if (clock->guest && (packet->type == PACKET_TSC || packet->type == PACKET_TMA))
		return;

	switch (packet->type) {
	case PACKET_PIP:
		clock->guest = packet->payload & PIP_NON_ROOT;
		break;
	case PACKET_TSC:
		clock->floor = extend_tsc(packet->payload, clock->config->tsc_near);
		clock->now = clock->floor;
		clock->room = UINT64_MAX;
		clock->base = 0;
		clock->cycles = 0;
		clock->cyc_start = 0;
		clock->cyc_lead = 0;
		break;
	case PACKET_OVF:
		/* CYC packets were lost, so this period is no measure of their rate. */
		clock->cyc_start = 0;
		break;
	case PACKET_TMA:
		clock_tma(clock, packet->payload);
		break;
	case PACKET_MTC:
		clock_mtc(clock, packet->payload);
		break;
	case PACKET_CYC:
		clock_cyc(clock, packet->payload);
		break;
	case PACKET_CBR:
		clock_cbr(clock, packet->payload);
		break;
	}
}

void clock_read_run(struct clock *clock, struct packet_reader *reader)
{
	const u8 *pos = reader->pos, *end = reader->end;
	struct clock copy = *clock;
	unsigned int size, cycles;

	while (end - pos >= PACKET_MAX) {
		size = packet_short_cyc(pos, &cycles);
		if (size) {
			clock_cyc(&copy, cycles);
			pos += size;
		} else if (*pos == PACKET_MTC_BYTE) {
			clock_mtc(&copy, pos[1]);
			pos += 2;
		} else if (!*pos) {
			pos++;
		} else {
			break;
		}
	}
	*clock = copy;
	reader->pos = pos;
}
