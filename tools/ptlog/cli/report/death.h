/* SPDX-License-Identifier: GPL-2.0 */
/* How a program died, in words and in JSON. All of these need &process.death. */
#ifndef PTLOG_CLI_REPORT_DEATH_H
#define PTLOG_CLI_REPORT_DEATH_H

#include "cli/output/json.h"
#include "lib/calls/function.h"
#include "lib/causes/signal.h"

/* Indented lines: the instruction at fault, where it led, and how a handler ended. */
void death_print_details(struct out *out, struct input *in, struct functions *functions);
/* All of that as members of the open object. */
void death_print_json(struct json *json, struct input *in, struct functions *functions);

#endif
