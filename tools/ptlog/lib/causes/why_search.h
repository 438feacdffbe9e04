/* SPDX-License-Identifier: GPL-2.0 */
/* The state that why.c and the files beside it share. */
#ifndef PTLOG_CAUSES_WHY_SEARCH_H
#define PTLOG_CAUSES_WHY_SEARCH_H

#include "lib/causes/why.h"
#include "lib/values/slice.h"
#include "lib/values/values.h"

enum place_kind {
	PLACE_NONE,
	PLACE_REGISTER,
	PLACE_MEMORY,
	PLACE_LINK,	/* memory at an unknown address, which an earlier store is known to have */
};

/**
 * struct place - where the value is, just before a step
 * @kind: an &enum place_kind; PLACE_NONE once &why.end is set
 * @step: the step, in the latest window; it may be the end of that
 * @lane: the lane of the step that the search has come from
 * @tsc: the time of that step
 * @reg: for PLACE_REGISTER
 * @node: for PLACE_LINK, the load
 * @address: for PLACE_MEMORY
 * @size: likewise
 * @expected: likewise: what is known of the bytes there
 */
struct place {
	u8 kind;
	const struct step *step;
	unsigned int lane;
	u64 tsc;
	unsigned int reg;
	u32 node;
	u64 address;
	unsigned int size;
	struct bits expected;
};

/**
 * struct why_search - a history in the making
 * @in: the input
 * @options: as given
 * @why: the result
 * @values: the analysis
 * @window: its window
 * @taints: of the window's nodes, once a step has needed them
 * @place: where the search has got to
 * @certainty: that of the way there
 * @is_pointer: the value was used as an address
 * @use: the instruction of the first step, or NULL
 * @newest: the step that was added last, for as long as the window stays; or NULL
 * @checker: if set, the function whose test has failed, should the freeze be in a helper of it
 * @last_load: the step of the load that has ended the history, if it was of a constant or
 *	from an unknown address
 */
struct why_search {
	struct input *in;
	struct why_options *options;
	struct why *why;
	struct values *values;
	const struct window *window;
	u8 *taints;
	struct place place;
	enum certainty certainty;
	bool is_pointer;
	const struct form *use;
	const struct step *newest;
	const struct function *checker;
	const struct step *last_load;
};

/* why.c. Go on to the end of the window before; if there is none, the history ends. */
bool search_older(struct why_search *search);
/* Forgets what rests on the window at hand, which has been replaced. */
void search_leave_window(struct why_search *search);
void search_end(struct why_search *search, enum why_end end);
/* Go on with what @step has taken from @source. */
void search_source(struct why_search *search, const struct step *step, struct source source);
void search_memory(struct why_search *search, const struct step *step, u64 address,
		   unsigned int size);
/* One step back from a PLACE_REGISTER. */
void search_register(struct why_search *search);
/* The place of the value begins @offset bytes into what @store has written, modulo 2^64. */
void search_store(struct why_search *search, u32 store, u64 offset);

/* why_start.c: sets the subject and the first place. Returns 0, or -1 after fail(). */
int search_start(struct why_search *search);
/* The step at which the registers of the CPU that has failed were saved, or NULL. */
const struct step *search_snapshot(struct why_search *search);
/* The address that the instruction of @snapshot was to access. */
u64 operand_address(const struct why_search *search, const struct step *snapshot);

/* Whether KFENCE has caught an access, by a page fault whose registers the freeze has. */
static inline bool is_guarded_access(const struct ptlog_freeze *cause)
{
	return cause->reason == PTLOG_FREEZE_KFENCE && cause->flags & PTLOG_FREEZE_F_REGS;
}

/* The last test before @step on which @fn has branched, or NULL. */
const struct step *search_last_test(struct why_search *search, const struct step *step,
				    const struct function *fn);
/* The first step is @step, which has used the value from @source. */
void search_use(struct why_search *search, const struct step *step, struct source source,
		unsigned int size);

/**
 * struct store_search - the search for the store behind a place in memory
 * @store: its node; 0 if the last store there cannot be the one
 * @offset: the place begins so many bytes into what that has written, modulo 2^64
 * @has_changed: a load on the way has found another value there
 * @has_gap: a CPU ran unseen on the way
 */
struct store_search {
	u32 store;
	u64 offset;
	bool has_changed;
	bool has_gap;
};

/* why_store.c. False if the search has to go on in an older window. */
bool find_store(struct why_search *search, struct store_search *found);
/* Whether the access @node has any byte of @place, and whether its value can be the same. */
enum fit { FIT_MISSES, FIT_DIFFERS, FIT_AGREES };
enum fit access_fits(const struct window *window, const struct place *place, u32 node);
/* Whether the clock cannot order @step against the step of the place. */
bool is_tied(const struct why_search *search, const struct step *step);

/* why_step.c. @access is the node that has loaded or stored the value, or 0. */
struct why_step *why_add_step(struct why_search *search, enum why_kind kind,
			      const struct step *step, struct ref value, unsigned int size,
			      u32 access);
struct why_step *why_add_store(struct why_search *search, const struct step *step, u32 store);
/* Whether @ref is what user mode had in a register, but for an offset. */
bool is_users(struct why_search *search, struct ref ref);
/* After the last step. */
void why_finish_steps(struct why_search *search);

#endif
