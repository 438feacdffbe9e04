/* SPDX-License-Identifier: GPL-2.0 */
/* Who ran an instruction, and how close that code is to the failure. */
#ifndef PTLOG_CAUSES_CALLERS_H
#define PTLOG_CAUSES_CALLERS_H

#include "lib/input/cause.h"
#include "lib/values/survey.h"

#define MAX_CALLERS	32
#define MAX_WORDS	512
/* Code of vmlinux that ran more often than this would do its damage all the time. */
#define RARE_RUNS	16

struct inquiry;
struct read;

/**
 * struct caller - one function on a stack
 * @fn: which, or NULL
 * @site: the instruction that it had got to
 * @entered: when it was entered; 0 if that is unknown
 * @call: tells that call from all others of its lane; 0 for the stack of the failure
 */
struct caller {
	const struct function *fn;
	u64 site;
	u64 entered;
	u64 call;
};

/**
 * struct callers - the stack at one instruction, as far as it is of one context
 * @act: where and when; its address is that in the @chooser
 * @at: the position of the instruction, if @has_position
 * @has_position: it is in the trace
 * @all: innermost first
 * @nr: the number of elements in @all; at least one
 * @chooser: the index of the function that had the choice. Those within it are its helpers.
 */
struct callers {
	struct act act;
	struct position at;
	bool has_position;
	struct caller all[MAX_CALLERS];
	size_t nr;
	size_t chooser;
};

static inline const struct function *chooser_of(const struct callers *callers)
{
	return callers->all[callers->chooser].fn;
}

/* callers.c */
void callers_of_failure(const struct inquiry *inquiry, struct callers *callers);
/* The stack of the instruction at @ip, which ran at @at. With an @ip of 0, the trace tells it. */
void callers_at(struct inquiry *inquiry, const struct position *at, u64 ip,
		struct callers *callers);
/* A stack of only the function that has @act. */
void callers_of_act(const struct inquiry *inquiry, const struct act *act, struct callers *callers);
void callers_choose(struct callers *callers, size_t chooser);
/*
 * If the store of @callers was of an argument, the choice was that of the module that gave it.
 * Returns whether the value is known to point into the frame of that chooser.
 */
bool callers_choose_giver(struct inquiry *inquiry, struct callers *callers);
/* The index of @fn in @callers, or -1. */
int callers_find(const struct callers *callers, const struct function *fn);
/* The driver's outermost function. */
struct caller driver_entry(const struct callers *callers);
/* Whether both ran within one call of a driver. */
bool is_one_call(const struct callers *a, const struct callers *b);
bool callers_have(const struct callers *callers, enum function_class class);

/* related.c. How close code is to the failure. */
enum affinity { AFFINITY_NONE, AFFINITY_MODULE = 2, AFFINITY_NEAR, AFFINITY_RELATED };

/* The first words of the slab object or the variable that has @address. Returns how many. */
size_t read_object(struct inquiry *inquiry, u64 address, u64 words[MAX_WORDS]);
/* Whether the place of the failure says nothing of whose data it was. */
bool is_generic(const struct inquiry *inquiry);
void relate_failure(struct inquiry *inquiry);
void relate_module(struct inquiry *inquiry, const struct module *module);
/* The module that has the word at @address, and those that its object points into. */
void relate_data(struct inquiry *inquiry, u64 address);
/* After a failure in code that serves all: the rare code that made and freed the object. */
void relate_owners(struct inquiry *inquiry, const struct read *use);
/* Where @use has found garbage: the module that made the object before its own. */
void relate_neighbour(struct inquiry *inquiry, const struct read *use);
/* Whether the choosers of both are of one module, or lie close together in vmlinux. */
bool is_one_driver(const struct callers *a, const struct callers *b);
enum affinity affinity_of(const struct inquiry *inquiry, const struct module *module, u64 ip);

static inline enum affinity chooser_affinity(const struct inquiry *inquiry,
					     const struct callers *callers)
{
	return affinity_of(inquiry, module_of(chooser_of(callers)), callers->act.address);
}

#endif
