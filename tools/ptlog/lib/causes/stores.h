/* SPDX-License-Identifier: GPL-2.0 */
/* The search for the stores to a word: in the trace, and in the code itself. */
#ifndef PTLOG_CAUSES_STORES_H
#define PTLOG_CAUSES_STORES_H

#include "lib/causes/probes.h"

/**
 * struct read - a load of a word whose past is of interest
 * @at: when it ran
 * @ip: the instruction
 * @address: of the word; 0 if that is unknown
 * @size: in bytes
 * @value: what is known of it
 * @displacement: from the base register, if @has_base
 * @has_base: the instruction has one, and no index
 * @is_indexed: it has an index, which a user may have chosen
 * @array: where the array begins, if an index has led to the word; else 0
 * @is_stack: it went through the stack pointer
 * @is_shared: @value is sure to be none of a user's secrets
 */
struct read {
	struct position at;
	u64 ip;
	u64 address;
	unsigned int size;
	struct bits value;
	s64 displacement;
	bool has_base;
	bool is_indexed;
	u64 array;
	bool is_stack;
	bool is_shared;
};

enum sighting_kind {
	SEEN_NOTHING,
	SEEN_MAYBE,	/* its address or its length is unknown, but it fits */
	SEEN_STORE,	/* it wrote the word */
	SEEN_OTHER,	/* it wrote another value there, so what came before it is of no account */
};

/**
 * struct sighting - a store that ran before a &struct read
 * @kind: an &enum sighting_kind
 * @at: when
 * @ip: the instruction
 * @size: in bytes, for a single store by the code itself; else 0
 * @score: how well it fits
 * @has_failed: for a rival: its function went on to return an error
 * @support: for a rival, from support_of()
 * @is_spill: it is part of a copy or a loop that began elsewhere
 * @start: where; 0 if that is unknown
 * @is_guess: @start is only the closest of the pointers that it may have had
 * @is_shaky: @start rests on the dump, and may be in another object of the same kind
 * @runs: for SEEN_MAYBE, how often a loop has made it
 * @is_update: it has changed what was there, as an increment does
 * @is_atomic: it has the LOCK prefix
 * @is_idle: it is a CMPXCHG that has failed, and so has changed nothing
 * @is_indexed: it is to an element of an array
 * @is_stack: it went through the stack pointer
 * @is_by_name: the instruction has the whole address
 * @is_number: what it has stored was made as no pointer is
 * @is_fill: it is part of one that gives many words one value, as to a new object
 * @has_value: from has_own_value()
 * @value: that value
 * @sets_up: it gives an entry of a list, which is not new, its links without reading the old ones
 * @is_link: it looks like a step in adding an entry to a list
 * @added: what it has added to the word; 0 if that is unknown
 * @bits: the bits of the word that an update can have changed
 * @probe: the target of the probe that has found it
 * @node: its node in that window
 */
struct sighting {
	u8 kind;
	struct position at;
	u64 ip;
	unsigned int size;
	int score;
	bool has_failed;
	int support;
	bool is_spill;
	u64 start;
	bool is_guess;
	bool is_shaky;
	unsigned int runs;
	bool is_update;
	bool is_atomic;
	bool is_idle;
	bool is_indexed;
	bool is_stack;
	bool is_by_name;
	bool is_number;
	bool is_fill;
	bool has_value;
	u64 value;
	bool sets_up;
	bool is_link;
	int added;
	u64 bits;
	struct position probe;
	u32 node;
};

static inline enum evidence_kind evidence_of(const struct sighting *seen)
{
	return seen->kind == SEEN_STORE ? EVIDENCE_STORE : EVIDENCE_FIELD_STORE;
}

/* It was to the word, and at most an assumption says that it had another value. */
static inline bool may_have_stored(const struct sighting *seen)
{
	return seen->kind == SEEN_STORE || (seen->kind == SEEN_OTHER && !seen->has_value);
}

#define MAX_RIVALS	3

/**
 * struct writers - who has written a word
 * @last: the store that put its value there, if one was found
 * @rivals: newer stores that are only SEEN_MAYBE; best first, one for each instruction
 * @nr_rivals: the number of elements in @rivals
 * @is_outdone: @last is taken for SEEN_OTHER only because a rival fits better
 */
struct writers {
	struct sighting last;
	struct sighting rivals[MAX_RIVALS];
	size_t nr_rivals;
	bool is_outdone;
};

/* Its kind is SEEN_NOTHING if there is none. */
static inline const struct sighting *likeliest_store(const struct writers *writers)
{
	return writers->last.kind == SEEN_STORE ? &writers->last : writers->rivals;
}

/* store_match.c */
/**
 * struct wanted - what is looked for in code
 * @read: the load
 * @offset: of the word in its object, or -1
 * @size: of that object, if it is one of a slab; else 0
 * @is_garbage: from is_garbage()
 * @anchor: for a function that the object points to, the offset of that pointer; else -1
 */
struct wanted {
	const struct read *read;
	s64 offset;
	u64 size;
	bool is_garbage;
	s64 anchor;
};

/**
 * struct constants - the registers that the instructions just before have set; all zeros is none
 * @known: a bit for each
 * @values: by register
 */
struct constants {
	u16 known;
	u64 values[NR_REGISTERS];
};

/* How well a store fits, without its address. An &enum affinity is added for a score. */
enum match {
	MATCH_NONE,
	MATCH_ANY,		/* nothing speaks for it or against it */
	MATCH_FAINT,		/* it stores zero, as many do; or it has an index */
	MATCH_TEXT,		/* it writes a string, and the word is part of one */
	MATCH_FIELD,		/* it has the word's offset */
	MATCH_VALUE,		/* it has a value that few have */
	MATCH_FIELD_VALUE,
	MATCH_ADDRESS = 10,
	MATCH_ADDRESS_VALUE = 12,
};

struct wanted wanted_for(struct inquiry *inquiry, const struct read *read);
enum match match_store(const struct wanted *wanted, const struct form *form, struct bits stored);
/* The same for the next of some instructions in a row, which may also be a call of a helper. */
enum match match_next(const struct inquiry *inquiry, const struct wanted *wanted,
		      const struct form *form, u64 tsc, struct constants *constants);

/* sighting.c. What the store @node of the latest window is. Its position is left for the caller. */
struct sighting sighting_of(struct inquiry *inquiry, const struct step *step, u32 node,
			    const struct read *read);

/* Whether what @store has written is known, and not just from what the dump has there. */
bool has_own_value(const struct window *window, u32 store);
/* Whether the node @pointer is used as an address close to the node @around. */
bool is_dereferenced(const struct graph *graph, u32 pointer, u32 around);
/* The bits that @form looks at or can change, if its constant tells; else all. */
u64 bits_of_form(const struct form *form);

/* spill.c */
/* Whether @form changes a bit of a bitmap, whose number is in a register. */
static inline bool changes_bitmap(const struct form *form)
{
	return form_tests_bit(form) && form->address.written &&
	       form->operands[1].type == OPERAND_REGISTER;
}

/* How far from its start a copy of unknown length is thought to reach, in bytes. */
#define SPILL_REACH	4096

/* Whether the instruction of the node @store has just written a little before or after it too. */
bool is_in_loop(const struct graph *graph, u32 store);
/* Fills in what @seen has of that. */
void describe_spill(struct inquiry *inquiry, const struct step *step, const struct read *read,
		    struct sighting *seen);
/* False if @b is known to lie outside the object or the variable that has @a. */
bool is_one_object(struct inquiry *inquiry, u64 a, u64 b);

/* suppose.c. These take the node @store of the latest window to be to the word. */
bool is_refuted(struct inquiry *inquiry, const struct wanted *wanted, u32 store);
/* 1 if the dump suggests that it has stored the word's very value, -1 if another, or else 0. */
int likeness_of(struct inquiry *inquiry, const struct wanted *wanted, u32 store);
/* How many more of the stores through its pointer the dump bears out than it belies. */
int support_of(struct inquiry *inquiry, const struct wanted *wanted, u32 store);

/* rival.c */
/* The least score for which a store to an unknown address is told, is blamed, and is good. */
#define RIVAL_SCORE	(AFFINITY_MODULE + MATCH_FIELD)
#define FIELD_SCORE	(AFFINITY_NEAR + MATCH_FIELD)
#define GOOD_SCORE	(AFFINITY_MODULE + MATCH_FIELD_VALUE)

/* For the node @store of the latest window. 0 if it cannot be to the word. */
int rival_score(struct inquiry *inquiry, const struct wanted *wanted, const struct step *step,
		u32 store, const struct whose *whose);
/* Whether more of the word has changed since @last than @seen can have written. */
bool is_too_narrow(const struct input *in, const struct wanted *wanted, const struct sighting *seen,
		   const struct sighting *last);
/* The score of @seen, which has one from that, now that it is known where it began. */
int spill_score(struct inquiry *inquiry, const struct wanted *wanted, const struct sighting *seen,
		const struct whose *whose);

/* store_search.c */
void find_writers(struct inquiry *inquiry, const struct read *read, struct writers *writers);
/* The same, where &writers.last is a store that is known already. */
void find_newer_writers(struct inquiry *inquiry, const struct read *read, struct writers *writers);
bool is_rival(const struct inquiry *inquiry, const struct writers *writers,
	      const struct function *fn);
/* All that may have written the word, newest first, to be freed. Returns how many there are. */
size_t find_all_writers(struct inquiry *inquiry, const struct read *read,
			struct sighting **sightings);
/* When code last stored the word by itself, as it would a member. False if none was seen to. */
bool last_as_member(struct inquiry *inquiry, const struct read *read, struct position *at);

/* code_search.c */
/**
 * struct code_match - an instruction that could have written a word
 * @fn: its function
 * @ip: its address
 * @match: an &enum match
 * @score: for the order
 */
struct code_match {
	const struct function *fn;
	u64 ip;
	u8 match;
	int score;
};

/**
 * struct traits - what the code of a function has
 * @nr_calls: how many calls and jumps
 * @has_plain_store: a store that is neither atomic nor to its stack
 * @has_locked: an instruction with the LOCK prefix
 * @queues_work: a call that queues a work item
 * @takes_pages: a call that allocates whole pages
 */
struct traits {
	unsigned int nr_calls;
	bool has_plain_store;
	bool has_locked;
	bool queues_work;
	bool takes_pages;
};

struct traits traits_of(const struct inquiry *inquiry, const struct function *fn);

typedef void form_visitor(const struct function *fn, const struct form *form, void *ctx);
void visit_function(const struct inquiry *inquiry, const struct function *fn, form_visitor *visit,
		    void *ctx);
/* The same for all that has an affinity to the failure, as far as there is time. */
void visit_close_code(const struct inquiry *inquiry, form_visitor *visit, void *ctx);
/* The function that the direct call or jump @form leads to, or NULL. */
const struct function *branch_target(const struct inquiry *inquiry, const struct form *form,
				     u64 tsc);
/* Best first, one for each function, to be freed. Returns how many there are. */
size_t find_code_writers(struct inquiry *inquiry, const struct read *read,
			 struct code_match **matches);

#endif
