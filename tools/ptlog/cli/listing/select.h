/* SPDX-License-Identifier: GPL-2.0 */
/* Which calls the user wants to see. */
#ifndef PTLOG_CLI_LISTING_SELECT_H
#define PTLOG_CLI_LISTING_SELECT_H

#include "cli/listing/filter.h"
#include "lib/calls/timeline.h"

/**
 * struct selection - all zeros selects everything
 * @tasks: the calls of any of these
 * @functions: the calls of any of these, real or inlined, and all that they call
 * @since_ns: only so long before the origin
 * @origin: set by select_begin(): see timeline_origin()
 * @since: likewise: @since_ns as a TSC, or 0
 * @task_filters: likewise: one for each of @tasks
 * @function_filters: set by select_begin(): one for each of @functions
 * @verdicts: for each function, whether it fits; 0 until it is met
 * @who: the task that was last compared with @tasks
 * @who_fits: how that came out
 * @any: a call has been selected
 * @arena: the filters
 */
struct selection {
	struct strings tasks;
	struct strings functions;
	u64 since_ns;
	u64 origin;
	u64 since;
	struct task_filter *task_filters;
	struct function_filter *function_filters;
	u8 *verdicts;
	const struct ptlog_task *who;
	bool who_fits;
	bool any;
	struct arena arena;
};

/* Fails if the input cannot have what is asked for. */
int select_begin(struct selection *selection, struct timeline *timeline);
void select_end(struct selection *selection);

/* Must see every call of a pass, and takes &frame.mark. */
bool select_call(struct selection *selection, struct timeline *timeline, const struct call *call);

/*
 * After the last pass: a note for each filter that has matched nothing. It fails
 * instead if nothing was selected, and there is no function of such a name.
 */
int select_explain(struct selection *selection, struct timeline *timeline);

/* With &selection.functions: how far a selected @call is below the outermost that fits. */
int select_depth(const struct call *call);

#endif
