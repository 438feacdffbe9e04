// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/function_names.h"
#include "lib/values/abi.h"
#include "lib/values/excursion.h"

#define KEPT	(CALLEE_SAVED | 1U << X86_RSP)

static struct excursion *begin(struct excursions *open, u64 back, unsigned int kept,
			       const struct cpu *cpu)
{
	struct excursion *added;

	if (open->nr == MAX_EXCURSIONS)
		memmove(open->all, open->all + 1, --open->nr * sizeof(*open->all));
	added = &open->all[open->nr++];
	added->back = back;
	added->kept = kept;
	added->is_traced = true;
	memcpy(added->regs, cpu->regs, sizeof(added->regs));
	return added;
}

/* Ends the innermost one that returns to @addr, and those within it. */
static const struct excursion *end_at(struct excursions *open, u64 addr)
{
	for (size_t i = open->nr; i--;) {
		if (open->all[i].back == addr) {
			open->nr = i;
			return &open->all[i];
		}
	}
	return NULL;
}

static bool is_return_thunk(const struct input *in, const struct run *run)
{
	const struct symbol *target = input_symbol(in, 0, run->to, run->tsc);

	return target && name_in_class(target->name, FN_RETURN_THUNK);
}

/* At the start of a function, a call from the handler would look like its return. */
static bool return_is_recognizable(const struct input *in, const struct run *interrupt)
{
	const struct symbol *function = input_symbol(in, 0, interrupt->from, interrupt->tsc);

	return !(interrupt->flags & FLOW_SOFTWARE) && function && function->addr != interrupt->from;
}

void excursions_follow(struct excursions *open, const struct input *in, const struct run *run,
		       const struct cpu *cpu)
{
	open->by_thunk = (run->kind == FLOW_JUMP || run->kind == FLOW_TAKEN) &&
			 run->to < in->kernel.end && is_return_thunk(in, run);
	if (run->kind == FLOW_CALL)
		begin(open, run->from + run->size, KEPT, cpu)->regs[X86_RSP].offset +=
			sizeof(u64);
	else if (run->kind == FLOW_INTERRUPT && return_is_recognizable(in, run))
		begin(open, run->from, ALL_REGISTERS, cpu);
	else if (run->kind == FLOW_RETURN)
		end_at(open, run->to);
}

unsigned int excursions_resume(struct excursions *open, const struct input *in,
			       const struct run *run, struct lane *lane)
{
	const struct ptlog_task *task = input_task_at(in, lane->stream, run->tsc);
	struct excursion *innermost = open->nr ? &open->all[open->nr - 1] : NULL;
	const struct excursion *ended;
	unsigned int reg;

	if (!task || task != open->task)
		open->nr = 0;
	open->task = task;
	ended = end_at(open, run->to);
	if (!ended) {
		/* The kernel calls the module, from within what has left it. */
		if (innermost)
			innermost->is_traced = false;
		return 0;
	}

	/* The module's own function has returned, and nothing but the thunk has run. */
	if (open->by_thunk && ended == innermost && ended->is_traced) {
		lane->cpu.regs[X86_RSP] = ended->regs[X86_RSP];
		return ALL_REGISTERS;
	}
	for_each_register(reg, ended->kept)
		lane->cpu.regs[reg] = ended->regs[reg];
	return ended->kept;
}
