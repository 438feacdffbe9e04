/* SPDX-License-Identifier: GPL-2.0 */
/* How a program died, in words and in JSON. All of these need &process.death. */
#ifndef PTLOG_CLI_REPORT_DEATH_H
#define PTLOG_CLI_REPORT_DEATH_H

#include "cli/output/json.h"
#include "lib/calls/function.h"

#define SIGNAL_NAME_MAX	16

/* Such as "SIGSEGV". Returns @name. */
char *signal_name(char name[SIGNAL_NAME_MAX], int signal);

/* Drop what the thread ran after the signal, so that its stream ends at the fault. */
void death_cut_trace(struct input *in);

/* "victim (pid 7) died of SIGSEGV: Segmentation fault at address 0x0", without a newline. */
void death_say_headline(struct out *out, const struct input *in);
/* Indented lines: the instruction at fault, where it led, and how a handler ended. */
void death_print_details(struct out *out, struct input *in, struct functions *functions);
/* All of that as members of the open object. */
void death_print_json(struct json *json, struct input *in, struct functions *functions);

#endif
