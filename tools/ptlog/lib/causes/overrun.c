// SPDX-License-Identifier: GPL-2.0
/* A copy or a loop that has gone on past the end of what it was meant for. */
#include "lib/causes/inquiry.h"
#include "lib/linux/reported.h"

static bool leaves_object(struct inquiry *inquiry, const struct link *link,
			  const struct sighting *spill)
{
	struct data_name name;

	return spill->start && slab_object(inquiry->in, link->read.address, &name) &&
	       (spill->start < name.base || (u64)name.offset >= name.size);
}

/* The array that was read begins before the write, so it is the read that went too far. */
static bool blame_overread(struct inquiry *inquiry, const struct link *link,
			   const struct callers *writer)
{
	char text[DATA_TEXT_MAX];
	struct callers reader;

	callers_at(inquiry, &link->read.at, link->read.ip, &reader);
	inquiry->cause->kind = CAUSE_OVERRUN;
	cause_say(inquiry->cause, "An index has led past the end of the array at %s.",
		  address_text(inquiry, link->read.array, text));
	blame(inquiry, CONFIDENCE_POSSIBLE,
	      tell(inquiry, EVIDENCE_LOAD, &reader, "read what lies behind the array"));
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	suspect_neighbours(inquiry, &reader);
	suspect(inquiry, EVIDENCE_STORE, writer, "wrote what lies there");
	return true;
}

static bool blame_spill(struct inquiry *inquiry, const struct link *link,
			const struct sighting *spill)
{
	bool is_sure = spill->kind == SEEN_STORE;
	char place[2 * DATA_TEXT_MAX];
	struct callers callers;
	struct life life;

	callers_at(inquiry, &spill->at, spill->ip, &callers);
	/* What an earlier owner has left in an object is not its doing. */
	if (callers_have(&callers, FN_ALLOCATOR) ||
	    (!leaves_object(inquiry, link, spill) &&
	     life_of(inquiry, &link->read, &life) && life.allocation &&
	     is_before(&spill->at, &life.allocation->at)))
		return false;
	if (link->read.array && spill->start > link->read.array &&
	    !last_as_member(inquiry, &link->read, &(struct position){ }))
		return blame_overread(inquiry, link, &callers);
	inquiry->cause->kind = CAUSE_OVERRUN;
	cause_say(inquiry->cause, "A write that began elsewhere %s over %s.",
		  is_sure ? "went on" : "may have gone on", place_text(inquiry, link, place));
	blame(inquiry, is_sure && chooser_affinity(inquiry, &callers) ? CONFIDENCE_LIKELY :
									CONFIDENCE_POSSIBLE,
	      tell(inquiry, is_sure ? EVIDENCE_STORE : EVIDENCE_FIELD_STORE, &callers,
		   is_sure ? "wrote over it" : "wrote an unknown amount just before it"));
	suspect_neighbours(inquiry, &callers);
	tell_load(inquiry, link);
	blame(inquiry, CONFIDENCE_POSSIBLE, tell_use(inquiry));
	if (!is_sure)
		suspect_outdone(inquiry, link);
	suspect_rivals(inquiry, link);
	return true;
}

/* Nothing but the function itself, and what it calls, has a pointer into its frame. */
static bool blame_frame(struct inquiry *inquiry)
{
	bool is_checked = callers_have(&inquiry->failure, FN_STACK_CHECK);

	if (!is_checked && inquiry->report->fault.kind != FAULT_BAD_RETURN)
		return false;
	inquiry->cause->kind = CAUSE_OVERRUN;
	cause_say(inquiry->cause, "A function's frame on the stack was overwritten.");
	blame(inquiry, is_checked ? CONFIDENCE_LIKELY : CONFIDENCE_POSSIBLE, tell_use(inquiry));
	return true;
}

static const struct sighting *spill_of(const struct link *link)
{
	const struct writers *writers = link ? &link->writers : NULL;

	if (writers && writers->nr_rivals && writers->rivals->is_spill &&
	    writers->rivals->score >= GOOD_SCORE &&
	    writers->last.kind != SEEN_STORE)
		return writers->rivals;
	return writers && writers->last.kind == SEEN_STORE && writers->last.is_spill ?
	       &writers->last : NULL;
}

/* The neighbour of an object may well be free, and is then no less a victim. */
bool explain_overrun_from_outside(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	const struct sighting *spill = spill_of(link);

	return spill && leaves_object(inquiry, link, spill) &&
	       (spill->kind == SEEN_STORE || callers_have(&inquiry->failure, FN_ALLOCATOR)) &&
	       blame_spill(inquiry, link, spill);
}

bool explain_caught_overrun(struct inquiry *inquiry)
{
	/* Where the bytes on the canary have come from is of no account. */
	if (callers_have(&inquiry->failure, FN_STACK_CHECK) && inquiry->nr_links &&
	    !inquiry->links->read.is_stack)
		return blame_frame(inquiry);
	if (!reports_overrun(inquiry->in))
		return false;
	inquiry->cause->kind = CAUSE_OVERRUN;
	cause_say(inquiry->cause, "A sanitizer has caught an access outside its object.");
	blame(inquiry, CONFIDENCE_POSSIBLE,
	      tell(inquiry, EVIDENCE_USE, &inquiry->failure, "made that access"));
	suspect_neighbours(inquiry, &inquiry->failure);
	return true;
}

bool explain_overrun(struct inquiry *inquiry)
{
	const struct link *link = origin_link(inquiry);
	const struct sighting *spill = spill_of(link);

	if (spill)
		return blame_spill(inquiry, link, spill);
	return !link && blame_frame(inquiry);
}
