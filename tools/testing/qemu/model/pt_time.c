// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Timing packets. A core cycle is a tick of the TSC. Time is looked at when
 * the CPU reports an operation, and is in pt->now for all its packets; of the
 * MTCs that have come due by then, the last is sent and the others are dropped.
 */

#include "qemu/osdep.h"
#include "model.h"

/*
 * TMA has 16 bits of the crystal's count, and at MTCFreq 9 an MTC has the 17th.
 * So decoders can bridge only half of the 256 periods that an MTC can count.
 */
#define LONGEST_MTC_GAP	128

static uint64_t mtc_period(struct pt *pt)
{
	return (uint64_t)pt_cpu(pt)->part->tsc_per_art << pt_field(pt->ctl, PT_CTL_MTC_FREQ);
}

/* Notes that the decoder knows which MTC period this is. */
static void expect_mtc(struct pt *pt)
{
	pt->last_mtc = pt->now / mtc_period(pt);
	pt->next_mtc = (pt->last_mtc + 1) * mtc_period(pt);
}

void pt_time_start(struct pt *pt)
{
	pt->now = trace_tsc(pt_cpu(pt));
	pt->last_cyc = pt->now;
	pt->next_mtc = UINT64_MAX;
	if (pt->ctl & PT_CTL_MTC)
		expect_mtc(pt);
}

static void send_cyc_at(struct pt *pt, uint64_t tsc)
{
	unsigned int threshold = pt_field(pt->ctl, PT_CTL_CYC_THRESH), size = 0;
	uint64_t cycles = tsc - pt->last_cyc, more = 0, rest;

	if (!(pt->ctl & PT_CTL_CYC) || tsc <= pt->last_cyc || cycles < BIT(threshold) / 2)
		return;

	for (rest = cycles >> 5; rest && size < sizeof(more); rest >>= 7)
		more |= ((rest & 0x7f) << 1 | (rest > 0x7f)) << 8 * size++;
	pt_send(pt, (cycles & 0x1f) << 3 | !!size << 2 | 3, 1, more, size);
	pt->last_cyc = tsc;
}

/* Goes before each packet that can have a CYC. */
void pt_send_cyc(struct pt *pt)
{
	send_cyc_at(pt, pt->now);
}

static void send_tsc(struct pt *pt)
{
	uint32_t ratio = pt_cpu(pt)->part->tsc_per_art;

	pt_send_cyc(pt);
	pt_send(pt, 0x19, 1, pt->now, 7);
	if (pt->ctl & PT_CTL_MTC) {
		pt_send(pt, 0x7302, 2, (pt->now / ratio & 0xffff) | (pt->now % ratio) << 24, 5);
		if (!pt->encoder.overflow_left)
			expect_mtc(pt);
	}
}

void pt_send_mtc(struct pt *pt)
{
	uint64_t period = mtc_period(pt), count = pt->now / period;

	if (count - pt->last_mtc >= LONGEST_MTC_GAP && (pt->ctl & PT_CTL_TSC)) {
		send_tsc(pt);
		return;
	}

	send_cyc_at(pt, count * period);
	pt_send(pt, 0x59, 1, count, 1);
	if (!pt->encoder.overflow_left)
		expect_mtc(pt);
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
