/* SPDX-License-Identifier: GPL-2.0 */
/* A stopped thread as an input, like one that is read from a dump. */
#ifndef PTLOG_RUN_SNAPSHOT_H
#define PTLOG_RUN_SNAPSHOT_H

#include "input/input.h"
#include "run/follow.h"

/**
 * struct snapshot - a thread at its end
 * @in: its trace, which is empty if it had no ring, with code and symbols
 * @task: who it is
 * @ip: where it stands
 * @ip_is_code: there is executable memory at @ip
 * @ip_file: the file that it maps, or NULL; for code whose symbols were stripped
 * @ip_offset: that of @ip in the file
 */
struct snapshot {
	struct input *in;
	struct ptlog_task task;
	u64 ip;
	bool ip_is_code;
	const char *ip_file;
	u64 ip_offset;
};

/* @signal is the fatal one, or 0. What cannot be had becomes a note. The caller closes @in. */
void snapshot_take(struct snapshot *snapshot, const struct run *run,
		   const struct run_thread *thread, int signal);

#endif
