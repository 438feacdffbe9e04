/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of hang.h. A party is a task with the stack that the dump has of it. From the victim,
 * links lead from each waiter to whoever it waits for, until they end or form a cycle.
 */
#ifndef PTLOG_CAUSES_HANG_PARTS_H
#define PTLOG_CAUSES_HANG_PARTS_H

#include "lib/causes/hang.h"
#include "lib/causes/routine.h"
#include "lib/input/snapshot.h"
#include "lib/linux/data_names.h"
#include "lib/linux/threads.h"

#define MAX_LINKS	16
#define NO_FRAME	SIZE_MAX
#define OBJECT_TEXT_MAX	(DATA_TEXT_MAX + TYPE_TEXT_MAX + 64)

/**
 * struct stack_frame - a function on a real stack
 * @ip: the instruction that it will run next
 * @interrupted: @ip is no return address. The frames before this one are another context's.
 * @fn: the function, or NULL
 * @caller_sp: the stack pointer after its return; 0 if that is not known
 * @regs: the registers
 * @known: a bit for each of @regs that is valid
 */
struct stack_frame {
	u64 ip;
	bool interrupted;
	const struct function *fn;
	u64 caller_sp;
	u64 regs[NR_REGISTERS];
	u32 known;
};

/**
 * struct wait - what a party waits for
 * @what: its kind is SYNC_NONE if the party does not wait
 * @object: its address, or 0
 * @frame: the innermost frame that is no helper
 * @jump: if that has called a function which ended in a jump to the wait, the jump; else 0
 */
struct wait {
	struct sync_function what;
	u64 object;
	size_t frame;
	u64 jump;
};

/**
 * struct party - a task
 * @thread: what its task_struct says
 * @cpu: the CPU that was running it at the freeze, or -1
 * @snapshot: the state of that CPU, or NULL
 * @frames: innermost first
 * @nr_frames: the number of elements in @frames
 * @nr_recovered: the index of the last frame that has all the registers that can be found
 * @unwound: the three above are valid
 * @whole: @frames go to the end of the stack
 * @examined: @wait is valid
 * @wait: see party_wait()
 */
struct party {
	struct kernel_thread thread;
	int cpu;
	struct cpu_snapshot *snapshot;
	struct stack_frame *frames;
	size_t nr_frames;
	size_t nr_recovered;
	bool unwound;
	bool whole;
	bool examined;
	struct wait wait;
};

/**
 * struct link - a wait, and who could end it
 * @waiter: NULL for the grace period of RCU itself
 * @wait: what it waits for
 * @owner: the task that the lock itself names, or 0
 * @holder: who holds the lock, runs the code or would do the wake-up; NULL if nobody is found
 * @frame: the frame of @holder that does so, or NO_FRAME
 * @site: the call in that frame which takes or releases the lock, or wakes; or NULL
 * @confidence: how sure it is that @waiter waits for @holder
 */
struct link {
	struct party *waiter;
	struct wait wait;
	u64 owner;
	struct party *holder;
	size_t frame;
	const struct sync_site *site;
	enum confidence confidence;
};

/**
 * struct hang - the state of the analysis
 * @report: its owner
 * @in: the input
 * @routines: the code that has been read
 * @parties: by the address of their task_struct
 * @nr_parties: the number of elements in @parties
 * @nr_unwound: how many of them have been unwound
 * @now_ns: the time of the freeze on the clock of the kernel's log
 * @victim: the party that the report is about
 * @stalls_rcu: it holds up a grace period
 * @doubtful: a party on a CPU whose trace, read further back, might show it stuck; or NULL
 * @links: from @victim on
 * @nr_links: the number of elements in @links
 */
struct hang {
	const struct report *report;
	struct input *in;
	struct routines routines;
	struct party *parties;
	size_t nr_parties;
	size_t nr_unwound;
	u64 now_ns;
	struct party *victim;
	bool stalls_rcu;
	const struct party *doubtful;
	struct link links[MAX_LINKS];
	size_t nr_links;
};

static inline struct party *party_of_index(const struct hang *hang, size_t index)
{
	return index < hang->nr_parties ? &hang->parties[index] : NULL;
}

#define for_each_party(party, hang) \
	for (size_t index_ = 0; ((party) = party_of_index(hang, index_)); index_++)

/* hang_party.c */
void parties_read(struct hang *hang);
void parties_free(struct hang *hang);
struct party *party_at(const struct hang *hang, u64 task);
struct party *party_on_cpu(const struct hang *hang, int cpu);
/* What the trace says of @party, if it is on a CPU or is the focus; else NULL. */
const struct end_state *party_state(const struct hang *hang, const struct party *party);
/* For how long it has been off every CPU; 0 if it is on one, or that is not known. */
u64 party_asleep_ns(const struct hang *hang, const struct party *party);
/* The instruction that @frame is at, with the task and the context. */
struct act party_act(struct hang *hang, struct party *party, size_t frame);

/* hang_unwind.c. Returns the number of frames. */
size_t party_unwind(struct hang *hang, struct party *party);
/* The word at @addr, as it was at the freeze if it is on the stack of a CPU. */
bool party_read(const struct hang *hang, const struct party *party, u64 addr, u64 *word);

/* hang_values.c */
/* The block that @frame is in, or NULL. @insn gets its call, or its next instruction. */
const struct code_block *frame_block(struct hang *hang, const struct stack_frame *frame,
				     const struct form **insn);
/* The states in which @frame can be. Returns how many there are. */
unsigned int frame_states(struct hang *hang, const struct stack_frame *frame,
			  struct path_state states[MAX_VARIANTS]);
/* The value of @expr in the frame at @index, which is in @state; 0 if it is not known. */
u64 frame_value(struct hang *hang, struct party *party, size_t index,
		const struct path_state *state, struct expr expr);
/* The same, in whichever state tells it. */
u64 frame_any_value(struct hang *hang, struct party *party, size_t index, struct expr expr);
/* The function that the frame has called, even through a pointer; or NULL. */
const struct function *frame_callee(struct hang *hang, struct party *party, size_t index);
/* The value of an @expr that rests only on constants and memory, or 0. */
u64 fixed_value(struct hang *hang, struct expr expr);

/* hang_wait.c */
const struct wait *party_wait(struct hang *hang, struct party *party);
/* Where @party waits. */
struct act wait_act(struct hang *hang, struct party *party);
/* Whether @fn only waits, locks or delays for its caller. */
bool is_wait_helper(struct hang *hang, const struct function *fn);
/* The innermost frame of a module from @frame outwards and before @end; else @frame. */
size_t module_frame(const struct party *party, size_t frame, size_t end);

/* hang_loop.c */
/* Whether the trace shows that the function of @frame was called only a moment ago. */
bool frame_is_young(const struct hang *hang, const struct party *party, size_t frame);
/* The function that @frame has called, according to the trace; or NULL. */
const struct function *traced_callee(const struct hang *hang, const struct party *party,
				     size_t frame);
/* The innermost frame from @frame outwards that has long been in a loop, or NO_FRAME. */
size_t loop_frame(struct hang *hang, struct party *party, size_t frame);
/* The callback that @party has run most often, if it has run one very often; else 0. */
u64 busiest_callback(const struct hang *hang, const struct party *party);
/* Whether @party has long kept its CPU in the kernel. */
bool party_is_stuck(struct hang *hang, struct party *party);

/* hang_victim.c: sets &hang.victim and &hang.stalls_rcu. */
void victim_choose(struct hang *hang);

/* hang_holder.c: fills in the rest of a link that has its waiter and its wait. */
void holder_find(struct hang *hang, struct link *link);
/* Who holds up the grace period of RCU, or NULL. */
struct party *rcu_holdout(struct hang *hang);
/* Of @site and those further in, the outermost whose function also releases the lock; or @site. */
const struct sync_site *site_origin(const struct sync_site *site);

enum match { MATCH_NONE, MATCH_UNKNOWN, MATCH_OFFSET, MATCH_ADDRESS };

/**
 * struct user - code that uses the object of a wait
 * @site: the call; NULL for a store
 * @act: that call or store, with the time and the task if the trace has them
 * @match: how sure it is that the object is the same
 * @fault: how much the code looks as if it could fail to unlock or to wake; 0 for not at all
 * @seen: the trace shows that it did fail to
 */
struct user {
	const struct sync_site *site;
	struct act act;
	enum match match;
	unsigned int fault;
	bool seen;
};

/* &user.fault of a function that unlocks on one path, and returns with the lock on another. */
#define FAULT_UNBALANCED	2

/* hang_search.c. Both return how many they have found, best first, to be freed. */
size_t takers_find(struct hang *hang, const struct link *link, struct user **users);
size_t wakers_find(struct hang *hang, const struct link *link, struct user **users);

/* hang_scope.c: visits the functions that may belong with the object of @link, nearest first. */
typedef void scope_visitor(void *ctx, const struct function *fn, bool is_near);
void scope_walk(struct hang *hang, const struct link *link, scope_visitor *visit, void *ctx);

/* hang_trace.c: sets &user.seen, and completes &user.act. */
void users_find_in_trace(struct hang *hang, const struct link *link, struct user *users, size_t nr);

/* hang_member.c: the member that the object of @link is, which lies in @name. */
bool member_find(struct hang *hang, const struct link *link, const struct data_name *name,
		 struct member *member);

/* hang_words.c. Such as "mutex tq_lock [tq]". Returns @text. */
char *object_text(struct hang *hang, const struct link *link, char text[OBJECT_TEXT_MAX]);
/* "comm/pid", or "CPU 3" for an idle task. Returns @text. */
char *party_text(const struct party *party, char text[TASK_LABEL_MAX]);
/* Adds the wait and the hold of @link to the story, and copies of them to @wait and @hold. */
void link_tell(struct cause *cause, struct hang *hang, const struct link *link,
	       struct evidence *wait, struct evidence *hold);

/**
 * struct verdict - a chain of links that has been told
 * @cause: the result
 * @hang: its analysis
 * @waits: for each link the evidence of its waiter; the text is NULL if there is none
 * @holds: likewise, of its holder
 * @confidence: that of the weakest link, and at most CONFIDENCE_LIKELY
 */
struct verdict {
	struct cause *cause;
	struct hang *hang;
	struct evidence waits[MAX_LINKS];
	struct evidence holds[MAX_LINKS];
	enum confidence confidence;
};

/* hang_deadlock.c. The links from @first on form a cycle. */
void blame_cycle(struct verdict *verdict, size_t first);
/* hang_blame.c, for the other ways in which a chain can end. */
void blame_leak(struct verdict *verdict, const struct user *users, size_t nr);
void blame_wait(struct verdict *verdict);
void blame_loop(struct verdict *verdict, struct party *party);
/* Blames @evidence, if there is any. */
void verdict_blame(struct verdict *verdict, enum confidence confidence,
		   const struct evidence *evidence);
/* Blames @frame for a call that has led to the wait or the loop in @inner. */
void blame_caller(struct verdict *verdict, enum confidence confidence, struct party *party,
		  size_t frame, size_t inner);

#endif
