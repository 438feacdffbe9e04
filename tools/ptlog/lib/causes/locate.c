// SPDX-License-Identifier: GPL-2.0
/* The address of a load that has overwritten its own pointer, so that the values lack it. */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"

/* Whether the dump has the value of @read at its distance from @pointer, or that is unknown. */
static bool leads_to_value(struct inquiry *inquiry, const struct read *read, u64 pointer)
{
	u64 word = 0;

	return is_kernel_pointer(pointer) &&
	       data_read(inquiry->in, pointer + read->displacement, &word, read->size) &&
	       !((word ^ read->value.value) & read->value.known & size_mask(read->size));
}

/* The pointer as it was stored, or else as the dump has it; 0 if neither fits. */
static u64 held_pointer(struct inquiry *inquiry, const struct link *link)
{
	struct writers writers;
	u64 pointer;

	if (!link->nr_holders || !link->holders->address)
		return 0;
	find_writers(inquiry, link->holders, &writers);
	pointer = writers.last.value;
	if (writers.last.has_value && leads_to_value(inquiry, &link->read, pointer))
		return pointer;
	return data_read(inquiry->in, link->holders->address, &pointer, sizeof(pointer)) &&
	       leads_to_value(inquiry, &link->read, pointer) ? pointer : 0;
}

/* The last object that the driver has freed, of those that have the garbage in that place; or 0. */
static u64 freed_object(struct inquiry *inquiry, const struct read *read)
{
	struct survey *survey = &inquiry->survey;
	const struct slab_event *last = NULL;

	if (!read->has_base || !is_garbage(inquiry, read))
		return 0;
	survey_all(survey);
	for (const struct slab_event *event = survey->events;
	     event < survey->events + survey->nr_events; event++) {
		if (event->is_free && event->follows_module && is_before(&event->at, &read->at) &&
		    (!last || is_before(&last->at, &event->at)) &&
		    leads_to_value(inquiry, read, event->object))
			last = event;
	}
	return last ? last->object : 0;
}

void locate(struct inquiry *inquiry, struct link *link)
{
	u64 pointer = link->read.size ?
		      held_pointer(inquiry, link) ?: freed_object(inquiry, &link->read) : 0;

	if (!pointer)
		return;
	if (link->nr_holders)
		link->holders->value = (struct bits){ pointer, ALL_BITS };
	/* An index leaves the word unknown, but not its object. */
	if (link->read.has_base)
		link->read.address = pointer + link->read.displacement;
	else
		link->read.array = pointer + link->read.displacement;
	relate_data(inquiry, pointer);
}
