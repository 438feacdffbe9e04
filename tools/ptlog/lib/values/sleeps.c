// SPDX-License-Identifier: GPL-2.0
#include "lib/values/abi.h"
#include "lib/values/sleeps.h"
#include "lib/values/slice.h"

static bool has_insn(const struct window *window, const struct step *step, u64 ip)
{
	for (; step < window->steps + window->nr_steps; step++) {
		if (step->kind == STEP_INSN && step_insn(window, step)->form.ip == ip)
			return true;
	}
	return false;
}

static struct sleep *find_sleep(const struct sleeps *sleeps, u64 next)
{
	for (size_t i = 0; i < sleeps->nr; i++) {
		if (sleeps->all[i].next == next)
			return &sleeps->all[i];
	}
	return NULL;
}

void sleeps_add(struct sleeps *sleeps, const struct window *window, const struct step *step)
{
	const struct form *form = &step_insn(window, step)->form;
	struct sleep own = { form->ip, form->ip + form->length, .trust = TRUST_POINTER }, *known;
	unsigned int reg;

	if (has_insn(window, step, own.next))
		return;
	known = find_sleep(sleeps, own.next);
	for_each_register(reg, CALLEE_SAVED) {
		if (!register_before(window, step, reg, &own.values[reg]) ||
		    trust_before(window, step, reg) > TRUST_CARRIED ||
		    (known && known->values[reg] != own.values[reg]))
			continue;
		own.known |= 1U << reg;
		own.trust = max_t(u8, own.trust, trust_before(window, step, reg));
	}
	if (known) {
		known->known &= own.known;
		known->trust = max(known->trust, own.trust);
	} else {
		*array_add(sleeps->all, sleeps->nr) = own;
	}
}

void sleeps_recall(const struct sleeps *sleeps, struct window *window, const struct cpu *cpu,
		   u64 ip)
{
	const struct sleep *sleep = find_sleep(sleeps, ip);
	unsigned int reg;

	if (!sleep || has_insn(window, window->steps, sleep->call))
		return;
	graph_make_room(&window->graph);
	for_each_register(reg, sleep->known)
		graph_fact(&window->graph, cpu->regs[reg],
			   (struct bits){ sleep->values[reg], ALL_BITS }, sleep->trust);
}
