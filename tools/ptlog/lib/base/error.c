// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/output/json.h"
#include "lib/base/base.h"

static __thread struct error last;
static const char *program_name = "ptlog";
static bool as_json;

struct error *error_last(void)
{
	return &last;
}

void error_setup(const char *program, bool json)
{
	program_name = program;
	as_json = json;
}

/* The arguments may quote the previous message, so it is replaced only at the end. */
static __printf(2, 0) void describe(const char *code, const char *fmt, va_list args)
{
	struct error error = { .code = code };

	vsnprintf(error.message, sizeof(error.message), fmt, args);
	last = error;
}

int fail(const char *code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	describe(code, fmt, args);
	va_end(args);
	return -1;
}

static const char *errno_code(int err)
{
	switch (err) {
	case ENOENT:
		return "not_found";
	case EACCES:
	case EPERM:
		return "permission";
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "no_space";
	case ENOMEM:
		return "no_memory";
	default:
		return "system";
	}
}

int fail_errno(const char *fmt, ...)
{
	int err = errno;
	va_list args;
	size_t len;

	va_start(args, fmt);
	describe(errno_code(err), fmt, args);
	va_end(args);
	len = strlen(last.message);
	snprintf(last.message + len, sizeof(last.message) - len, ": %s", strerror(err));
	errno = err;
	return -1;
}

int remedy(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(last.remedy, sizeof(last.remedy), fmt, args);
	va_end(args);
	return -1;
}

/* Messages quote names from the input. This allocates nothing, so it can report ENOMEM. */
static void print_line(const char *text)
{
	char safe[ESCAPE_MAX * sizeof(last.message)];
	size_t len = escape_text(safe, text, strnlen(text, sizeof(last.message)));

	fprintf(stderr, "%s: %.*s\n", program_name, (int)len, safe);
}

void notice(const char *fmt, ...)
{
	char text[sizeof(last.message)];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	print_line(text);
}

static void print_json(void)
{
	struct json json;

	json_document(&json, out_stdout());
	json_object(&json, "error");
	json_string(&json, "code", last.code);
	json_string(&json, "message", last.message);
	json_string(&json, "remedy", last.remedy[0] ? last.remedy : NULL);
	json_finish(&json);
	out_flush(out_stdout());
}

int error_print(void)
{
	bool json = as_json;

	if (!last.code)
		fail("internal", "failed for an unknown reason");
	print_line(last.message);
	if (last.remedy[0])
		print_line(last.remedy);

	/* If stdout is what failed, writing to it leads back here. */
	as_json = false;
	if (json && !out_stdout()->error)
		print_json();
	return strcmp(last.code, "usage") ? EXIT_FAILURE : EXIT_USAGE;
}
