// SPDX-License-Identifier: GPL-2.0
/*
 * The stream is cut into jobs of JOB_SIZE bytes. A worker takes the next one
 * when it is free, and has a bounded queue to the reader. So the job to be read
 * is at the front of some queue, and memory does not grow with the trace.
 *
 * The first worker has no thread: the reader does its work instead of waiting.
 * So N threads keep N CPUs busy, and none sleeps as long as reading is cheap.
 */
#include "lib/base/base.h"
#include "lib/base/lock.h"
#include "lib/flow/crew.h"
#include "lib/flow/walk.h"

#define JOB_SIZE	(2 * CHUNK_SIZE)
#define JOBS_MIN	8	/* for each worker, to be worth its thread */
#define WORKERS_MAX	16
#define QUEUE_SIZE	32
#define BATCH_EVENTS	2048

struct slot {
	struct batch batch;
	u64 job;
	bool ends_job;
};

/**
 * struct worker - one who decodes
 * @crew: of which it is one
 * @thread: its thread
 * @walk: its walk, over a cache of its own
 * @job: the job that it took last
 * @busy: that job is not finished
 * @chunk: the start of a chunk that is no later than its next one
 * @drained: signalled when its queue has room again
 * @head: the slots filled; those from @tail to here are the reader's
 * @tail: the slots given back
 * @events: the memory of the slots' batches
 * @queue: the slots
 */
struct worker {
	struct crew *crew;
	pthread_t thread;
	struct walk walk;
	u64 job;
	bool busy;
	u64 chunk;
	pthread_cond_t drained;
	u64 head;
	u64 tail;
	struct flow_event *events;
	struct slot queue[QUEUE_SIZE];
};

/**
 * struct crew - the workers of one flow
 * @stream: the input
 * @options: the flow's
 * @nr_jobs: how many jobs there are
 * @lock: guards @taken, @cancelled, and each worker's @head and @tail
 * @filled: signalled when the reader may go on
 * @taken: how many jobs the workers have taken
 * @cancelled: the reader wants no more
 * @job: the one that is being read
 * @lent: the worker whose oldest slot the reader has, or NULL
 * @nr_workers: how many; all but the first have a thread
 * @workers: the workers
 */
struct crew {
	const struct pt_stream *stream;
	struct flow_options options;
	u64 nr_jobs;
	pthread_mutex_t lock;
	pthread_cond_t filled;
	u64 taken;
	bool cancelled;
	u64 job;
	struct worker *lent;
	unsigned int nr_workers;
	struct worker workers[];
};

static bool has_work(const struct worker *worker)
{
	return worker->busy || worker->crew->taken < worker->crew->nr_jobs;
}

static u64 queued(const struct worker *worker)
{
	return worker->head - worker->tail;
}

/* Decode more of the chunks that start in the worker's job. */
static void decode(struct worker *worker, struct slot *slot)
{
	const struct crew *crew = worker->crew;
	const struct flow_options *options = &crew->options;
	u64 begin = options->begin + worker->job * JOB_SIZE;
	u64 end = min_t(u64, begin + JOB_SIZE, options->end);
	struct walk *walk = &worker->walk;

	if (worker->chunk < begin)
		worker->chunk = chunk_after(crew->stream, begin - 1);
	if (walk->state == WALK_DONE && worker->chunk < end) {
		walk_start(walk, worker->chunk, options->resume || worker->chunk != options->begin);
		worker->chunk = walk->chunk_end;
	}
	slot->batch.nr = walk_run(walk, slot->batch.events, BATCH_EVENTS);
	slot->batch.offset = begin;
	slot->job = worker->job;
	slot->ends_job = walk->state == WALK_DONE && worker->chunk >= end;
}

/* Called with the lock held, which it lets go meanwhile. */
static void fill_slot(struct worker *worker)
{
	struct slot *slot = &worker->queue[worker->head % QUEUE_SIZE];
	struct crew *crew = worker->crew;

	if (!worker->busy)
		worker->job = crew->taken++;
	pthread_mutex_unlock(&crew->lock);
	decode(worker, slot);
	pthread_mutex_lock(&crew->lock);
	worker->busy = !slot->ends_job;
	worker->head++;
}

/* Waking the other side costs as much as a batch, so each lets a queue half fill or drain. */
static void *work(void *arg)
{
	struct worker *worker = arg;
	struct crew *crew = worker->crew;

	pthread_mutex_lock(&crew->lock);
	while (has_work(worker) && !crew->cancelled) {
		if (queued(worker) == QUEUE_SIZE) {
			pthread_cond_wait(&worker->drained, &crew->lock);
			continue;
		}
		fill_slot(worker);
		if (queued(worker) == QUEUE_SIZE / 2 || !worker->busy)
			pthread_cond_signal(&crew->filled);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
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

/* The worker that has the next slot to be read, once one does. */
static struct worker *await_slot(struct crew *crew)
{
	struct worker *own = crew->workers;

	for (;;) {
		for (struct worker *worker = own; worker < own + crew->nr_workers; worker++)
			if (queued(worker) && oldest_slot(worker)->job == crew->job)
				return worker;
		if (has_work(own) && queued(own) < QUEUE_SIZE)
			fill_slot(own);
		else
			pthread_cond_wait(&crew->filled, &crew->lock);
	}
}

static void worker_free(struct worker *worker)
{
	free(worker->events);
	pthread_cond_destroy(&worker->drained);
	block_cache_put(worker->walk.cache);
}

/* False if there is no thread for it. */
static bool add_worker(struct crew *crew, struct block_store *blocks)
{
	struct worker *worker = &crew->workers[crew->nr_workers];

	worker->crew = crew;
	worker->chunk = crew->options.begin;
	walk_init(&worker->walk, block_cache_get(blocks), crew->stream, crew->options.level);
	pthread_cond_init(&worker->drained, NULL);
	worker->events = xmalloc(QUEUE_SIZE * BATCH_EVENTS * sizeof(*worker->events));
	for (int i = 0; i < QUEUE_SIZE; i++)
		worker->queue[i].batch.events = worker->events + i * BATCH_EVENTS;
	if (crew->nr_workers && pthread_create(&worker->thread, NULL, work, worker)) {
		worker_free(worker);
		return false;
	}
	crew->nr_workers++;
	return true;
}

struct crew *crew_start(struct block_store *blocks, const struct pt_stream *stream,
			const struct flow_options *options)
{
	u64 nr_jobs = (options->end - options->begin + JOB_SIZE - 1) / JOB_SIZE;
	unsigned int nr = min_t(u64, nr_jobs / JOBS_MIN, min_t(u64, options->threads, WORKERS_MAX));
	struct crew *crew;

	if (nr < 2)
		return NULL;
	crew = xcalloc(1, sizeof(*crew) + nr * sizeof(*crew->workers));
	crew->stream = stream;
	crew->options = *options;
	crew->nr_jobs = nr_jobs;
	brief_lock_init(&crew->lock);
	pthread_cond_init(&crew->filled, NULL);
	while (crew->nr_workers < nr && add_worker(crew, blocks))
		;
	return crew;
}

bool crew_read(struct crew *crew, struct batch *batch)
{
	pthread_mutex_lock(&crew->lock);
	if (crew->lent)
		return_slot(crew->lent);
	crew->lent = crew->job < crew->nr_jobs ? await_slot(crew) : NULL;
	pthread_mutex_unlock(&crew->lock);
	if (!crew->lent)
		return false;

	crew->job += oldest_slot(crew->lent)->ends_job;
	*batch = oldest_slot(crew->lent)->batch;
	return true;
}

void crew_stop(struct crew *crew, struct flow_totals *totals)
{
	pthread_mutex_lock(&crew->lock);
	crew->cancelled = true;
	pthread_mutex_unlock(&crew->lock);
	for (unsigned int i = 0; i < crew->nr_workers; i++) {
		struct worker *worker = &crew->workers[i];

		pthread_cond_signal(&worker->drained);
		if (i)
			pthread_join(worker->thread, NULL);

		totals->insns += worker->walk.totals.insns;
		totals->calls += worker->walk.totals.calls;
		totals->returns += worker->walk.totals.returns;
		totals->interrupts += worker->walk.totals.interrupts;
		totals->unsure += worker->walk.totals.unsure;
		worker_free(worker);
	}
	pthread_cond_destroy(&crew->filled);
	pthread_mutex_destroy(&crew->lock);
	free(crew);
}
