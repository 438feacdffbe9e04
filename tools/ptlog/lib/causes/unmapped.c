// SPDX-License-Identifier: GPL-2.0
/* Memory that is given back in whole pages takes no notes. The calls that do so tell their own. */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"

/* The largest mapping that is thought of, and the longest step of a loop over one. */
#define MAPPING_REACH	(16 << 20)
#define STRIDE		64

static void suspect_releaser(const struct function *fn, const struct form *form, void *ctx)
{
	struct inquiry *inquiry = ctx;

	if (inquiry->cause->nr_suspects < MAX_RIVALS &&
	    function_is(branch_target(inquiry, form, 0), FN_UNMAP))
		cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_WRITER,
			      &(struct act){ .address = form->ip, .cpu = -1 },
			      "has a call that gives back such memory");
}

/* The address of a fault in the kernel's data, outside its image and the modules; else 0. */
static u64 unmapped_address(const struct inquiry *inquiry)
{
	const struct ptlog_freeze *cause = inquiry->in->cause;

	return cause->reason == PTLOG_FREEZE_OOPS && cause->flags & PTLOG_FREEZE_F_TRAP &&
			       cause->trap == TRAP_PF &&
			       !(cause->error_code & (PF_PRESENT | PF_FETCH)) &&
			       inquiry->is_pointer && is_kernel_pointer(cause->address) &&
			       cause->address < KERNEL_MAP &&
			       data_is_unmapped(inquiry->in, cause->address) ?
		       cause->address :
		       0;
}

bool has_left_mapping(const struct inquiry *inquiry)
{
	u64 address = unmapped_address(inquiry);

	return address && address % PAGE_BYTES < STRIDE &&
	       !data_is_unmapped(inquiry->in, address - STRIDE);
}

static bool blame_runner(struct inquiry *inquiry)
{
	inquiry->cause->kind = CAUSE_OVERRUN;
	cause_say(inquiry->cause, "An access went on past the end of a mapping.");
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_neighbours(inquiry, &inquiry->failure);
	return true;
}

/* If no code close by gives such memory back, it was the kernel's, such as the stack of a task. */
static void blame_keeper(struct inquiry *inquiry, const struct link *link)
{
	const struct sighting *store = &link->writers.last;
	char place[2 * DATA_TEXT_MAX];
	struct callers callers;

	if (!may_have_stored(store) || is_garbage(inquiry, &link->read))
		return;
	callers_at(inquiry, &store->at, store->ip, &callers);
	callers_choose_giver(inquiry, &callers);
	inquiry->cause->kind = CAUSE_USE_AFTER_FREE;
	blame(inquiry, CONFIDENCE_POSSIBLE,
	      tell(inquiry, EVIDENCE_STORE, &callers, "left the pointer in %s",
		   place_text(inquiry, link, place)));
}

/* As it was loaded; or as it was kept in a register, where a sleep has ended the chain. Or 0. */
static u64 oldest_pointer(const struct inquiry *inquiry)
{
	const struct why *why = &inquiry->why;

	if (inquiry->nr_links)
		return inquiry->links->read.value.known == ALL_BITS ?
		       inquiry->links->read.value.value : 0;
	return why->nr_steps && why->end != WHY_END_CONSTANT && why->end != WHY_END_USER ?
	       why->steps[why->nr_steps - 1].value.value : 0;
}

/* Whether the pointer lay in an object that has been freed, which is then the first damage. */
static bool is_in_freed(struct inquiry *inquiry, const struct link *link)
{
	struct life life;

	if (!link || !life_of(inquiry, &link->read, &life))
		return false;
	return life.is_free ||
	       (life.allocation && life.allocation + 1 < life.events + life.nr_events &&
		life.allocation[1].follows_module && link->writers.last.kind != SEEN_STORE);
}

static bool is_given_index(const struct inquiry *inquiry, const struct link *link)
{
	return link && link->read.size < sizeof(u64) && link->writers.last.kind == SEEN_STORE &&
	       !function_holds(chooser_of(&inquiry->failure), link->writers.last.ip);
}

bool explain_unmapped(struct inquiry *inquiry)
{
	u64 address = unmapped_address(inquiry);
	const struct link *link = inquiry->links;
	u64 pointer = oldest_pointer(inquiry);

	/* If an index has led there, it matters who stored that. */
	if (has_left_mapping(inquiry))
		return !is_given_index(inquiry, link) && blame_runner(inquiry);
	/* Only the pointer as it was stored can be stale. Else it was made wrong on the way. */
	if (!address || address - pointer >= MAPPING_REACH ||
	    callers_have(&inquiry->failure, FN_SLAB_ALLOC) ||
	    !data_is_unmapped(inquiry->in, pointer) || is_in_freed(inquiry, link))
		return false;
	inquiry->cause->kind = CAUSE_USE_AFTER_FREE;
	if (!blame_release(inquiry, FN_UNMAP, address, MAPPING_REACH, false)) {
		inquiry->cause->kind = CAUSE_NOT_FOUND;
		visit_close_code(inquiry, suspect_releaser, inquiry);
		if (!inquiry->cause->nr_suspects && link)
			blame_keeper(inquiry, link);
		/* Part of the pointer may have been overwritten. */
		if (!inquiry->cause->nr_suspects && link &&
		    (likeliest_store(&link->writers)->is_spill ||
		     (link->writers.last.kind != SEEN_STORE &&
		      (link->writers.last.kind || link->writers.nr_rivals))))
			return false;
		if (inquiry->cause->kind == CAUSE_NOT_FOUND)
			advise_module(inquiry, NULL);
	}
	cause_say(inquiry->cause, "The memory at 0x%" PRIx64 " is no longer mapped.", address);
	if (link)
		tell_load(inquiry, link);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}

/* A page that has a new owner is still written to by way of the pointer of its old one. */
bool explain_reused_pages(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	u64 page = link ? round_down(link->read.address, PAGE_BYTES) : 0;
	struct data_name name;

	if (!page || !link->nr_holders || link->holders->value.value != page ||
	    !is_garbage(inquiry, &link->read) ||
	    data_name_of(inquiry->in, page, USED_AS_POINTER, 0, &name) ||
	    !blame_release(inquiry, FN_UNMAP, page, 1, false))
		return false;
	inquiry->cause->kind = CAUSE_USE_AFTER_FREE;
	cause_say(inquiry->cause, "The page at 0x%" PRIx64 " may have had two owners.", page);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}

bool explain_freed_pages(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	u64 address = link ? link->read.address : 0;
	struct data_name name;

	/* A page that has gone to the slab allocator is named as part of a slab. */
	if (!link || !link->nr_holders || link->holders->value.known != ALL_BITS ||
	    link->holders->value.value % PAGE_BYTES ||
	    (data_name_of(inquiry->in, address, USED_AS_POINTER, 0, &name) &&
	     name.kind != DATA_SLAB) ||
	    !blame_release(inquiry, FN_UNMAP, link->holders->value.value, 1, true))
		return false;
	inquiry->cause->kind = CAUSE_USE_AFTER_FREE;
	cause_say(inquiry->cause, "The pages at 0x%" PRIx64 " were used after they were freed.",
		  link->holders->value.value);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}
