// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "cli/output/json.h"

static struct out *member(struct json *json, const char *key)
{
	if (json->comma)
		out_char(json->out, ',');
	json->comma = true;
	if (key) {
		out_char(json->out, '"');
		out_str(json->out, key);
		out_str(json->out, "\":");
	}
	return json->out;
}

static void open_level(struct json *json, const char *key, bool array)
{
	out_char(member(json, key), array ? '[' : '{');
	json->arrays = json->arrays << 1 | array;
	json->depth++;
	json->comma = false;
}

void json_object(struct json *json, const char *key)
{
	open_level(json, key, false);
}

void json_array(struct json *json, const char *key)
{
	open_level(json, key, true);
}

void json_end(struct json *json)
{
	out_char(json->out, json->arrays & 1 ? ']' : '}');
	json->arrays >>= 1;
	json->depth--;
	json->comma = true;
}

void json_line(struct json *json, struct out *out)
{
	*json = (struct json){ .out = out };
	json_object(json, NULL);
}

void json_document(struct json *json, struct out *out)
{
	json_line(json, out);
	json_uint(json, "schema", JSON_SCHEMA);
}

void json_finish(struct json *json)
{
	while (json->depth)
		json_end(json);
	out_char(json->out, '\n');
}

/* A byte that is not part of a printable character stands for the code point of its value. */
static char *put_escaped(char *to, const char *text, const char *end)
{
	while (text < end) {
		size_t size = printable_length(text, end - text);

		if (!size)
			to = put_hex(mempcpy(to, "\\u", 2), (u8)*text++, 4);
		else if (*text == '"' || *text == '\\')
			*to++ = '\\';
		while (size--)
			*to++ = *text++;
	}
	return to;
}

void json_string(struct json *json, const char *key, const char *text)
{
	struct out *out;
	size_t len;

	if (!text) {
		json_null(json, key);
		return;
	}
	out = member(json, key);
	len = strlen(text);
	out_char(out, '"');
	out->pos = put_escaped(out_reserve(out, 6 * len + 20), text, text + len);
	out_char(out, '"');
}

void json_uint(struct json *json, const char *key, u64 value)
{
	out_dec(member(json, key), value, 0);
}

void json_int(struct json *json, const char *key, s64 value)
{
	struct out *out = member(json, key);

	if (value < 0)
		out_char(out, '-');
	out_dec(out, value < 0 ? -(u64)value : (u64)value, 0);
}

void json_hex(struct json *json, const char *key, u64 value)
{
	struct out *out = member(json, key);

	out_str(out, "\"0x");
	out_hex(out, value, 0);
	out_char(out, '"');
}

void json_double(struct json *json, const char *key, double value)
{
	if (isfinite(value))
		out_printf(member(json, key), "%.15g", value);
	else
		json_null(json, key);
}

void json_bool(struct json *json, const char *key, bool value)
{
	out_str(member(json, key), value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
	out_str(member(json, key), "null");
}
