// SPDX-License-Identifier: GPL-2.0
/* The kinds of value that several options take. <asm/early_pt_syntax.h> has the sizes. */
#include <linux/kstrtox.h>
#include <linux/string.h>

#include <asm/early_pt_syntax.h>

#include "recorder.h"

char *early_pt_fold_all(char *text)
{
	char *c;

	for (c = text; *c; c++)
		*c = early_pt_fold(*c);
	return text;
}

/* Whole words only: kstrtobool() would take "once" for "on". */
int early_pt_parse_bool(const char *text, bool *value)
{
	static const char * const words[] = {
		"0", "1", "n", "y", "no", "yes", "off", "on", "f", "t", "false", "true",
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		if (early_pt_is(text, words[i]))
			return kstrtobool(text, value);
	return -EINVAL;
}

/* As in 30 or 30s; "off" is 0. @seconds is changed only on success. */
int early_pt_parse_seconds(const char *text, unsigned int *seconds)
{
	char number[16];
	ssize_t len = strscpy(number, text);
	bool on;

	if (!early_pt_parse_bool(text, &on) && !on) {
		*seconds = 0;
		return 0;
	}
	if (len <= 0)
		return -EINVAL;
	if (tolower(number[len - 1]) == 's')
		number[len - 1] = '\0';
	return kstrtouint(strim(number), 10, seconds);
}
