/* SPDX-License-Identifier: GPL-2.0 */
/* Traces for other tools. Each writes all of @path and returns 0, or nothing after fail(). */
#ifndef PTLOG_CLI_EXPORT_EXPORT_H
#define PTLOG_CLI_EXPORT_EXPORT_H

#include "lib/base/file.h"
#include "lib/calls/timeline.h"

/* Both start at the last sync point before the TSC @since, or with 0 at the beginning. */
int export_perfetto(struct timeline *timeline, u64 since, const char *path);
int export_perf(struct timeline *timeline, u64 since, const char *path);

/* The TSC at which such an export begins, or 0 if the trace does not tell. */
u64 export_start(struct input *in, u64 since);

#endif
