/* SPDX-License-Identifier: GPL-2.0 */
/* Short names for calls, addresses and tasks. They are added to a buffer. */
#ifndef PTLOG_CALLS_LABEL_H
#define PTLOG_CALLS_LABEL_H

#include "lib/calls/timeline.h"

#define TASK_LABEL_MAX	32

/* A word for JSON, such as "tail_call". */
const char *call_kind_name(const struct call *call);

/* "name+0x2e/0x60 [module]" as in an oops, or the bare number if @fn is NULL. */
void describe_address(struct out *out, const struct function *fn, u64 addr);
/* "name [module]", or the bare number. */
void describe_function(struct out *out, const struct function *fn, u64 addr);
/* What a CALL_INTERRUPT was, such as "page fault". */
void describe_interrupt(struct out *out, const struct call *call);

/* "comm/pid", or "?". Returns @to. */
char *task_label(char to[TASK_LABEL_MAX], const struct ptlog_task *who);

/* The function that holds @call->from, or NULL. */
const struct function *call_source(struct timeline *timeline, const struct call *call);

#endif
