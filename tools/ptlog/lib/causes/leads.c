// SPDX-License-Identifier: GPL-2.0
/*
 * Evidence that needs no theory of the bug: who wrote the words that the failure and the steps of
 * its story depend on.
 */
#include <stdio.h>

#include "lib/causes/inquiry.h"

/* How many functions are named for one word. */
#define WRITERS		2
#define MAX_ERRORS	4
#define ARRAY_REACH	1024
#define FEW		16

/* For the ranking: a store to the very word, one that only fits, and any by a call that failed. */
#define WORD_WEIGHT	18
#define MEMBER_WEIGHT	10
#define ANY_WEIGHT	2
/* A new setting weighs less than a store that fits the bad word, and more than mere code. */
#define SETTING_WEIGHT		35
#define SETTING_DISTANCE	2

static bool is_to_word(const struct deed *deed, const struct read *read)
{
	return deed->address && read->address &&
	       (read->address - deed->address < deed->size ||
		deed->address - read->address < read->size);
}

/* For a deed or a word whose address is unknown. */
static bool is_to_member(const struct deed *deed, const struct wanted *wanted)
{
	const struct read *read = wanted->read;
	u64 place = read->address ?: read->array;

	if ((deed->address && read->address) || deed->size < read->size || deed->ip != deed->site)
		return false;
	if (!deed->address && is_kernel_pointer(deed->stride.start))
		return place - deed->stride.start < ARRAY_REACH &&
		       stride_meets(&deed->stride, place);
	if (read->array && !read->address && deed->address)
		return deed->address - read->array < ARRAY_REACH;
	/* Every list is written at the offset 0, and a variable by its name. */
	return deed->size == read->size && deed->displacement &&
	       read->displacement != (s64)read->address &&
	       (deed->displacement == wanted->offset || deed->displacement == read->displacement);
}

/* Who makes an object, or loads a module, has to write its words and a pointer to it. */
static bool sets_up(struct inquiry *inquiry, const struct read *word, const struct deed *deed,
		    const struct callers *callers)
{
	const struct module *module = module_of(chooser_of(callers));
	struct read target = { .at = word->at, .address = word->value.value, .size = 1 };

	if (module && module->until)
		return true;
	/* Pages take no notes. */
	if (is_kernel_pointer(target.address) && !(target.address % PAGE_BYTES) &&
	    traits_of(inquiry, chooser_of(callers)).takes_pages)
		return true;
	return (deed->ip == deed->site || callers_have(callers, FN_ALLOCATOR)) &&
	       (is_by_maker(inquiry, word, callers) ||
		(word->value.known == ALL_BITS && is_by_maker(inquiry, &target, callers)));
}

/* A count that has been taken from once too often. */
static bool is_negative(const struct read *word)
{
	return word->size >= sizeof(u32) && has_bits(word->value, size_mask(word->size)) &&
	       (~word->value.value & size_mask(word->size)) < FEW;
}

/* Whether @word is the pointer to a variable in which nothing was seen to store the bad value. */
static bool chooses_table(const struct inquiry *inquiry, const struct read *word)
{
	const struct link *link = inquiry->links;

	return link->nr_holders && link->holders->address == word->address &&
	       link->read.address >= KERNEL_MAP && !link->writers.last.kind;
}

/* The call that stored the buffer whose end an access has passed. False if there is none. */
static bool find_sizer(struct inquiry *inquiry, struct callers *sizer)
{
	const struct sighting *store = &inquiry->links->writers.last;

	if (store->kind != SEEN_STORE || !is_kernel_pointer(inquiry->links->read.value.value) ||
	    !has_left_mapping(inquiry))
		return false;
	callers_at(inquiry, &store->at, store->ip, sizer);
	return true;
}

/*
 * A number, or a choice of a table, that is newer than the last good run of what failed; or newer
 * than the buffer that it no longer fits.
 */
static bool is_new_setting(struct inquiry *inquiry, const struct dependency *word,
			   const struct callers *setter)
{
	u64 entered = driver_entry(&inquiry->failure).entered, good;
	struct callers sizer;

	if (!inquiry->nr_links || !entered || word->distance > SETTING_DISTANCE ||
	    (is_kernel_pointer(word->read.value.value) && !chooses_table(inquiry, &word->read)))
		return false;
	/* A setting that only steers the code makes no garbage. */
	if (word->distance && is_garbage(inquiry, &inquiry->links->read))
		return false;
	if (find_sizer(inquiry, &sizer))
		return is_before(&sizer.at, &setter->at) && !is_one_call(&sizer, setter);
	good = survey_last_run(&inquiry->survey, inquiry->failure.act.address, entered);
	return good && setter->at.tsc > good;
}

/* @newer stores to the very word have been named. */
static void follow_lead(struct inquiry *inquiry, const struct dependency *word,
			const struct deed *deed, unsigned int newer)
{
	bool is_sure = is_to_word(deed, &word->read);
	int weight = (is_sure ? WORD_WEIGHT : MEMBER_WEIGHT) * 4 / (4 + word->distance) >> newer;
	char text[DATA_TEXT_MAX], fact[CAUSE_TEXT_MAX];
	struct callers callers;

	callers_at(inquiry, &deed->at, deed->ip, &callers);
	if (same_function(chooser_of(&callers), chooser_of(&inquiry->failure)))
		return;
	if (is_sure && is_negative(&word->read))
		weight *= 3;
	else if (sets_up(inquiry, &word->read, deed, &callers))
		weight /= 4;
	else if (is_sure && !newer && is_new_setting(inquiry, word, &callers))
		weight = SETTING_WEIGHT - word->distance;
	snprintf(fact, sizeof(fact), "%s %s, which played a part",
		 is_sure ? "wrote" : "may have written",
		 word->read.address ? word_text(inquiry, &word->read, text) : "a word");
	rank_evidence(inquiry, GROUND_LEAD, weight,
		      &(struct evidence){ EVIDENCE_INPUT, callers.act, fact });
}

static void follow_word(struct inquiry *inquiry, const struct dependency *word)
{
	struct wanted wanted = wanted_for(inquiry, &word->read);
	const struct function *named[WRITERS + 1] = { code_at(inquiry, word->read.ip, 0) };
	const struct deeds *deeds = &inquiry->deeds;
	unsigned int nr = 1, nr_sure = 0;
	struct life life;
	bool is_new = life_of(inquiry, &word->read, &life) && life.allocation;

	for (const struct deed *deed = deeds->all; deed < deeds->all + deeds->nr && nr <= WRITERS;
	     deed++) {
		const struct function *fn;
		size_t known = 0;

		if (is_new && is_before(&deed->at, &life.allocation->at))
			break;
		if (!is_before(&deed->at, &word->read.at) ||
		    (!is_to_word(deed, &word->read) && !is_to_member(deed, &wanted)))
			continue;
		fn = code_at(inquiry, deed->site, deed->at.tsc);
		while (known < nr && !same_function(named[known], fn))
			known++;
		if (known < nr)
			continue;
		named[nr++] = fn;
		follow_lead(inquiry, word, deed, nr_sure);
		nr_sure += is_to_word(deed, &word->read);
	}
}

/* A call that fails should leave everything as it was. */
static void follow_errors(struct inquiry *inquiry)
{
	const struct deeds *deeds = &inquiry->deeds;
	size_t found = 0;

	for (size_t i = 0; i < deeds->nr_endings && found < MAX_ERRORS; i++) {
		const struct deed *deed = deeds->endings[i].is_error ?
					  last_deed(inquiry, &deeds->endings[i]) : NULL;
		struct callers callers;

		if (!deed)
			continue;
		callers_at(inquiry, &deed->at, deed->ip, &callers);
		rank_evidence(inquiry, GROUND_LEAD, ANY_WEIGHT, &(struct evidence){
			EVIDENCE_INPUT, callers.act, (char *)"changed the driver's data"
		});
		found++;
	}
}

/* A function that keeps a pointer while it sleeps is not told of a free. */
static void follow_frees(struct inquiry *inquiry)
{
	const struct callers *failure = &inquiry->failure;
	const struct survey *survey = &inquiry->survey;
	u64 entered = driver_entry(failure).entered;
	bool is_lost = inquiry->nr_links && !inquiry->links->read.address;
	const struct slab_event *last = NULL;
	struct callers callers;

	for (const struct slab_event *event = survey->events;
	     entered && event < survey->events + survey->nr_events; event++) {
		if (event->is_free && event->follows_module && event->at.tsc > entered &&
		    (!last || is_before(&last->at, &event->at)))
			last = event;
	}
	if (!last)
		return;
	callers_at(inquiry, &last->at, 0, &callers);
	if (chooser_affinity(inquiry, &callers) == AFFINITY_RELATED &&
	    (callers.act.task.pid != failure->act.task.pid ||
	     strcmp(callers.act.context, failure->act.context)))
		rank_evidence(inquiry, GROUND_LEAD, is_lost ? SETTING_WEIGHT : MEMBER_WEIGHT,
			      &(struct evidence){
			EVIDENCE_INPUT, callers.act,
			(char *)"freed an object while the call that failed was under way"
		});
}

/* The answers name only the rivals that fit well. */
static void follow_rivals(struct inquiry *inquiry, const struct link *link)
{
	for (size_t i = 0; i < link->writers.nr_rivals; i++) {
		const struct sighting *rival = &link->writers.rivals[i];
		struct callers callers;

		if (rival->kind != SEEN_MAYBE)
			continue;
		callers_at(inquiry, &rival->at, rival->ip, &callers);
		rank_evidence(inquiry, GROUND_LEAD, MEMBER_WEIGHT - i, &(struct evidence){
			EVIDENCE_FIELD_STORE, callers.act,
			(char *)"made a store that may fit, to an unknown address"
		});
	}
}

/* The stores to those words have had a closer look. */
static bool is_in_chain(const struct inquiry *inquiry, const struct read *read)
{
	for (size_t i = 0; i < inquiry->nr_links; i++) {
		if (read->address && read->address == inquiry->links[i].read.address)
			return true;
	}
	return false;
}

void follow_leads(struct inquiry *inquiry)
{
	struct dependencies *words = xcalloc(1, sizeof(*words));

	if (inquiry->ranking.nr)
		relate_module(inquiry, module_of(inquiry->ranking.all->fn));
	gather_deeds(inquiry);
	for (size_t i = 0; i < inquiry->nr_links; i++) {
		const struct link *link = &inquiry->links[i];

		for (size_t depth = 0; depth < link->nr_holders; depth++)
			add_dependency(inquiry, &link->holders[depth], depth, words);
	}
	if (inquiry->failure.has_position)
		find_dependencies(inquiry, &inquiry->failure, 0, words);
	for (size_t i = 0; i < inquiry->nr_told; i++)
		find_dependencies(inquiry, &inquiry->told[i], 1 + i, words);
	for (size_t i = 0; i < words->nr; i++) {
		if (!is_in_chain(inquiry, &words->all[i].read))
			follow_word(inquiry, &words->all[i]);
	}
	if (inquiry->nr_links)
		follow_rivals(inquiry, origin_link(inquiry));
	follow_frees(inquiry);
	follow_errors(inquiry);
	free(words);
}
