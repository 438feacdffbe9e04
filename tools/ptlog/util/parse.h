/* SPDX-License-Identifier: GPL-2.0 */
/* Strict conversions: each takes all of @text or returns false. */
#ifndef PTLOG_UTIL_PARSE_H
#define PTLOG_UTIL_PARSE_H

#include <linux/types.h>

/* @base is 10 or 16, or 0 for decimal unless it starts with "0x". */
bool parse_number(const char *text, int base, u64 *value);
/* A number of bytes, with K, M or G. */
bool parse_size(const char *text, u64 *bytes);
/* A time such as "45us" or "1.5ms"; the unit (ns, us, ms, s) is required. */
bool parse_duration(const char *text, u64 *ns);
/* Whether a list such as "0,2-3" has @number: 1 or 0; -1 if it is no such list. */
int list_contains(const char *list, u64 number);

#define FORMAT_MAX	32

/* "2.0 MiB" and "8.1 ms". Both return @to. */
char *format_size(char to[FORMAT_MAX], u64 bytes);
char *format_duration(char to[FORMAT_MAX], double ns);

#endif
