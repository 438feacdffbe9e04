// SPDX-License-Identifier: GPL-2.0
/*
 * Who upset a reference count. The last put is often innocent, so every change of the count is
 * gathered, and each entry into a driver is asked what it took and what it dropped.
 */
#include "lib/causes/inquiry.h"

#define MAX_CHANGES	48
#define MAX_GETS	4
/* How many instructions after a put the get of the next object may come. */
#define LATE_GET	64

/**
 * struct account - the changes that one call of a driver has made to the count
 * @by: the stack of its last put, or else of a get
 * @put: that put
 * @other_put: one before it that is not just another round of a loop, if there is one
 * @gets: how many references it took
 * @puts: how many it dropped
 * @holder: the load of the pointer that the put has used; its size is 0 if that is unknown
 * @is_twice: it has dropped two by one pointer, for all that is known
 * @is_elsewhere: it may have been of another object
 * @is_usual: that put has run too often to be one too many
 * @lets_go: it also gives up a pointer, a file, or an object that RCU hands back
 * @replaces: it puts another pointer in the place of the one that it drops, and takes no reference
 * @has_failed: the function of that put has returned an error
 */
struct account {
	struct callers by;
	struct sighting put;
	struct sighting other_put;
	unsigned int gets;
	unsigned int puts;
	struct read holder;
	bool is_twice;
	bool is_elsewhere;
	bool is_usual;
	bool lets_go;
	bool replaces;
	bool has_failed;
};

/**
 * struct ledger - all of them
 * @accounts: newest first
 * @nr: the number of elements in @accounts
 */
struct ledger {
	struct account accounts[MAX_CHANGES];
	size_t nr;
};

static struct account *find_account(struct ledger *ledger, const struct callers *callers)
{
	for (size_t i = 0; i < ledger->nr; i++) {
		if (is_one_call(&ledger->accounts[i].by, callers))
			return &ledger->accounts[i];
	}
	return NULL;
}

/* It is named so; or it only counts, and has been called from several places. */
static bool is_wrapper(struct inquiry *inquiry, const struct function *fn)
{
	return function_is(fn, FN_COUNT_WRAPPER) ||
	       (!traits_of(inquiry, fn).has_plain_store &&
		survey_sites(&inquiry->survey, fn->addr) > 1);
}

/* A driver's own "put" has no more choice than the kernel's. */
static void leave_wrapper(struct inquiry *inquiry, struct callers *callers)
{
	const struct function *fn = chooser_of(callers);
	size_t outer = callers->chooser + 1;

	if (fn && outer < callers->nr && callers->all[outer].fn &&
	    (callers->all[outer].fn->module || !fn->module) && is_wrapper(inquiry, fn))
		callers_choose(callers, outer);
}

static bool is_drivers(const struct account *account, const struct function *fn)
{
	return callers_find(&account->by, fn) >= (int)account->by.chooser &&
	       module_of(fn) == module_of(chooser_of(&account->by));
}

/* Whether a function of @account clears a pointer or deletes an entry, close to its put. */
static bool clears_pointer(struct inquiry *inquiry, const struct account *account)
{
	const struct window *window = inquiry->values->window;
	u32 put = step_of_node(window, account->put.node) - window->steps;

	for (u32 i = put - min_t(u32, put, HELPER_INSNS);
	     i < put + HELPER_INSNS && i < window->nr_steps; i++) {
		const struct step *step = &window->steps[i];
		u32 store = step->kind == STEP_INSN ? step_node(window, step, NODE_STORE) : 0;
		const struct node *node = &window->graph.nodes[store];
		struct read stored = { .value = bits_of(window->graph.nodes, node->b) };

		if (store && node->size == sizeof(u64) && !(node->flags & NODE_F_PRIVATE) &&
		    has_own_value(window, store) &&
		    (!stored.value.value || is_list_poison(inquiry, &stored)) &&
		    is_drivers(account, code_at(inquiry, step_insn(window, step)->form.ip, 0)))
			return true;
	}
	return false;
}

/* The load of the pointer that @put has used, or one of size 0. It leaves the window of @put. */
static struct read holder_of(struct inquiry *inquiry, const struct sighting *put)
{
	const struct window *window = inquiry->values->window;
	const struct step *load = survey_probe(&inquiry->survey, &put->probe) ?
				  pointer_load(window, step_of_node(window, put->node)) : NULL;

	return load ? read_of(inquiry, load) : (struct read){ };
}

/* Whether the word from which @put has its pointer is given another pointer close to that. */
static bool replaces_pointer(const struct window *window, const struct sighting *put)
{
	const struct step *load = pointer_load(window, step_of_node(window, put->node));
	const struct node *nodes = window->graph.nodes;
	u32 old = load ? step_node(window, load, NODE_LOAD) : 0;

	for (u32 i = old; old && i < min(put->node + HELPER_INSNS, window->graph.nr); i++) {
		if (nodes[i].op == NODE_STORE && nodes[i].size == sizeof(u64) &&
		    nodes[i].a.node == nodes[old].a.node &&
		    nodes[i].a.offset == nodes[old].a.offset)
			return !has_own_value(window, i) ||
			       is_kernel_pointer(bits_of(nodes, nodes[i].b).value);
	}
	return false;
}

/* Whether @step is of the driver, and takes a reference or makes an object. */
static bool takes_one(struct inquiry *inquiry, const struct account *account,
		      const struct step *step)
{
	const struct window *window = inquiry->values->window;
	const struct form *form = &step_insn(window, step)->form;
	u32 store = form->is_locked ? step_node(window, step, NODE_STORE) : 0;

	return module_of(code_at(inquiry, form->ip, 0)) == module_of(chooser_of(&account->by)) &&
	       (function_is(branch_target(inquiry, form, 0), FN_SLAB_ALLOC) ||
		(store && sighting_of(inquiry, step, store, &account->holder).added > 0));
}

/* Whether the call of @account does so to any object, close to its put. */
static bool takes_any(struct inquiry *inquiry, const struct account *account)
{
	const struct window *window = inquiry->values->window;
	const struct function *entry = driver_entry(&account->by).fn;
	u32 put = step_of_node(window, account->put.node) - window->steps;
	bool has_taken = false;

	for (u32 i = put - min_t(u32, put, HELPER_INSNS);
	     entry && i < put + LATE_GET && i < window->nr_steps; i++) {
		const struct step *step = &window->steps[i];

		if (step->kind != STEP_INSN)
			continue;
		has_taken = step_insn(window, step)->form.ip != entry->addr &&
			    (has_taken || takes_one(inquiry, account, step));
	}
	return has_taken;
}

static void look_around(struct inquiry *inquiry, struct account *account)
{
	struct read other = account->other_put.kind ? holder_of(inquiry, &account->other_put) :
						      (struct read){ };

	account->holder = holder_of(inquiry, &account->put);
	account->replaces = account->holder.size && account->puts == 1 &&
			    replaces_pointer(inquiry->values->window, &account->put);
	/* Then the put was of the old object, and the get may be of this one. */
	if (account->replaces && takes_any(inquiry, account)) {
		account->puts = 0;
		account->gets = 1;
		return;
	}
	account->is_twice = account->other_put.kind &&
			    (account->gets || !other.size || !account->holder.size ||
			     other.displacement == account->holder.displacement);
	account->has_failed = has_failed(inquiry, &account->by.act);
	account->lets_go = callers_have(&account->by, FN_CLOSE) ||
			   callers_have(&account->by, FN_RUN_RCU_CALLBACKS) ||
			   (!account->replaces && clears_pointer(inquiry, account));
}

/* Of two puts in one call, the choice was that of the function which has led to both. */
static void choose_common(struct callers *by, const struct callers *other)
{
	for (size_t i = by->chooser; i < by->nr && module_of(by->all[i].fn); i++) {
		int level = callers_find(other, by->all[i].fn);

		if (level >= 0 && other->all[level].call == by->all[i].call)
			return callers_choose(by, i);
	}
}

static void book(struct inquiry *inquiry, struct ledger *ledger, const struct sighting *seen)
{
	struct callers callers;
	struct account *account;

	callers_at(inquiry, &seen->at, seen->ip, &callers);
	leave_wrapper(inquiry, &callers);
	account = find_account(ledger, &callers);
	if (!account) {
		account = &ledger->accounts[ledger->nr++];
		*account = (struct account){ .by = callers };
	}
	account->gets += max(seen->added, 0);
	if (seen->added < 0 && !account->puts++) {
		account->by = callers;
		account->put = *seen;
	} else if (seen->added < 0 && callers.act.address != account->by.act.address) {
		account->other_put = *seen;
		if (callers_find(&callers, chooser_of(&account->by)) < 0)
			choose_common(&account->by, &callers);
	}
}

/* Whether the change number @index is by code that seldom ran, or is next to such a one. */
static bool is_near_rare(struct inquiry *inquiry, const struct sighting *all, size_t nr,
			 size_t index)
{
	for (size_t i = index - min_t(size_t, index, 2); i < min(index + 3, nr); i++) {
		if (all[i].at.lane == all[index].at.lane &&
		    max(all[i].at.age, all[index].at.age) - min(all[i].at.age, all[index].at.age) <
		    HELPER_INSNS && survey_count(&inquiry->survey, all[i].ip) <= RARE_RUNS)
			return true;
	}
	return false;
}

static void keep_books(struct inquiry *inquiry, const struct read *count, struct ledger *ledger)
{
	struct sighting *all;
	size_t nr = find_all_writers(inquiry, count, &all), booked = 0;
	struct life life;
	bool is_slab = life_of(inquiry, count, &life), is_atomic = false;

	ledger->nr = 0;
	for (size_t i = 0; i < nr; i++)
		is_atomic |= all[i].is_atomic && all[i].added;
	for (size_t i = 0; i < nr && booked < MAX_CHANGES; i++) {
		if (is_slab && life.allocation && is_before(&all[i].at, &life.allocation->at))
			break;
		if (all[i].kind == SEEN_MAYBE && all[i].is_atomic != is_atomic)
			continue;
		if (all[i].added >= -1 && all[i].added <= MAX_GETS && all[i].added &&
		    (booked < MAX_CHANGES / 2 || is_near_rare(inquiry, all, nr, i)) && ++booked)
			book(inquiry, ledger, &all[i]);
	}
	free(all);
	for (struct account *each = ledger->accounts; each < ledger->accounts + ledger->nr;
	     each++) {
		each->is_usual = survey_count(&inquiry->survey, each->by.act.address) > RARE_RUNS;
		if (each->puts > each->gets && !each->is_usual)
			look_around(inquiry, each);
	}
}

/* An owner drops one reference, gives up its pointer with it, and has no error to tell. */
static unsigned int suspicion(const struct account *account)
{
	if (account->puts <= account->gets)
		return 0;
	if (account->is_usual)
		return 1;
	return 1 + !account->lets_go + 2 * account->is_twice + 2 * account->has_failed +
	       account->replaces;
}

static const struct account *most_suspect(const struct ledger *ledger)
{
	const struct account *worst = NULL;

	for (size_t i = 0; i < ledger->nr; i++) {
		if (suspicion(&ledger->accounts[i]) > (worst ? suspicion(worst) : 0))
			worst = &ledger->accounts[i];
	}
	return worst;
}

/* No other function has dropped more references than it took, or none is nearly as suspect. */
static bool stands_out(const struct ledger *ledger, const struct account *account)
{
	for (const struct account *other = ledger->accounts; other < ledger->accounts + ledger->nr;
	     other++) {
		if (chooser_of(&other->by) != chooser_of(&account->by) && suspicion(other) &&
		    suspicion(other) + 1 >= suspicion(account))
			return false;
	}
	return suspicion(account) > 2 && !account->is_elsewhere && !account->replaces;
}

/* Whoever keeps a pointer owes a get, unless the object is new. */
static bool blame_keeper(struct inquiry *inquiry, struct ledger *ledger, const struct read *holder,
			 const struct read *count)
{
	const struct account *account;
	struct callers callers;
	char text[DATA_TEXT_MAX];
	struct writers stored;

	if (!holder || !holder->size)
		return false;
	find_writers(inquiry, holder, &stored);
	if (stored.last.kind != SEEN_STORE || stored.last.is_link)
		return false;
	callers_at(inquiry, &stored.last.at, stored.last.ip, &callers);
	account = find_account(ledger, &callers);
	if (!chooser_affinity(inquiry, &callers) || (account && account->gets > account->puts) ||
	    is_by_maker(inquiry, count, &callers))
		return false;
	/* A get through a pointer whose value is unknown may have been missed. */
	blame(inquiry, account || traits_of(inquiry, chooser_of(&callers)).has_locked ?
		       CONFIDENCE_POSSIBLE : CONFIDENCE_LIKELY,
	      tell(inquiry, EVIDENCE_STORE, &callers, "kept a pointer in %s, and no reference",
		   word_text(inquiry, holder, text)));
	return true;
}

static void blame_keepers(struct inquiry *inquiry, struct ledger *ledger, const struct read *holder,
			  const struct read *count)
{
	for (size_t i = 0, asked = 0; i < ledger->nr && asked < MAX_RIVALS; i++) {
		const struct account *account = &ledger->accounts[i];

		if (suspicion(account) && ++asked &&
		    blame_keeper(inquiry, ledger, &account->holder, count))
			return;
	}
	blame_keeper(inquiry, ledger, holder, count);
}

/* The address of a change can be wrong. So ask what calls that failed did to any such count. */
static void add_failed_calls(struct inquiry *inquiry, const struct read *count,
			     struct ledger *ledger)
{
	struct ledger *others = xmalloc(sizeof(*others));
	struct read any = { .at = count->at, .size = count->size, .has_base = true,
			    .displacement = count->displacement };

	keep_books(inquiry, &any, others);
	for (size_t i = 0; i < others->nr && ledger->nr < MAX_CHANGES; i++) {
		struct account *account = &others->accounts[i];

		account->is_elsewhere = true;
		if (account->has_failed && !find_account(ledger, &account->by))
			ledger->accounts[ledger->nr++] = *account;
	}
	free(others);
}

static const struct evidence *tell_account(struct inquiry *inquiry, const struct account *account)
{
	if (account->replaces)
		return tell(inquiry, EVIDENCE_STORE, &account->by,
			    "replaced a pointer, and took no reference for the new one");
	return tell(inquiry, account->is_elsewhere ? EVIDENCE_FIELD_STORE : EVIDENCE_STORE,
		    &account->by, "dropped %u reference%s%s and took %u%s", account->puts,
		    account->puts > 1 ? "s" : "", account->is_elsewhere ? " to such an object" : "",
		    account->gets,
		    account->has_failed ? ", on its way to an error" : "");
}

/* Returns false if no put was seen. */
static bool blame_count(struct inquiry *inquiry, const struct read *count,
			const struct read *holder)
{
	struct ledger *ledger = xmalloc(sizeof(*ledger));
	const struct account *worst;

	keep_books(inquiry, count, ledger);
	worst = most_suspect(ledger);
	if (worst && suspicion(worst) <= 2) {
		add_failed_calls(inquiry, count, ledger);
		worst = most_suspect(ledger);
	}
	if (worst && suspicion(worst) <= 2)
		blame_keepers(inquiry, ledger, holder, count);
	if (worst)
		blame(inquiry, stands_out(ledger, worst) && chooser_affinity(inquiry, &worst->by) ?
			       CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE,
		      tell_account(inquiry, worst));
	for (size_t i = 0, told = 0; i < ledger->nr && told < MAX_RIVALS; i++) {
		const struct account *account = &ledger->accounts[i];

		if (suspicion(account) && account != worst && ++told)
			blame(inquiry, CONFIDENCE_POSSIBLE, tell_account(inquiry, account));
	}
	free(ledger);
	return worst;
}

/* Whether @step is an atomic decrement within @object. If so, it fills in @count. */
static bool is_put(struct inquiry *inquiry, const struct step *step, u64 object, struct read *count)
{
	const struct window *window = inquiry->values->window;
	u32 store = step->kind == STEP_INSN ? step_node(window, step, NODE_STORE) : 0;
	const struct node *node = &window->graph.nodes[store];

	if (!store || !step_insn(window, step)->form.is_locked || node->size < sizeof(u32) ||
	    !window_value(window, node->a, sizeof(u64), &count->address) ||
	    count->address - object >= PAGE_BYTES ||
	    !is_one_object(inquiry, object, count->address))
		return false;
	count->size = node->size;
	count->displacement = step_insn(window, step)->form.address.displacement;
	return sighting_of(inquiry, step, store, count).added == -1;
}

bool blame_last_put(struct inquiry *inquiry, const struct position *at, u64 object,
		    const struct read *holder)
{
	const struct step *step = survey_step(&inquiry->survey, at);
	struct read count = { .at = *at, .has_base = true };

	while (step && !is_put(inquiry, step, object, &count))
		step = step_before(inquiry->values->window, step, step->lane);
	if (!step || !blame_count(inquiry, &count, holder))
		return false;
	cause_say(inquiry->cause, " Its count of references had reached zero.");
	return true;
}

bool explain_refcount(struct inquiry *inquiry)
{
	const struct link *link = inquiry->links;
	char text[DATA_TEXT_MAX];
	struct read count;

	if (!callers_have(&inquiry->failure, FN_REFCOUNT_CHECK) || !inquiry->nr_links)
		return false;
	count = link->read;
	count.value = (struct bits){ };
	leave_wrapper(inquiry, &inquiry->failure);
	if (!blame_count(inquiry, &count, link->nr_holders ? link->holders : NULL))
		return false;
	inquiry->cause->kind = CAUSE_BROKEN_REFCOUNT;
	cause_say(inquiry->cause,
		  "The count of references in %s was changed after it had reached zero.",
		  address_text(inquiry, count.address, text));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}
