/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scope is one call into the library, or the work of one of its threads. It
 * holds what every layer needs and none should have to pass down: the latest
 * error, the caller's progress callback, and where to go if memory runs out.
 *
 * It lives on the stack of scope_run(). A thread finds its own through a
 * thread-local pointer, which is NULL between calls and is the library's only
 * variable. So no state outlives a call.
 */
#ifndef PTLOG_BASE_SCOPE_H
#define PTLOG_BASE_SCOPE_H

#include <pthread.h>
#include <setjmp.h>

#include <linux/list.h>

#include "lib/base/error.h"

#define SCOPE_LOCKS	4

/* Returns non-zero to cancel. @stage is NULL when a piece of work has ended. */
typedef int progress_fn(void *ctx, const char *stage, uint64_t done, uint64_t total);

/**
 * struct cleanup - something that must not be left as it is if memory runs out
 * @list: in &scope.cleanups
 * @run: called while the function that added it is still on the stack. It must not allocate.
 */
struct cleanup {
	struct list_head list;
	void (*run)(struct cleanup *cleanup);
};

/**
 * struct scope - the caller of scope_run() sets the first two members
 * @progress: the callback, or NULL
 * @progress_ctx: its first argument
 * @error: the latest failure; its code is NULL if there has been none
 * @cancelled: the callback has asked to stop
 * @out_of_memory: the work was abandoned half done
 * @locks: the mutexes that the thread holds, oldest first
 * @nr_locks: the number of elements in @locks
 * @cleanups: newest first
 * @unwind: leads back to scope_run()
 */
struct scope {
	progress_fn *progress;
	void *progress_ctx;
	struct error error;
	bool cancelled;
	bool out_of_memory;
	pthread_mutex_t *locks[SCOPE_LOCKS];
	unsigned int nr_locks;
	struct list_head cleanups;
	jmp_buf unwind;
};

/*
 * Call @work within @scope. Returns what @work does; or -1, with the cause in
 * @scope->error, if it was cancelled or memory ran out. Scopes may nest.
 */
int scope_run(struct scope *scope, int (*work)(void *arg), void *arg);

/* Release the scope's locks, run its cleanups, and return from its scope_run(). */
void __noreturn out_of_memory(void);

/* @cleanup is also dropped when the scope ends. Dropping it twice does no harm. */
void cleanup_add(struct cleanup *cleanup, void (*run)(struct cleanup *cleanup));
void cleanup_drop(struct cleanup *cleanup);

/* For a mutex under which memory is allocated. Release them in reverse order. */
void scope_lock(pthread_mutex_t *lock);
void scope_unlock(pthread_mutex_t *lock);

/*
 * Tell the callback how far long work has got. Returns false, after fail(), once
 * the scope is cancelled. The work then ends early and tidies up as usual, and
 * scope_run() fails, so an incomplete result is never handed out.
 */
bool progress(const char *stage, u64 done, u64 total);
void progress_end(void);
bool is_cancelled(void);

#endif
