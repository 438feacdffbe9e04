// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Timing packets. A core cycle is a tick of the TSC. Time is looked at when
 * the CPU reports an operation, and is in pt->now for all its packets.
 */

#include "qemu/osdep.h"
#include "model.h"

/*
 * TMA has 16 bits of the crystal's count, and at MTCFreq 9 an MTC has the 17th.
 * So decoders can bridge only half of the 256 periods that an MTC can count.
 */
#define LONGEST_MTC_GAP	128

static uint64_t crystal_at(struct pt *pt, uint64_t tsc)
{
	const struct trace_clock *clock = &pt_cpu(pt)->clock;

	return tsc * clock->denominator / clock->numerator;
}

/* The first value of the TSC at which the crystal has this @count. */
static uint64_t tsc_at(struct pt *pt, uint64_t count)
{
	const struct trace_clock *clock = &pt_cpu(pt)->clock;

	return DIV_ROUND_UP(count * clock->numerator, clock->denominator);
}

/* The TSC at the start of an MTC period. */
uint64_t pt_mtc_time(struct pt *pt, uint64_t period)
{
	return tsc_at(pt, period << pt_field(pt->ctl, PT_CTL_MTC_FREQ));
}

static void enter_period(struct pt *pt, uint64_t period)
{
	pt->mtc_period = period;
	pt->next_mtc = pt_mtc_time(pt, period + 1);
}

/* The clocks were stopped, so no MTC is due for the time up to now. */
void pt_skip_mtcs(struct pt *pt)
{
	pt->now = trace_tsc(pt_cpu(pt));
	pt->next_mtc = UINT64_MAX;
	if (pt->ctl & PT_CTL_MTC)
		enter_period(pt, crystal_at(pt, pt->now) >> pt_field(pt->ctl, PT_CTL_MTC_FREQ));
}

void pt_time_start(struct pt *pt)
{
	pt_skip_mtcs(pt);
	pt->last_cyc = pt->now;
	pt->told_period = pt->mtc_period;
}

/* Goes before each packet that can have a CYC. */
void pt_send_cyc(struct pt *pt)
{
	unsigned int threshold = pt_field(pt->ctl, PT_CTL_CYC_THRESH), size = 0;
	uint64_t cycles = pt->now - pt->last_cyc, more = 0, rest;

	if (!(pt->ctl & PT_CTL_CYC) || pt->now <= pt->last_cyc || cycles < BIT(threshold) / 2)
		return;

	for (rest = cycles >> 5; rest && size < sizeof(more); rest >>= 7)
		more |= ((rest & 0x7f) << 1 | (rest > 0x7f)) << 8 * size++;
	pt_send(pt, (cycles & 0x1f) << 3 | !!size << 2 | 3, 1, more, size);
	pt->last_cyc = pt->now;
}

/* The decoder knows which MTC period this is, unless the packet was dropped. */
static void note_told(struct pt *pt)
{
	if (!pt->encoder.overflow_left)
		pt->told_period = pt->mtc_period;
}

static void send_tsc(struct pt *pt)
{
	uint64_t count;

	pt_send_cyc(pt);
	pt_send(pt, 0x19, 1, pt->now + trace_tsc_offset(pt_cpu(pt)), 7);
	if (!(pt->ctl & PT_CTL_MTC))
		return;

	count = crystal_at(pt, pt->now);
	pt_send(pt, 0x7302, 2, (count & 0xffff) | (pt->now - tsc_at(pt, count)) << 24, 5);
	note_told(pt);
}

/* Sends the next MTC, and sets pt->now to the time at which it was due. */
void pt_send_mtc(struct pt *pt)
{
	pt->now = pt->next_mtc;
	enter_period(pt, pt->mtc_period + 1);

	if (pt->mtc_period - pt->told_period >= LONGEST_MTC_GAP && (pt->ctl & PT_CTL_TSC)) {
		send_tsc(pt);
		return;
	}

	pt_send_cyc(pt);
	pt_send(pt, 0x59, 1, pt->mtc_period, 1);
	note_told(pt);
}

/* [TSC] [TMA] CBR */
void pt_send_clocks(struct pt *pt)
{
	if (!(pt->ctl & (PT_CTL_MTC | PT_CTL_CYC)))
		pt->now = trace_tsc(pt_cpu(pt));
	if (pt->ctl & PT_CTL_TSC)
		send_tsc(pt);
	pt_send(pt, 0x0302, 2, pt_cpu(pt)->part->bus_ratio, 2);
}
