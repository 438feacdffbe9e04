/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk through the code, as the packets direct it.
 *
 *	walk.c		events, gaps, and the loop over steps
 *	segment.c	PSBs, breaks, pauses and the ends of chunks
 *	branch.c	the packets that move the flow
 *	interrupt.c	what they mean when no branch wrote them
 *	remark.c	the packets that do not move it
 *	version.c	which code was there at the time
 *	sprint.c	the common cases of branch.c again, for speed
 *	bts.c		BTS records instead of packets
 *
 * The walk moves only when a packet proves that the CPU did, so it never runs
 * past the end of a trace or the place of an interrupt. One step passes one
 * block or consumes one packet; a packet stays unread until the walk has got to
 * where it applies. All state is in &struct walk, so a copy of it can try a
 * path out, and the walk can stop after any step.
 */
#ifndef PTLOG_FLOW_WALK_H
#define PTLOG_FLOW_WALK_H

#include "lib/flow/chain.h"
#include "lib/source/clock.h"

#define STEP_EVENTS	16		/* no step yields more */
#define RETURN_DEPTH	64		/* as in the CPU */
#define FREE_HOPS	64		/* blocks without a packet, before a loop is suspected */
#define TNT_EMPTY	(1ULL << 63)

enum walk_state {
	WALK_ON,	/* at @ip */
	WALK_OFF,	/* nothing is being traced */
	WALK_LOST,	/* in @gap, until a packet has an IP that we have code for */
	WALK_DONE,	/* the chunk is finished */
};

/* What earlier packets have left for later ones to finish. */
#define PENDING_SOURCE	0x01	/* a FUP has brought the walk to where a TIP will take it away */
#define PENDING_REMARK	0x02	/* the next FUP only gives @remark its address */
#define PENDING_MODE	0x04	/* @next_mode applies from the next IP on */
#define PENDING_CFE	0x08	/* @cfe describes the next interrupt */
#define PENDING_ABORT	0x10	/* the next interrupt is a transaction's abort */
#define PENDING_OVF	0x20	/* the next FUP is where tracing goes on */
#define PENDING_FAULT	0x40	/* an EVD has described a fault, which the next CFE must be */
#define PENDING_EXIT	0x80	/* likewise, a VM exit */

/* The CPU's own stack of calls, against which it compresses returns. */
struct returns {
	struct block *calls[RETURN_DEPTH];
	unsigned int top;
	unsigned int depth;
};

/* The part of the CPU's state whose changes are events. */
struct context {
	u64 cr3;
	unsigned int ratio;
	bool irqs_on;
};

/**
 * struct dating - what is known of the changes to code, within a segment
 * @oldest: no older version can have run in it
 * @newest: nor any newer; a block that is the same in both needs no more thought
 * @own: the changes that this CPU made, or NULL
 * @made_min: it has made at least so many of them
 * @made_max: and at most so many
 * @end_tsc: the time of the next PSB, or UINT64_MAX
 * @ahead: the place of the next timing packet, if the reader is before it
 * @ahead_tsc: its time
 */
struct dating {
	u32 oldest;
	u32 newest;
	const struct cpu_changes *own;
	u32 made_min;
	u32 made_max;
	u64 end_tsc;
	const u8 *ahead;
	u64 ahead_tsc;
};

/**
 * struct walk - one reader of one stream
 * @in: the packets up to the next PSB or break: a segment
 * @tnt: results not yet used, oldest highest, above a stop mark
 * @ip: the next instruction
 * @block: a guess at the block there
 * @link: where to note the right one
 * @state: an &enum walk_state
 * @pending: PENDING_*
 * @out: where the next event goes
 * @level: which events are wanted
 * @totals: what has run
 * @told_insns: how much of @totals.insns is in events already
 * @clock: the time at @in
 * @since: the time of the packet that last moved the flow. The instructions
 *	after it ran then, however long the CPU slept before the next packet.
 * @stamp: @since, or the time of a later event
 * @dating: see &struct dating
 * @returns: see &struct returns
 * @bits: 16, 32 or 64
 * @next_mode: the payload of MODE.Exec
 * @context: the CPU's
 * @told: the context that events have told of
 * @code_cr3: by which to look for a program's code: that of @context, or STALE_CR3
 * @guest: the CPU is in VMX non-root operation
 * @blind: the trace has no TNT, so there is no walking between its IPs
 * @marks: flags for the next event
 * @last_insn: the address of the latest instruction
 * @last_size: its length
 * @hops: blocks passed since a packet last moved the flow
 * @chain: those of them beyond FREE_HOPS
 * @pips: PIP packets since then that no MOV to CR3 has been found for
 * @remark: see PENDING_REMARK
 * @cfe: what EVD and CFE packets have said
 * @gap: the open gap
 * @gap_told: @gap is the rest of one that a remark has cut, and has skipped no TNT
 * @scar: the cause of the segment's latest gap, which took @returns with it
 * @fresh: no step has been taken in the chunk
 * @resumed: see &flow_options.resume
 * @chunk_begin: where the chunk starts
 * @chunk_end: where it ends
 * @breaks_from: the breaks before this offset are behind the walk
 * @exact_tsc: the latest TSC packet's time
 * @trial: set in a copy that tries a version of the code
 * @forced: in such a copy, the version to try at @ip
 * @prompt: in such a copy, TIPs are taken not to be deferred
 * @path: in such a copy, a hash of what has run
 * @trial_steps: how many steps the chunk's trials have taken
 * @stream: the input
 * @cache: the blocks
 * @history: the code
 */
struct walk {
	struct packet_reader in;
	u64 tnt;
	u64 ip;
	struct block *block;
	struct block **link;
	enum walk_state state;
	unsigned int pending;
	struct flow_event *out;
	enum flow_level level;
	struct flow_totals totals;
	u64 told_insns;
	struct clock clock;
	u64 since;
	u64 stamp;
	struct dating dating;
	struct returns returns;
	unsigned int bits;
	u8 next_mode;
	struct context context;
	struct context told;
	u64 code_cr3;
	bool guest;
	bool blind;
	u16 marks;
	u64 last_insn;
	u8 last_size;
	unsigned int hops;
	struct chain chain;
	unsigned int pips;
	struct flow_event remark;
	struct flow_event cfe;
	struct flow_event gap;
	bool gap_told;
	enum gap_cause scar;
	bool fresh;
	bool resumed;
	u64 chunk_begin;
	u64 chunk_end;
	u64 breaks_from;
	u64 exact_tsc;
	struct trial *trial;
	struct block *forced;
	bool prompt;
	u64 path;
	u64 trial_steps;
	const struct pt_stream *stream;
	struct block_cache *cache;
	struct history *history;
};

/* walk.c */
void walk_init(struct walk *walk, struct block_cache *cache, const struct pt_stream *stream,
	       enum flow_level level);
/* Set out on the chunk at @begin. See &flow_options.resume. */
void walk_start(struct walk *walk, u64 begin, bool resume);
/* Fill @events, of which there are @room, well above STEP_EVENTS, or finish the chunk. */
size_t walk_run(struct walk *walk, struct flow_event *events, size_t room);
void walk_step(struct walk *walk);
/* End the chunk, and give out what is held back. */
void walk_finish(struct walk *walk);

struct flow_event *walk_emit(struct walk *walk, enum flow_kind kind, u64 from, u64 to);
/* Run all of @block, which takes the CPU to @to by way @taken. */
void walk_pass(struct walk *walk, struct block *block, bool taken, u64 to);
/* Run the instructions of @block that lie before @ip. */
void walk_pass_until(struct walk *walk, const struct block *block, u64 ip);
void walk_jump(struct walk *walk, u64 ip);
/* A packet has moved the flow. */
void walk_moved(struct walk *walk);
/* Open a gap, unless one is open for the same @cause. */
void walk_lose(struct walk *walk, enum gap_cause cause);
/* Close the gap, if one is open; nothing is traced then. */
void walk_close_gap(struct walk *walk);
/* Go on at @ip with a FLOW_SYNC or FLOW_ENABLE, if that is possible. */
void walk_resume(struct walk *walk, u64 ip, enum flow_kind kind);

/* segment.c */
void segment_begin(struct walk *walk);
void segment_cross(struct walk *walk);
/* Whether the CPU stopped writing where the segment ends, or what it wrote is lost. */
bool segment_ends_output(const struct walk *walk);
/* Take note of a TSC packet, and of the pauses that it shows to be over. */
void segment_note_tsc(struct walk *walk);

/* branch.c. Those that return bool say whether they are finished. */
void branch_use_bit(struct walk *walk);
bool branch_packet(struct walk *walk, const struct packet *packet);
bool branch_approach(struct walk *walk, u64 ip);

/* interrupt.c */
const struct block *interrupt_instruction(struct walk *walk, u64 to);
/* @software is what interrupt_instruction() gave. */
void interrupt_tell(struct walk *walk, u64 to, const struct block *software);
void interrupt_end(struct walk *walk);
u64 interrupt_true_target(struct walk *walk, const struct packet *tip);
/* The FUP of an interrupt is at @ip. Put the walk there if an erratum has led it astray. */
void interrupt_true_source(struct walk *walk, u64 ip);
/* Whether the FUP that a TIP.PGD follows was written by a VM entry, and by no interrupt. */
bool interrupt_is_vm_entry(struct walk *walk);

/* remark.c */
void remark_packet(struct walk *walk, const struct packet *packet);
void remark_set_mode(struct walk *walk, u8 mode);
void remark_set_pip(struct walk *walk, u64 pip);
void remark_tell_context(struct walk *walk, u64 ip);
/* Emit @remark, a kind with its details. */
void remark_tell(struct walk *walk, const struct flow_event *remark, u64 ip);

/* version.c */
void version_open_segment(struct walk *walk, u64 tsc, u64 end_tsc);
/* Find this CPU's place among its own changes anew. @latest is 0 if the packets must tell. */
void version_anchor(struct walk *walk, u64 earliest, u64 latest);
void version_pass_site(struct walk *walk);
bool version_is_lost(const struct walk *walk);
/* The block at @walk->ip; NULL if a gap had to be opened. */
struct block *version_choose(struct walk *walk);
/* The block at @ip that is likeliest by the clock; with @trap, an INT3 if there was one lately. */
struct block *version_guess(struct walk *walk, u64 ip, bool trap);

/* sprint.c: go on while nothing unusual happens, and @walk->out is below @full. */
void sprint(struct walk *walk, const struct flow_event *full);

/* bts.c */
void bts_begin(struct walk *walk);
void bts_step(struct walk *walk);

static inline u64 walk_offset(const struct walk *walk)
{
	return walk->in.pos - walk->stream->data;
}

static inline u64 walk_context(const struct walk *walk, u64 ip)
{
	return block_context(walk->history, walk->code_cr3, walk->bits, ip);
}

/* The results in the payload of a TNT packet, as &walk.tnt holds them. */
static inline u64 tnt_align(u64 payload)
{
	return (payload << 1 | 1) << __builtin_clzll(payload);
}

static inline void returns_push(struct returns *returns, struct block *call)
{
	returns->calls[++returns->top % RETURN_DEPTH] = call;
	returns->depth += returns->depth < RETURN_DEPTH;
}

/* The latest call, or NULL. */
static inline struct block *returns_peek(const struct returns *returns)
{
	return returns->depth ? returns->calls[returns->top % RETURN_DEPTH] : NULL;
}

static inline void returns_pop(struct returns *returns)
{
	returns->top--;
	returns->depth -= returns->depth > 0;
}

#endif
