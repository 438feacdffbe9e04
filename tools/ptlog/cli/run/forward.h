/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Passes the signals that are sent to ptlog on to the program, but for those
 * that the program gets anyway. Nothing in a signal says that it was sent to a
 * whole process group. So an idle process in the same group, whose pid nobody
 * was given, is asked whether it has received the signal too.
 */
#ifndef PTLOG_CLI_RUN_FORWARD_H
#define PTLOG_CLI_RUN_FORWARD_H

#include <signal.h>

#include <linux/types.h>

/**
 * struct forwarder - the state of the process that the user started
 * @signals: those that it has blocked, to wait for them
 * @observer: the idle process
 * @socket: to that
 */
struct forwarder {
	sigset_t signals;
	pid_t observer;
	int socket;
};

/* Block the signals, before any fork. @old receives the mask that the program should have. */
void forward_prepare(struct forwarder *forwarder, sigset_t *old);
int forward_start(struct forwarder *forwarder);
/* Forward signals until @program, a child, has ended. Returns its wait status. */
int forward_wait(struct forwarder *forwarder, pid_t program);
void forward_stop(struct forwarder *forwarder);

/*
 * For the tracer. A signal that is sent to every process called ptlog reaches
 * the observer too, so it is the tracer that forwards it. With @program 0 such
 * a signal ends the tracer.
 */
void forward_by_name(pid_t program);
/* For the tracer. If @info is of a signal that was forwarded, make it that of the original. */
void forward_restore_sender(siginfo_t *info);

#endif
