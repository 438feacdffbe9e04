/* SPDX-License-Identifier: GPL-2.0 */
/* What an instruction has read and written, in words and in JSON. */
#ifndef PTLOG_CLI_LISTING_OPERANDS_H
#define PTLOG_CLI_LISTING_OPERANDS_H

#include "cli/output/json.h"
#include "lib/values/log.h"

/* Such as "rdi=0x10 [0x18]~0x0 -> rax~0x0", at the out_offset() @column if the line is shorter. */
void describe_operands(struct out *out, u64 column, const struct log_item *items, size_t nr);
/* Members of the open object: "reads", "writes" and "accesses". */
void json_operands(struct json *json, const struct log_item *items, size_t nr);

/* What stands between a name and its value: '=' if that is proven, and '~' if it is assumed. */
static inline char certainty_mark(enum certainty certainty)
{
	return certainty == VALUE_PROVEN ? '=' : '~';
}

#endif
