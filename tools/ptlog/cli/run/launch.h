/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes of "ptlog run". The one that the user started is the program's
 * parent: it forwards signals, and ends when the program does. The tracer is
 * another child of it, in a session of its own, and stays for as long as any
 * descendant of the program lives. So a daemon gives the shell its prompt back,
 * and is still followed.
 */
#ifndef PTLOG_CLI_RUN_LAUNCH_H
#define PTLOG_CLI_RUN_LAUNCH_H

#include "cli/run/follow.h"

/**
 * struct launch - a program to run
 * @argv: its name and arguments
 * @needs_files: the tracer writes to a file that it has inherited, such as /dev/fd/3
 * @finish: called in the tracer once the program has ended; @stays says whether
 *	any descendant is left. It returns whether all that was asked for is written.
 * @complete: set to what @finish returned
 */
struct launch {
	char * const *argv;
	bool needs_files;
	bool (*finish)(bool stays);
	bool complete;
};

/*
 * Run the program to its end, and return its wait status; or -1 after fail().
 * By then this process has no inherited file open but standard error.
 */
int launch_program(struct launch *launch, struct run *run);

#endif
