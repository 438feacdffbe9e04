/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which signal a process died of. That need not be the one that killed it: a
 * crash handler raises the fault again, aborts or exits. So a thread's signals
 * are remembered for as long as their handlers may be running.
 */
#ifndef PTLOG_CLI_RUN_SIGNALS_H
#define PTLOG_CLI_RUN_SIGNALS_H

#include "cli/run/thread.h"

/* The others, such as SIGPIPE and SIGTERM, are the everyday end of a child. */
bool dumps_core(int signal);
/* The process that sent it, or 0. */
pid_t signal_sender(const struct run_signal *signal);

/* Remember the signal that @thread has stopped for. */
void signals_add(struct run_process *process, struct run_thread *thread,
		 const struct run_source *source);
void signals_free(struct run_thread *thread);

/* Complete @end, which has a process whose threads all stand still, a status and a thread. */
void signals_blame(struct run_end *end);

#endif
