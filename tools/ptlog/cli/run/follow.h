/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a program and all that it starts, with ptrace. perf cannot map the
 * buffer of an inherited event, so each new thread is stopped and given its
 * own. And a process that dies is held while its memory is still there.
 */
#ifndef PTLOG_CLI_RUN_FOLLOW_H
#define PTLOG_CLI_RUN_FOLLOW_H

#include "cli/run/thread.h"

/**
 * struct run - a program under trace
 * @source: the hardware
 * @ring_size: the bytes of trace for a thread
 * @taper: with many threads, give the later ones less
 * @keep_quit: of how many threads that have ended a process keeps the traces
 * @ended: called, with its threads standing still, when the program ends, when a
 *	descendant dies of a signal that dumps core, and when seccomp kills a single thread
 * @pid: the program; 0 once it has been waited for
 * @processes: the program and its descendants
 * @nr_threads: how many of their threads are alive
 * @warned: the user knows that some thread has no trace
 */
struct run {
	struct run_source source;
	size_t ring_size;
	bool taper;
	size_t keep_quit;
	void (*ended)(struct run *run, const struct run_end *end);
	pid_t pid;
	struct run_process *processes;
	size_t nr_threads;
	bool warned;
};

/* Begin to follow @run->pid, which has yet to exec the program. */
int follow_start(struct run *run);
/* Go on until the program has ended. Returns whether any descendant is left. */
bool follow_program(struct run *run);
/* Go on until none is. */
void follow_descendants(struct run *run);

#endif
