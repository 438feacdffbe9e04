/* SPDX-License-Identifier: GPL-2.0 */
/* Which registers carry a function's arguments, and which a call keeps. */
#ifndef PTLOG_VALUES_ABI_H
#define PTLOG_VALUES_ABI_H

#include "lib/program/types.h"
#include "lib/x86/form.h"

#define NR_ARGUMENT_REGISTERS	6
/* A bit for each register that a call keeps, but for the stack pointer. */
#define CALLEE_SAVED		(1U << X86_RBX | 1U << X86_RBP | 0xfU << X86_R12)

static const u8 argument_registers[NR_ARGUMENT_REGISTERS] = {
	X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9
};

/* Whether a value of @type travels in one general register. */
static inline bool fits_register(const struct type *type)
{
	return type_kind(type) != TYPE_FLOAT && type_size(type) && type_size(type) <= sizeof(u64);
}

/* How many of the first parameters are sure to be in @argument_registers, one in each. */
static inline unsigned int register_parameters(const struct prototype *prototype)
{
	unsigned int nr = 0;

	/* The place for a large result is passed first. */
	if (type_size(prototype->returns) > 2 * sizeof(u64))
		return 0;
	while (nr < prototype->nr && nr < NR_ARGUMENT_REGISTERS &&
	       fits_register(prototype->parameters[nr].type))
		nr++;
	return nr;
}

#endif
