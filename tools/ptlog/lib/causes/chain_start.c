// SPDX-License-Identifier: GPL-2.0
/* Where the chain begins if one of the kernel's own checks has failed. */
#include "lib/causes/inquiry.h"
#include "lib/linux/reported.h"

/* The step by which the failing CPU last entered @fn, or NULL. */
static const struct step *entry_of(struct why_search *search, const struct function *fn)
{
	const struct step *step = search_snapshot(search);
	unsigned int lane = step ? step->lane : 0;

	while (step) {
		step = step_before(search->window, step, lane);
		if (!step && search_older(search))
			step = search->place.step;
		else if (step && step->kind == STEP_INSN &&
			 step_insn(search->window, step)->form.ip == fn->addr)
			break;
	}
	return step;
}

static int start_at_argument(struct why_search *search, const struct function *fn,
			     unsigned int size)
{
	const struct step *entry = entry_of(search, fn);
	u64 address;

	if (!entry || !register_before(search->window, entry, X86_RDI, &address))
		return -1;
	/* The caller has just changed a count, and its past is what matters. */
	search_memory(search, entry, address, size);
	return 0;
}

static void start_again(struct why_search *search)
{
	values_seek(search->values, search->values->only - search->values->lanes, NULL);
	search->why->insns = 0;
	search_leave_window(search);
}

/* The check of a list compares a link with a pointer; or two pointers, if an entry is on it. */
static int start_list(struct why_search *search, const struct function *checker)
{
	const struct step *snapshot = search_snapshot(search);
	const struct step *test = snapshot ? search_last_test(search, snapshot, checker) : NULL;

	for (unsigned int i = 0; test && i < 2; i++) {
		struct source source = source_of_operand(search->window, test, i);
		const struct step *load = source.kind == SOURCE_REGISTER ?
			register_load(search->window, test, source.reg) : NULL;

		if (source.kind == SOURCE_LOAD ||
		    (load && function_holds(checker, step_insn(search->window, load)->form.ip))) {
			search_use(search, test, source, sizeof(u64));
			return 0;
		}
	}
	start_again(search);
	return start_at_argument(search, checker, sizeof(u64));
}

/* The slab allocator and KASAN name the byte that is wrong. KFENCE prints only its hash. */
static int start_at_address(struct why_search *search, u64 address)
{
	const struct step *snapshot = search_snapshot(search);

	if (!snapshot)
		return -1;
	search_memory(search, snapshot, address ?: operand_address(search, snapshot), 1);
	return 0;
}

static const struct function *on_stack(const struct inquiry *inquiry, enum function_class class)
{
	for (size_t i = 0; i < inquiry->failure.nr; i++) {
		if (function_is(inquiry->failure.all[i].fn, class))
			return inquiry->failure.all[i].fn;
	}
	return NULL;
}

/* A function that only prints and gives up has left the check to its caller. */
static int start_in_callers(struct inquiry *inquiry, struct why_search *search)
{
	const struct callers *failure = &inquiry->failure;

	for (size_t i = callers_find(failure, search->checker) + 1;
	     i <= failure->chooser && i < failure->nr; i++) {
		start_again(search);
		search->checker = failure->all[i].fn;
		if (search->checker && !search_start(search))
			return 0;
	}
	return -1;
}

int chain_start(struct inquiry *inquiry, struct why_search *search)
{
	const struct function *checker = on_stack(inquiry, FN_REFCOUNT_CHECK);
	u64 address = reported_address(inquiry->in);

	if (checker)
		return start_at_argument(search, checker, sizeof(u32));
	checker = on_stack(inquiry, FN_LIST_CHECK);
	if (checker && inquiry->in->cause->reason != PTLOG_FREEZE_OOPS)
		return start_list(search, checker);
	if (address || is_guarded_access(inquiry->in->cause))
		return start_at_address(search, address);
	if (inquiry->in->cause->reason == PTLOG_FREEZE_SLAB)
		return -1;
	search->checker = inquiry->report->fault.fn;
	return search_start(search) ? start_in_callers(inquiry, search) : 0;
}
