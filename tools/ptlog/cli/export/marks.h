/* SPDX-License-Identifier: GPL-2.0 */
/* What an input knows besides its calls, as moments with a line of text each. */
#ifndef PTLOG_CLI_EXPORT_MARKS_H
#define PTLOG_CLI_EXPORT_MARKS_H

#include "lib/calls/timeline.h"

/**
 * struct mark - one such moment
 * @tsc: its time
 * @text: what; allocated
 * @index: keeps those of one time in order
 */
struct mark {
	u64 tsc;
	char *text;
	size_t index;
};

/**
 * struct marks - a list of them
 * @all: in order of time
 * @nr: the number of elements in @all
 */
struct marks {
	struct mark *all;
	size_t nr;
};

/* The code that was there at the TSC @start, and what was loaded, patched or freed since. */
void marks_of_code(struct marks *marks, struct timeline *timeline, u64 start);
/* A kernel's freezes, or a program's death. */
void marks_of_crash(struct marks *marks, struct timeline *timeline);
void marks_free(struct marks *marks);

#endif
