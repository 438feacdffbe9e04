/* SPDX-License-Identifier: GPL-2.0 */
/* Text from a dump is untrusted: it must not be able to drive a terminal. */
#ifndef PTLOG_BASE_ESCAPE_H
#define PTLOG_BASE_ESCAPE_H

#include <linux/types.h>

/* The most bytes that one byte can become. */
#define ESCAPE_MAX	4

/* The length of the printable UTF-8 character at @text; 0 if there is none. */
size_t printable_length(const char *text, size_t len);

/*
 * Copy @text, with "\xNN" for each byte that is not part of a printable
 * character, and return the new length. Adds no NUL. Escaping twice changes nothing.
 */
size_t escape_text(char *to, const char *text, size_t len);

/* Make a field of @size bytes a printable string where it is, with '?' for what is not. */
void sanitize_field(char *field, size_t size);

#define sanitize(field)	sanitize_field(field, sizeof(field))

#endif
