// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/base/escape.h"

/* C1 controls, surrogates, and the marks that break lines or reorder the text around them. */
static bool is_harmless(u32 code)
{
	return code >= 0xa0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) &&
	       (code < 0x2028 || code > 0x202e) && (code < 0x2066 || code > 0x2069);
}

size_t printable_length(const char *text, size_t len)
{
	static const u32 smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	u8 first = text[0];
	size_t size;
	u32 code;

	if (first < 0x80)
		return first >= ' ' && first != 0x7f;

	size = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
	if (first < 0xc0 || first > 0xf4 || size > len)
		return 0;
	code = first & (0x7f >> size);
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= smallest[size] && is_harmless(code) ? size : 0;
}

size_t escape_text(char *to, const char *text, size_t len)
{
	const char *end = text + len;
	char *start = to;

	/* A kernel's symbols are megabytes of plain ASCII. */
	while (text < end && *text >= ' ' && *text <= '~')
		*to++ = *text++;
	while (text < end) {
		size_t size = printable_length(text, end - text);

		if (!size) {
			*to++ = '\\';
			*to++ = 'x';
			*to++ = "0123456789abcdef"[(u8)*text >> 4];
			*to++ = "0123456789abcdef"[*text++ & 15];
		}
		while (size--)
			*to++ = *text++;
	}
	return to - start;
}

void sanitize_field(char *field, size_t size)
{
	size_t len = strnlen(field, size - 1);

	memset(field + len, 0, size - len);
	for (size_t at = 0; at < len;) {
		size_t good = printable_length(field + at, len - at);

		if (!good)
			field[at] = '?';
		at += good ?: 1;
	}
}
