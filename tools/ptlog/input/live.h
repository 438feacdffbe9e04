/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel's control files. */
#ifndef PTLOG_INPUT_LIVE_H
#define PTLOG_INPUT_LIVE_H

#include "util/util.h"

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
/* @value is "freeze", "arm" or "off". */
int control_set_state(const char *value);

/* The files of CONTROL_DIR/options. A write that fails leaves errno. */
char *option_read(const char *name);
int option_write(const char *name, const char *value);

#endif
