/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of an input as a listing, or added up by function. */
#ifndef PTLOG_CLI_LISTING_LISTING_H
#define PTLOG_CLI_LISTING_LISTING_H

#include "cli/listing/select.h"
#include "cli/output/json.h"

/**
 * struct listing_options - all zeros lists everything as text
 * @select: which calls
 * @depth: if not 0, only so many levels
 * @last: if not 0, only so many lines at the end
 * @reverse: the newest first
 * @unfolded: every repetition of a loop; JSON always has them
 * @source: the source line of each call
 * @values: its arguments and its result; every repetition of a loop is then listed
 * @json: JSON Lines
 * @into: if set, each line is added as an object to the array that is open here
 */
struct listing_options {
	struct selection select;
	u64 depth;
	u64 last;
	bool reverse;
	bool unfolded;
	bool source;
	bool values;
	bool json;
	struct json *into;
};

/* These return 0, or -1 after fail(). */
int calls_list(struct input *in, const struct listing_options *options, struct out *out);

/* Takes @options->select and ->json. @order names a column, or is NULL. */
int calls_summarize(struct input *in, const struct listing_options *options, const char *order,
		    struct out *out);
/* Whether calls_summarize() knows @order: 0, or fail_usage(). */
int summary_check_order(const char *order);

#endif
