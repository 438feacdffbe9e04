// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cli/output/json.h"
#include "cli/output/message.h"
#include "cli/output/stdout.h"
#include "lib/base/base.h"

#define MESSAGE_MAX	sizeof(error_last()->message)

static const char *program_name = "ptlog";
static bool as_json;

void error_setup(const char *program, bool json)
{
	program_name = program;
	as_json = json;
}

/* Messages quote names from the input. This allocates nothing, so it can report ENOMEM. */
static void print_line(const char *text)
{
	char safe[ESCAPE_MAX * MESSAGE_MAX];
	size_t len = escape_text(safe, text, strnlen(text, MESSAGE_MAX));

	fprintf(stderr, "%s: %.*s\n", program_name, (int)len, safe);
}

void notice(const char *fmt, ...)
{
	char text[MESSAGE_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	print_line(text);
}

static void print_json(const struct error *last)
{
	struct json json;

	json_document(&json, out_stdout());
	json_object(&json, "error");
	json_string(&json, "code", last->code);
	json_string(&json, "message", last->message);
	json_string(&json, "remedy", last->remedy[0] ? last->remedy : NULL);
	json_finish(&json);
	out_flush(out_stdout());
}

int error_print(void)
{
	const struct error *last = error_last();
	bool json = as_json;

	if (!last->code)
		fail("internal", "failed for an unknown reason");
	print_line(last->message);
	if (last->remedy[0])
		print_line(last->remedy);

	/* If stdout is what failed, writing to it leads back here. */
	as_json = false;
	if (json && !out_stdout()->error)
		print_json(last);
	return strcmp(last->code, "usage") ? EXIT_FAILURE : EXIT_USAGE;
}
