// SPDX-License-Identifier: GPL-2.0
/* What a load has read, and the loads of the pointers that led to it. */
#include "lib/causes/inquiry.h"

struct position position_of(const struct inquiry *inquiry, const struct step *step)
{
	return (struct position){ step_age(inquiry->values, step),
				  step_time(inquiry->values->window, step), step->lane };
}

struct read read_of(struct inquiry *inquiry, const struct step *step)
{
	const struct window *window = inquiry->values->window;
	const struct form *form = &step_insn(window, step)->form;
	u32 load = step_node(window, step, NODE_LOAD);
	const struct node *node = &window->graph.nodes[load];
	struct read read = {
		.at = position_of(inquiry, step),
		.ip = form->ip,
		.displacement = form->address.displacement,
		.has_base = form->address.is_read && form->address.base != X86_NO_REGISTER &&
			    form->address.index == X86_NO_REGISTER,
		.is_indexed = form->address.index != X86_NO_REGISTER,
		.is_stack = load ? node->flags & NODE_F_STACK : form->op == FORM_RET,
	};

	if (load) {
		read.size = node->size;
		read.value = node->bits;
		if (!window_value(window, node->a, sizeof(u64), &read.address))
			read.address = 0;
	}
	return read;
}

bool compares_pointer(const struct node *node, u32 pointer)
{
	return node->op == NODE_EQUAL && node->size == sizeof(u64) &&
	       (node->a.node == pointer ? node->b.node || node->b.offset : node->b.node == pointer);
}

/* Whether what @load has loaded is compared with another pointer before @use. */
static bool is_compared(const struct window *window, const struct step *load,
			const struct step *use)
{
	const struct node *nodes = window->graph.nodes;
	u32 pointer = load ? step_node(window, load, NODE_LOAD) : 0;

	for (u32 i = pointer; pointer && i < use->node; i++) {
		if (compares_pointer(&nodes[i], pointer))
			return true;
	}
	return false;
}

void find_holders(struct inquiry *inquiry, struct link *link, const struct step *step)
{
	const struct window *window = inquiry->values->window;

	link->is_checked = is_compared(window, pointer_load(window, step), step);
	while (link->nr_holders < MAX_HOLDERS && (step = pointer_load(window, step))) {
		struct read holder = read_of(inquiry, step);

		/* A list that is being worked off has its head on a stack, which tells nothing. */
		if (is_on_stack(inquiry, holder.address))
			break;
		relate_data(inquiry, holder.address);
		if (holder.address && holder.size == sizeof(u64) && holder.value.known == ALL_BITS)
			values_hint(inquiry->values, holder.address, holder.value.value);
		link->holders[link->nr_holders++] = holder;
	}
}

bool link_at(struct inquiry *inquiry, const struct read *read, struct link *link)
{
	const struct step *step = survey_step(&inquiry->survey, &read->at);

	*link = (struct link){ .read = *read, .step = SIZE_MAX };
	if (!step || step->kind != STEP_INSN)
		return false;
	find_holders(inquiry, link, step);
	return true;
}
