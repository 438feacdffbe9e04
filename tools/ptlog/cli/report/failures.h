/* SPDX-License-Identifier: GPL-2.0 */
/* What the report and "ptlog status" both say of an input's failures. */
#ifndef PTLOG_CLI_REPORT_FAILURES_H
#define PTLOG_CLI_REPORT_FAILURES_H

#include "cli/output/json.h"
#include "lib/input/input.h"

/* Members of the open object: its number, reason, time, and what became of it. */
void json_failure(struct json *json, const struct input *in, const struct failure *failure);
/* A line on the held failures whose copies have been taken for newer ones. */
void say_replaced(struct out *out, const struct input *in);

#endif
