/* SPDX-License-Identifier: GPL-2.0 */
/* What the code that has to do with a failure has stored, and which of its calls have failed. */
#ifndef PTLOG_CAUSES_DEEDS_H
#define PTLOG_CAUSES_DEEDS_H

#include "lib/causes/stores.h"
#include "lib/values/stride.h"

#define MAX_ERRNO	4095

/**
 * struct deed - a store, other than to a stack
 * @at: when it ran
 * @ip: the instruction
 * @site: the same; or, if that is in a helper, the call of the helper
 * @address: 0 if that is unknown
 * @size: in bytes; 0 if that is unknown
 * @displacement: from its base register
 * @value: what it has stored; 0 if that is unknown
 * @holder: the address of the word from which its pointer was loaded; 0 if that is unknown
 * @offset: from that pointer
 * @stride: the places that it can have had
 */
struct deed {
	struct position at;
	u64 ip;
	u64 site;
	u64 address;
	u32 size;
	s64 displacement;
	u64 value;
	u64 holder;
	s32 offset;
	struct stride stride;
};

/**
 * struct ending - a return
 * @at: when it ran
 * @fn: from which function
 * @is_error: with a negative errno
 */
struct ending {
	struct position at;
	const struct function *fn;
	bool is_error;
};

/**
 * struct deeds - all zeros is none
 * @all: newest first
 * @nr: the number of elements in @all
 * @endings: newest first
 * @nr_endings: the number of elements in @endings
 * @probes: where they were looked for
 * @nr_owners: how many modules and places had to do with the failure by then
 */
struct deeds {
	struct deed *all;
	size_t nr;
	struct ending *endings;
	size_t nr_endings;
	struct probes probes;
	size_t nr_owners;
};

/* Brings &inquiry.deeds up to date, and tells the survey of them. It leaves no window. */
void gather_deeds(struct inquiry *inquiry);
void deeds_release(struct deeds *deeds);
/* The return that came next for the function of @act; NULL if the deeds do not have it. */
const struct ending *ending_of(struct inquiry *inquiry, const struct act *act);
/* Whether the function of @act went on to return an error, as far as the deeds tell. */
bool has_failed(struct inquiry *inquiry, const struct act *act);
bool store_has_failed(struct inquiry *inquiry, const struct sighting *store);
/* The last store that the call which has @ending made itself, or NULL. */
const struct deed *last_deed(struct inquiry *inquiry, const struct ending *ending);

#endif
