// SPDX-License-Identifier: GPL-2.0
/* Which code has to do with a failure. Most damage is done by the driver that suffers from it. */
#include "lib/calls/context.h"
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"
#include "lib/linux/kernel_text.h"

/* The linker keeps the functions of a file together, and the files of a folder. */
#define NEAR_BYTES	(48 << 10)
#define MAX_OWNERS	6

/* A module's init code, and each of its stays in the kernel, has an owner of its own. */
static bool is_related(const struct inquiry *inquiry, const struct module *module)
{
	for (size_t i = 0; i < inquiry->nr_related; i++) {
		if (!strcmp(inquiry->related[i]->name, module->name))
			return true;
	}
	return false;
}

static bool is_near(u64 a, u64 b)
{
	return max(a, b) - min(a, b) < NEAR_BYTES;
}

static bool is_near_related(const struct inquiry *inquiry, u64 ip)
{
	for (size_t i = 0; i < inquiry->nr_near; i++) {
		if (is_near(ip, inquiry->near[i]))
			return true;
	}
	return false;
}

void relate_module(struct inquiry *inquiry, const struct module *module)
{
	if (module && inquiry->nr_related < MAX_RELATED && !is_related(inquiry, module))
		inquiry->related[inquiry->nr_related++] = module;
}

/* The code that runs everybody's timers and work items is close to none of them. */
static bool serves_all(const struct function *fn)
{
	return function_context(fn) || function_is(fn, FN_TIMER) || function_is(fn, FN_ALLOCATOR) ||
	       function_is(fn, FN_LIBRARY);
}

bool is_generic(const struct inquiry *inquiry)
{
	const struct function *failed = chooser_of(&inquiry->failure);

	return !inquiry->nr_related &&
	       (!failed || serves_all(failed) || callers_have(&inquiry->failure, FN_ALLOCATOR));
}

static void relate_function(struct inquiry *inquiry, const struct function *fn)
{
	if (!fn || role_of(fn))
		return;
	if (fn->module)
		relate_module(inquiry, fn->module);
	else if (inquiry->nr_near < MAX_RELATED && !is_near_related(inquiry, fn->addr) &&
		 !serves_all(fn))
		inquiry->near[inquiry->nr_near++] = fn->addr;
}

void relate_owners(struct inquiry *inquiry, const struct read *use)
{
	struct callers callers;
	struct life life;

	if (!is_generic(inquiry) || !life_of(inquiry, use, &life))
		return;
	for (size_t i = 0; i < min_t(size_t, life.nr_events, MAX_OWNERS); i++) {
		callers_at(inquiry, &life.events[i].at, 0, &callers);
		if (survey_count(&inquiry->survey, callers.act.address) <= RARE_RUNS)
			relate_function(inquiry, chooser_of(&callers));
	}
}

void relate_neighbour(struct inquiry *inquiry, const struct read *use)
{
	struct read before = { .at = use->at, .size = 1 };
	struct data_name name;
	struct callers maker;
	struct life life;

	if (!is_garbage(inquiry, use) || !slab_object(inquiry->in, use->address, &name))
		return;
	before.address = name.base - name.size / 2;
	if (!life_of(inquiry, &before, &life) || !life.allocation)
		return;
	callers_at(inquiry, &life.allocation->at, 0, &maker);
	relate_module(inquiry, module_of(chooser_of(&maker)));
}

bool is_one_driver(const struct callers *a, const struct callers *b)
{
	const struct module *own = module_of(chooser_of(a)), *other = module_of(chooser_of(b));

	if (own || other)
		return own && other && !strcmp(own->name, other->name);
	return is_near(a->act.address, b->act.address);
}

static void relate_address(struct inquiry *inquiry, u64 address)
{
	const struct symbol *symbol = input_symbol(inquiry->in, 0, address, 0);

	if (symbol)
		relate_module(inquiry, symbol->module);
}

size_t read_object(struct inquiry *inquiry, u64 address, u64 words[MAX_WORDS])
{
	struct data_name name;
	size_t nr;

	if (!data_name_of(inquiry->in, address, USED_AS_POINTER, 0, &name) ||
	    (name.kind != DATA_SLAB && name.kind != DATA_VARIABLE))
		return 0;
	nr = min_t(u64, name.size / sizeof(*words), MAX_WORDS);
	return data_read(inquiry->in, name.base, words, nr * sizeof(*words)) ? nr : 0;
}

void relate_data(struct inquiry *inquiry, u64 address)
{
	u64 words[MAX_WORDS];
	size_t nr = address < KERNEL_MAP ? read_object(inquiry, address, words) : 0;

	relate_address(inquiry, address);
	for (size_t i = 0; i < nr; i++) {
		if (words[i] >= KERNEL_MAP)
			relate_address(inquiry, words[i]);
	}
	for (size_t i = 0; i < nr && is_generic(inquiry); i++) {
		if (input_is_text(inquiry->in, words[i]))
			relate_function(inquiry, code_at(inquiry, words[i], 0));
	}
}

void relate_failure(struct inquiry *inquiry)
{
	const struct callers *failure = &inquiry->failure;

	for (size_t i = 0; i < failure->nr; i++) {
		if (!role_of(failure->all[i].fn))
			relate_module(inquiry, module_of(failure->all[i].fn));
	}
	relate_module(inquiry, inquiry->report->fault.module);
	relate_module(inquiry, gone_module(inquiry));
	relate_function(inquiry, chooser_of(failure));
}

enum affinity affinity_of(const struct inquiry *inquiry, const struct module *module, u64 ip)
{
	if (module)
		return is_related(inquiry, module) ? AFFINITY_RELATED : AFFINITY_MODULE;
	return is_near_related(inquiry, ip) ? AFFINITY_NEAR : AFFINITY_NONE;
}
