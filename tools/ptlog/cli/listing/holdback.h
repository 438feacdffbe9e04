/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds lines back for a while before they are printed. A trace starts in
 * mid-stack, so how far to indent a line is only known from the returns after
 * it; and a loop can only be folded once it has repeated.
 */
#ifndef PTLOG_CLI_LISTING_HOLDBACK_H
#define PTLOG_CLI_LISTING_HOLDBACK_H

#include "lib/calls/timeline.h"

/**
 * struct line - a call, or the repetitions of a loop
 * @call: the call, or the loop's first. When the line leaves, its depth counts from 0.
 * @number: what it was added with
 * @repeats: if not 0, the last @period calls of this CPU came so many more times
 * @period: how many calls one repetition has
 * @relative: the depth counts from 0 already
 * @hidden: it is counted in the @repeats of another
 */
struct line {
	struct call call;
	u64 number;
	u64 repeats;
	u32 period;
	bool relative;
	bool hidden;
};

typedef void line_fn(void *ctx, const struct line *line);

struct holdback *holdback_new(const struct input *in, bool fold, line_fn *emit, void *ctx);
void holdback_add(struct holdback *holdback, const struct call *call, u64 number, bool relative);
/* Emit the rest, while the tasks still exist, and free @holdback. */
void holdback_finish(struct holdback *holdback);

#endif
