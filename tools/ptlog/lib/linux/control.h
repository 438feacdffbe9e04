/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel's control files. */
#ifndef PTLOG_LINUX_CONTROL_H
#define PTLOG_LINUX_CONTROL_H

#include "lib/base/base.h"

#define CONTROL_DIR	"/sys/kernel/ptlog"

bool cpu_has_pt(void);
/* CPUID 1 EAX. */
u32 cpu_signature(void);

/* A file of CONTROL_DIR without its newline, to be freed; or NULL. */
char *control_read(const char *name);
/* Returns once the recorder is frozen, or off. */
int control_await_freeze(void);
/* Pause the recorder until the file that this returns is closed. */
int control_hold(void);
/* @value is "freeze", "off", or "arm" and any words of NAME=VALUE. */
int control_set_state(const char *value);

/* What has happened to the recorder since the running kernel was opened as @in. */
enum live_news {
	NEWS_NONE,
	NEWS_HELD,	/* it holds a new failure, and records on */
	NEWS_FROZEN,	/* its rings have stopped */
};

struct input;
struct ptlog_cpu;

enum live_news live_news(struct input *in);
/* The record of @cpu as it is now. False if it cannot be read. */
bool live_cpu(struct input *in, size_t cpu, struct ptlog_cpu *row);

#endif
