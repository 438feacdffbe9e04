/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A JSON writer. A document takes one line, so a listing of them is JSON Lines.
 * @key is a literal that needs no escaping, or NULL inside an array.
 */
#ifndef PTLOG_CLI_OUTPUT_JSON_H
#define PTLOG_CLI_OUTPUT_JSON_H

#include "lib/base/out.h"

#define JSON_SCHEMA	1

/**
 * struct json - a document being written
 * @out: where to
 * @arrays: a bit for each open level, innermost lowest: set for an array
 * @depth: how many levels are open; at most 64
 * @comma: the innermost level has a member already
 */
struct json {
	struct out *out;
	u64 arrays;
	unsigned int depth;
	bool comma;
};

/* Open an object with "schema" in it: a whole answer, or the first line of a listing. */
void json_document(struct json *json, struct out *out);
/* Open a bare object: a further line of a listing. */
void json_line(struct json *json, struct out *out);
/* Close all that is open, and end the line. */
void json_finish(struct json *json);

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* Close the innermost object or array. */
void json_end(struct json *json);

void json_string(struct json *json, const char *key, const char *text);	/* NULL: null */
void json_uint(struct json *json, const char *key, u64 value);
void json_int(struct json *json, const char *key, s64 value);
void json_hex(struct json *json, const char *key, u64 value);		/* "0x1f" */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

#endif
