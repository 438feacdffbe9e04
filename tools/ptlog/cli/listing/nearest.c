// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "cli/listing/nearest.h"

#define COMPARED_MAX	255

/* Levenshtein's, without regard to case. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	u16 row[COMPARED_MAX + 1];

	for (size_t j = 0; j <= b_len; j++)
		row[j] = j;
	for (size_t i = 0; i < a_len; i++) {
		u16 diagonal = row[0]++;

		for (size_t j = 0; j < b_len; j++) {
			u16 replaced = diagonal + (tolower((u8)a[i]) != tolower((u8)b[j]));
			u16 shifted = min(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = min(replaced, shifted);
		}
	}
	return row[b_len];
}

bool nearest_offer(struct nearest *nearest, const char *typed, const char *name)
{
	size_t typed_len = strnlen(typed, COMPARED_MAX), len = strnlen(name, COMPARED_MAX);
	size_t edits = edit_distance(typed, typed_len, name, len);
	/* Leaving out a prefix or a suffix counts as one slip. */
	size_t slips = edits && strcasestr(name, typed) ? 1 : edits;
	size_t distance = slips * (COMPARED_MAX + 1) + edits;

	if (nearest->name && distance >= nearest->distance)
		return false;
	*nearest = (struct nearest){ name, distance };
	return true;
}
