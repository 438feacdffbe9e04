/* SPDX-License-Identifier: GPL-2.0 */
/* The signal that a program died of, in words. */
#ifndef PTLOG_CAUSES_SIGNAL_H
#define PTLOG_CAUSES_SIGNAL_H

#include "lib/base/out.h"
#include "lib/input/input.h"

#define SIGNAL_NAME_MAX	16

/* Such as "SIGSEGV". Returns @name. */
char *signal_name(char name[SIGNAL_NAME_MAX], int signal);

bool signal_has_address(const struct process_signal *signal);
/* "SIGSEGV: Segmentation fault at address 0x0" */
void say_signal(struct out *out, const struct process_signal *signal);
/* "victim (pid 7) died of SIGSEGV: Segmentation fault at address 0x0", without a newline. */
void death_say_headline(struct out *out, const struct input *in);

#endif
