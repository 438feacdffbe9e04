/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of the threads and processes that are being followed. */
#ifndef PTLOG_CLI_RUN_THREAD_H
#define PTLOG_CLI_RUN_THREAD_H

#include <signal.h>
#include <sys/user.h>

#include <linux/ptlog.h>

#include "cli/run/ring.h"

#define STACK_WORDS	32
#define MAX_SIGNALS	4

/**
 * struct run_context - where a thread stands
 * @regs: its registers
 * @stack: the top of its stack, which tells one caller from another
 */
struct run_context {
	struct user_regs_struct regs;
	u64 stack[STACK_WORDS];
};

/**
 * struct run_signal - a signal that a thread was given
 * @info: as a handler gets it
 * @context: what it interrupted
 * @order: how many signals the process had been given by then
 * @fatal: it is known to have had no handler
 * @trace: the ring by then, for a signal whose handler may end the program; else all zeros
 */
struct run_signal {
	siginfo_t info;
	struct run_context context;
	u64 order;
	bool fatal;
	struct run_trace trace;
};

/**
 * struct run_thread - a thread that is being followed, or has ended lately
 * @next: in &run_process.threads
 * @task: its ids, and its name when that was last read
 * @ring: its trace
 * @final: what @ring held when the thread ended
 * @signals: the last that it was given, after those whose handlers may still be running
 * @nr_signals: the number of elements in @signals
 * @nested: when @signals was last full, all of their handlers were running
 * @quit: it has ended by itself, and not with its process
 * @gone: it has been waited for, so its id may be another's by now
 */
struct run_thread {
	struct run_thread *next;
	struct ptlog_task task;
	struct run_ring ring;
	struct run_trace final;
	struct run_signal signals[MAX_SIGNALS];
	size_t nr_signals;
	bool nested;
	bool quit;
	bool gone;
};

/**
 * struct run_process - the program, or one of its descendants
 * @next: in &run.processes
 * @pid: its id
 * @threads: the newest first
 * @nr_signals: how many they have been given
 * @ended: its end has been dealt with
 */
struct run_process {
	struct run_process *next;
	pid_t pid;
	struct run_thread *threads;
	u64 nr_signals;
	bool ended;
};

/**
 * struct run_end - how a process ends
 * @process: the process that has ended
 * @status: as wait() gives it
 * @stopped: a thread of it that is stopped and still has the memory; 0 if there is none
 * @thread: the one that took @cause, or else the one that ended the process
 * @cause: the signal to blame; NULL if the process simply exited
 * @handled: a handler had @cause, and ended the process
 * @final: the signal that ended it, or NULL
 */
struct run_end {
	struct run_process *process;
	int status;
	pid_t stopped;
	struct run_thread *thread;
	const struct run_signal *cause;
	bool handled;
	const struct run_signal *final;
};

#endif
