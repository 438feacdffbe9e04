// SPDX-License-Identifier: GPL-2.0
/* The trace has no store of the bad value. What is left is the code that could have made one. */
#include "lib/causes/inquiry.h"

#define MAX_WRITERS	3

void advise_module(struct inquiry *inquiry, const struct module *module)
{
	module = module ?: inquiry->related[0];
	if (module && !inquiry->cause->advice && !input_traced_module(inquiry->in))
		inquiry->cause->advice = xstrdup(module->name);
}

static void suspect_writer(struct inquiry *inquiry, const struct code_match *match)
{
	const struct module *module = match->fn->module;
	struct act act = { .address = match->ip,
			   .cpu = -1,
			   .code_tsc = module && module->until ? module->until - 1 : 0 };

	cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_WRITER, &act,
		      match->match == MATCH_ADDRESS_VALUE ? "has a store of that value there" :
		      match->match == MATCH_ADDRESS	  ? "has a store to that address" :
		      match->match == MATCH_FIELD_VALUE ?
						      "has a store of that value at that offset" :
		      match->match == MATCH_VALUE ? "has a store of that value" :
		      match->match == MATCH_FIELD ? "has a store at that offset" :
		      match->match == MATCH_TEXT  ? "writes text, which is what the word holds" :
						    "has a store or a copy that could reach it");
	if (module)
		advise_module(inquiry, module);
}

bool suspect_holder(struct inquiry *inquiry, const struct link *link)
{
	char text[DATA_TEXT_MAX];
	struct writers writers;
	struct callers callers;

	if (!link->nr_holders)
		return false;
	find_writers(inquiry, link->holders, &writers);
	if (writers.last.kind != SEEN_STORE)
		return false;
	callers_at(inquiry, &writers.last.at, writers.last.ip, &callers);
	if (!chooser_affinity(inquiry, &callers))
		return false;
	suspect(inquiry, EVIDENCE_STORE, &callers, "stored the pointer that led there, in %s",
		word_text(inquiry, link->holders, text));
	return true;
}

static bool has_value(const struct code_match *match)
{
	return match->match >= MATCH_VALUE;
}

static void suspect_old_free(struct inquiry *inquiry)
{
	if (inquiry->has_old_free)
		suspect(inquiry, EVIDENCE_LAST_FREE, &inquiry->old_free, "once freed that memory");
}

void suspect_old_damage(struct inquiry *inquiry, const struct link *link)
{
	struct code_match *matches;
	size_t nr = find_code_writers(inquiry, &link->read, &matches),
	       known = inquiry->cause->nr_suspects;
	enum match least = is_garbage(inquiry, &link->read) ? MATCH_TEXT : MATCH_VALUE;

	suspect_old_free(inquiry);
	for (size_t i = 0;
	     i < nr && matches[i].match >= least && inquiry->cause->nr_suspects == known; i++) {
		/* There is better evidence against a rival. */
		if (!is_rival(inquiry, &link->writers, matches[i].fn))
			suspect_writer(inquiry, &matches[i]);
	}
	free(matches);
}

static bool is_null_variable(struct inquiry *inquiry, const struct link *link)
{
	const struct read *read = &link->read;

	return inquiry->is_pointer && read->address >= KERNEL_MAP && !link->nr_holders &&
	       read->value.known == ALL_BITS && !read->value.value &&
	       function_holds(chooser_of(&inquiry->failure), read->ip);
}

bool explain_old_damage(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	struct code_match *matches;
	size_t nr, told = 0;

	if (!link)
		return false;
	inquiry->cause->kind = CAUSE_NOT_FOUND;
	say_held(inquiry, link);
	cause_say(inquiry->cause, " No store of that was found in the trace.");
	nr = find_code_writers(inquiry, &link->read, &matches);
	while (told < nr && told < MAX_WRITERS - 1 && has_value(&matches[told]))
		suspect_writer(inquiry, &matches[told++]);
	suspect_old_free(inquiry);
	/* No code clears it, so it may never have been set. */
	if (!inquiry->cause->nr_suspects && is_null_variable(inquiry, link))
		suspect(inquiry, EVIDENCE_USE, &inquiry->failure, "did not check that it was set");
	if (leads_nowhere(inquiry, &link->read))
		suspect_rivals(inquiry, link);
	/* A word that nothing writes is as it should be, so the pointer to it may not be. */
	if (!told && (!nr || matches->match < MATCH_FIELD))
		suspect_holder(inquiry, link);
	while (told < nr && inquiry->cause->nr_suspects < MAX_WRITERS - 1 &&
	       matches[told].match >= MATCH_TEXT)
		suspect_writer(inquiry, &matches[told++]);
	suspect(inquiry, EVIDENCE_USE, &inquiry->failure, "is where it failed");
	suspect_rivals(inquiry, link);
	while (told < nr && told < 2 * MAX_WRITERS)
		suspect_writer(inquiry, &matches[told++]);
	free(matches);
	advise_module(inquiry, NULL);
	return true;
}
