/* SPDX-License-Identifier: GPL-2.0 */
/* A process at its end as an input, like one that is read from a dump. */
#ifndef PTLOG_CLI_RUN_SNAPSHOT_H
#define PTLOG_CLI_RUN_SNAPSHOT_H

#include "cli/run/thread.h"
#include "lib/input/input.h"

/*
 * Stream 0 is that of @end->thread, and with @all_threads the others follow.
 * What cannot be had becomes a note. The caller closes the input.
 */
struct input *snapshot_take(const struct run_end *end, const struct run_source *source,
			    bool all_threads);

#endif
