// SPDX-License-Identifier: GPL-2.0
/* Describes each step of a history, and decides which of its values may be shared. */
#include <stdio.h>

#include "lib/causes/why_search.h"
#include "lib/linux/data_names.h"
#include "lib/values/taint.h"
#include "lib/values/typing.h"

static enum taint taint_of(struct why_search *search, struct ref ref)
{
	if (!search->taints)
		search->taints = taint_nodes(search->window);
	return search->taints[ref.node];
}

bool is_users(struct why_search *search, struct ref ref)
{
	const struct node *nodes = search->window->graph.nodes;
	const struct node *root = &nodes[root_of(nodes, ref).node];

	return root->op == NODE_LEAF && root->aux == ORIGIN_USER;
}

/* A value of unknown origin is no secret if it is one of these. */
static bool is_kernels_own(const struct data_name *name, u64 value)
{
	if (name->kind == DATA_NULL || name->kind == DATA_POISON)
		return !name->offset;
	return !value || (name->kind != DATA_UNKNOWN && name->kind != DATA_USER);
}

static void name_word(struct why_search *search, struct why_word *word, enum data_use use, u64 tsc,
		      enum taint taint)
{
	struct data_name name = { };

	if (!word->certainty) {
		word->value = 0;
		return;
	}
	if (data_name_of(search->in, word->value, use, tsc, &name))
		data_name_text(&name, word->name);
	word->is_private = taint == TAINT_USER ||
			   (taint == TAINT_UNKNOWN && !is_kernels_own(&name, word->value));
}

static void describe_memory(struct why_search *search, struct why_step *to, const struct step *step,
			    u32 access)
{
	struct ref address = search->window->graph.nodes[access].a;
	struct member member;

	to->has_memory = true;
	to->memory.certainty = window_value(search->window, address, sizeof(u64),
					    &to->memory.value);
	name_word(search, &to->memory, USED_AS_POINTER, to->tsc, taint_of(search, address));
	if (step_member(search->values, step, &member))
		snprintf(to->member, sizeof(to->member), "%s", member.text);
}

static void describe_insn(struct why_search *search, struct why_step *to, const struct insn *insn)
{
	enum x86_register reg = X86_NO_REGISTER;
	struct disasm text;

	disassemble(&text, insn->code, insn->form.length, to->ip, 64);
	if (text.operand == OPERAND_RELATIVE)
		reg = thunk_register(function_at(search->values->functions, 0, text.target,
						 to->tsc));
	if (reg == X86_NO_REGISTER)
		strcpy(to->text, text.text);
	else
		snprintf(to->text, sizeof(to->text), "%.*s%s (retpoline)", (int)text.target_column,
			 text.text, x86_register_name(reg));
}

struct why_step *why_add_step(struct why_search *search, enum why_kind kind,
			      const struct step *step, struct ref value, unsigned int size,
			      u32 access)
{
	const struct input_stream *stream = &search->in->streams[step->lane];
	const struct insn *insn = step_insn(search->window, step);
	struct why_step *to = array_add(search->why->steps, search->why->nr_steps);
	const struct ptlog_task *who;

	search->newest = step;
	to->kind = kind;
	to->cpu = stream->pt.cpu;
	to->tsc = step_time(search->window, step);
	to->ip = insn->form.ip;
	who = input_task_at(search->in, stream, to->tsc);
	to->has_task = who;
	if (who)
		to->task = *who;
	describe_insn(search, to, insn);

	to->value.certainty = min(search->certainty,
				  window_value(search->window, value, size, &to->value.value));
	name_word(search, &to->value, search->is_pointer && size == sizeof(u64) ? USED_AS_POINTER :
										  USED_AS_NUMBER,
		  to->tsc, taint_of(search, value));
	if (access)
		describe_memory(search, to, step, access);
	return to;
}

/* Of a buffer, or where the store does not tell, the value is what was found there later. */
struct why_step *why_add_store(struct why_search *search, const struct step *step, u32 store)
{
	const struct node *nodes = search->window->graph.nodes, *node = &nodes[store];
	const struct place *place = &search->place;
	bool is_range = node->op != NODE_STORE;
	struct why_step *to = why_add_step(search, node->op == NODE_COPY ? WHY_COPY : WHY_STORE,
					   step, access_data(nodes, store), node->size, store);

	if (node->op == NODE_COPY)
		to->value = (struct why_word){ };
	if (!to->value.certainty && (is_range || node->size == place->size) &&
	    has_bits(place->expected, size_mask(place->size)) && to > search->why->steps &&
	    to[-1].value.value == (place->expected.value & size_mask(place->size))) {
		to->value = to[-1].value;
		to->value.certainty = min_t(u8, to->value.certainty, VALUE_ASSUMED);
	}
	return to;
}

static bool oops_has_printed(const struct input *in, u64 value)
{
	char digits[2 * sizeof(value) + 1];

	snprintf(digits, sizeof(digits), "%016" PRIx64, value);
	for (size_t i = 0; i < in->nr_log; i++)
		if (strstr(in->log[i].text, digits))
			return true;
	return false;
}

/* A load and the store that it has read are of one member, which either may have revealed. */
static void share_member(struct why_step *load, struct why_step *store)
{
	if (load->kind != WHY_LOAD || store->kind != WHY_STORE || !load->memory.certainty ||
	    load->memory.value != store->memory.value)
		return;
	if (!*load->member)
		strcpy(load->member, store->member);
	else if (!*store->member)
		strcpy(store->member, load->member);
}

void why_finish_steps(struct why_search *search)
{
	struct why *why = search->why;
	bool is_foreign = why->end == WHY_END_USER;

	for (size_t i = why->nr_steps; i--;) {
		struct why_step *step = &why->steps[i];

		is_foreign |= step->kind == WHY_COPY;
		step->value.is_private |= is_foreign && step->value.certainty;
		if (step->value.is_private && oops_has_printed(search->in, step->value.value))
			step->value.is_private = false;
		if (step > why->steps)
			share_member(step - 1, step);
	}
}
