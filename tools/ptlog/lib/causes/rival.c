// SPDX-License-Identifier: GPL-2.0
/* How well a store fits a word, when the values around it do not give its address. */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"
#include "lib/values/stride.h"

#define UNDERRUN_REACH	256

/* Whether the slab object at @object was given out after @tsc, and so was free until then. */
static bool is_younger(struct inquiry *inquiry, u64 object, u64 tsc)
{
	const struct slab_event *events;
	size_t nr = survey_events(&inquiry->survey, object, &events);

	while (nr && events[nr - 1].at.tsc <= tsc)
		nr--;
	return nr && !events[nr - 1].is_free;
}

/* An address that rests on the dump can be stale. One of an object like the word's is believed. */
static bool is_believed(struct inquiry *inquiry, const struct wanted *wanted, struct ref ref,
			u64 tsc)
{
	const struct window *window = inquiry->values->window;
	enum trust trust = trust_in(window->graph.nodes, ref);
	struct data_name name;
	u64 address;

	if (trust < TRUST_POINTER)
		return true;
	if (trust >= TRUST_FINAL || !window_value(window, ref, sizeof(address), &address) ||
	    !data_name_of(inquiry->in, address, USED_AS_POINTER, 0, &name))
		return false;
	if (name.kind != DATA_SLAB)
		return trust == TRUST_POINTER;
	return name.offset == wanted->offset && name.size == wanted->size &&
	       !is_younger(inquiry, name.base, tsc);
}

/* Whether the bytes of @data agree with the word, if they begin @at bytes into it. */
static bool agrees(struct bits data, int at, const struct read *read)
{
	struct bits there = at < 0 ? (struct bits){ data.value >> -8 * at, data.known >> -8 * at } :
				     (struct bits){ data.value << 8 * at, data.known << 8 * at };

	return !((there.value ^ read->value.value) & there.known & read->value.known &
		 size_mask(read->size));
}

/* Whether @store can have been to some part of the word, by its value and its stride. */
static bool can_fit(const struct node *nodes, u32 store, const struct read *read)
{
	const struct node *node = &nodes[store];
	struct stride stride = stride_of(nodes, node->a);
	bool has_stride = read->address && stride.step &&
			  (stride.step != 1 || is_kernel_pointer(stride.start));
	int room = read->size - node->size;
	struct bits data = { };

	if (node->op != NODE_STORE)
		return true;
	/* The dump is of a later time. */
	if (trust_in(nodes, node->b) < TRUST_POINTER)
		data = bits_of(nodes, node->b);
	data.known &= size_mask(node->size);
	/* Only its stride can say that it has straddled the word. */
	for (int at = has_stride ? 1 - node->size : min(room, 0);
	     at <= (has_stride ? (int)read->size - 1 : max(room, 0)); at++) {
		if (agrees(data, at, read) &&
		    (!has_stride || (stride_meets(&stride, read->address + at) &&
				     stride_allows(nodes, &stride, read->address + at, store))))
			return true;
	}
	return false;
}

/* Code stores pointers that are good. Garbage comes of a copy, or of a loop over an array. */
static bool may_spill(struct inquiry *inquiry, const struct form *form, const struct node *node,
		      const struct whose *whose)
{
	const struct graph *graph = &inquiry->values->window->graph;

	if (whose->own)
		return node->op != NODE_STORE || form->address.index != X86_NO_REGISTER ||
		       node->size == 1 || is_in_loop(graph, node - graph->nodes);
	return whose->caller && function_is(whose->helper, FN_WRITER) &&
	       (node->op != NODE_STORE || function_is(code_at(inquiry, form->ip, 0), FN_COPY));
}

/* Whether an index can lead from @array to the word. Less often, it is negative. */
static bool is_in_reach(struct inquiry *inquiry, const struct wanted *wanted, u64 array)
{
	u64 address = wanted->read->address;

	return address - array < SPILL_REACH ||
	       (wanted->is_garbage && array - address < UNDERRUN_REACH &&
		is_one_object(inquiry, array, address));
}

/* For a store to an array that may reach to the word, and whose value does not differ. */
static enum match element_match(const struct window *window, u32 store, const struct read *read)
{
	return window->graph.nodes[store].size == read->size && has_own_value(window, store) ?
	       MATCH_FIELD_VALUE : MATCH_FIELD;
}

/* Whether a store of @size bytes can have made @word of a pointer, or with @of_zero of NULL. */
static bool is_part_of(const struct input *in, u64 word, unsigned int size, bool of_zero)
{
	for (unsigned int at = 0; at + size <= sizeof(word); at++) {
		u64 part = size_mask(size) << 8 * at;

		if (of_zero ? !(word & ~part) :
			      data_is_canonical(in, word | part) && (word | part) >= KERNEL_SPACE &&
			      (word | part) & UINT32_MAX & -PAGE_BYTES)
			return true;
	}
	return false;
}

bool is_too_narrow(const struct input *in, const struct wanted *wanted, const struct sighting *seen,
		   const struct sighting *last)
{
	u64 word = wanted->read->value.value;
	bool was_set = last->kind && !last->is_fill && (!last->has_value || last->value);

	return wanted->is_garbage && seen->size && seen->size < sizeof(word) && !seen->runs &&
	       !is_part_of(in, word, seen->size, false) &&
	       (was_set || !is_part_of(in, word, seen->size, true));
}

/* One bit may spoil a pointer. To put it out of alignment, it has to be set. */
static int bit_score(const struct inquiry *inquiry, const struct form *form,
		     const struct whose *whose)
{
	if (!whose->own || (inquiry->stray && form->op == FORM_BTR))
		return 0;
	return whose->own + (inquiry->stray ? MATCH_VALUE : MATCH_FIELD);
}

/* Whether @start lies in an object of the same size as that of the word, and before its offset. */
static bool is_in_twin(struct inquiry *inquiry, const struct wanted *wanted, u64 start)
{
	struct data_name name;

	return slab_object(inquiry->in, start, &name) && name.size == wanted->size &&
	       name.offset <= wanted->offset;
}

/* Whether the word has an error or a poison, which no copy leaves by chance. */
static bool is_token(struct inquiry *inquiry, const struct wanted *wanted)
{
	const struct bits *word = &wanted->read->value;

	return inquiry->is_pointer && !wanted->is_garbage && word->known == ALL_BITS &&
	       wanted->read->size == sizeof(u64) && word->value &&
	       !can_be_pointer(inquiry->in, word->value);
}

int spill_score(struct inquiry *inquiry, const struct wanted *wanted, const struct sighting *seen,
		const struct whose *whose)
{
	const struct read *read = wanted->read;
	u64 distance = read->address - seen->start;
	int score = (whose->own ?: whose->caller) + MATCH_FIELD_VALUE;

	if (seen->is_spill && !seen->has_value && is_token(inquiry, wanted))
		return 0;
	if (!seen->start || !read->address)
		return seen->score;
	if (seen->is_shaky && wanted->is_garbage &&
	    !is_one_object(inquiry, seen->start, read->address) &&
	    is_in_twin(inquiry, wanted, seen->start))
		return score - 2;
	if (distance >= SPILL_REACH)
		return seen->is_spill && is_in_reach(inquiry, wanted, seen->start) ? seen->score :
										     0;
	if (!seen->is_spill)
		return seen->score;
	/* It takes chance for a copy to leave just NULL, or just a good pointer. */
	score -= 2 * (inquiry->is_pointer && !wanted->is_garbage && !seen->has_value);
	score -= seen->is_guess + !is_one_object(inquiry, seen->start, read->address) +
		 distance / (SPILL_REACH / 4);
	/* A guess at its start says no less for it than no guess. */
	return seen->is_guess && wanted->is_garbage ? max(score, seen->score) : score;
}

/* For a fill or a copy that begins at @address, and is not known to have the word. */
static bool may_reach(struct inquiry *inquiry, const struct wanted *wanted,
		      const struct node *range, u64 address)
{
	const struct node *nodes = inquiry->values->window->graph.nodes;

	return !has_bits(bits_of(nodes, range->b), UINT32_MAX) &&
	       (wanted->read->address - address < SPILL_REACH ||
		(wanted->is_garbage && trust_in(nodes, range->a) > TRUST_POINTER &&
		 is_in_twin(inquiry, wanted, address)));
}

/* The instructions before it may have added the offset of the member to the pointer. */
static enum match match_run(const struct window *window, const struct wanted *wanted,
			    const struct form *form, u32 store)
{
	const struct node *nodes = window->graph.nodes, *node = &nodes[store];
	struct bits stored = node->op == NODE_STORE && has_own_value(window, store) ?
			     bits_of(nodes, node->b) : (struct bits){ };
	enum match match = match_store(wanted, form, stored), other;
	struct ref pointer = root_of(nodes, node->a);
	struct form whole = *form;

	if (form->address.base == X86_NO_REGISTER ||
	    is_kernel_pointer(form->address.displacement) || nodes[pointer.node].op != NODE_LOAD)
		return match;
	whole.address.displacement = pointer.offset;
	other = match_store(wanted, &whole, stored);
	return max(match, other);
}

/* Whether @store gives as many zeros as the object of the word has, and the word is zero. */
static bool clears_object(const struct window *window, const struct wanted *wanted, u32 store)
{
	const struct node *node = &window->graph.nodes[store];
	const struct bits *word = &wanted->read->value;
	u64 length, value;

	return node->op == NODE_FILL && word->known == ALL_BITS && !word->value &&
	       window_value(window, node->b, sizeof(length), &length) &&
	       window_value(window, ref_to(node->c), node->size, &value) && !value &&
	       length > wanted->size / 2 && length <= wanted->size && (u64)wanted->offset < length;
}

/* A large stride that meets the word, as can_fit() has found, seldom does so by chance. */
static bool is_member_of_element(struct inquiry *inquiry, const struct wanted *wanted, u32 store)
{
	const struct node *nodes = inquiry->values->window->graph.nodes;
	struct stride stride = stride_of(nodes, nodes[store].a);

	return nodes[store].op == NODE_STORE && stride.step > (s64)sizeof(u64) &&
	       nodes[store].size < wanted->read->size && wanted->is_garbage &&
	       is_kernel_pointer(stride.start) &&
	       is_in_reach(inquiry, wanted, stride.start - wanted->read->size);
}

static bool has_rare_value(enum match match, const struct read *read)
{
	return match == MATCH_VALUE ||
	       (match == MATCH_FIELD_VALUE && is_kernel_pointer(read->value.value));
}

int rival_score(struct inquiry *inquiry, const struct wanted *wanted, const struct step *step,
		u32 store, const struct whose *whose)
{
	const struct window *window = inquiry->values->window;
	const struct form *form = &step_insn(window, step)->form;
	const struct node *nodes = window->graph.nodes, *node = &nodes[store];
	const struct read *read = wanted->read;
	int affinity = whose->own ?: whose->caller;
	u64 address;
	enum certainty certainty = window_value(window, node->a, sizeof(address), &address);
	struct element element;
	enum match match;

	if (node->flags & NODE_F_PRIVATE || (!certainty && !can_fit(nodes, store, read)) ||
	    (!certainty && whose->stack == root_of(nodes, node->a).node))
		return 0;
	if (wanted->is_garbage && node->op == NODE_STORE && node->size == sizeof(u64) &&
	    is_dereferenced(&window->graph, node->b.node, store))
		return 0;
	if (certainty && read->address && node->op != NODE_STORE)
		return affinity && may_reach(inquiry, wanted, node, address) ?
			       affinity + MATCH_FIELD :
			       0;
	if (whose->own && !certainty && clears_object(window, wanted, store))
		return affinity + MATCH_FIELD_VALUE - 1;
	if (wanted->is_garbage && !certainty && changes_bitmap(form))
		return bit_score(inquiry, form, whose);
	if (whose->own && certainty != VALUE_PROVEN && node->size <= read->size &&
	    find_element(window, step, &element) && is_in_reach(inquiry, wanted, element.array))
		return can_fit(nodes, store, read) ? affinity + element_match(window, store, read) :
						     0;
	if (whose->own && !certainty && is_member_of_element(inquiry, wanted, store))
		return affinity + MATCH_FIELD;
	if (wanted->is_garbage && !certainty && may_spill(inquiry, form, node, whose))
		return affinity + MATCH_FIELD;

	match = match_run(window, wanted, form, store);
	if (!match || match + affinity < RIVAL_SCORE ||
	    (!whose->own && !has_rare_value(match, read) && match < MATCH_ADDRESS &&
	     (!affinity || !function_is(whose->helper, FN_WRITER) ||
	      !function_is(code_at(inquiry, form->ip, 0), FN_WRITER))))
		return 0;
	/* The function that has failed knows of its own stores, but for those on another CPU. */
	affinity -= step->lane == read->at.lane &&
		    same_function(code_at(inquiry, form->ip, 0), chooser_of(&inquiry->failure));
	/* A variable that is read by its name is written so too. */
	affinity -= 2 * (match < MATCH_ADDRESS && read->displacement == (s64)read->address);
	/* Code stores pointers that are good, unless the word is a number too. */
	affinity -= wanted->is_garbage && match == MATCH_FIELD;
	if (certainty && read->address)
		return is_believed(inquiry, wanted, node->a, step_time(window, step)) ?
		       0 : match + affinity - 1;
	return node->op == NODE_STORE && is_refuted(inquiry, wanted, store) ? 0 : match + affinity;
}
