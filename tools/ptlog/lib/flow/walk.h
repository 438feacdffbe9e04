/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk through the code, as the packets direct it.
 *
 * The walk moves only when a packet proves that the CPU did, so it never runs past
 * the end of a trace or the place of an interrupt. One step runs one block or
 * consumes one packet. A packet stays unread until the walk has reached the
 * instruction to which it applies. All state is in &struct walk, so the walk can
 * stop after any step, and a copy of it can try out a path.
 *
 * Each member of &struct walk is a small piece with a file of its own, which knows
 * nothing of the walk. These files combine the pieces, and each calls only those
 * that are listed after it:
 *
 *	step.c		the loop over steps, and the choice of the next one
 *	untimed.c	a faster loop still, if only the totals and the gaps are wanted
 *	fast_path.c	the common cases of branch.c again, for speed
 *	bts.c		BTS records instead of packets
 *	status.c	the packets that carry no branch
 *	segment.c	PSBs, breaks and the ends of chunks
 *	branch.c	TNT, TIP, TIP.PGE, TIP.PGD and FUP
 *	interrupt.c	what those packets mean if no branch wrote them
 *	version.c	which version of a patched block ran
 *	walk.c		running a block, opening and closing a gap, reporting an event
 *
 * There is one exception. To try out a version, version.c calls walk_step() on a
 * copy of the walk, since only the whole decoder can tell whether packets fit.
 */
#ifndef PTLOG_FLOW_WALK_H
#define PTLOG_FLOW_WALK_H

#include "lib/flow/chunk_cursor.h"
#include "lib/flow/code_position.h"
#include "lib/flow/cpu_state.h"
#include "lib/flow/event_output.h"
#include "lib/flow/gap_state.h"
#include "lib/flow/pending_packets.h"
#include "lib/flow/return_stack.h"
#include "lib/flow/tnt_cache.h"
#include "lib/flow/trial.h"
#include "lib/flow/version_window.h"
#include "lib/source/count.h"

#define STEP_EVENTS	16		/* no step writes more events than this */
#define NO_EVENT	FLOW_RUN	/* as the kind of a status event: there is none to report */

enum walk_state {
	WALK_NEW,	/* no step has been taken in the chunk */
	WALK_ON,	/* tracing is on, and @position is valid */
	WALK_OFF,	/* nothing is being traced */
	WALK_IN_GAP,	/* @gap is open, until a packet has an IP whose code is known */
	WALK_DONE,	/* the chunk is finished */
};

/**
 * struct walk - the decoder of one stream
 * @state: whether the walk is following the code
 * @no_tnt: the trace has no TNT packets, so the code between its IPs cannot be followed
 * @cursor: the place in the stream
 * @clock: the time at @cursor
 * @tnt: the bits of the latest TNT packet that are not used yet
 * @pending: the packets that wait for a later one
 * @cpu: the mode and the address space of the CPU
 * @position: the place in the code
 * @versions: the versions of the code that can have run in this segment
 * @returns: the calls that compressed returns go back to
 * @gap: the gap that is open, or else the latest one
 * @trial: the state of trying out versions of the code
 * @output: the events and the totals
 * @timed_chunks: how many chunks to decode in the ordinary way before trying untimed.c again
 * @counter: counts the packets of each chunk, or is NULL if nobody wants that
 * @cache: this thread's access to the blocks of code
 * @history: the code and all its changes
 */
struct walk {
	enum walk_state state;
	bool no_tnt;
	struct chunk_cursor cursor;
	struct clock clock;
	struct tnt_cache tnt;
	struct pending_packets pending;
	struct cpu_state cpu;
	struct code_position position;
	struct version_window versions;
	struct return_stack returns;
	struct gap_state gap;
	struct trial_state trial;
	struct event_output output;
	unsigned int timed_chunks;
	struct packet_counter *counter;
	struct block_cache *cache;
	const struct history *history;
};

/* step.c */
void walk_init(struct walk *walk, struct block_cache *cache, const struct pt_stream *stream,
	       enum flow_level level, struct packet_counter *counter);
/* Start decoding at byte offset @begin, where a chunk starts. @resume is &flow_options.resume. */
void walk_start(struct walk *walk, u64 begin, bool resume);
/*
 * Decode until @events is nearly full or the chunk is finished, and return the number
 * of events. @room is the size of the array, and must be well above STEP_EVENTS.
 */
size_t walk_run(struct walk *walk, struct flow_event *events, size_t room);
void walk_step(struct walk *walk);

/* untimed.c */
/* Whether it is worth trying to decode the chunk without the time. */
bool untimed_is_possible(const struct walk *walk);
/* Whether the latest step has shown that the chunk needs the time after all. */
bool untimed_has_failed(const struct walk *walk);
/*
 * Decode up to an unusual packet, and leave the time wrong. @outcomes is room to work in.
 * Returns false if the walk is of no further use.
 */
bool untimed_run(struct walk *walk, struct outcomes *outcomes);

/* fast_path.c */
/* Whether the walk is in the plain state that the loops of this file and untimed.c assume. */
bool fast_path_applies(const struct walk *walk);
/* Decode until something unusual comes, or the events reach @full. */
void fast_path_run(struct walk *walk, const struct flow_event *full);
/* For untimed.c: use up the TNT bits that the walk holds, unless something unusual comes. */
void fast_path_use_tnt(struct walk *walk);

/* bts.c */
void bts_begin(struct walk *walk);
void bts_step(struct walk *walk);

/* status.c */
void status_packet(struct walk *walk, const struct packet *packet);

/* segment.c */
void segment_begin_chunk(struct walk *walk);
/* Take one step at the end of a segment: towards the IP of the next PSB+, or past it. */
void segment_cross(struct walk *walk);

/* branch.c: each of these takes one step. */
void branch_use_tnt_bit(struct walk *walk);
/* Returns whether @packet is used up. If it is not, the next step has to take it again. */
bool branch_packet(struct walk *walk, const struct packet *packet);
/* Move towards @ip through code that needs no packet. Returns whether the walk is there. */
bool branch_approach(struct walk *walk, u64 ip);

/* interrupt.c */
/* Returns the block of the INT instruction at the walk's IP if that led to @to, or else NULL. */
const struct block *interrupt_instruction(struct walk *walk, u64 to);
/* Report an interrupt at the walk's IP. @software is what interrupt_instruction() returned. */
void interrupt_report(struct walk *walk, u64 to, const struct block *software);
/* Returns the IP of @tip, or the right one if an erratum has made that wrong. */
u64 interrupt_true_target(struct walk *walk, const struct packet *tip);
/* The FUP of an interrupt has @ip. Move the walk there if an erratum has sent it elsewhere. */
void interrupt_true_source(struct walk *walk, u64 ip);
/* Whether the FUP before a TIP.PGD was written by a VM entry, and not by an interrupt. */
bool interrupt_is_vm_entry(struct walk *walk);

/* version.c: returns the block that ran at the walk's IP, or opens a gap and returns NULL. */
struct block *version_choose(struct walk *walk);

/* walk.c */
/* Returns the version of the block at @ip that is likeliest by the time. See candidates_guess(). */
struct block *walk_guess_block(struct walk *walk, u64 ip, bool trap);
void walk_jump(struct walk *walk, u64 ip);
/* Run all of @block, whose last instruction, @taken or not, leads to @to. */
void walk_run_block(struct walk *walk, struct block *block, bool taken, u64 to);
/* Run the instructions of @block that lie before @ip. */
void walk_run_block_until(struct walk *walk, const struct block *block, u64 ip);
/* The walk has reached the instruction that wrote a packet, and takes the packet's time. */
void walk_reached_packet(struct walk *walk);

/* Open a gap, unless one is open for the same @cause. */
void walk_open_gap(struct walk *walk, enum gap_cause cause);
/* The same, if the CPU keeps its stack of calls during the gap. */
void walk_open_gap_keep_stack(struct walk *walk, enum gap_cause cause);
/* Close the gap, if one is open. Tracing then counts as off. */
void walk_close_gap(struct walk *walk);
/* Go on at @ip with an event of @kind, FLOW_SYNC or FLOW_ENABLE, or else open a gap. */
void walk_resume(struct walk *walk, u64 ip, enum flow_kind kind);
/* End the chunk, and report the open gap and the instructions that are in no event yet. */
void walk_finish(struct walk *walk);

/* Report @status, an event that does not move the flow, at the address @ip. */
void walk_report_status(struct walk *walk, const struct flow_event *status, u64 ip);
/* Report the changes of the CPU's state. Those within a gap wait until it has ended. */
void walk_report_cpu_state(struct walk *walk, u64 ip);
/* Report a time in which the stream did not have the trace unit, as a gap. */
void walk_report_pause(struct walk *walk, const struct stream_pause *pause);
/* The clock has taken a TSC packet. Report the pause that this shows to be over, if any. */
void walk_note_tsc(struct walk *walk);

/* The &block.context of the code at @ip. */
static inline u64 walk_context(const struct walk *walk, u64 ip)
{
	return block_context(walk->history, walk->cpu.code_cr3, walk->cpu.bits, ip);
}

/* Whether a block that a link leads to must be checked against @walk->versions. */
static inline bool walk_is_versioned(const struct walk *walk)
{
	return walk->history->source.nr_changes || walk->versions.newest;
}

static inline struct trace_time walk_time(const struct walk *walk)
{
	return (struct trace_time){ walk->position.tsc, &walk->clock, &walk->cursor.in };
}

static inline const struct pt_config *walk_config(const struct walk *walk)
{
	return &walk->cursor.stream->config;
}

static inline bool walk_has_erratum(const struct walk *walk, unsigned int erratum)
{
	return walk->cursor.in.errata & erratum;
}

#endif
