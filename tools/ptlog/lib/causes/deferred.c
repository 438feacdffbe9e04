// SPDX-License-Identifier: GPL-2.0
/* An RCU callback that frees its own object shares the blame with who asked for that. */
#include "lib/calls/context.h"
#include "lib/causes/inquiry.h"
#include "lib/linux/kernel_text.h"

/* The argument with which @callback was entered before @freeing, or 0; and when that was. */
static u64 argument_of(struct inquiry *inquiry, const struct freeing *freeing,
		       const struct function *callback, struct position *at)
{
	const struct window *window = inquiry->values->window;
	const struct step *step =
		survey_step_of(&inquiry->survey, &freeing->event->at, callback->addr);
	u64 argument;

	if (!step || !register_before(window, step, X86_RDI, &argument))
		return 0;
	*at = position_of(inquiry, step);
	return argument;
}

static const struct function *rcu_callback(const struct callers *callers)
{
	for (size_t i = callers->nr; i--;) {
		if (!function_is(callers->all[i].fn, FN_RUN_RCU_CALLBACKS))
			continue;
		while (i-- && (!callers->all[i].fn || role_of(callers->all[i].fn) ||
			       function_is(callers->all[i].fn, FN_RUN_RCU_CALLBACKS)))
			;
		return i < callers->nr ? callers->all[i].fn : NULL;
	}
	return NULL;
}

/**
 * struct callback - the search for a callback that has left no return address
 * @inquiry: that it is part of
 * @frees_at: its jump to the allocator
 */
struct callback {
	struct inquiry *inquiry;
	u64 frees_at;
};

static void find_last_free(const struct function *fn, const struct form *form, void *ctx)
{
	struct callback *callback = ctx;

	if (form->op == FORM_JMP &&
	    function_is(branch_target(callback->inquiry, form, 0), FN_ALLOCATOR))
		callback->frees_at = form->ip;
}

static void suspect_callback(const struct function *fn, const struct form *form, void *ctx)
{
	struct callback callback = { ctx, 0 };
	struct inquiry *inquiry = ctx;
	const struct function *given;

	if (form->op != FORM_MOV || form->operands[1].type != OPERAND_IMMEDIATE ||
	    (u64)form->immediate < KERNEL_MAP || inquiry->cause->nr_suspects > MAX_RIVALS)
		return;
	given = code_at(inquiry, form->immediate, 0);
	if (given && given->addr == (u64)form->immediate && !given->symbol->is_variable &&
	    input_is_text(inquiry->in, given->addr))
		visit_function(inquiry, given, find_last_free, &callback);
	if (!callback.frees_at)
		return;
	cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_WRITER,
		      &(struct act){ .address = callback.frees_at, .cpu = -1 },
		      "is a callback that ends in a free");
	cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_WRITER,
		      &(struct act){ .address = form->ip, .cpu = -1 }, "asks for a call of %s",
		      given->name);
}

/* Of a callback that jumps to the allocator, the record has only the code that called it. */
static bool blame_callbacks(struct inquiry *inquiry, const struct freeing *freeing)
{
	if (!function_context(chooser_of(&freeing->by)))
		return false;
	visit_close_code(inquiry, suspect_callback, inquiry);
	tell(inquiry, EVIDENCE_LAST_FREE, &freeing->by, "ran a callback that freed it");
	advise_module(inquiry, NULL);
	return true;
}

static bool blame_rcu_caller(struct inquiry *inquiry, const struct freeing *freeing,
			     const struct read *holder)
{
	const struct function *callback = rcu_callback(&freeing->by);
	struct read function = { .size = sizeof(u64),
				 .displacement = sizeof(u64),
				 .has_base = true };
	u64 head = callback ? argument_of(inquiry, freeing, callback, &function.at) : 0;
	const struct sighting *store;
	struct writers writers;
	struct callers callers;
	struct data_name name;
	bool is_seen;

	if (!slab_object(inquiry->in, head, &name) || name.base != freeing->event->object)
		return false;
	function.address = head + sizeof(u64);
	function.value = (struct bits){ callback->addr, ALL_BITS };
	/* RCU clears the word just before the call. */
	function.at.age += HELPER_INSNS;
	find_writers(inquiry, &function, &writers);
	store = likeliest_store(&writers);
	is_seen = store->kind == SEEN_STORE || store->has_value;
	if (is_seen) {
		callers_at(inquiry, &store->at, store->ip, &callers);
		blame_last_put(inquiry, &store->at, name.base, holder);
	}
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_free(inquiry, freeing, "it"));
	if (is_seen)
		blame(inquiry, CONFIDENCE_POSSIBLE,
		      tell(inquiry, evidence_of(store), &callers, "gave %s to RCU to be freed",
			   store->kind == SEEN_STORE ? "it" : "such an object"));
	return true;
}

bool blame_deferrer(struct inquiry *inquiry, const struct freeing *freeing,
		    const struct read *holder)
{
	return freeing->event ? blame_rcu_caller(inquiry, freeing, holder) :
				blame_callbacks(inquiry, freeing);
}
