// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "lib/base/base.h"

/* The arguments may quote the previous message, so it is replaced only at the end. */
static __printf(2, 0) void describe(const char *code, const char *fmt, va_list args)
{
	struct error error = { .code = code };

	vsnprintf(error.message, sizeof(error.message), fmt, args);
	*error_last() = error;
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
	struct error *last = error_last();
	int err = errno;
	va_list args;
	size_t len;

	va_start(args, fmt);
	describe(errno_code(err), fmt, args);
	va_end(args);
	len = strlen(last->message);
	snprintf(last->message + len, sizeof(last->message) - len, ": %s", strerror(err));
	errno = err;
	return -1;
}

int remedy(const char *fmt, ...)
{
	struct error *last = error_last();
	va_list args;

	va_start(args, fmt);
	vsnprintf(last->remedy, sizeof(last->remedy), fmt, args);
	va_end(args);
	return -1;
}
