/* SPDX-License-Identifier: GPL-2.0 */
/* Packets, encoded by libipt, with all the freedom that the manual leaves a CPU. */
#ifndef PATHS_WRITER_H
#define PATHS_WRITER_H

/* libipt has a structure of the same name as ours. */
#define pt_config ipt_config
#include <intel-pt.h>
#undef pt_config

#include "paths.h"

#define CTC_TICKS	50
#define MTC_FREQ	3

/**
 * struct writer - a trace being written
 * @trace: where to
 * @encoder: libipt's
 * @tsc: the time
 * @mtc: the latest period that an MTC has told of
 * @last_ip: what IPs are compressed against
 * @results: TNT bits that are held back
 * @nr_results: how many
 * @max_results: how many this CPU holds at most
 * @deferred: TIPs that wait for them
 * @nr_deferred: how many
 * @pending_steps: how many steps will be proven once they are out
 * @proven_steps: how many the packets so far prove
 * @noise: one packet in so many gets a filler before it; 0 for none
 */
struct writer {
	struct trace *trace;
	struct pt_encoder *encoder;
	u64 tsc;
	u64 mtc;
	u64 last_ip;
	u64 results;
	unsigned int nr_results;
	unsigned int max_results;
	u64 deferred[8];
	unsigned int nr_deferred;
	size_t pending_steps;
	size_t proven_steps;
	unsigned int noise;
};

#define PACKET(kind, ...) \
	(&(struct pt_packet){ .type = ppt_##kind, .payload = { __VA_ARGS__ } })

/* These write what is held back first. */
void put(struct writer *w, const struct pt_packet *packet);
void put_ip(struct writer *w, enum pt_packet_type type, u64 ip);
void put_mode(struct writer *w, unsigned int bits);
void put_time(struct writer *w);
void put_pebs(struct writer *w);
void flush(struct writer *w);

void put_result(struct writer *w, bool taken);
void defer_tip(struct writer *w, u64 ip);
/* Let time pass. */
void tick(struct writer *w, u64 ticks);

#endif
