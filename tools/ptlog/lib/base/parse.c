// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "lib/base/base.h"
#include "lib/base/parse.h"

#define BLANKS	" \t\r\n"
#define DIGITS	"0123456789"

struct unit {
	const char *names;
	u64 factor;
};

static const char * const time_units[] = { "ns", "us", "ms", "s" };

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

/* strtoull() without its signs and octal. Returns the rest of @text, after any blanks. */
static const char *leading_number(const char *text, int base, u64 *value)
{
	char *end;

	text = skip_blanks(text);
	if (!base)
		base = strncasecmp(text, "0x", 2) ? 10 : 16;
	if (!isxdigit((u8)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, base);
	return errno || end == text ? NULL : skip_blanks(end);
}

bool parse_number(const char *text, int base, u64 *value)
{
	const char *rest = leading_number(text, base, value);

	return rest && !*rest;
}

/* Whether @text is one of @words, which have a blank after each. */
static bool is_one_of(const char *text, const char *words)
{
	size_t length = strcspn(text, BLANKS);

	if (*skip_blanks(text + length))
		return false;
	for (; *words; words = strchr(words, ' ') + 1) {
		if (!strncasecmp(words, text, length) && words[length] == ' ')
			return true;
	}
	return false;
}

/* A number, which may have a fraction, and then one of @units, a table that ends with { }. */
static bool parse_quantity(const char *text, const struct unit *units, u64 *result)
{
	long double value;
	char *end;

	text = skip_blanks(text);
	if (!strspn(text, DIGITS "."))
		return false;
	value = strtold(text, &end);
	for (; end != text && units->names; units++) {
		if (is_one_of(skip_blanks(end), units->names) && value * units->factor < 0x1p63) {
			*result = llroundl(value * units->factor);
			return true;
		}
	}
	return false;
}

bool parse_size(const char *text, u64 *bytes)
{
	static const struct unit units[] = {
		{ "B byte bytes ", 1 },
		{ "K Ki KB KiB ", 1ULL << 10 },
		{ "M Mi MB MiB ", 1ULL << 20 },
		{ "G Gi GB GiB ", 1ULL << 30 },
		{ }
	};

	return parse_number(text, 0, bytes) || parse_quantity(text, units, bytes);
}

bool parse_duration(const char *text, u64 *ns)
{
	/* The micro sign and the Greek letter look the same. */
	static const struct unit units[] = {
		{ "ns nsec nsecs ", 1 },
		{ "us usec usecs \u00b5s \u03bcs ", 1000 },
		{ "ms msec msecs ", 1000000 },
		{ "s sec secs second seconds ", 1000000000 },
		{ "min ", 60000000000 },
		{ }
	};

	text = skip_blanks(text);
	return parse_quantity(text + (*text == '-'), units, ns);
}

const char *list_next(const char *list, u64 *first, u64 *last)
{
	list = skip_blanks(list);
	if (!strncasecmp(list, "all", 3)) {
		*first = 0;
		*last = UINT64_MAX;
		list += 3;
	} else {
		list = leading_number(list + (strncasecmp(list, "cpu", 3) ? 0 : 3), 10, first);
		if (list && *list == '-')
			list = leading_number(list + 1, 10, last);
		else if (list)
			*last = *first;
	}
	return list && *first <= *last ? list + strspn(list, "," BLANKS) : NULL;
}

int list_contains(const char *list, u64 number)
{
	bool found = false;
	u64 first, last;

	do {
		list = list_next(list, &first, &last);
		if (!list)
			return -1;
		found |= first <= number && number <= last;
	} while (*list);
	return found;
}

char *fold_name(char *name)
{
	size_t length;

	name += strspn(name, BLANKS);
	for (length = strlen(name); length && strchr(BLANKS, name[length - 1]);)
		name[--length] = '\0';
	while (length--)
		name[length] = name[length] == '-' ? '_' : tolower((u8)name[length]);
	return name;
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
