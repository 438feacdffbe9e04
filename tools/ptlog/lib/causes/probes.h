/* SPDX-License-Identifier: GPL-2.0 */
/* Goes through the instructions around one place of the trace after another, with their values. */
#ifndef PTLOG_CAUSES_PROBES_H
#define PTLOG_CAUSES_PROBES_H

#include "lib/causes/callers.h"

/**
 * struct whose - whose code an instruction is
 * @own: the &enum affinity of its function
 * @caller: that of the code which ran shortly before, and may have called that
 * @helper: the function of vmlinux that it has gone to, or NULL
 * @site: the last instruction that had an affinity, unless that has returned; or 0
 * @called_at: the age at which that was
 * @stack: the node that the stack pointer is an offset from
 */
struct whose {
	u8 own;
	u8 caller;
	const struct function *helper;
	u64 site;
	u64 called_at;
	u32 stack;
};

/**
 * struct stretch - instructions whose values have been looked at
 * @lane: their lane
 * @newest: the age of the last
 * @oldest: that of the first
 */
struct stretch {
	unsigned int lane;
	u64 newest;
	u64 oldest;
};

/**
 * struct probes - where one search has been; all zeros is nowhere
 * @done: to be freed
 * @nr: the number of elements in @done
 */
struct probes {
	struct stretch *done;
	size_t nr;
};

typedef void step_visitor(void *ctx, const struct step *step, const struct position *at,
			  const struct whose *whose);

void probes_add(struct probes *probes, struct stretch stretch);
bool probes_have(const struct probes *probes, const struct position *at);
/* Unless @probes have it, visits the instructions around @at. Returns how many there were. */
size_t probe(struct inquiry *inquiry, struct probes *probes, const struct position *at,
	     step_visitor *visit, void *ctx);

#endif
