/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread died of, and which function is at fault. */
#ifndef PTLOG_RUN_DEATH_H
#define PTLOG_RUN_DEATH_H

#include "run/snapshot.h"
#include "util/json.h"

/* Some lines of text. @info has at least the signal's number. */
void death_print(struct out *out, const struct snapshot *snapshot, const siginfo_t *info);
/* The same as members of the open object. */
void death_json(struct json *json, const struct snapshot *snapshot, const siginfo_t *info);

#endif
