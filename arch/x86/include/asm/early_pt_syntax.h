/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the early_pt options may be written. The decompressor reads early_pt_mem=
 * too, and has to find the same range in it as the kernel.
 */
#ifndef _ASM_X86_EARLY_PT_SYNTAX_H
#define _ASM_X86_EARLY_PT_SYNTAX_H

#include <linux/ctype.h>
#include <linux/kstrtox.h>
#include <linux/math64.h>
#include <linux/string.h>

/* Neither case nor the choice of '-' or '_' matters in a word. */
static inline char early_pt_fold(char c)
{
	return c == '-' ? '_' : tolower(c);
}

/* What follows @word at the start of @text, or NULL. */
static inline const char *early_pt_after(const char *text, const char *word)
{
	while (*word)
		if (early_pt_fold(*text++) != *word++)
			return NULL;
	return text;
}

static inline bool early_pt_is(const char *text, const char *word)
{
	text = early_pt_after(text, word);
	return text && !*text;
}

static inline bool early_pt_is_padding(char c)
{
	return isspace(c) || c == '"' || c == '\'';
}

/* Cuts quotes and white space off both ends. */
static inline char *early_pt_unquote(char *text)
{
	size_t len = strlen(text);

	while (len && early_pt_is_padding(text[len - 1]))
		text[--len] = '\0';
	while (early_pt_is_padding(*text))
		text++;
	return text;
}

/* Reads a number, and returns what follows it; or NULL. */
static inline const char *early_pt_scan_number(const char *text, u64 *number)
{
	const char *hex = early_pt_after(text, "0x"), *end = hex ?: text;
	char digits[24];

	while (hex ? isxdigit(*end) : isdigit(*end))
		end++;
	if (end - text >= sizeof(digits))
		return NULL;
	memcpy(digits, text, end - text);
	digits[end - text] = '\0';
	return kstrtoull(digits, 0, number) ? NULL : end;
}

/*
 * Likewise for a size, such as 0x1000, 4M, 4mb or 1.5 MiB. memparse() would
 * take an overflow for a small size.
 */
static inline const char *early_pt_scan_size(const char *text, u64 *size)
{
	static const char units[] = "kmgt";
	u32 fraction = 0, divisor = 1;
	unsigned int shift = 0;
	const char *unit;

	text = early_pt_scan_number(text, size);
	if (!text)
		return NULL;
	if (*text == '.')
		for (text++; isdigit(*text) && divisor < 1000; divisor *= 10)
			fraction = 10 * fraction + *text++ - '0';

	text = skip_spaces(text);
	unit = *text ? strchr(units, tolower(*text)) : NULL;
	if (unit) {
		shift = 10 * (unit - units + 1);
		text++;
	}
	if (*size > U64_MAX >> shift)
		return NULL;
	*size = (*size << shift) + div_u64((u64)fraction << shift, divisor);
	return early_pt_after(text, unit && tolower(*text) == 'i' ? "ib" : "b") ?: text;
}

/* Whether @text is SIZE@ADDRESS. */
static inline bool early_pt_parse_range(const char *text, u64 *start, u64 *size)
{
	text = early_pt_scan_size(text, size);
	if (!text || *text != '@')
		return false;
	text = early_pt_scan_size(text + 1, start);
	return text && !*text && *start && *start + *size > *start;
}

#endif /* _ASM_X86_EARLY_PT_SYNTAX_H */
