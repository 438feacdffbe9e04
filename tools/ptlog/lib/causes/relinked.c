// SPDX-License-Identifier: GPL-2.0
/*
 * An entry that a list still leads to after it was rightly deleted. That comes of adding it, or of
 * setting it up anew, while it was on the list: its links were written without being read.
 */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"

bool is_led_back(struct inquiry *inquiry, const struct link *link)
{
	const struct sighting *deleted = &link->writers.last;
	const struct function *failed = inquiry->failure.all->fn;

	if (deleted->kind != SEEN_STORE || !link->nr_holders ||
	    !is_before(&deleted->at, &link->holders->at))
		return false;
	/* Some of the kernel's queues leave NULL in what is taken from them. */
	if (function_holds(failed, deleted->ip) &&
	    (function_is(failed, FN_LOOKUP) || (link->read.has_base && !link->read.displacement &&
						link->is_checked)))
		return is_stored_as_constant(inquiry, &link->read);
	return is_list_poison(inquiry, &link->read) &&
	       function_holds(chooser_of(&inquiry->failure), deleted->ip);
}

/* Whether the one who deleted the entry has done nothing wrong. */
static bool is_met_again(struct inquiry *inquiry, const struct link *link)
{
	const struct sighting *deleted = &link->writers.last;
	const struct callers *failure = &inquiry->failure;
	const struct caller *failed = &failure->all[failure->chooser];
	struct callers deleter;
	int level;

	if (deleted->kind != SEEN_STORE)
		return callers_have(failure, FN_TIMER) && !link->writers.nr_rivals;
	callers_at(inquiry, &deleted->at, deleted->ip, &deleter);
	if (!chooser_affinity(inquiry, &deleter))
		return true;
	/* A walk has come to it afterwards, by way of the entry before. */
	if (link->nr_holders && link->holders->ip == link->read.ip &&
	    is_before(&deleted->at, &link->holders->at))
		return true;
	level = callers_find(&deleter, failed->fn);
	return level >= 0 && deleter.all[level].entered == failed->entered &&
	       deleted->at.lane == link->read.at.lane && link->nr_holders &&
	       is_before(&deleted->at, &link->holders->at);
}

/* Whether the last store to the link before @seen has poisoned it. The stores end at @end. */
static bool was_deleted(struct inquiry *inquiry, const struct sighting *seen,
			const struct sighting *end)
{
	const struct sighting *before = seen + 1;

	while (before < end && before->kind == SEEN_MAYBE)
		before++;
	return seen->kind == SEEN_STORE && before < end && before->has_value &&
	       is_list_poison(inquiry, &(struct read){ .value = { before->value, ALL_BITS } });
}

size_t blame_relinkers(struct inquiry *inquiry, const struct read *node)
{
	struct sighting *all;
	size_t nr = find_all_writers(inquiry, node, &all), found = 0;
	struct callers callers;
	struct life life;
	bool is_slab = life_of(inquiry, node, &life);

	for (int kind = SEEN_STORE; kind >= SEEN_MAYBE; kind--) {
		for (const struct sighting *seen = all; seen < all + nr && found < MAX_RIVALS;
		     seen++) {
			if (is_slab && life.allocation &&
			    is_before(&seen->at, &life.allocation->at))
				break;
			if (seen->kind != kind || !seen->sets_up ||
			    was_deleted(inquiry, seen, all + nr))
				continue;
			callers_at(inquiry, &seen->at, seen->ip, &callers);
			if (chooser_affinity(inquiry, &callers) &&
			    !is_by_maker(inquiry, node, &callers) && ++found)
				blame(inquiry,
				      found == 1 && kind == SEEN_STORE ? CONFIDENCE_LIKELY :
									 CONFIDENCE_POSSIBLE,
				      tell(inquiry, evidence_of(seen), &callers,
					   "wrote the links of %s without taking it off its list",
					   kind == SEEN_STORE ? "the entry" : "such an entry"));
		}
	}
	free(all);
	return found;
}

/**
 * struct linking - the search for code that adds an entry to a list
 * @inquiry: that it is part of
 * @offset: of the entry's first link from the pointer to it
 * @fn: the function that is being read
 * @stores: for each link, the latest store to it; its length is 0 if there was none
 * @poisoned: a bit for each register that it has given a constant of 64 bits, as poison is
 * @is_excused: the function has made an object, or has read the second link of one
 * @pass: in the second, to have read a link is no excuse, since that may be on another path
 */
struct linking {
	struct inquiry *inquiry;
	s64 offset;
	const struct function *fn;
	struct form stores[2];
	u16 poisoned;
	bool is_excused;
	unsigned int pass;
};

/* To poison an entry, or to make it empty, is to store one register twice. */
static bool links_entry(const struct form stores[2])
{
	const struct form_operand *next = &stores[0].operands[1], *prev = &stores[1].operands[1];

	return stores[0].length && stores[1].length &&
	       stores[0].address.base == stores[1].address.base &&
	       (next->type != prev->type ||
		(next->type == OPERAND_REGISTER && next->reg != prev->reg));
}

static void find_linker(const struct function *fn, const struct form *form, void *ctx)
{
	const struct form_address *address = &form->address;
	struct linking *linking = ctx;
	struct inquiry *inquiry = linking->inquiry;
	u64 link = address->displacement - linking->offset;

	if (fn != linking->fn)
		*linking = (struct linking){ inquiry, linking->offset, fn, .pass = linking->pass };
	linking->is_excused |= form->op == FORM_CALL &&
			       function_is(branch_target(inquiry, form, 0), FN_SLAB_ALLOC);
	if (form->op == FORM_MOV && form->immediate != (s32)form->immediate)
		linking->poisoned |= form->writes;
	if (address->base == X86_NO_REGISTER || address->base == X86_RSP ||
	    (link && link != sizeof(u64)))
		return;
	linking->is_excused |= !linking->pass && link && address->is_read;
	if (address->written != sizeof(u64) || form->reads & linking->poisoned)
		return;
	linking->stores[!!link] = *form;
	if (links_entry(linking->stores) && !linking->is_excused &&
	    inquiry->cause->nr_suspects < MAX_RIVALS)
		cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_WRITER,
			      &(struct act){ .address = form->ip, .cpu = -1 },
			      "has code that puts an entry on a list");
}

void suspect_linkers(struct inquiry *inquiry, const struct read *node)
{
	s64 offset = wanted_for(inquiry, node).offset;

	for (unsigned int pass = 0; pass < 2; pass++)
		visit_close_code(inquiry, find_linker, &(struct linking){
			inquiry, offset < 0 ? node->displacement : offset, .pass = pass
		});
	advise_module(inquiry, NULL);
}

/* Who gave the entry its links last, unless that was its maker. */
static bool blame_last_linker(struct inquiry *inquiry, const struct read *node)
{
	struct sighting *all;
	size_t nr = find_all_writers(inquiry, node, &all), i = 0;
	struct callers callers;
	bool is_found = false;

	while (i < nr && (all[i].kind != SEEN_STORE || !all[i].is_link ||
			  function_holds(chooser_of(&inquiry->failure), all[i].ip)))
		i++;
	if (i < nr) {
		callers_at(inquiry, &all[i].at, all[i].ip, &callers);
		is_found = chooser_affinity(inquiry, &callers) &&
			   !is_by_maker(inquiry, node, &callers);
	}
	if (is_found)
		blame(inquiry, CONFIDENCE_POSSIBLE,
		      tell(inquiry, EVIDENCE_STORE, &callers, "was the last to link the entry"));
	free(all);
	return is_found;
}

bool explain_relinked(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	bool is_timer = callers_have(&inquiry->failure, FN_TIMER);
	bool is_poison = link && is_list_poison(inquiry, &link->read);
	char text[DATA_TEXT_MAX];
	struct read node;

	/* The kernel's own lists of timers and of work also leave NULL in what they delete. */
	if (!link || (!is_poison && chooser_affinity(inquiry, &inquiry->failure)) ||
	    !is_met_again(inquiry, link))
		return false;
	node = link->read;
	node.value = (struct bits){ };
	/* To set a timer up is to clear the second of its links. */
	if (is_timer && is_poison && node.address) {
		node.address += sizeof(u64);
		node.displacement += sizeof(u64);
	}
	if (!blame_relinkers(inquiry, &node) &&
	    !(is_led_back(inquiry, link) && blame_last_linker(inquiry, &node)))
		return false;
	inquiry->cause->kind = is_timer ? CAUSE_BROKEN_TIMER : CAUSE_BROKEN_LIST;
	cause_say(inquiry->cause, "A list still led to %s after that entry was deleted.",
		  word_text(inquiry, &link->read, text));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}

/* False if the dump shows that what @holder has loaded is no node of a list. */
static bool has_links(struct inquiry *inquiry, const struct read *holder)
{
	u64 links[2];

	return holder->value.known != ALL_BITS ||
	       !data_read(inquiry->in, holder->value.value, links, sizeof(links)) ||
	       is_kernel_pointer(links[0]) || is_kernel_pointer(links[1]);
}

/* An entry that is put on a second list leads a walk of the first to the wrong head. */
bool explain_wrong_list(struct inquiry *inquiry)
{
	const struct link *link = inquiry->links;
	struct data_name entry;
	struct read next;

	if (!link || !link->is_checked || !link->nr_holders || !link->holders->has_base ||
	    !link->holders->address || !inquiry->is_pointer ||
	    (link->writers.last.kind == SEEN_STORE && link->writers.last.has_value &&
	     !link->writers.last.is_fill && !is_garbage(inquiry, &link->read)))
		return false;
	if (!has_links(inquiry, link->holders))
		return false;
	/* The entries of a list are of one kind, and its head is not. */
	next = *link->holders;
	if (slab_object(inquiry->in, link->read.address, &entry) &&
	    wanted_for(inquiry, &next).size == entry.size && next.address - next.value.value > 8)
		return false;
	next.value = (struct bits){ };
	if (!blame_relinkers(inquiry, &next))
		return false;
	inquiry->cause->kind = CAUSE_BROKEN_LIST;
	cause_say(inquiry->cause, "A walk of a list has taken something else for an entry.");
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}
