/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Standard output. A failure to write it ends the program at once: with success
 * if the reader has left, as "head" does.
 */
#ifndef PTLOG_CLI_OUTPUT_STDOUT_H
#define PTLOG_CLI_OUTPUT_STDOUT_H

#include "lib/base/out.h"

struct out *out_stdout(void);

/* From now on the exit status is a result, which a reader that leaves must not change. */
void stdout_keep_status(void);
/* Write the rest, now that the exit status is settled. */
void stdout_finish(void);

#endif
