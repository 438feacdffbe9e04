/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for the cause of a failure other than a hang. The files that share this header each
 * weigh one kind of evidence. Documentation/trace/ptlog/causes.rst describes the method.
 */
#ifndef PTLOG_CAUSES_INQUIRY_H
#define PTLOG_CAUSES_INQUIRY_H

#include "lib/causes/deeds.h"
#include "lib/causes/lifetime.h"
#include "lib/causes/ranking.h"
#include "lib/causes/report.h"
#include "lib/causes/why_search.h"

#define MAX_RELATED	8
#define MAX_HOLDERS	3
#define MAX_TOLD	2

/**
 * struct link - a word of memory that the bad value has passed through
 * @read: the load
 * @holders: the load of the pointer that led to the word, then of the one that led to that
 * @nr_holders: the number of elements in @holders
 * @is_checked: the pointer was compared with another before it was used, as in a walk of a list
 * @writers: the store
 * @step: the index in &inquiry.why of the step that made the load
 * @is_copy: the link before it in the chain has only stored what this one loaded
 */
struct link {
	struct read read;
	struct read holders[MAX_HOLDERS];
	size_t nr_holders;
	bool is_checked;
	struct writers writers;
	size_t step;
	bool is_copy;
};

/**
 * struct inquiry - a cause in the making
 * @report: the findings so far
 * @in: its input
 * @cause: the answer to the latest question, and in the end the result
 * @values: the analysis of values, a lane at a time
 * @survey: the index of the trace
 * @deeds: what the related code has done, once that has been needed
 * @timeline: for stacks; NULL until one is needed
 * @failure: the stack of the failure
 * @related: the modules that have to do with it
 * @nr_related: the number of elements in @related
 * @near: addresses in the code of vmlinux that have to do with it
 * @nr_near: the number of elements in @near
 * @why: the history of the bad value; it has no steps if there is none
 * @is_pointer: that value was used as an address
 * @tested: the bits of that value which have mattered
 * @has_other_operand: it was compared with something other than a constant
 * @overread: if its address is not 0, a load that has left its array, whose index is the bad value
 * @stray: if not 0, the bad value, which is a pointer that is no longer aligned
 * @links: the words that it has passed through, other than saved registers; newest first
 * @nr_links: the number of elements in @links
 * @old_free: a free that may be the cause, or may have been of an earlier object; if @has_old_free
 * @has_old_free: there is one
 * @ranking: the answers and the suspects so far
 * @told: the first stores and frees that have been told
 * @nr_told: the number of elements in @told
 * @budget: how many more instructions may have their values recovered
 */
struct inquiry {
	const struct report *report;
	struct input *in;
	struct cause *cause;
	struct values *values;
	struct survey survey;
	struct deeds deeds;
	struct timeline *timeline;
	struct callers failure;
	const struct module *related[MAX_RELATED];
	size_t nr_related;
	u64 near[MAX_RELATED];
	size_t nr_near;
	struct why why;
	bool is_pointer;
	u64 tested;
	bool has_other_operand;
	struct read overread;
	u64 stray;
	struct link *links;
	size_t nr_links;
	struct callers old_free;
	bool has_old_free;
	struct ranking ranking;
	struct callers told[MAX_TOLD];
	size_t nr_told;
	s64 budget;
};

static inline const struct function *code_at(const struct inquiry *inquiry, u64 addr, u64 tsc)
{
	return function_at(inquiry->report->timeline->functions, 0, addr, tsc);
}

/* tell.c. Adds to the story what the chooser of @callers did, and through which helper. */
const struct evidence *tell(struct inquiry *inquiry, enum evidence_kind kind,
			    const struct callers *callers, const char *format, ...) __printf(4, 5);
/* The last line of every story. */
const struct evidence *tell_use(struct inquiry *inquiry);
void blame(struct inquiry *inquiry, enum confidence confidence, const struct evidence *evidence);
/* The chooser is a suspect, outside the story. */
void suspect(struct inquiry *inquiry, enum evidence_kind kind, const struct callers *callers,
	     const char *format, ...) __printf(4, 5);
/* So are the function that called it, and the code of the kernel that acted for it. */
void suspect_neighbours(struct inquiry *inquiry, const struct callers *callers);
/* Such as "NULL" and "struct queue.slots (kmalloc-64 object+0x18)". They return @text. */
const char *value_text(struct inquiry *inquiry, const struct read *read, char text[DATA_TEXT_MAX]);
const char *place_text(struct inquiry *inquiry, const struct link *link,
		       char text[2 * DATA_TEXT_MAX]);
const char *word_text(struct inquiry *inquiry, const struct read *read, char text[DATA_TEXT_MAX]);
const char *address_text(struct inquiry *inquiry, u64 address, char text[DATA_TEXT_MAX]);
/* The first sentence of a summary. */
void say_held(struct inquiry *inquiry, const struct link *link);
void say_searched(struct inquiry *inquiry);

/* load.c. When @step in the latest window ran, and what its load is. */
struct position position_of(const struct inquiry *inquiry, const struct step *step);
struct read read_of(struct inquiry *inquiry, const struct step *step);
/* Whether @node compares the result of the node @pointer with anything but NULL. */
bool compares_pointer(const struct node *node, u32 pointer);
/* Fills in the holders of @link, whose load is @step. */
void find_holders(struct inquiry *inquiry, struct link *link, const struct step *step);
/* Fills in @link for @read, but for its writers. It leaves the window of @read. */
bool link_at(struct inquiry *inquiry, const struct read *read, struct link *link);

/* chain.c: fills in @why and @links, as far as the trace tells. */
void chain_follow(struct inquiry *inquiry);
/* locate.c: fills in the address of a link that has none, if the dump or the notes tell it. */
void locate(struct inquiry *inquiry, struct link *link);
/* chain_start.c: as search_start(), but it also knows what the kernel's own checks look at. */
int chain_start(struct inquiry *inquiry, struct why_search *search);

/**
 * struct dependency - a word that an instruction depends on
 * @read: its load
 * @distance: 0 if it gave the instruction its data; more for each pointer and branch between
 */
struct dependency {
	struct read read;
	unsigned int distance;
};

/**
 * struct dependencies - the closest of them
 * @all: each word once
 * @nr: the number of elements in @all
 */
struct dependencies {
	struct dependency all[24];
	size_t nr;
};

/* depends.c */
void add_dependency(struct inquiry *inquiry, const struct read *read, unsigned int distance,
		    struct dependencies *found);
/* Adds those of the instruction of @callers, which is at @distance itself. */
void find_dependencies(struct inquiry *inquiry, const struct callers *callers,
		       unsigned int distance, struct dependencies *found);
/* leads.c */
void follow_leads(struct inquiry *inquiry);

/* Each of these fills in the cause and returns true, if it is of its kind. */
bool explain_unloaded(struct inquiry *inquiry);		/* unloaded.c */
bool explain_overrun(struct inquiry *inquiry);		/* overrun.c */
bool explain_overrun_from_outside(struct inquiry *inquiry);
bool explain_caught_overrun(struct inquiry *inquiry);
bool explain_double_free(struct inquiry *inquiry);	/* double_free.c */
bool explain_any_double_free(struct inquiry *inquiry);
bool explain_use_after_free(struct inquiry *inquiry);	/* use_after_free.c */
bool explain_stale_input(struct inquiry *inquiry);
bool explain_cycle(struct inquiry *inquiry);		/* cycle.c */
bool explain_relinked(struct inquiry *inquiry);		/* relinked.c */
bool explain_wrong_list(struct inquiry *inquiry);
bool explain_unmapped(struct inquiry *inquiry);		/* unmapped.c */
bool explain_freed_pages(struct inquiry *inquiry);
bool explain_reused_pages(struct inquiry *inquiry);
bool explain_dead_frame(struct inquiry *inquiry);	/* dead_frame.c */
bool explain_timer_on_stack(struct inquiry *inquiry);
bool explain_stale_head(struct inquiry *inquiry);	/* stale_head.c */
bool explain_empty_list(struct inquiry *inquiry);	/* wrong_object.c */
bool explain_list_end(struct inquiry *inquiry);
bool explain_spoilt_holder(struct inquiry *inquiry);
bool explain_unset(struct inquiry *inquiry);		/* unset.c */
bool explain_store(struct inquiry *inquiry);		/* bad_value.c */
bool explain_own_value(struct inquiry *inquiry);	/* own_value.c */
bool explain_old_damage(struct inquiry *inquiry);	/* old_damage.c */

/* unloaded.c: the module that has gone from where the failure's address is, or NULL. */
const struct module *gone_module(const struct inquiry *inquiry);

/* unmapped.c: whether the fault is just past the end of memory that is mapped. */
bool has_left_mapping(const struct inquiry *inquiry);
/* dead_frame.c */
bool is_on_stack(struct inquiry *inquiry, u64 address);
/* old_damage.c: unless there is advice, it is to trace @module, or with NULL the closest one. */
void advise_module(struct inquiry *inquiry, const struct module *module);
/* Who stored the pointer that led to @link. False if that is unknown. */
bool suspect_holder(struct inquiry *inquiry, const struct link *link);
/* Beside a doubtful store, the best that could have done it before the trace began. */
void suspect_old_damage(struct inquiry *inquiry, const struct link *link);
/* wrong_object.c: if the word is no pointer by the way it is written, who took it for one. */
void suspect_wrong_object(struct inquiry *inquiry, const struct link *link);
/* relinked.c: blames who wrote the link @node of an old entry unread. Returns how many did. */
size_t blame_relinkers(struct inquiry *inquiry, const struct read *node);
/* The same by the code alone. */
void suspect_linkers(struct inquiry *inquiry, const struct read *node);
/* Whether the function that failed had itself deleted the entry to which a list then led it. */
bool is_led_back(struct inquiry *inquiry, const struct link *link);
/* releases.c: blames the call of @class that was given the memory at @address, if one is found. */
bool blame_release(struct inquiry *inquiry, enum function_class class, u64 address, u64 reach,
		   bool must_be_sure);
/* deferred.c: blames who asked RCU for @freeing, and returns true; if there was such a one. */
bool blame_deferrer(struct inquiry *inquiry, const struct freeing *freeing,
		    const struct read *holder);
/* double_free.c: if @second had the pointer of @first, blames both and returns true. */
bool blame_stale_free(struct inquiry *inquiry, const struct life *life,
		      const struct freeing *second, const struct freeing *first);

/* refcount.c. These blame who upset a count: that of @object before @at, or the checked one. */
bool blame_last_put(struct inquiry *inquiry, const struct position *at, u64 object,
		    const struct read *holder);
bool explain_refcount(struct inquiry *inquiry);

/* garbage.c */
bool can_be_pointer(const struct input *in, u64 value);
/* Whether it has read a pointer that no code would store on purpose. */
bool is_garbage(struct inquiry *inquiry, const struct read *read);
/* The same, or one to memory that is not mapped. */
bool leads_nowhere(struct inquiry *inquiry, const struct read *read);
bool is_list_poison(struct inquiry *inquiry, const struct read *read);
/* Whether it has read NULL or such poison. */
bool is_stored_as_constant(struct inquiry *inquiry, const struct read *read);

/* bad_value.c. The link that the value comes from, as far as it was only copied; or NULL. */
const struct link *origin_link(const struct inquiry *inquiry);
void tell_load(struct inquiry *inquiry, const struct link *link);
void suspect_rivals(struct inquiry *inquiry, const struct link *link);
void suspect_outdone(struct inquiry *inquiry, const struct link *link);

#endif
