/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stores that are known from elsewhere in the trace. A probe takes memory from the dump, and these
 * tell it where the dump is of a later time.
 */
#ifndef PTLOG_VALUES_PAST_H
#define PTLOG_VALUES_PAST_H

#include "lib/values/later.h"
#include "lib/values/position.h"

/**
 * struct past_store - one of them
 * @at: when it ran
 * @address: of its first byte
 * @size: how many it wrote
 * @value: what it wrote, if @has_value
 * @has_value: that is known
 */
struct past_store {
	struct position at;
	u64 address;
	u32 size;
	u64 value;
	bool has_value;
};

/**
 * struct past - all zeros is none
 * @stores: if @is_sorted, by address and size, and then newest first
 * @nr: the number of elements in @stores
 * @is_sorted: none has been added since they were last used
 */
struct past {
	struct past_store *stores;
	size_t nr;
	bool is_sorted;
};

void past_add(struct past *past, const struct past_store *store);
/* Takes @later, which is the dump, back to @then. */
void past_restore(struct past *past, const struct position *then, struct later_memory *later);
void past_release(struct past *past);

#endif
