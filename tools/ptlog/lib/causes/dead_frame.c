// SPDX-License-Identifier: GPL-2.0
/* The bad value lay in a frame of a stack that has returned. */
#include "lib/causes/inquiry.h"

bool is_on_stack(struct inquiry *inquiry, u64 address)
{
	struct data_name name;

	return data_name_of(inquiry->in, address, USED_AS_POINTER, 0, &name) &&
	       (name.kind == DATA_TASK_STACK || name.kind == DATA_IRQ_STACK);
}

/* In a frame that is still there, a word is written before it is shown, or by who was shown it. */
static bool is_meant(struct inquiry *inquiry, const struct sighting *word,
		     const struct sighting *pointer)
{
	const struct function *fn = code_at(inquiry, word->ip, word->at.tsc);

	return word->kind == SEEN_STORE &&
	       (is_before(&word->at, &pointer->at) ||
		(!word->is_stack && affinity_of(inquiry, module_of(fn), word->ip)));
}

static bool has_returned_before(struct inquiry *inquiry, const struct callers *keeper,
				const struct read *use)
{
	const struct ending *ending = ending_of(inquiry, &keeper->act);

	return ending && is_before(&ending->at, &use->at);
}

bool explain_dead_frame(struct inquiry *inquiry)
{
	const struct link *link = inquiry->links;
	const struct sighting *word, *pointer;
	char text[DATA_TEXT_MAX];
	struct writers writers;
	struct callers keeper;
	bool has_returned;

	/* The dump has no name for the stack of a task that has ended. */
	if (!link || !link->nr_holders ||
	    (!is_on_stack(inquiry, link->read.address) &&
	     (link->writers.last.kind != SEEN_STORE || !link->writers.last.is_stack)))
		return false;
	find_writers(inquiry, link->holders, &writers);
	word = &link->writers.last;
	pointer = may_have_stored(&writers.last) ? &writers.last : writers.rivals;
	if (!pointer->kind)
		return false;
	callers_at(inquiry, &pointer->at, pointer->ip, &keeper);
	has_returned = callers_choose_giver(inquiry, &keeper) &&
		       has_returned_before(inquiry, &keeper, &link->read);
	if (!has_returned && is_meant(inquiry, word, pointer))
		return false;
	inquiry->cause->kind = CAUSE_USE_AFTER_FREE;
	cause_say(inquiry->cause, "An object on the %s was used, and its frame seems to be gone.",
		  is_on_stack(inquiry, link->read.address) ? word_text(inquiry, &link->read, text) :
							     "stack of a task");
	blame(inquiry,
	      (has_returned || word->kind == SEEN_STORE) && pointer->kind == SEEN_STORE ?
		      CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE,
	      tell(inquiry, evidence_of(pointer), &keeper, "left a pointer to it in %s",
		   word_text(inquiry, link->holders, text)));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_neighbours(inquiry, &keeper);
	return true;
}

/**
 * struct lending - the search for code that starts a timer in its own frame
 * @inquiry: that it is part of
 * @into_frame: a bit for each register that points there
 */
struct lending {
	struct inquiry *inquiry;
	u16 into_frame;
};

static void find_lender(const struct function *fn, const struct form *form, void *ctx)
{
	struct lending *lending = ctx;
	struct inquiry *inquiry = lending->inquiry;
	u16 into_frame = form->ip == fn->addr ? 1U << X86_RSP : lending->into_frame | 1U << X86_RSP;
	bool is_copy = form->op == FORM_LEA ||
		       (form->op == FORM_MOV && form->operands[1].type == OPERAND_REGISTER);

	if (form->op == FORM_CALL && into_frame >> X86_RDI & 1 &&
	    affinity_of(inquiry, module_of(fn), form->ip) &&
	    function_is(branch_target(inquiry, form, 0), FN_TIMER))
		cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_WRITER,
			      &(struct act){ .address = form->ip, .cpu = -1 },
			      "keeps a timer in its frame");
	lending->into_frame = is_copy && form->reads & into_frame ? into_frame | form->writes :
								    into_frame & ~form->writes;
}

/* What overwrites such a timer sends the CPU anywhere, so only the list of timers tells. */
bool explain_timer_on_stack(struct inquiry *inquiry)
{
	const struct link *link = inquiry->links;
	char text[DATA_TEXT_MAX];

	if (!link || link->read.value.known != ALL_BITS ||
	    !function_is(code_at(inquiry, link->read.ip, link->read.at.tsc), FN_TIMER) ||
	    !(is_on_stack(inquiry, link->read.value.value) ||
	      is_on_stack(inquiry, link->read.address)))
		return false;
	visit_close_code(inquiry, find_lender, &(struct lending){ .inquiry = inquiry });
	if (!inquiry->cause->nr_suspects)
		return false;
	inquiry->cause->kind = CAUSE_BROKEN_TIMER;
	cause_say(inquiry->cause, "A timer on the %s was pending, and its frame seems to be gone.",
		  address_text(inquiry, is_on_stack(inquiry, link->read.address) ?
					link->read.address : link->read.value.value, text));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}
