/* SPDX-License-Identifier: GPL-2.0 */
/* PSB+: the packets from a PSB to its PSBEND, which restate all that a decoder must know. */
#ifndef PTLOG_SOURCE_PSB_H
#define PTLOG_SOURCE_PSB_H

#include "lib/source/clock.h"

enum psb_verdict {
	PSB_WHOLE,		/* it ends with a PSBEND */
	PSB_OVERFLOWED,		/* an OVF, which is the next packet, took the place of PSBEND */
	PSB_CUT,		/* the stream ends, or breaks, inside it */
	PSB_CORRUPT,		/* it has bytes that are illegal in a PSB+ */
};

/**
 * struct psb - what a PSB+ says
 * @after: a reader at the packet after the PSB+. Its end is the next break.
 * @tsc: the time, or 0. The TSC of a guest is ignored, so for a PSB+ that was written
 *	in a guest this is the time of the latest TSC or MTC packet.
 * @ip: the next instruction, if @has_ip
 * @pip: the payload of PIP, if @has_pip
 * @mode: the payload of MODE.Exec, if @has_mode
 * @has_ip: it has a FUP, which means that branches are being traced
 * @has_pip: it has a PIP packet
 * @has_mode: it has a MODE.Exec packet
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

/*
 * Whether only timing and status packets come before the next TIP.PGE, which shows that
 * tracing is off at @reader. With @past_psb, PSB and PSBEND may come before it too.
 */
bool enable_follows(struct packet_reader reader, bool past_psb);

#endif
