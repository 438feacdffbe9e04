/* SPDX-License-Identifier: GPL-2.0 */
/* Threads and mutexes, as the library wants them. */
#ifndef PTLOG_BASE_THREAD_H
#define PTLOG_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* The new thread takes no signals, since those are the program's. False if it cannot be made. */
bool thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg);

/* How many threads are worth using on this machine; $PTLOG_THREADS overrides it. */
unsigned int default_threads(void);

/* A mutex that is held for less time than it takes to sleep, so a thread spins for it first. */
void adaptive_mutex_init(pthread_mutex_t *lock);

#endif
