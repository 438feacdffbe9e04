// SPDX-License-Identifier: GPL-2.0
/*
 * A worker takes the next job when it is free. So the result that is to be read
 * next is always at the front of some worker's queue, or is being made.
 */
#include "lib/base/base.h"
#include "lib/base/pipeline.h"
#include "lib/base/thread.h"

#define QUEUE_SIZE	32

struct slot {
	u64 job;
	bool ends_job;
};

/**
 * struct worker - one that runs jobs
 * @pipeline: its owner
 * @thread: its thread, unless it is the first
 * @job: the job that it took last
 * @busy: that job is not finished
 * @drained: signalled when its queue has room again
 * @head: how many slots it has filled; those from @tail on are the reader's
 * @tail: how many the reader has given back
 * @results: the memory for the result in each slot
 * @queue: the slots
 */
struct worker {
	struct pipeline *pipeline;
	pthread_t thread;
	u64 job;
	bool busy;
	pthread_cond_t drained;
	u64 head;
	u64 tail;
	void *results;
	struct slot queue[QUEUE_SIZE];
};

/**
 * struct pipeline - the workers, and their reader's place
 * @produce: does the work
 * @ctx: its first argument
 * @result_size: in bytes
 * @nr_jobs: how many jobs there are
 * @lock: guards @taken, @stopping, @out_of_memory, and each worker's @head and @tail
 * @filled: signalled when the reader may go on
 * @taken: how many jobs the workers have taken
 * @stopping: the reader wants no more
 * @out_of_memory: a worker's thread has run out of it
 * @job: the one that is being read
 * @lent: the worker whose oldest result the reader has, or NULL
 * @cleanup: ends the threads if the reader runs out of memory, since @ctx may go with it
 * @nr_threads: how many are running; they are those of the workers after the first
 * @nr_workers: how many workers there are, with or without a thread
 * @workers: the workers
 */
struct pipeline {
	produce_fn *produce;
	void *ctx;
	size_t result_size;
	u64 nr_jobs;
	pthread_mutex_t lock;
	pthread_cond_t filled;
	u64 taken;
	bool stopping;
	bool out_of_memory;
	u64 job;
	struct worker *lent;
	struct cleanup cleanup;
	unsigned int nr_threads;
	unsigned int nr_workers;
	struct worker workers[];
};

static bool has_work(const struct worker *worker)
{
	return worker->busy || worker->pipeline->taken < worker->pipeline->nr_jobs;
}

static u64 queued(const struct worker *worker)
{
	return worker->head - worker->tail;
}

static void *result_at(const struct worker *worker, u64 position)
{
	return worker->results + position % QUEUE_SIZE * worker->pipeline->result_size;
}

/* Called with the lock held, which it lets go while it works. */
static void fill_slot(struct worker *worker)
{
	struct slot *slot = &worker->queue[worker->head % QUEUE_SIZE];
	struct pipeline *pipeline = worker->pipeline;

	if (!worker->busy)
		worker->job = pipeline->taken++;
	pthread_mutex_unlock(&pipeline->lock);
	slot->job = worker->job;
	slot->ends_job = pipeline->produce(pipeline->ctx, worker - pipeline->workers, worker->job,
					   result_at(worker, worker->head));
	pthread_mutex_lock(&pipeline->lock);
	worker->busy = !slot->ends_job;
	worker->head++;
}

/* Waking the other side is dear, so each side lets a queue half fill or drain first. */
static int work(void *arg)
{
	struct worker *worker = arg;
	struct pipeline *pipeline = worker->pipeline;

	pthread_mutex_lock(&pipeline->lock);
	while (has_work(worker) && !pipeline->stopping) {
		if (queued(worker) == QUEUE_SIZE) {
			pthread_cond_wait(&worker->drained, &pipeline->lock);
			continue;
		}
		fill_slot(worker);
		if (queued(worker) == QUEUE_SIZE / 2 || !worker->busy)
			pthread_cond_signal(&pipeline->filled);
	}
	pthread_mutex_unlock(&pipeline->lock);
	return 0;
}

static void *run_thread(void *arg)
{
	struct pipeline *pipeline = ((struct worker *)arg)->pipeline;
	struct scope scope = { };

	if (scope_run(&scope, work, arg)) {
		pthread_mutex_lock(&pipeline->lock);
		pipeline->out_of_memory = true;
		pthread_cond_signal(&pipeline->filled);
		pthread_mutex_unlock(&pipeline->lock);
	}
	return NULL;
}

static void end_threads(struct cleanup *cleanup)
{
	struct pipeline *pipeline = container_of(cleanup, struct pipeline, cleanup);

	pthread_mutex_lock(&pipeline->lock);
	pipeline->stopping = true;
	pthread_mutex_unlock(&pipeline->lock);
	for (; pipeline->nr_threads; pipeline->nr_threads--) {
		struct worker *worker = &pipeline->workers[pipeline->nr_threads];

		pthread_cond_signal(&worker->drained);
		pthread_join(worker->thread, NULL);
	}
}

struct pipeline *pipeline_start(u64 nr_jobs, unsigned int workers, size_t result_size,
				produce_fn *produce, void *ctx)
{
	unsigned int nr = workers ?: 1;
	struct pipeline *pipeline = xcalloc(1, sizeof(*pipeline) + nr * sizeof(*pipeline->workers));
	struct worker *first = pipeline->workers;

	pipeline->produce = produce;
	pipeline->ctx = ctx;
	pipeline->result_size = result_size;
	pipeline->nr_jobs = nr_jobs;
	pipeline->nr_workers = nr;
	adaptive_mutex_init(&pipeline->lock);
	pthread_cond_init(&pipeline->filled, NULL);
	for (struct worker *worker = first; worker < first + nr; worker++) {
		worker->pipeline = pipeline;
		worker->results = xrealloc(NULL, QUEUE_SIZE, result_size);
		pthread_cond_init(&worker->drained, NULL);
	}
	cleanup_add(&pipeline->cleanup, end_threads);
	/* A worker that gets no thread takes no job, and the others do its share. */
	for (struct worker *worker = first + 1;
	     worker < first + nr && thread_start(&worker->thread, run_thread, worker); worker++)
		pipeline->nr_threads++;
	return pipeline;
}

static void return_slot(struct worker *worker)
{
	worker->tail++;
	if (queued(worker) == QUEUE_SIZE / 2)
		pthread_cond_signal(&worker->drained);
}

static const struct slot *oldest_slot(const struct worker *worker)
{
	return &worker->queue[worker->tail % QUEUE_SIZE];
}

/* The worker that has the next result, once one does. NULL if memory has run out. */
static struct worker *await_slot(struct pipeline *pipeline)
{
	struct worker *own = pipeline->workers;

	while (!pipeline->out_of_memory) {
		for (struct worker *worker = own; worker < own + pipeline->nr_workers; worker++)
			if (queued(worker) && oldest_slot(worker)->job == pipeline->job)
				return worker;
		if (has_work(own) && queued(own) < QUEUE_SIZE)
			fill_slot(own);
		else
			pthread_cond_wait(&pipeline->filled, &pipeline->lock);
	}
	return NULL;
}

void *pipeline_next(struct pipeline *pipeline)
{
	if (pipeline->job == pipeline->nr_jobs)
		return NULL;

	pthread_mutex_lock(&pipeline->lock);
	if (pipeline->lent)
		return_slot(pipeline->lent);
	pipeline->lent = await_slot(pipeline);
	pthread_mutex_unlock(&pipeline->lock);
	if (!pipeline->lent)
		out_of_memory();

	pipeline->job += oldest_slot(pipeline->lent)->ends_job;
	return result_at(pipeline->lent, pipeline->lent->tail);
}

void pipeline_stop(struct pipeline *pipeline)
{
	cleanup_drop(&pipeline->cleanup);
	end_threads(&pipeline->cleanup);
	for (unsigned int i = 0; i < pipeline->nr_workers; i++) {
		free(pipeline->workers[i].results);
		pthread_cond_destroy(&pipeline->workers[i].drained);
	}
	pthread_cond_destroy(&pipeline->filled);
	pthread_mutex_destroy(&pipeline->lock);
	free(pipeline);
}
