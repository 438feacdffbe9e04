/* SPDX-License-Identifier: GPL-2.0 */
/* Calls, addresses and tasks in words and in JSON, the same for every command. */
#ifndef PTLOG_CLI_LISTING_DESCRIBE_H
#define PTLOG_CLI_LISTING_DESCRIBE_H

#include "cli/output/json.h"
#include "lib/calls/label.h"

#define TIME_WIDTH	12
#define TIME_MAX	24

/* A call's line, after the indentation and without the newline. */
void describe_call(struct out *out, struct timeline *timeline, const struct call *call);
/* @prefix and "file.c:12", and the function inlined there; nothing without debug information. */
void describe_source(struct out *out, struct input *in, const char *prefix,
		     const struct function *fn, u64 addr);
/* The same, and " from file.c:34" for each function that it is inlined into. */
void describe_source_chain(struct out *out, struct input *in, const char *prefix,
			   const struct function *fn, u64 addr);
/* @tsc from @origin in TIME_WIDTH columns: in us, or in ticks if their rate is unknown. */
void describe_time(struct out *out, const struct input *in, u64 tsc, u64 origin);
/* The same, into TIME_MAX bytes. Returns the new end. */
char *put_time(char *to, const struct input *in, u64 tsc, u64 origin);
const char *time_heading(const struct input *in);
/* "8.1 ms", or a number of ticks. */
void describe_span(struct out *out, const struct input *in, u64 ticks);

/* ", for an event of comm/pid" if that is known; the arguments are those of input_borrower(). */
void describe_borrower(struct out *out, const struct input *in, int cpu, u64 tsc);

/* Members of the open object: "function", "module", and "symbol" if that is mangled. */
void json_function(struct json *json, const struct function *fn);
/* An object with "address", those two and "offset"; with @source also "source". */
void json_place(struct json *json, const char *key, struct input *in, const struct function *fn,
		u64 addr, bool source);
/* The same as members of the open object. */
void json_place_members(struct json *json, struct input *in, const struct function *fn, u64 addr,
			bool source);
/* Members: "pid" and "comm". */
void json_task(struct json *json, const struct ptlog_task *who);
/* A member, if it is known: "borrower". */
void json_borrower(struct json *json, const struct input *in, int cpu, u64 tsc);
/* Members: "tsc" and "time_ns". */
void json_moment(struct json *json, const struct input *in, u64 tsc, u64 origin);
/* A member: "notes". */
void json_notes(struct json *json, const struct input *in);
/* Members: all that there is to say of @call. */
void json_call(struct json *json, struct timeline *timeline, const struct call *call, u64 origin,
	       bool source);

#endif
