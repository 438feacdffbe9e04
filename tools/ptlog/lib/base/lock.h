/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTLOG_BASE_LOCK_H
#define PTLOG_BASE_LOCK_H

#include <pthread.h>

/* A lock that is held for less time than it takes to sleep, so a thread spins for it first. */
static inline void brief_lock_init(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
#ifdef __GLIBC__
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
#endif
	pthread_mutex_init(lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

#endif
