/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc tells of a thread. One that is gone has no mappings, no name and no handlers. */
#ifndef PTLOG_CLI_RUN_PROC_H
#define PTLOG_CLI_RUN_PROC_H

#include <linux/ptlog.h>

#include "cli/run/ring.h"

#define PROC_PATH_MAX	48

/* "/proc/@tid/@name". Returns @path. */
char *proc_path(char path[PROC_PATH_MAX], pid_t tid, const char *name);

/* The process that @tid belongs to. */
pid_t proc_tgid(pid_t tid);
/* How many threads its process has, with those that have yet to be waited for. */
size_t proc_nr_threads(pid_t tid);
/* Whether its process has a handler for @signal, or ignores it. */
bool proc_handles(pid_t tid, int signal);
/* Whether seccomp has killed it, which Linux tells since 5.17. */
bool proc_killed_by_seccomp(pid_t tid);
/* Whether it is on a CPU, or waits for one. */
bool proc_is_running(pid_t tid);
/* Bring @task->comm up to date. */
void proc_read_name(struct ptlog_task *task);
/* Add its executable mappings to @list. */
void proc_read_mappings(pid_t tid, struct run_mappings *list);

#endif
