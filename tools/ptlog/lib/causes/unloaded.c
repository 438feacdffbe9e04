// SPDX-License-Identifier: GPL-2.0
/* A pointer into a module that has gone. */
#include "lib/causes/inquiry.h"

/* A module's data is mapped next to its code, and the journal has only the code. */
#define DATA_REACH	(256 << 10)
#define DATA_OBJECT_BYTES	256
#define MAX_REGISTRARS	2

static bool has_gone(const struct inquiry *inquiry, const struct module *module)
{
	return module && module->until && module->until <= inquiry->report->origin;
}

static u64 distance(const struct symbol *symbol, u64 address)
{
	if (address < symbol->addr)
		return symbol->addr - address;
	return address - symbol->addr < symbol->size ? 0 :
						       address - symbol->addr - symbol->size + 1;
}

/* The function at @address, or the one closest to it, among those that have gone. */
static const struct symbol *closest_gone(const struct inquiry *inquiry, u64 address)
{
	const struct symbols *symbols = &inquiry->in->program.symbols;
	const struct symbol *there = input_symbol(inquiry->in, 0, address, inquiry->report->origin);
	const struct symbol *best = NULL;

	if (address < inquiry->in->kernel.end || (there && !has_gone(inquiry, there->module)))
		return NULL;
	for (const struct symbol *each = symbols->all + symbols->nr;
	     each-- > symbols->all && each->addr >= inquiry->in->kernel.end;) {
		bool is_in = !distance(each, address), was_in = best && !distance(best, address);

		if (!has_gone(inquiry, each->module) || distance(each, address) > DATA_REACH)
			continue;
		if (!best || is_in > was_in ||
		    (is_in == was_in && each->module->until > best->module->until))
			best = each;
	}
	return best;
}

static u64 bad_address(const struct inquiry *inquiry)
{
	const struct ptlog_freeze *cause = inquiry->in->cause;

	if (inquiry->report->fault.target_known)
		return inquiry->report->fault.target;
	return cause->flags & PTLOG_FREEZE_F_TRAP && cause->trap == TRAP_PF ? cause->address : 0;
}

const struct module *gone_module(const struct inquiry *inquiry)
{
	const struct symbol *symbol = closest_gone(inquiry, bad_address(inquiry));

	return symbol ? symbol->module : NULL;
}

static bool is_of(const struct symbol *symbol, const struct module *module)
{
	return symbol->module && !symbol->is_variable && symbol->module->from == module->from &&
	       !strcmp(symbol->module->name, module->name);
}

/* Another module that keeps the pointer has only done what @module asked of it. */
static void choose_within(struct callers *callers, const struct module *module)
{
	for (size_t i = callers->chooser; i < callers->nr; i++) {
		if (callers->all[i].fn && is_of(callers->all[i].fn->symbol, module))
			return callers_choose(callers, i);
	}
}

/* The store of the pointer; or else a rival that ran for @module; or NULL. */
static const struct sighting *module_store(struct inquiry *inquiry, const struct writers *writers,
					   const struct module *module)
{
	struct callers callers;

	if (writers->last.kind == SEEN_STORE)
		return &writers->last;
	for (size_t i = 0; i < writers->nr_rivals; i++) {
		const struct sighting *rival = &writers->rivals[i];

		callers_at(inquiry, &rival->at, rival->ip, &callers);
		choose_within(&callers, module);
		if (rival->has_value ||
		    (chooser_of(&callers) && is_of(chooser_of(&callers)->symbol, module)))
			return rival;
	}
	return NULL;
}

/**
 * struct keeper - who stored the pointer into a module
 * @link: the word
 * @store: NULL if none is known
 * @callers: its stack
 */
struct keeper {
	const struct link *link;
	const struct sighting *store;
	struct callers callers;
};

static void find_keeper(struct inquiry *inquiry, const struct module *module, struct keeper *keeper)
{
	const struct link *link = origin_link(inquiry);
	const struct sighting *store;

	keeper->store = NULL;
	if (!link)
		return;
	/* The oldest copy may be one that nothing has stored, in the module's own data. */
	if (link > inquiry->links && !likeliest_store(&link->writers)->kind &&
	    link[-1].writers.last.at.tsc < module->until)
		link--;
	store = module_store(inquiry, &link->writers, module);
	if (!store)
		return;
	callers_at(inquiry, &store->at, store->ip, &keeper->callers);
	choose_within(&keeper->callers, module);
	keeper->link = link;
	keeper->store = chooser_affinity(inquiry, &keeper->callers) ? store : NULL;
}

static void blame_keeper(struct inquiry *inquiry, const struct keeper *keeper)
{
	const struct sighting *store = keeper->store;
	char place[2 * DATA_TEXT_MAX];

	blame(inquiry,
	      store->kind == SEEN_STORE || store->has_value ? CONFIDENCE_LIKELY :
							      CONFIDENCE_POSSIBLE,
	      tell(inquiry, evidence_of(store), &keeper->callers, "left the pointer in %s",
		   place_text(inquiry, keeper->link, place)));
}

/**
 * struct mention - the search for code that takes an address
 * @address: which, or one a little after it
 * @reach: how little
 * @ip: the instruction, or 0
 */
struct mention {
	u64 address;
	u64 reach;
	u64 ip;
};

static void find_mention(const struct function *fn, const struct form *form, void *ctx)
{
	struct mention *mention = ctx;

	if (form->op == FORM_MOV && form->operands[1].type == OPERAND_IMMEDIATE &&
	    mention->address - form->immediate <= mention->reach)
		mention->ip = form->ip;
}

static void blame_registrars(struct inquiry *inquiry, const struct module *module, u64 address,
			     u64 reach)
{
	const struct symbols *symbols = &inquiry->in->program.symbols;
	size_t found = 0;

	for (const struct symbol *each = symbols->all; each < symbols->all + symbols->nr; each++) {
		struct mention mention = { address, reach, 0 };

		if (!is_of(each, module) || found == MAX_REGISTRARS)
			continue;
		visit_function(inquiry, function_of(inquiry->report->timeline->functions, each),
			       find_mention, &mention);
		if (mention.ip && ++found)
			cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_WRITER,
				      &(struct act){ .address = mention.ip, .cpu = -1,
						     .code_tsc = each->module->until - 1 },
				      "hands that address out");
	}
}

/* Then @module is only the owner of init code. */
static bool is_still_loaded(const struct inquiry *inquiry, const struct module *module)
{
	const struct symbols *symbols = &inquiry->in->program.symbols;

	for (const struct symbol *each = symbols->all; each < symbols->all + symbols->nr; each++) {
		if (is_of(each, module) && !has_gone(inquiry, each->module))
			return true;
	}
	return false;
}

/* The function that the kernel calls last has a second name. NULL if there is none. */
static const struct symbol *exit_of(const struct inquiry *inquiry, const struct module *module)
{
	const struct symbol *exit = NULL;

	if (is_still_loaded(inquiry, module))
		return NULL;
	do
		exit = symbols_named(&inquiry->in->program.symbols, function_name(FN_MODULE_EXIT),
				     exit);
	while (exit && !is_of(exit, module));
	return exit;
}

/* An exit function that makes one call has left the work to the driver's remove(). */
static bool only_unregisters(const struct inquiry *inquiry, const struct module *module)
{
	const struct symbol *exit = exit_of(inquiry, module);

	return exit && traits_of(inquiry, function_of(inquiry->report->timeline->functions,
						      exit)).nr_calls == 1;
}

static void blame_exit(struct inquiry *inquiry, const struct module *module)
{
	const struct symbol *exit = exit_of(inquiry, module);
	struct act act = { .address = exit ? exit->addr : 0, .cpu = -1, .tsc = module->until - 1 };

	if (exit)
		blame(inquiry, CONFIDENCE_POSSIBLE,
		      cause_tell(inquiry->cause, EVIDENCE_UNLOAD, &act,
				 "did not take the pointer back at the unload"));
}

/* The first other function of @module that ran after its exit function had begun. */
static void suspect_remover(struct inquiry *inquiry, const struct module *module)
{
	const struct symbol *exit = exit_of(inquiry, module);
	struct survey *survey = &inquiry->survey;
	u64 begin = exit ? survey_last_run(survey, exit->addr, module->until) : 0;
	const struct surveyed_block *first = NULL;
	struct callers callers;

	for (size_t i = 0; begin && i < survey->nr_blocks; i++) {
		const struct surveyed_block *block = survey->blocks[i];

		if (block && block->module == exit->module && block->runs->tsc >= begin &&
		    block->first->form.ip - exit->addr >= exit->size &&
		    (!first || is_before(block->runs, first->runs)))
			first = block;
	}
	if (!first)
		return;
	callers_at(inquiry, first->runs, first->last->form.ip, &callers);
	suspect(inquiry, EVIDENCE_UNLOAD, &callers, "ran at the unload, and did not take it back");
}

/* To set a timer up does no harm. It has to be stopped. So has work that another has queued. */
static bool only_sets_up(struct inquiry *inquiry, const struct keeper *keeper)
{
	return callers_have(&inquiry->failure, FN_RUN_TIMERS) ||
	       (keeper->store && function_is(chooser_of(&inquiry->failure), FN_RUN_WORK) &&
		!traits_of(inquiry, chooser_of(&keeper->callers)).queues_work);
}

static void blame_leavers(struct inquiry *inquiry, const struct symbol *symbol, bool is_code)
{
	const struct module *module = symbol->module;
	bool is_passive = only_unregisters(inquiry, module), is_exit_first;
	struct keeper keeper;

	find_keeper(inquiry, module, &keeper);
	is_exit_first = only_sets_up(inquiry, &keeper) || (!keeper.store && !is_passive);
	if (is_exit_first && is_passive)
		suspect_remover(inquiry, module);
	if (is_exit_first)
		blame_exit(inquiry, module);
	if (keeper.store)
		blame_keeper(inquiry, &keeper);
	else
		blame_registrars(inquiry, module, is_code ? symbol->addr : bad_address(inquiry),
				 is_code ? 0 : DATA_OBJECT_BYTES);
	if (!is_exit_first)
		blame_exit(inquiry, module);
	suspect_remover(inquiry, module);
}

/* An index may lead from a module's data to where its init code had been. */
static bool is_pointed_to(const struct inquiry *inquiry, const struct link *link)
{
	if (!link || link->read.value.known != ALL_BITS)
		return inquiry->is_pointer;
	return max(bad_address(inquiry), link->read.value.value) -
	       min(bad_address(inquiry), link->read.value.value) < DATA_REACH;
}

bool explain_unloaded(struct inquiry *inquiry)
{
	const struct symbol *symbol = closest_gone(inquiry, bad_address(inquiry));
	const struct link *link = origin_link(inquiry);
	bool is_code = symbol && !distance(symbol, bad_address(inquiry));

	if (!symbol || (!is_code && !is_pointed_to(inquiry, link)))
		return false;
	inquiry->cause->kind = CAUSE_UNLOADED_CODE;
	if (is_code)
		cause_say(inquiry->cause, "The pointer is to %s [%s], whose code had been freed.",
			  symbol->name, symbol->module->name);
	else
		cause_say(inquiry->cause, "The pointer is close to where the %smodule %s had been.",
			  is_still_loaded(inquiry, symbol->module) ? "init code of the " : "",
			  symbol->module->name);
	blame_leavers(inquiry, symbol, is_code);
	if (is_code)
		cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_UNLOAD,
			      &(struct act){ .address = symbol->addr, .cpu = -1,
					     .code_tsc = symbol->module->until - 1 },
			      "was called after it had gone");
	if (link)
		tell_load(inquiry, link);
	tell_use(inquiry);
	return true;
}
