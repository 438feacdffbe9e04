/* SPDX-License-Identifier: GPL-2.0 */
/* The history of a value, as text or as JSON Lines. */
#ifndef PTLOG_CLI_REPORT_WHY_H
#define PTLOG_CLI_REPORT_WHY_H

#include "lib/base/out.h"
#include "lib/input/why.h"

void print_why(struct input *in, const struct why *why, bool json, struct out *out);

#endif
