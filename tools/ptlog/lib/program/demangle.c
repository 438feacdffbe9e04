// SPDX-License-Identifier: GPL-2.0
/*
 * libiberty bounds its recursion, but neither its output nor its time: both can
 * grow exponentially with the length of a name, and names come from dumps. Its
 * functions with a callback keep all their state on the stack, so they can be
 * left at any moment. Too much output ends them with a jump. For too much time,
 * they run in a thread that can be cancelled, since a library has no signal to use.
 */
/* Keeps out libiberty.h, whose xrealloc() is not ours. */
#define LIBIBERTY_H
#include <stddef.h>
#include <libiberty/demangle.h>
#include <semaphore.h>
#include <time.h>

#include "lib/base/base.h"
#include "lib/base/thread.h"
#include "lib/program/demangle.h"

#define DEMANGLED_MAX	2048
/* A compiler's longest names take well under a millisecond. */
#define CPU_NS_MAX	500000000LL

/**
 * struct demangler - a thread that demangles one name at a time
 * @thread: it, while @running
 * @running: it is started for the first mangled name
 * @timed_out: one name was made to take forever, so the others are not tried
 * @asked: posted when @name and @options are set
 * @answered: posted when @text, @len and @done are
 * @name: the name, without a suffix such as "@plt"; NULL ends the thread
 * @options: DMGL_*
 * @text: the result, with no NUL
 * @len: its length
 * @done: the name could be read
 * @too_long: where to go if @text is full
 * @arena: the results that were handed out
 */
struct demangler {
	pthread_t thread;
	bool running;
	bool timed_out;
	sem_t asked;
	sem_t answered;
	char *name;
	int options;
	char text[DEMANGLED_MAX];
	size_t len;
	bool done;
	jmp_buf too_long;
	struct arena arena;
};

static void append(const char *piece, size_t len, void *ctx)
{
	struct demangler *demangler = ctx;

	if (len > sizeof(demangler->text) - demangler->len)
		longjmp(demangler->too_long, 1);
	memcpy(demangler->text + demangler->len, piece, len);
	demangler->len += len;
}

/* Rust goes first, since its older mangling is also valid C++. */
static bool try_languages(struct demangler *demangler)
{
	if (setjmp(demangler->too_long))
		return false;
	demangler->len = 0;
	if (rust_demangle_callback(demangler->name, demangler->options, append, demangler))
		return true;
	demangler->len = 0;
	return cplus_demangle_v3_callback(demangler->name, demangler->options, append, demangler);
}

static void *serve(void *arg)
{
	struct demangler *demangler = arg;

	for (;;) {
		while (sem_wait(&demangler->asked))
			;
		if (!demangler->name)
			return NULL;
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
		demangler->done = try_languages(demangler);
		pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
		sem_post(&demangler->answered);
	}
}

static s64 cpu_time(pthread_t thread)
{
	struct timespec used = { };
	clockid_t clock;

	if (!pthread_getcpuclockid(thread, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec * 1000000000LL + used.tv_nsec;
}

/*
 * The limit is on the thread's own time, so that a busy machine changes no result.
 * That time is counted only once the answer is late, which spares a system call.
 */
static bool await_answer(struct demangler *demangler)
{
	s64 limit = 0;

	for (;;) {
		struct timespec until;

		clock_gettime(CLOCK_MONOTONIC, &until);
		until.tv_sec++;
		if (!sem_clockwait(&demangler->answered, CLOCK_MONOTONIC, &until))
			return true;
		limit = limit ?: cpu_time(demangler->thread) + CPU_NS_MAX;
		if (cpu_time(demangler->thread) > limit)
			return false;
	}
}

static bool demangle_in_time(struct demangler *demangler)
{
	if (!demangler->running && !demangler->timed_out)
		demangler->running = thread_start(&demangler->thread, serve, demangler);
	if (!demangler->running)
		return false;
	sem_post(&demangler->asked);
	if (await_answer(demangler))
		return demangler->done;

	pthread_cancel(demangler->thread);
	pthread_join(demangler->thread, NULL);
	demangler->running = false;
	demangler->timed_out = true;
	return false;
}

static const char *demangle_with(struct demangler *demangler, const char *name, int options)
{
	const char *suffix = strchrnul(name, '@'), *result;
	char *whole;
	bool done;

	if (strncmp(name, "_Z", 2) && strncmp(name, "_R", 2))
		return name;
	demangler->name = xasprintf("%.*s", (int)(suffix - name), name);
	demangler->options = options | DMGL_ANSI | DMGL_RET_DROP;
	done = demangle_in_time(demangler);
	free(demangler->name);
	demangler->name = NULL;
	if (!done)
		return name;
	whole = xasprintf("%.*s%s", (int)demangler->len, demangler->text, suffix);
	result = arena_text(&demangler->arena, whole, strlen(whole));
	free(whole);
	return result;
}

const char *demangle_short(struct demangler *demangler, const char *name)
{
	return demangle_with(demangler, name, 0);
}

const char *demangle(struct demangler *demangler, const char *name)
{
	const char *full = demangle_with(demangler, name, DMGL_PARAMS);

	return full != name ? full : demangle_short(demangler, name);
}

struct demangler *demangler_new(void)
{
	struct demangler *demangler = xcalloc(1, sizeof(*demangler));

	sem_init(&demangler->asked, 0, 0);
	sem_init(&demangler->answered, 0, 0);
	return demangler;
}

void demangler_free(struct demangler *demangler)
{
	if (!demangler)
		return;
	if (demangler->running) {
		sem_post(&demangler->asked);
		pthread_join(demangler->thread, NULL);
	}
	sem_destroy(&demangler->asked);
	sem_destroy(&demangler->answered);
	arena_free(&demangler->arena);
	free(demangler);
}
