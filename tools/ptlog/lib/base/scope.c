// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/base/scope.h"

static __thread struct scope *current_scope;

struct error *error_last(void)
{
	return &current_scope->error;
}

static int fail_cancelled(void)
{
	return fail("cancelled", "the work was cancelled");
}

static int run_until_unwound(struct scope *scope, int (*work)(void *arg), void *arg)
{
	if (setjmp(scope->unwind))
		return fail("no_memory", "out of memory");
	return work(arg);
}

int scope_run(struct scope *scope, int (*work)(void *arg), void *arg)
{
	struct scope *outer = current_scope;
	int result;

	scope->error.code = NULL;
	scope->error.remedy[0] = '\0';
	scope->cancelled = false;
	scope->out_of_memory = false;
	scope->nr_locks = 0;
	INIT_LIST_HEAD(&scope->cleanups);

	current_scope = scope;
	result = run_until_unwound(scope, work, arg);
	if (scope->cancelled && !scope->out_of_memory)
		result = fail_cancelled();
	while (!list_empty(&scope->cleanups))
		list_del_init(scope->cleanups.next);
	current_scope = outer;
	return result;
}

void out_of_memory(void)
{
	struct scope *scope = current_scope;

	scope->out_of_memory = true;
	/* A cleanup may wait for a thread that needs one of these. */
	while (scope->nr_locks)
		pthread_mutex_unlock(scope->locks[--scope->nr_locks]);
	while (!list_empty(&scope->cleanups)) {
		struct cleanup *cleanup = list_first_entry(&scope->cleanups, struct cleanup, list);

		cleanup_drop(cleanup);
		cleanup->run(cleanup);
	}
	longjmp(scope->unwind, 1);
}

void cleanup_add(struct cleanup *cleanup, void (*run)(struct cleanup *cleanup))
{
	cleanup->run = run;
	list_add(&cleanup->list, &current_scope->cleanups);
}

void cleanup_drop(struct cleanup *cleanup)
{
	list_del_init(&cleanup->list);
}

void scope_lock(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	current_scope->locks[current_scope->nr_locks++] = lock;
}

void scope_unlock(pthread_mutex_t *lock)
{
	current_scope->nr_locks--;
	pthread_mutex_unlock(lock);
}

bool progress(const char *stage, u64 done, u64 total)
{
	struct scope *scope = current_scope;

	if (scope->progress && !scope->cancelled)
		scope->cancelled = scope->progress(scope->progress_ctx, stage, done, total);
	if (scope->cancelled)
		fail_cancelled();
	return !scope->cancelled;
}

void progress_end(void)
{
	if (current_scope->progress)
		current_scope->progress(current_scope->progress_ctx, NULL, 0, 0);
}

bool is_cancelled(void)
{
	return current_scope->cancelled;
}
