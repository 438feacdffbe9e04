// SPDX-License-Identifier: GPL-2.0
/*
 * libiberty bounds its recursion, but neither its output nor its time: both can
 * grow exponentially with the length of a name, and names come from dumps. Its
 * functions with a callback keep their state on the stack, so a jump ends them.
 */
/* Keeps out libiberty.h, whose xrealloc() is not ours. */
#define LIBIBERTY_H
#include <stddef.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "lib/program/demangle.h"

#define DEMANGLED_MAX	2048
/* A compiler's longest names take well under a millisecond. */
#define CPU_SECONDS_MAX	1

struct text {
	char bytes[DEMANGLED_MAX];
	size_t len;
};

static sigjmp_buf abandon;
/* After one name that was made to take forever, the others are not tried. */
static volatile sig_atomic_t timed_out;

static void append(const char *piece, size_t len, void *ctx)
{
	struct text *text = ctx;

	if (len > sizeof(text->bytes) - text->len)
		siglongjmp(abandon, 1);
	memcpy(text->bytes + text->len, piece, len);
	text->len += len;
}

static void time_out(int sig)
{
	timed_out = true;
	siglongjmp(abandon, 1);
}

/* Rust goes first, since its older mangling is also valid C++. */
static bool try_languages(struct text *text, const char *name, int options)
{
	if (sigsetjmp(abandon, true))
		return false;
	text->len = 0;
	if (rust_demangle_callback(name, options, append, text))
		return true;
	text->len = 0;
	return cplus_demangle_v3_callback(name, options, append, text);
}

static bool demangle_in_time(struct text *text, const char *name, int options)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	struct sigaction action = { .sa_handler = time_out }, before;
	struct itimerspec limit = { .it_value.tv_sec = CPU_SECONDS_MAX };
	timer_t timer;
	bool done;

	event._sigev_un._tid = gettid();
	if (timed_out || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return false;
	sigaction(SIGVTALRM, &action, &before);
	timer_settime(timer, 0, &limit, NULL);
	done = try_languages(text, name, options);
	timer_delete(timer);
	sigaction(SIGVTALRM, &before, NULL);
	return done;
}

static const char *demangle_with(struct arena *arena, const char *name, int options)
{
	const char *suffix = strchrnul(name, '@'), *result = name;
	struct text text;
	char *stem, *whole;

	if (strncmp(name, "_Z", 2) && strncmp(name, "_R", 2))
		return name;
	stem = xasprintf("%.*s", (int)(suffix - name), name);
	if (demangle_in_time(&text, stem, options | DMGL_ANSI | DMGL_RET_DROP)) {
		whole = xasprintf("%.*s%s", (int)text.len, text.bytes, suffix);
		result = arena_text(arena, whole, strlen(whole));
		free(whole);
	}
	free(stem);
	return result;
}

const char *demangle_short(struct arena *arena, const char *name)
{
	return demangle_with(arena, name, 0);
}

const char *demangle(struct arena *arena, const char *name)
{
	const char *full = demangle_with(arena, name, DMGL_PARAMS);

	return full != name ? full : demangle_short(arena, name);
}
