/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads many packets at once, for a reader that needs no time. It drops the timing
 * packets, and turns the TNT and TIP packets into one list with an entry for each branch.
 */
#ifndef PTLOG_SOURCE_OUTCOMES_H
#define PTLOG_SOURCE_OUTCOMES_H

#include "lib/source/packet.h"

#define OUTCOMES_MAX	4096
#define OUTCOME_IPS_MAX	512

enum outcome {
	OUTCOME_NOT_TAKEN,	/* a TNT bit of 0 */
	OUTCOME_TAKEN,		/* a TNT bit of 1 */
	OUTCOME_TIP,		/* a TIP, whose IP is the next of &outcomes.ips */
	OUTCOME_END,
};

/**
 * struct outcomes - what a stretch of packets says of the branches
 * @begin: the first of the packets
 * @end: the end of the last
 * @nr_pads: how many of them are PAD packets
 * @nr_tnts: how many are short TNT packets
 * @nr_tips: how many are TIP packets
 * @nr_mtcs: how many are MTC packets
 * @nr_cycs: how many are CYC packets
 * @list: an &enum outcome for each branch, oldest first, and then OUTCOME_END
 * @ips: the IP of each OUTCOME_TIP
 * @words: a table by the first byte of a short TNT, which is even, or of a TIP, which is
 *	odd. It has the packet's outcomes in the low bytes, and their number in the top byte.
 */
struct outcomes {
	const u8 *begin;
	const u8 *end;
	u64 nr_pads;
	u64 nr_tnts;
	u64 nr_tips;
	u64 nr_mtcs;
	u64 nr_cycs;
	u8 list[OUTCOMES_MAX];
	u64 ips[OUTCOME_IPS_MAX];
	u64 words[256];
};

/* Prepare @outcomes for any number of calls of outcomes_read(). */
void outcomes_init(struct outcomes *outcomes);

/*
 * Both functions move @reader past the packets that they have read, and may stop before
 * any packet. They read nothing near the reader's end, or if the host has no AVX2.
 */

/* Read PAD, MTC, CYC, short TNT and TIP packets. Returns whether there were any. */
bool outcomes_read(struct outcomes *outcomes, struct packet_reader *reader);
/* Step over PAD, MTC and CYC packets. */
void outcomes_skip_timing(struct packet_reader *reader);

#endif
