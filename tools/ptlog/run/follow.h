/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a program and all that it starts, with ptrace. perf cannot map the
 * buffer of an inherited event, so each new thread is stopped and given its
 * own. And a thread that dies is held while its memory is still there.
 */
#ifndef PTLOG_RUN_FOLLOW_H
#define PTLOG_RUN_FOLLOW_H

#include <signal.h>

#include "run/ring.h"

/**
 * struct run_thread - a thread that is being followed
 * @next: in &run.threads
 * @tid: its id
 * @pid: that of its process
 * @ring: its trace
 * @signal: the last that it was sent on its way with
 * @signal_order: how many signals any thread had been given by then
 * @at_signal: its trace by then, if that signal dumps core; else @at_signal.data is NULL
 * @told: the end of its process has been passed to &run.ended
 */
struct run_thread {
	struct run_thread *next;
	pid_t tid;
	pid_t pid;
	struct run_ring ring;
	siginfo_t signal;
	u64 signal_order;
	struct pt_stream at_signal;
	bool told;
};

/**
 * struct run - a program under trace
 * @source: the hardware
 * @ring_size: the bytes of trace for a thread
 * @taper: with many threads, give the later ones less
 * @ended: called, with the thread stopped, if the program's first thread exits
 *	(@signal is 0), if a signal kills the program, or if one that dumps core
 *	kills a descendant. @thread is the one that took the signal.
 * @pid: the program
 * @threads: of the program and its descendants
 * @nr_threads: how many
 * @nr_signals: how many have been delivered
 * @warned: the user knows that some thread has no trace
 */
struct run {
	struct run_source source;
	size_t ring_size;
	bool taper;
	void (*ended)(struct run *run, const struct run_thread *thread, int signal);
	pid_t pid;
	struct run_thread *threads;
	size_t nr_threads;
	u64 nr_signals;
	bool warned;
};

/* Run a program to its end, and return its wait status; -1 if it could not be traced. */
int run_program(struct run *run, char * const *argv);

#endif
