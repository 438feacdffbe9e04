/* SPDX-License-Identifier: GPL-2.0 */
/* Follows one value backwards through a solved window, an instruction at a time. */
#ifndef PTLOG_VALUES_SLICE_H
#define PTLOG_VALUES_SLICE_H

#include "lib/values/window.h"

enum source_kind {
	SOURCE_REGISTER,
	SOURCE_LOAD,
	SOURCE_COPY,		/* the source of a REP MOVS */
	SOURCE_CONSTANT,
	SOURCE_MACHINE,		/* the instruction is not modelled */
	SOURCE_FLAGS,		/* a comparison has made it, or has made an unknown choice */
};

/**
 * struct source - where a step has got a value from; of several, the one that matters most
 * @kind: an &enum source_kind
 * @reg: for SOURCE_REGISTER
 * @node: for SOURCE_LOAD
 * @computes: the step has changed the value, and not only moved or widened it
 */
struct source {
	u8 kind;
	u8 reg;
	u32 node;
	bool computes;
};

static inline struct source from_register(unsigned int reg)
{
	return (struct source){ .kind = SOURCE_REGISTER, .reg = reg };
}

/* The source of what @step has written to @reg; and of what it has written with the node @store. */
struct source source_of_register(const struct window *window, const struct step *step,
				 unsigned int reg);
struct source source_of_store(const struct window *window, const struct step *step, u32 store);
/* If @source is a pointer that @step has moved by some amount, that amount; else @source. */
struct source source_of_move(const struct window *window, const struct step *step,
			     struct source source);
/* 1 or 0 for the condition of the NODE_SELECT of @step, or -1 if it is unknown. */
int choice_of(const struct window *window, const struct step *step);
/* Operand number @index of an instruction that has run. */
struct source source_of_operand(const struct window *window, const struct step *step,
				unsigned int index);
/* The register of @address that is to blame if it is wild, or X86_NO_REGISTER. */
enum x86_register address_register(const struct window *window, const struct step *step,
				   const struct form_address *address);

/* The last step of @lane before @step, or NULL. @step may be the end of the window. */
static inline const struct step *step_before(const struct window *window, const struct step *step,
					     unsigned int lane)
{
	while (step-- > window->steps)
		if (step->lane == lane)
			return step;
	return NULL;
}

/* The same, among those that write @reg. */
const struct step *writer_before(const struct window *window, const struct step *step,
				 unsigned int lane, unsigned int reg);
/* The value of @reg just before @step. False if it is unknown. */
bool register_before(const struct window *window, const struct step *step, unsigned int reg,
		     u64 *value);
/* What that value rests on. */
enum trust trust_before(const struct window *window, const struct step *step, unsigned int reg);
/*
 * The step that loaded what @reg has before @step, but for an offset, from memory other than a
 * stack; or NULL. pointer_load() asks that of the base of @step's own address.
 */
const struct step *register_load(const struct window *window, const struct step *step,
				 unsigned int reg);
const struct step *pointer_load(const struct window *window, const struct step *step);

/**
 * struct element - how the address of an access was made of an array's and an index
 * @step: that added them
 * @index: the register that had the index before it
 * @array: the other part
 */
struct element {
	const struct step *step;
	unsigned int index;
	u64 array;
};

/* False unless the access of @step is known to be to an element of an array. */
bool find_element(const struct window *window, const struct step *step, struct element *element);

/* The first node of @step that is an @op, or 0. */
u32 step_node(const struct window *window, const struct step *step, enum node_op op);
/* The store or fill that the links of the node @load lead back to, or 0. */
u32 linked_store(const struct window *window, u32 load);

#endif
