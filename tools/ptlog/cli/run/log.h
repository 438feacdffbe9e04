/* SPDX-License-Identifier: GPL-2.0 */
/* Where "ptlog run" prints, while the program runs and after a daemon has outlived it. */
#ifndef PTLOG_CLI_RUN_LOG_H
#define PTLOG_CLI_RUN_LOG_H

#include <linux/types.h>

#include "cli/run/files.h"

/**
 * struct run_log - the places for reports and notices
 * @path: the file that the user has named for the reports, or NULL
 * @reports: that file, or else a copy of standard error
 * @notices: standard error
 * @detached: the program has ended, so that nobody may be reading standard error
 */
struct run_log {
	const char *path;
	struct parked_file reports;
	struct parked_file notices;
	bool detached;
};

int log_open(struct run_log *log, const char *path);
/* Hold no pipe and no terminal open from now on, and copy standard error to the system's log. */
void log_detach(struct run_log *log);

/* Write whole lines. Only a file that the user has named can fail. */
int log_write(struct run_log *log, const char *text, size_t size);
void log_notice(struct run_log *log, const char *text);

#endif
