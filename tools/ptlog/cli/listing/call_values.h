/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments and results of calls, in words and in JSON. */
#ifndef PTLOG_CLI_LISTING_CALL_VALUES_H
#define PTLOG_CLI_LISTING_CALL_VALUES_H

#include "cli/output/json.h"
#include "lib/calls/timeline.h"

struct call_values *call_values_new(struct timeline *timeline);
void call_values_free(struct call_values *values);

/*
 * Make a pass like @pass, to find where each call begins and ends. The functions below
 * take the @number of a call: how many before it, in such a pass, were call_opens().
 */
void call_values_locate(struct call_values *values, const struct timeline_options *pass);

/* Such as " (size=64, flags~0xcc0) ~ 0xffff888104a3c200". */
void describe_call_values(struct out *out, struct call_values *values, const struct call *call,
			  u64 number);
/* Members of the open object: "arguments", and "returns" if that is known. */
void json_call_values(struct json *json, struct call_values *values, const struct call *call,
		      u64 number);

#endif
