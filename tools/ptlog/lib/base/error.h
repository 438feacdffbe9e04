/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Errors. Whoever knows the cause describes it with fail() and returns -1 or
 * NULL; callers pass that up. The description stays in the scope, for its owner.
 */
#ifndef PTLOG_BASE_ERROR_H
#define PTLOG_BASE_ERROR_H

#include <linux/compiler.h>
#include <linux/types.h>

#ifndef __printf
#define __printf(a, b)	__attribute__((format(printf, a, b)))
#endif

/**
 * struct error - the latest failure in a scope
 * @code: a word such as "not_a_dump" that scripts may rely on
 * @message: the cause
 * @remedy: what the user can do, or ""
 */
struct error {
	const char *code;
	char message[512];
	char remedy[512];
};

/* These three return -1. fail_errno() appends errno's text, and takes its code from errno. */
int fail(const char *code, const char *fmt, ...) __printf(2, 3);
int fail_errno(const char *fmt, ...) __printf(1, 2);
int remedy(const char *fmt, ...) __printf(1, 2);

#define fail_usage(...)	fail("usage", __VA_ARGS__)

struct error *error_last(void);

#endif
