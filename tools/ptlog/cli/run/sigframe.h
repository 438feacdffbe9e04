/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which signal handlers a thread is in. No event marks the end of one that
 * leaves by longjmp() or an exception, and its frame can stay in memory for
 * long. So the stack is unwound: that passes only the frames which are live.
 */
#ifndef PTLOG_CLI_RUN_SIGFRAME_H
#define PTLOG_CLI_RUN_SIGFRAME_H

#include <sys/types.h>

#include <linux/types.h>

/**
 * struct sigframe - where a signal interrupted a thread
 * @ip: the instruction pointer
 * @sp: the stack pointer
 */
struct sigframe {
	u64 ip;
	u64 sp;
};

/**
 * struct sigframes - those of one stack
 * @items: the innermost first
 * @nr: the number of elements in @items
 */
struct sigframes {
	struct sigframe *items;
	size_t nr;
};

/* @tid is stopped by ptrace. Frames beyond one that cannot be unwound are not found. */
void sigframes_find(struct sigframes *frames, pid_t tid);
bool sigframes_have(const struct sigframes *frames, u64 ip, u64 sp);
void sigframes_free(struct sigframes *frames);

#endif
