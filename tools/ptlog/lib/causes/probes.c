// SPDX-License-Identifier: GPL-2.0
#include "lib/causes/inquiry.h"

void probes_add(struct probes *probes, struct stretch stretch)
{
	*array_add(probes->done, probes->nr) = stretch;
}

/* Values are poor at the edges of a window. */
bool probes_have(const struct probes *probes, const struct position *at)
{
	for (const struct stretch *done = probes->done; done < probes->done + probes->nr; done++) {
		if (done->lane == at->lane && at->age + HELPER_INSNS < done->oldest &&
		    (at->age >= done->newest + HELPER_INSNS || !done->newest))
			return true;
	}
	return false;
}

/* A jump to the thunk that makes one counts too. */
static bool is_return(const struct inquiry *inquiry, const struct form *form, u64 tsc)
{
	const struct function *target =
		form->op == FORM_JMP ? branch_target(inquiry, form, tsc) : NULL;

	return form->op == FORM_RET ||
	       (role_of(target) == FN_THUNK && function_is(target, FN_RETURN_THUNK));
}

/* Goes on to the instruction @form, which ran at @at. */
static void follow_whose(struct inquiry *inquiry, struct whose *whose, const struct form *form,
			 const struct position *at)
{
	u64 ip = form->ip;
	const struct module *module = ip < inquiry->in->kernel.end ? NULL :
				      module_of(code_at(inquiry, ip, at->tsc));

	whose->own = affinity_of(inquiry, module, ip);
	if (whose->own) {
		whose->caller = whose->own;
		whose->helper = NULL;
		whose->site = is_return(inquiry, form, at->tsc) ? 0 : ip;
		whose->called_at = at->age;
	} else if (whose->caller && (!whose->helper || role_of(whose->helper))) {
		whose->helper = code_at(inquiry, ip, at->tsc);
	} else if (whose->caller && whose->called_at - at->age > HELPER_INSNS) {
		whose->called_at = at->age;
		if (!function_is(code_at(inquiry, ip, at->tsc), FN_COPY)) {
			whose->caller = AFFINITY_NONE;
			whose->site = 0;
		}
	}
}

size_t probe(struct inquiry *inquiry, struct probes *probes, const struct position *target,
	     step_visitor *visit, void *ctx)
{
	const struct window *window = inquiry->values->window;
	struct position at = { .lane = target->lane };
	struct whose whose = { };
	u64 oldest;

	if (probes_have(probes, target) || !survey_probe(&inquiry->survey, target))
		return 0;
	oldest = values_insns(inquiry->values);
	at.age = oldest;
	for (const struct step *step = window->steps; step < window->steps + window->nr_steps;
	     step++) {
		const struct node *nodes = window->graph.nodes;

		at.age -= step_is_listed(step);
		if (step->kind != STEP_INSN)
			continue;
		at.tsc = step_time(window, step);
		follow_whose(inquiry, &whose, &step_insn(window, step)->form, &at);
		for (u32 i = step->node; i < step[1].node; i++) {
			if (nodes[i].flags & NODE_F_STACK)
				whose.stack = root_of(nodes, nodes[i].a).node;
		}
		visit(ctx, step, &at, &whose);
	}
	probes_add(probes, (struct stretch){ at.lane, at.age, oldest });
	return window->nr_steps;
}
