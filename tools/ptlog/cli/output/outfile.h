/* SPDX-License-Identifier: GPL-2.0 */
/* Writing files whole or not at all. */
#ifndef PTLOG_CLI_OUTPUT_OUTFILE_H
#define PTLOG_CLI_OUTPUT_OUTFILE_H

#include "lib/base/out.h"

/**
 * struct outfile - a file that gets its name only once it is complete
 * @out: write here
 * @path: the final name
 * @temp: the name until then; NULL for a pipe or a device, which is written directly
 * @next: the other unfinished files, which exit() and fatal signals remove
 */
struct outfile {
	struct out out;
	char *path;
	char *temp;
	struct outfile *next;
};

/* The mode is 0600, since traces give away kernel addresses. "-" is stdout. */
struct outfile *outfile_create(const char *path);
/* Get the bytes onto the disk. To write several files or none, close all, then commit all. */
int outfile_close(struct outfile *file);
/* Close @file if need be, and name it. Frees it whatever happens, as does outfile_abort(). */
int outfile_commit(struct outfile *file);
void outfile_abort(struct outfile *file);

#endif
