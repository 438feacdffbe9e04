// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <signal.h>

#include "lib/base/base.h"
#include "lib/base/parse.h"
#include "lib/base/thread.h"

/* More would only wait for the one that reads their results. */
#define THREADS_DEFAULT	8

bool thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	/* A sanitizer, or the program's crash handler, still has to see the thread's own faults. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	err = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !err;
}

unsigned int default_threads(void)
{
	const char *wanted = getenv("PTLOG_THREADS");
	cpu_set_t cpus;
	u64 nr;

	if (wanted && parse_number(wanted, 10, &nr))
		return min_t(u64, nr, UINT16_MAX);
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return THREADS_DEFAULT;
	return min(CPU_COUNT(&cpus), THREADS_DEFAULT);
}

void adaptive_mutex_init(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
#ifdef __GLIBC__
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
#endif
	pthread_mutex_init(lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
}
