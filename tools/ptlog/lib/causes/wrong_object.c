// SPDX-License-Identifier: GPL-2.0
/* The word is as it should be, and the pointer that led there is to something of another type. */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"

#define LIST_HEAD_BYTES	16

static bool is_on_list(struct inquiry *inquiry, u64 node)
{
	u64 next, back;

	return data_read(inquiry->in, node, &next, sizeof(next)) &&
	       data_read(inquiry->in, next + sizeof(next), &back, sizeof(back)) && back == node;
}

/* Whether @load has loaded a link to @head, and that was found equal to it before the node @end. */
static bool ends_walk(struct inquiry *inquiry, const struct step *load, u64 head, u32 end)
{
	const struct window *window = inquiry->values->window;
	const struct node *nodes = window->graph.nodes;
	u32 pointer = load && is_on_list(inquiry, head) ? step_node(window, load, NODE_LOAD) : 0;
	u64 link = pointer ? read_of(inquiry, load).address : 0;

	if (link && !is_on_list(inquiry, link) && !is_on_list(inquiry, link - sizeof(u64)))
		return false;
	for (u32 i = pointer; pointer && i < end; i++) {
		if (compares_pointer(&nodes[i], pointer) && nodes[i].bits.known & 1 &&
		    (nodes[i].bits.value & 1) != nodes[i].aux)
			return true;
	}
	return false;
}

/* Whether @store has kept the place at which a walk of a list has stopped for lack of entries. */
static bool keeps_head(struct inquiry *inquiry, const struct sighting *store, u64 kept)
{
	const struct window *window = inquiry->values->window;
	const struct step *step = survey_step(&inquiry->survey, &store->at);
	u32 node = step ? step_node(window, step, NODE_STORE) : 0;
	struct source source = node ? source_of_store(window, step, node) : (struct source){ };

	return node && source.kind == SOURCE_REGISTER && !store->is_link &&
	       ends_walk(inquiry, register_load(window, step, source.reg),
			 kept - window->graph.nodes[node].b.offset, node);
}

static bool uses_head(struct inquiry *inquiry, const struct link *link)
{
	const struct window *window = inquiry->values->window;
	const struct step *step = link->is_checked ? survey_step(&inquiry->survey, &link->read.at) :
						     NULL;

	return step && step->kind == STEP_INSN &&
	       link->read.address - link->holders->value.value >= LIST_HEAD_BYTES &&
	       ends_walk(inquiry, pointer_load(window, step), link->holders->value.value,
			 step->node);
}

static bool blame_walker(struct inquiry *inquiry, const struct link *link,
			 const struct position *at, u64 ip, enum evidence_kind kind)
{
	struct callers callers;

	callers_at(inquiry, at, ip, &callers);
	inquiry->cause->kind = CAUSE_BROKEN_LIST;
	cause_say(inquiry->cause, "The head of a list was taken for an entry. ");
	say_held(inquiry, link);
	blame(inquiry,
	      chooser_affinity(inquiry, &callers) ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE,
	      tell(inquiry, kind, &callers, "came to the end of the list, and kept that place"));
	tell_load(inquiry, link);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_neighbours(inquiry, &callers);
	return true;
}

bool explain_list_end(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	const struct sighting *store;
	struct writers writers;
	struct data_name name;

	if (!link || !link->nr_holders || link->holders->value.known != ALL_BITS)
		return false;
	if (uses_head(inquiry, link))
		return blame_walker(inquiry, link, &link->holders->at, link->holders->ip,
				    EVIDENCE_LOAD);
	/* An entry is mostly an object of its own. */
	if (slab_object(inquiry->in, link->holders->value.value, &name) && !name.offset)
		return false;
	find_writers(inquiry, link->holders, &writers);
	store = likeliest_store(&writers);
	return store->kind && keeps_head(inquiry, store, link->holders->value.value) &&
	       blame_walker(inquiry, link, &store->at, store->ip, evidence_of(store));
}

bool explain_empty_list(struct inquiry *inquiry)
{
	const struct link *link = inquiry->links;
	const struct read *head = link && link->nr_holders ? link->holders : NULL;
	char text[DATA_TEXT_MAX];
	struct callers callers;
	struct writers writers;

	if (!head || link->is_checked || !head->address || head->value.known != ALL_BITS ||
	    head->address - head->value.value >= LIST_HEAD_BYTES ||
	    link->read.address - head->value.value < LIST_HEAD_BYTES)
		return false;
	callers_at(inquiry, &head->at, head->ip, &callers);
	inquiry->cause->kind = CAUSE_BROKEN_LIST;
	cause_say(inquiry->cause, "The list at %s was empty, and its head was taken for an entry.",
		  address_text(inquiry, head->value.value, text));
	blame(inquiry, CONFIDENCE_POSSIBLE,
	      tell(inquiry, EVIDENCE_LOAD, &callers, "took its first entry"));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	find_writers(inquiry, head, &writers);
	if (writers.last.kind == SEEN_STORE) {
		callers_at(inquiry, &writers.last.at, writers.last.ip, &callers);
		suspect(inquiry, EVIDENCE_STORE, &callers, "left the list empty");
	}
	return true;
}

/* Code stores no garbage in a pointer by its name, nor does it count there. */
static bool is_other_data(struct inquiry *inquiry, const struct link *link)
{
	const struct sighting *store = &link->writers.last;

	return store->kind == SEEN_STORE && !store->is_indexed && !store->is_spill &&
	       !inquiry->stray && is_garbage(inquiry, &link->read) &&
	       (store->is_update || store->added || (store->is_by_name && link->nr_holders));
}

void suspect_wrong_object(struct inquiry *inquiry, const struct link *link)
{
	struct callers reader;

	if (!is_other_data(inquiry, link) || suspect_holder(inquiry, link))
		return;
	callers_at(inquiry, &link->read.at, link->read.ip, &reader);
	suspect(inquiry, EVIDENCE_LOAD, &reader, "took other data for a pointer");
}

/* Whether the word of @read has been given a pointer by itself, and so is no element. */
static bool has_member_store(struct inquiry *inquiry, const struct read *read)
{
	const struct deeds *deeds = &inquiry->deeds;

	for (const struct deed *deed = deeds->all; deed < deeds->all + deeds->nr; deed++) {
		if (deed->address == read->address && deed->displacement == read->displacement &&
		    deed->value != read->value.value && is_kernel_pointer(deed->value))
			return true;
	}
	return false;
}

/* Whether a member has a pointer other than the last that was stored in it as a member. */
static bool is_replaced(struct inquiry *inquiry, const struct read *holder, struct writers *writers)
{
	const struct sighting *last = &writers->last;

	if (!holder->has_base || !holder->address || holder->value.known != ALL_BITS)
		return false;
	find_writers(inquiry, holder, writers);
	if (last->kind == SEEN_STORE)
		return last->is_indexed && last->start && last->start < holder->address &&
		       holder->displacement && has_member_store(inquiry, holder);
	for (size_t i = 0; i < writers->nr_rivals; i++) {
		if (!writers->rivals[i].is_indexed)
			return false;
	}
	return last->kind == SEEN_OTHER && !last->is_indexed && !last->is_fill && last->has_value &&
	       last->value != holder->value.value && can_be_pointer(inquiry->in, last->value);
}

/* An index that leaves its array may put a good pointer in the place of another. */
bool explain_spoilt_holder(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	const struct sighting *store;
	char text[DATA_TEXT_MAX];
	struct writers writers;
	struct callers callers;
	struct life life;

	if (!link || !link->nr_holders ||
	    (link->writers.last.kind == SEEN_STORE && !link->writers.last.is_fill) ||
	    !life_of(inquiry, &link->read, &life) || !life.allocation ||
	    !is_replaced(inquiry, link->holders, &writers))
		return false;
	store = likeliest_store(&writers);
	if (store->kind)
		callers_at(inquiry, &store->at, store->ip, &callers);
	else
		callers_at(inquiry, &life.allocation->at, 0, &callers);
	inquiry->cause->kind = CAUSE_OVERRUN;
	cause_say(inquiry->cause, "Something has replaced the pointer in %s. ",
		  word_text(inquiry, link->holders, text));
	say_held(inquiry, link);
	blame(inquiry, CONFIDENCE_POSSIBLE,
	      tell(inquiry, store->kind ? evidence_of(store) : EVIDENCE_ALLOCATION, &callers,
		   store->kind ? "stored a pointer in an array" :
				 "made the object that it leads to"));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}
