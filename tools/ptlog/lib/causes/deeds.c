// SPDX-License-Identifier: GPL-2.0
/* Reads what a driver did, newest first, so that each probe knows what has changed since. */
#include "lib/causes/inquiry.h"

#define MAX_PROBES	128

/**
 * struct visit - a run of a block
 * @at: its position
 * @count: how often that block ran
 */
struct visit {
	struct position at;
	u64 count;
};

/* What runs all the time does no damage, or it would have been noticed. */
static int rarest_first(const void *left, const void *right)
{
	const struct visit *a = left, *b = right;

	return compare_u64(a->count, b->count) ?: compare_positions(&a->at, &b->at);
}

/* These begin with a position, so that one function sorts them all. */
static_assert(!offsetof(struct deed, at) && !offsetof(struct ending, at));

static int newest_first(const void *left, const void *right)
{
	return compare_positions(left, right);
}

static size_t list_visits(struct inquiry *inquiry, struct visit **visits)
{
	struct survey *survey = &inquiry->survey;
	size_t nr = 0;

	survey_all(survey);
	for (size_t i = 0; i < survey->nr_blocks; i++) {
		const struct surveyed_block *block = survey->blocks[i];

		if (!block || (!block->module && block->count > RARE_RUNS) ||
		    affinity_of(inquiry, block->module, block->first->form.ip) < AFFINITY_NEAR)
			continue;
		for (size_t run = 0; run < block->nr_runs; run++)
			*array_add(*visits, nr) = (struct visit){ block->runs[run], block->count };
	}
	array_sort(*visits, nr, sizeof(**visits), rarest_first);
	return nr;
}

static size_t choose_targets(struct inquiry *inquiry, struct position targets[MAX_PROBES])
{
	struct visit *visits = NULL;
	size_t nr_visits = list_visits(inquiry, &visits), nr = 0;
	struct probes planned = { };

	for (size_t i = 0; i < nr_visits && nr < MAX_PROBES; i++) {
		const struct position *at = &visits[i].at;

		if (probes_have(&planned, at) || probes_have(&inquiry->deeds.probes, at))
			continue;
		probes_add(&planned, (struct stretch){
			at->lane, at->age - min_t(u64, at->age, PROBE_AFTER), at->age + PROBE_BEFORE
		});
		targets[nr++] = *at;
	}
	free(planned.done);
	free(visits);
	array_sort(targets, nr, sizeof(*targets), newest_first);
	return nr;
}

static void add_deed(struct inquiry *inquiry, const struct step *step, u32 store,
		     const struct position *at, const struct whose *whose)
{
	const struct window *window = inquiry->values->window;
	const struct node *nodes = window->graph.nodes, *node = &nodes[store];
	const struct form *form = &step_insn(window, step)->form;
	struct deed deed = {
		.at = *at, .ip = form->ip, .site = whose->site, .size = node->size,
		.displacement = form->address.displacement, .stride = stride_of(nodes, node->a),
		.offset = node->a.offset,
	};
	u64 length = 0;

	if (!window_value(window, node->a, sizeof(u64), &deed.address) ||
	    !is_kernel_pointer(deed.address)) {
		deed.address = 0;
		if (!whose->own || root_of(nodes, node->a).node == whose->stack)
			return;
	}
	if (nodes[node->a.node].op != NODE_LOAD ||
	    !window_value(window, nodes[node->a.node].a, sizeof(deed.holder), &deed.holder))
		deed.holder = 0;
	if (node->op != NODE_STORE || !window_value(window, node->b, node->size, &deed.value))
		deed.value = 0;
	if (node->op != NODE_STORE)
		deed.size = window_value(window, node->b, sizeof(length), &length) ?
			    min_t(u64, length, PAGE_BYTES) : 0;
	*array_add(inquiry->deeds.all, inquiry->deeds.nr) = deed;
	if (deed.address &&
	    (whose->own || function_is(code_at(inquiry, form->ip, at->tsc), FN_WRITER)))
		past_add(&inquiry->survey.past, &(struct past_store){
			*at, deed.address, deed.size, bits_of(nodes, node->b).value,
			node->op == NODE_STORE && has_own_value(window, store) &&
				trust_in(nodes, node->a) <= TRUST_POINTER
		});
}

/* A function that returns nothing may leave -1, or by chance any number that it has worked out. */
static bool returns_error(const struct window *window, const struct step *step)
{
	u64 value;

	return register_before(window, step, X86_RAX, &value) &&
	       trust_before(window, step, X86_RAX) < TRUST_LINK &&
	       -(u32)value - 2 < MAX_ERRNO && (!(value >> 32) || value >> 32 == UINT32_MAX);
}

/* What a lock or the allocator writes is its own, but for the zeros in a new object. */
static bool keeps_to_itself(struct inquiry *inquiry, const struct step *step,
			    const struct whose *whose)
{
	const struct form *form = &step_insn(inquiry->values->window, step)->form;

	if (!form->address.written && form->op != FORM_STOS && form->op != FORM_MOVS)
		return true;
	return whose->helper && (sync_function(whose->helper->symbol->name) ||
				 function_is(whose->helper, FN_ALLOCATOR)) &&
	       !function_is(code_at(inquiry, form->ip, 0), FN_FILL);
}

static void look_at_step(void *ctx, const struct step *step, const struct position *at,
			 const struct whose *whose)
{
	struct inquiry *inquiry = ctx;
	const struct window *window = inquiry->values->window;
	const struct node *nodes = window->graph.nodes;

	if (whose->caller < AFFINITY_NEAR || probes_have(&inquiry->deeds.probes, at))
		return;
	if (!whose->own && keeps_to_itself(inquiry, step, whose))
		return;
	if (whose->own && step_insn(window, step)->form.op == FORM_CALL)
		sleeps_add(&inquiry->survey.sleeps, window, step);
	if (whose->own && !whose->site)
		*array_add(inquiry->deeds.endings, inquiry->deeds.nr_endings) = (struct ending){
			*at, code_at(inquiry, step_insn(window, step)->form.ip, at->tsc),
			returns_error(window, step)
		};
	for (u32 i = step->node; whose->site && i < step[1].node; i++) {
		if (node_writes(&nodes[i]) && !(nodes[i].flags & NODE_F_PRIVATE))
			add_deed(inquiry, step, i, at, whose);
	}
}

void gather_deeds(struct inquiry *inquiry)
{
	struct deeds *deeds = &inquiry->deeds;
	struct position targets[MAX_PROBES];
	size_t nr;

	if (deeds->nr_owners == inquiry->nr_related + inquiry->nr_near)
		return;
	deeds->nr_owners = inquiry->nr_related + inquiry->nr_near;
	nr = choose_targets(inquiry, targets);
	for (size_t i = 0; i < nr && inquiry->budget > 0; i++)
		inquiry->budget -=
			probe(inquiry, &deeds->probes, &targets[i], look_at_step, inquiry);
	array_sort(deeds->all, deeds->nr, sizeof(*deeds->all), newest_first);
	array_sort(deeds->endings, deeds->nr_endings, sizeof(*deeds->endings), newest_first);
}

void deeds_release(struct deeds *deeds)
{
	free(deeds->all);
	free(deeds->endings);
	free(deeds->probes.done);
}

const struct ending *ending_of(struct inquiry *inquiry, const struct act *act)
{
	const struct function *fn = code_at(inquiry, act->address, act->tsc);
	const struct deeds *deeds = &inquiry->deeds;

	for (size_t i = deeds->nr_endings; act->tsc && i--;) {
		const struct ending *ending = &deeds->endings[i];

		if (ending->at.tsc >= act->tsc && same_function(ending->fn, fn) &&
		    inquiry->in->streams[ending->at.lane].pt.cpu == act->cpu)
			return ending;
	}
	return NULL;
}

bool has_failed(struct inquiry *inquiry, const struct act *act)
{
	const struct ending *ending = ending_of(inquiry, act);

	return ending && ending->is_error;
}

bool store_has_failed(struct inquiry *inquiry, const struct sighting *store)
{
	return has_failed(inquiry, &(struct act){
		store->ip, inquiry->in->streams[store->at.lane].pt.cpu, .tsc = store->at.tsc
	});
}

const struct deed *last_deed(struct inquiry *inquiry, const struct ending *ending)
{
	const struct deeds *deeds = &inquiry->deeds;
	const struct ending *before = ending + 1;

	while (before < deeds->endings + deeds->nr_endings &&
	       (before->at.lane != ending->at.lane || !same_function(before->fn, ending->fn)))
		before++;
	for (const struct deed *deed = deeds->all; deed < deeds->all + deeds->nr; deed++) {
		if (deed->at.lane != ending->at.lane || deed->at.age < ending->at.age)
			continue;
		if (deed->at.age - ending->at.age > PROBE_BEFORE ||
		    (before < deeds->endings + deeds->nr_endings && deed->at.age > before->at.age))
			break;
		if (deed->ip == deed->site &&
		    same_function(code_at(inquiry, deed->ip, deed->at.tsc), ending->fn))
			return deed;
	}
	return NULL;
}
