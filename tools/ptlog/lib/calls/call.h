/* SPDX-License-Identifier: GPL-2.0 */
/* What a timeline yields: frames that open and close on the stacks of tasks. */
#ifndef PTLOG_CALLS_CALL_H
#define PTLOG_CALLS_CALL_H

#include "lib/calls/thunk.h"

enum call_kind {
	/* A frame opens, for the code at @to. */
	CALL_NEAR,
	CALL_TAIL,		/* by a jump: it ends together with its caller */
	CALL_INTERRUPT,		/* also an exception or a signal; @from had not run */
	CALL_SYSCALL,
	CALL_STRAY,		/* by a return that should have gone to @expected */
	CALL_RUNNING,		/* it was running when the trace began, or went on after a gap */
	CALL_OUTER,		/* a return has revealed it; the lines before ran inside it */

	CALL_LEAVE,		/* the innermost frame closes */
	CALL_SWITCH,		/* the CPU turns to @task */
	CALL_GAP,
	NR_CALL_KINDS
};

#define CALL_F_UNSURE	0x1	/* a gap hides who the callers are, so the depth is a guess */
#define CALL_F_THUNKED	0x2	/* it went through a thunk */
#define CALL_F_INDIRECT	0x4	/* the target came from a register or from memory */
#define CALL_F_UNTRACED	0x8	/* see &branch.untraced */
#define CALL_F_SPINNING	0x10	/* CALL_INTERRUPT: it came in a loop that writes no packets */

/**
 * struct call - one line of the story
 * @tsc: when; 0 if the trace does not tell
 * @from: the instruction that did it, or 0
 * @to: where it led, or 0
 * @fn: the function at @to, or NULL
 * @task: whose stack it is
 * @who: that task by the name it had then; NULL if it is unknown
 * @cr3: the address space, for looking up @from; 0 if unknown
 * @own_insns: instructions since the last frame of this CPU opened or closed
 * @cpu: the CPU that it happened on
 * @depth: levels below &task.floor are only found later, so subtract that when it is shown
 * @kind: an &enum call_kind
 * @flags: CALL_F_*
 * @expected: CALL_NEAR and CALL_STRAY: the address after the call
 * @event_name: CALL_INTERRUPT: what Event Trace calls it, or NULL
 * @gap: CALL_GAP: its &enum gap_cause, and how many TSC ticks it lasted or 0
 */
struct call {
	u64 tsc;
	u64 from;
	u64 to;
	const struct function *fn;
	struct task *task;
	const struct ptlog_task *who;
	u64 cr3;
	u32 own_insns;
	int cpu;
	int depth;
	u8 kind;
	u8 flags;
	union {
		u64 expected;
		const char *event_name;
		struct {
			u64 ticks : 56;
			u64 cause : 8;
		} gap;
	};
};

static inline bool call_opens(const struct call *call)
{
	return call->kind < CALL_LEAVE;
}

/* Whether the trace has the moment at which the function was entered. */
static inline bool call_enters(const struct call *call)
{
	return call->kind < CALL_STRAY;
}

/* What a task, or one of its frames, has used: instructions, and TSC ticks on a CPU. */
struct cost {
	u64 insns;
	u64 ticks;
};

/**
 * struct loop - a backward jump within a function
 * @head: its target
 * @count: how often it was taken
 * @own_insns: frame_own_insns() when it was last taken
 */
struct loop {
	u64 head;
	u64 count;
	u64 own_insns;
};

/**
 * struct frame - a function that has not returned
 * @call: how it opened
 * @ret: where it should return to; 0 if that is unknown or its caller's business
 * @began: the task's cost when it opened
 * @callees: the cost of the frames that it has opened and that have closed
 * @loops: with &timeline_options.blocks, its two busiest backward jumps
 * @interrupted: CALL_INTERRUPT: the branch that was in a thunk, if there was one
 * @mark: for the visitor; it starts as its caller's, or as 0
 * @stale: a gap came after it opened, so it may have closed unseen
 * @confirmed: a return has led into its function since. Who called that is still in doubt.
 * @bridged: each of those gaps lay within a stall, during which its task stayed in the kernel
 */
struct frame {
	struct call call;
	u64 ret;
	struct cost began;
	struct cost callees;
	struct loop loops[2];
	struct branch interrupted;
	u64 mark;
	bool stale;
	bool confirmed;
	bool bridged;
};

static inline bool frame_in_doubt(const struct frame *frame)
{
	return frame->stale && !frame->confirmed;
}

/**
 * struct task - a thread and its stack
 * @who: by its latest name; NULL for all that runs on one CPU unidentified
 * @key: tells it from all others: its pid, or a number for a CPU's idle or unknown task
 * @index: counts the tasks in the order in which they appeared
 * @frames: the outermost first
 * @nr_frames: the number of elements in @frames
 * @max_frames: how many there is room for
 * @floor: the least depth so far
 * @rooted: its stack was seen to be empty, so @floor is final
 * @cost: so far
 * @cpu: where it ran last
 * @left_tsc: when it was last switched out
 * @paused_at: where it was when tracing went off, or 0
 */
struct task {
	const struct ptlog_task *who;
	u64 key;
	size_t index;
	struct frame *frames;
	size_t nr_frames;
	size_t max_frames;
	int floor;
	bool rooted;
	struct cost cost;
	int cpu;
	u64 left_tsc;
	u64 paused_at;
};

static inline struct frame *task_top(const struct task *task)
{
	return task->nr_frames ? &task->frames[task->nr_frames - 1] : NULL;
}

/* The instructions that @frame ran itself, when it is on top and its task has run @insns. */
static inline u64 frame_own_insns(const struct frame *frame, u64 insns)
{
	return insns - frame->began.insns - frame->callees.insns;
}

/* How often the busiest loop of @frame has jumped back. */
static inline u64 frame_loops(const struct frame *frame)
{
	return max(frame->loops[0].count, frame->loops[1].count);
}

#endif
