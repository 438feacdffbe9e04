/* SPDX-License-Identifier: GPL-2.0 */
/* PSB+: the packets from a PSB to its PSBEND, which restate all that a decoder must know. */
#ifndef PTLOG_SOURCE_PSB_H
#define PTLOG_SOURCE_PSB_H

#include "lib/source/clock.h"

enum psb_verdict {
	PSB_WHOLE,
	PSB_OVERFLOWED,		/* an OVF, which is the next packet, took the place of PSBEND */
	PSB_CUT,		/* the stream ends, or breaks, inside it */
	PSB_CORRUPT,
};

/**
 * struct psb - what a PSB+ says
 * @after: a reader at the packet that follows; its end is the next break
 * @tsc: the time, or 0. A guest's PSB+ tells none, and has what the clock knew before.
 * @ip: the next instruction, if @has_ip
 * @pip: the payload of PIP, if @has_pip
 * @mode: the payload of MODE.Exec, if @has_mode
 * @has_ip: branches are being traced
 * @has_pip: see @pip
 * @has_mode: see @mode
 */
struct psb {
	struct packet_reader after;
	u64 tsc;
	u64 ip;
	u64 pip;
	u8 mode;
	bool has_ip;
	bool has_pip;
	bool has_mode;
};

/* Read the PSB+ at @offset, and pass its timing packets to @clock. */
enum psb_verdict psb_read(struct psb *psb, const struct pt_stream *stream, u64 offset,
			  struct clock *clock);

/* Whether a virtual machine was running at the PSB that @reader has just passed. */
bool psb_is_of_guest(struct packet_reader reader);

/* Whether TIP.PGE is the next packet but for time and status, so that tracing is off at @reader. */
bool enable_follows(struct packet_reader reader, bool past_psb);

#endif
