/* SPDX-License-Identifier: GPL-2.0 */
/* Errors and notices, on standard error. */
#ifndef PTLOG_CLI_OUTPUT_MESSAGE_H
#define PTLOG_CLI_OUTPUT_MESSAGE_H

#include "lib/base/error.h"

#define EXIT_USAGE	2

/* Name the program in messages; with @json, errors also go to stdout as JSON. */
void error_setup(const char *program, bool json);

/* Print the latest failure. Returns the exit status: EXIT_USAGE for the code "usage". */
int error_print(void);

/* Tell the user of something that does not stop the command. */
void notice(const char *fmt, ...) __printf(1, 2);

#endif
