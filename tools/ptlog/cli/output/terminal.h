/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool does only for a person at a terminal. */
#ifndef PTLOG_CLI_OUTPUT_TERMINAL_H
#define PTLOG_CLI_OUTPUT_TERMINAL_H

#include "lib/base/out.h"

enum colour {
	COLOUR_NONE,
	COLOUR_BOLD,
	COLOUR_DIM,
	COLOUR_RED,
	COLOUR_GREEN,
	COLOUR_YELLOW,
	COLOUR_BLUE,
	COLOUR_CYAN,
};

/* Does nothing unless @out->colour is set. */
void out_colour(struct out *out, enum colour colour);

/* Whether stdout is a terminal that wants colour. Ask before pager_start(). */
bool term_has_colour(void);

/* If stdout is a terminal, send it through $PTLOG_PAGER, $PAGER or less until exit. */
void pager_start(void);

/* A progress_fn that draws a line on stderr, if that is a terminal. It never cancels. */
int show_progress(void *ctx, const char *stage, u64 done, u64 total);

#endif
