// SPDX-License-Identifier: GPL-2.0
/* The life of a slab object comes from the notes, the record of frees and the dump. */
#include <stdio.h>

#include "lib/causes/inquiry.h"
#include "lib/linux/frees.h"
#include "lib/linux/reported.h"

/* How many frees get a stack: of the newest, of those by modules, and of the recorded ones. */
#define NEWEST_FREES	2
#define MODULE_FREES	8
#define RECORDED_FREES	12

static u64 tie_of(const struct inquiry *inquiry)
{
	return inquiry->values->window->memory.tie;
}

/* KFENCE gives each object a page of its own. */
static u64 guarded_object(struct inquiry *inquiry, u64 address)
{
	u64 page = address & -(u64)PAGE_BYTES,
	    object = survey_object_before(&inquiry->survey, address);
	struct last_free *records;

	if (object >= page)
		return object;
	object = last_frees(inquiry->in, page, address, &records) ? records->object : 0;
	free(records);
	return object;
}

/* The object of @use, if a sanitizer has objected to that; else 0. */
static u64 misused_object(struct inquiry *inquiry, const struct read *use)
{
	if (!inquiry->nr_links || use->address != inquiry->links->read.address)
		return 0;
	return is_guarded_access(inquiry->in->cause) ? guarded_object(inquiry, use->address) :
						       reported_object(inquiry->in);
}

/* If the dump does not tell the slabs, a sanitizer may; or the load's own pointer was noted. */
static bool find_object(struct inquiry *inquiry, const struct read *use, struct data_name *name)
{
	u64 reported = misused_object(inquiry, use);
	u64 base = reported ?: use->address - use->displacement, offset = use->address - base;
	const struct slab_event *events;
	struct last_free *records = NULL;
	bool is_known;

	if (slab_object(inquiry->in, use->address ?: use->array, name) &&
	    (!reported || name->base == reported))
		return true;
	if ((!use->has_base && !reported) || !is_kernel_pointer(base) || base >= KERNEL_MAP ||
	    offset >= PAGE_BYTES)
		return false;
	is_known = survey_events(&inquiry->survey, base, &events) ||
		   last_frees(inquiry->in, base, base, &records);
	free(records);
	*name = (struct data_name){
		.kind = DATA_SLAB, .name = "slab", .base = base, .offset = offset,
		.size = offset + use->size,
	};
	return is_known;
}

bool life_before(struct inquiry *inquiry, const struct slab_event *event, struct life *life)
{
	return life_of(inquiry, &(struct read){
		.at = event->at, .address = event->object, .size = 1, .has_base = true
	}, life);
}

bool life_of(struct inquiry *inquiry, const struct read *read, struct life *life)
{
	const struct position *use = &read->at;
	enum slab_state state;

	*life = (struct life){ };
	if (!find_object(inquiry, read, &life->name))
		return false;
	life->nr_events = survey_events(&inquiry->survey, life->name.base, &life->events);
	state = life->nr_events && !is_before(&life->events->at, use) ?
		SLAB_UNKNOWN : slab_state(inquiry->in, life->name.base);
	while (life->nr_events && !is_before(&life->events->at, use)) {
		life->events++;
		life->nr_events--;
	}
	for (size_t i = life->nr_events; i--;) {
		if (!life->events[i].is_free)
			life->allocation = &life->events[i];
	}
	/* Some caches are served in bulk, which takes no notes. The other CPUs have run on. */
	if (life->nr_events && life->events->at.tsc >= survey_notes_since(&inquiry->survey))
		life->is_free = life->events->is_free &&
				(state != SLAB_IN_USE || life->events->follows_module ||
				 !comes_in_bulk(&life->name));
	else
		life->is_free = state == SLAB_FREE && !(life->nr_events && !life->events->is_free);
	return true;
}

bool is_by_maker(struct inquiry *inquiry, const struct read *use, const struct callers *callers)
{
	struct callers maker;
	struct life life;

	if (!life_of(inquiry, use, &life) || !life.allocation)
		return false;
	callers_at(inquiry, &life.allocation->at, 0, &maker);
	return is_one_call(&maker, callers);
}

void freeing_of_event(struct inquiry *inquiry, const struct slab_event *event,
		      struct freeing *freeing)
{
	freeing->event = event;
	callers_at(inquiry, &event->at, 0, &freeing->by);
}

static void freeing_of_record(const struct inquiry *inquiry, const struct last_free *record,
			      struct freeing *freeing)
{
	struct act act = {
		.address = record->caller - 1, .cpu = record->cpu, .tsc = record->tsc,
		.has_task = true,
	};

	act.task.pid = record->pid;
	memcpy(act.task.comm, record->comm, sizeof(act.task.comm));
	if (record->in_interrupt)
		strcpy(act.context, "interrupt");
	freeing->event = NULL;
	callers_of_act(inquiry, &act, &freeing->by);
}

static const struct slab_event *event_of_record(const struct inquiry *inquiry,
						const struct life *life,
						const struct last_free *record)
{
	for (const struct slab_event *event = life->events; event < life->events + life->nr_events;
	     event++) {
		if (event->is_free && inquiry->in->streams[event->at.lane].pt.cpu == record->cpu &&
		    max(event->at.tsc, record->tsc) - min(event->at.tsc, record->tsc) <=
		    tie_of(inquiry))
			return event;
	}
	return NULL;
}

static void add_event(struct inquiry *inquiry, const struct slab_event *event,
		      struct freeing **frees, size_t *nr)
{
	for (size_t i = 0; i < *nr; i++) {
		if ((*frees)[i].event == event)
			return;
	}
	freeing_of_event(inquiry, event, array_add(*frees, *nr));
}

static void add_recorded(struct inquiry *inquiry, const struct life *life,
			 const struct position *use, struct freeing **frees, size_t *nr)
{
	struct last_free *records;
	size_t nr_records = last_frees(inquiry->in, life->name.base,
				       life->name.base + life->name.size - 1, &records);

	for (size_t i = 0; i < nr_records; i++) {
		const struct last_free *record = &records[i];
		const struct function *fn = code_at(inquiry, record->caller - 1, record->tsc);
		const struct slab_event *event = event_of_record(inquiry, life, record);

		if (!fn || (use->tsc && record->tsc > use->tsc && !event) ||
		    (i >= RECORDED_FREES && !affinity_of(inquiry, fn->module, fn->addr)) ||
		    *nr >= 2 * RECORDED_FREES + MODULE_FREES)
			continue;
		if (event)
			add_event(inquiry, event, frees, nr);
		else
			freeing_of_record(inquiry, record, array_add(*frees, *nr));
	}
	free(records);
}

static int newest_first(const void *left, const void *right)
{
	const struct freeing *a = left, *b = right;

	if (a->event && b->event)
		return (a->event > b->event) - (a->event < b->event);
	return compare_u64(b->by.act.tsc, a->by.act.tsc);
}

size_t life_frees(struct inquiry *inquiry, const struct life *life, const struct position *use,
		  struct freeing **frees)
{
	size_t nr = 0, nr_seen = 0, nr_by_modules = 0;

	*frees = NULL;
	for (const struct slab_event *event = life->events; event < life->events + life->nr_events;
	     event++) {
		bool is_oldest = event == life->events + life->nr_events - 1;

		if (event->is_free &&
		    (nr_seen++ < NEWEST_FREES || is_oldest ||
		     (event->is_near_module && nr_by_modules++ < MODULE_FREES)))
			add_event(inquiry, event, frees, &nr);
	}
	add_recorded(inquiry, life, use, frees, &nr);
	array_sort(*frees, nr, sizeof(**frees), newest_first);
	return nr;
}

const struct evidence *tell_free(struct inquiry *inquiry, const struct freeing *freeing,
				 const char *what)
{
	return tell(inquiry, freeing->event ? EVIDENCE_FREE : EVIDENCE_LAST_FREE, &freeing->by,
		    "freed %s%s", what, freeing->event ? "" : ", by the record of frees");
}
