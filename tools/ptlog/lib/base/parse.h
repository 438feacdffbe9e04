/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Values as people type them, and as the tool prints them: in either case, and with
 * blanks around them. Each conversion takes all of @text or returns false.
 */
#ifndef PTLOG_BASE_PARSE_H
#define PTLOG_BASE_PARSE_H

#include <linux/types.h>

/* @base is 10 or 16, or 0 for decimal unless it starts with "0x". */
bool parse_number(const char *text, int base, u64 *value);
/* A number of bytes, such as "64K", "4MB" or "2.0 MiB". All units are powers of 1024. */
bool parse_size(const char *text, u64 *bytes);
/* A time such as "45us" or "1.5 ms", with its unit. Times count back, so "-45us" is the same. */
bool parse_duration(const char *text, u64 *ns);
/* Whether a list such as "0,2-3" or "0 2-3", or "all", has @number: 1 or 0; -1 if it is none. */
int list_contains(const char *list, u64 number);
/* Take one range from such a list. Returns the rest of it, or NULL. */
const char *list_next(const char *list, u64 *first, u64 *last);
/* Make "MTC-Period " into "mtc_period", in place. Returns where it begins. */
char *fold_name(char *name);

#define FORMAT_MAX	32

/* "2.0 MiB" and "8.1 ms". Both return @to. */
char *format_size(char to[FORMAT_MAX], u64 bytes);
char *format_duration(char to[FORMAT_MAX], double ns);

#endif
