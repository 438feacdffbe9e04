/* SPDX-License-Identifier: GPL-2.0 */
/* The hardware that records a program's branches, and how to ask perf for it. */
#ifndef PTLOG_CLI_RUN_SOURCE_H
#define PTLOG_CLI_RUN_SOURCE_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "lib/source/stream.h"

/**
 * struct run_source - PT or BTS
 * @format: whether it is PT or BTS
 * @attr: the event that traces a thread in user mode
 * @config: for the decoder
 */
struct run_source {
	enum stream_format format;
	struct perf_event_attr attr;
	struct pt_config config;
};

/* PT if there is one and @bts is not set, else BTS. */
int source_choose(struct run_source *source, bool bts);

/* Open @attr on a thread, or fail with the cause in the user's terms. */
int source_open(const struct perf_event_attr *attr, pid_t tid);

#endif
