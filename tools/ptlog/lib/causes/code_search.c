// SPDX-License-Identifier: GPL-2.0
/* Reads the code itself, whether or not it ran within the trace. */
#include "lib/causes/inquiry.h"

/* In bytes of code: how much is read of what is close to the failure, and of other modules. */
#define CLOSE_BUDGET	(2 << 20)
#define OTHER_BUDGET	(512 << 10)
#define MAX_FUNCTION	(64 << 10)

/* The names of a module that has gone last a little longer than its code. */
static u64 last_seen(const struct function *fn)
{
	const struct module *module = fn->module;

	return module && module->until ? module->from + (module->until - module->from) / 2 : 0;
}

void visit_function(const struct inquiry *inquiry, const struct function *fn, form_visitor *visit,
		    void *ctx)
{
	size_t size = min_t(size_t, fn->size, MAX_FUNCTION);
	u8 *code = xmalloc(size + 1);
	struct form form;

	size = decoder_read_at(inquiry->report->timeline->decoder, last_seen(fn), fn->addr, code,
			       size);
	for (size_t at = 0; at < size; at += form.length ?: 1) {
		form_decode(&form, code + at, min_t(size_t, size - at, INSN_MAX), fn->addr + at,
			    64);
		visit(fn, &form, ctx);
	}
	free(code);
}

const struct function *branch_target(const struct inquiry *inquiry, const struct form *form,
				     u64 tsc)
{
	return form_target(form) ? code_at(inquiry, form_target(form), tsc) : NULL;
}

/**
 * struct tally - the search for traits
 * @inquiry: that it is part of
 * @traits: so far
 */
struct tally {
	const struct inquiry *inquiry;
	struct traits traits;
};

static void tally_form(const struct function *fn, const struct form *form, void *ctx)
{
	struct tally *tally = ctx;
	struct traits *traits = &tally->traits;
	const struct function *callee = branch_target(tally->inquiry, form, last_seen(fn));

	traits->nr_calls += form->op == FORM_CALL || form->op == FORM_JMP;
	traits->has_plain_store |= form->address.written && !form->is_locked &&
				   form->address.base != X86_RSP;
	traits->has_locked |= form->is_locked;
	traits->queues_work |= function_is(callee, FN_QUEUE_WORK);
	traits->takes_pages |= function_is(callee, FN_PAGE_ALLOC);
}

struct traits traits_of(const struct inquiry *inquiry, const struct function *fn)
{
	struct tally tally = { .inquiry = inquiry };

	if (fn)
		visit_function(inquiry, fn, tally_form, &tally);
	return tally.traits;
}

static bool is_code(const struct input *in, const struct symbol *symbol)
{
	if (symbol->module)
		return !symbol->is_variable;
	return symbol->addr - in->kernel.text < in->kernel.text_end - in->kernel.text;
}

void visit_close_code(const struct inquiry *inquiry, form_visitor *visit, void *ctx)
{
	const struct symbols *symbols = &inquiry->in->program.symbols;
	s64 budgets[] = { CLOSE_BUDGET, OTHER_BUDGET };

	for (const struct symbol *symbol = symbols->all + symbols->nr; symbol-- > symbols->all;) {
		enum affinity affinity = affinity_of(inquiry, symbol->module, symbol->addr);
		s64 *budget = &budgets[affinity == AFFINITY_MODULE];
		const struct function *fn;

		if (!affinity || *budget <= 0 || !is_code(inquiry->in, symbol))
			continue;
		fn = function_of(inquiry->report->timeline->functions, symbol);
		if (role_of(fn))
			continue;
		*budget -= fn->size;
		visit_function(inquiry, fn, visit, ctx);
	}
}

/**
 * struct reading - the search for the code that writes a word
 * @inquiry: that it is part of
 * @wanted: the word
 * @words: the first of its object
 * @nr_words: the number of elements in @words
 * @fn: the function that is being read
 * @constants: so far in that
 * @best: its instruction that fits best
 * @allocates: it makes objects, so it probably only sets them up
 * @matches: of the functions before it
 * @nr_matches: the number of elements in @matches
 */
struct reading {
	const struct inquiry *inquiry;
	struct wanted wanted;
	u64 words[MAX_WORDS];
	size_t nr_words;
	const struct function *fn;
	struct constants constants;
	struct code_match best;
	bool allocates;
	struct code_match *matches;
	size_t nr_matches;
};

/* Ends the function that is being read, and begins @fn, which may be NULL. */
static void turn_to(struct reading *reading, const struct function *fn)
{
	struct code_match *best = &reading->best;

	if (best->match >= MATCH_FAINT) {
		best->score = 2 * (best->match +
				   affinity_of(reading->inquiry, best->fn->module, best->ip)) -
			      reading->allocates - 2 * !!last_seen(best->fn);
		*array_add(reading->matches, reading->nr_matches) = *best;
	}
	*best = (struct code_match){ };
	reading->fn = fn;
	reading->constants.known = 0;
	reading->allocates = false;
	reading->wanted.anchor = -1;
	for (size_t i = reading->nr_words; fn && i--;) {
		if (reading->words[i] == fn->addr)
			reading->wanted.anchor = i * sizeof(u64);
	}
}

static void read_form(const struct function *fn, const struct form *form, void *ctx)
{
	struct reading *reading = ctx;
	enum match match;

	if (fn != reading->fn)
		turn_to(reading, fn);
	match = match_next(reading->inquiry, &reading->wanted, form, last_seen(fn),
			   &reading->constants);
	if (match > reading->best.match)
		reading->best = (struct code_match){ fn->whole, form->ip, match, 0 };
	reading->allocates |= form->op == FORM_CALL &&
			      function_is(branch_target(reading->inquiry, form, last_seen(fn)),
					  FN_SLAB_ALLOC);
}

static int best_first(const void *left, const void *right)
{
	const struct code_match *a = left, *b = right;

	return b->score - a->score ?: compare_u64(a->ip, b->ip);
}

size_t find_code_writers(struct inquiry *inquiry, const struct read *read,
			 struct code_match **matches)
{
	struct reading reading = { .inquiry = inquiry, .wanted = wanted_for(inquiry, read) };

	reading.nr_words = read_object(inquiry, read->address, reading.words);
	visit_close_code(inquiry, read_form, &reading);
	turn_to(&reading, NULL);
	array_sort(reading.matches, reading.nr_matches, sizeof(**matches), best_first);
	*matches = reading.matches;
	return reading.nr_matches;
}
