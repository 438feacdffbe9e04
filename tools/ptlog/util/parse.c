// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "util/parse.h"
#include "util/util.h"

static const char * const time_units[] = { "ns", "us", "ms", "s" };

/* strtoull() without its signs, spaces and octal. Returns the rest of @text. */
static const char *leading_number(const char *text, int base, u64 *value)
{
	char *end;

	if (!base)
		base = strncasecmp(text, "0x", 2) ? 10 : 16;
	if (!isxdigit((u8)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, base);
	return errno || end == text ? NULL : end;
}

bool parse_number(const char *text, int base, u64 *value)
{
	const char *rest = leading_number(text, base, value);

	return rest && !*rest;
}

bool parse_size(const char *text, u64 *bytes)
{
	static const char units[] = "KMG";
	const char *rest = leading_number(text, 0, bytes);
	const char *unit;

	if (!rest || !*rest)
		return rest;
	unit = strchr(units, toupper((u8)*rest));
	return unit && !rest[1] &&
	       !__builtin_mul_overflow(*bytes, 1024ULL << 10 * (unit - units), bytes);
}

bool parse_duration(const char *text, u64 *ns)
{
	char *unit;
	double value = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(time_units); i++, value *= 1000) {
		if (unit != text && !strcmp(unit, time_units[i]) && value >= 0 && value < 0x1p63) {
			*ns = llround(value);
			return true;
		}
	}
	return false;
}

int list_contains(const char *list, u64 number)
{
	bool found = false;
	u64 first, last;

	do {
		list = leading_number(list, 10, &first);
		if (!list)
			return -1;
		last = first;
		if (*list == '-')
			list = leading_number(list + 1, 10, &last);
		if (!list || last < first || (*list && *list != ','))
			return -1;
		found |= first <= number && number <= last;
	} while (*list++);
	return found;
}

char *format_size(char to[FORMAT_MAX], u64 bytes)
{
	static const char * const units[] = { "bytes", "KiB", "MiB", "GiB" };
	double value = bytes;
	size_t i;

	for (i = 0; value >= 1024 && i + 1 < ARRAY_SIZE(units); i++)
		value /= 1024;
	snprintf(to, FORMAT_MAX, "%.*f %s", !!i, value, units[i]);
	return to;
}

char *format_duration(char to[FORMAT_MAX], double ns)
{
	size_t i;

	for (i = 0; fabs(ns) >= 1000 && i + 1 < ARRAY_SIZE(time_units); i++)
		ns /= 1000;
	snprintf(to, FORMAT_MAX, "%.*f %s", !!i, ns, time_units[i]);
	return to;
}
