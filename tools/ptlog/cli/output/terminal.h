/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool does only for a person at a terminal. */
#ifndef PTLOG_CLI_OUTPUT_TERMINAL_H
#define PTLOG_CLI_OUTPUT_TERMINAL_H

#include <linux/types.h>

/* Whether stdout is a terminal that wants colour. Ask before pager_start(). */
bool term_has_colour(void);

/* If stdout is a terminal, send it through $PTLOG_PAGER, $PAGER or less until exit. */
void pager_start(void);

/*
 * Show how far the main thread's long work is, if stderr is a terminal. Cheap
 * enough for every megabyte.
 */
void progress(const char *what, u64 done, u64 total);
void progress_end(void);

#endif
