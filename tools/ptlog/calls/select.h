/* SPDX-License-Identifier: GPL-2.0 */
/* Which calls the user wants to see. */
#ifndef PTLOG_CALLS_SELECT_H
#define PTLOG_CALLS_SELECT_H

#include "calls/timeline.h"

/**
 * struct selection - all zeros selects everything
 * @task: a pid, or a shell pattern for the name
 * @function: a shell pattern: the calls of such functions, and all that they call
 * @since_ns: only so long before the origin
 * @origin: set by select_begin(): see timeline_origin()
 * @since: likewise: @since_ns as a TSC, or 0
 * @wanted: likewise: for each function, whether it fits @function
 * @who: the task that was last compared with @task
 * @who_fits: how that came out
 */
struct selection {
	const char *task;
	const char *function;
	u64 since_ns;
	u64 origin;
	u64 since;
	bool *wanted;
	const struct ptlog_task *who;
	bool who_fits;
};

/* Fails if the input cannot have what is asked for. */
int select_begin(struct selection *selection, struct timeline *timeline);
void select_end(struct selection *selection);

/* Must see every call of a pass, and takes &frame.mark. */
bool select_call(struct selection *selection, struct timeline *timeline, const struct call *call);

/* With &selection.function: how far a selected @call is below the outermost that fits. */
int select_depth(const struct call *call);

#endif
