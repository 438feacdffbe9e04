/* SPDX-License-Identifier: GPL-2.0 */
/* The code of a process: its files, those that it has unloaded, and what is only in memory. */
#ifndef PTLOG_CLI_RUN_SPACE_H
#define PTLOG_CLI_RUN_SPACE_H

#include "cli/run/thread.h"
#include "lib/input/input.h"

/* Add it to @in, which has its streams already. @tid is as &run_end.stopped. */
void space_add_code(struct input *in, const struct run_process *process, pid_t tid);

#endif
