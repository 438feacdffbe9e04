// SPDX-License-Identifier: GPL-2.0
/*
 * The stream is dealt out in jobs of JOB_SIZE bytes, in turn. Each worker has
 * a bounded queue to the reader, who visits them in the same turn. So order
 * needs no sorting, and memory does not grow with the trace.
 */
#include "decode/crew.h"
#include "decode/walk.h"
#include "util/util.h"

#define JOB_SIZE	(2 * CHUNK_SIZE)
#define JOBS_MIN	8	/* for each worker, to be worth its thread */
#define WORKERS_MAX	16
#define QUEUE_SIZE	32
#define BATCH_EVENTS	2048

struct slot {
	struct batch batch;
	bool ends_job;
};

/**
 * struct worker - one thread
 * @crew: of which it is one
 * @thread: the thread
 * @walk: its walk, over a cache of its own
 * @lock: guards @head, @tail and @cancelled
 * @changed: signalled when the other side may go on
 * @head: the slots filled; those from @tail to here are the reader's
 * @tail: the slots given back
 * @cancelled: the reader wants no more
 * @queue: the slots
 */
struct worker {
	struct crew *crew;
	pthread_t thread;
	struct walk walk;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	u64 head;
	u64 tail;
	bool cancelled;
	struct slot queue[QUEUE_SIZE];
};

/**
 * struct crew - the workers of one flow
 * @stream: the input
 * @options: the flow's
 * @nr_jobs: how many jobs there are
 * @job: the one that is being read
 * @lent: the worker whose oldest slot the reader has, or NULL
 * @nr_workers: how many
 * @nr_running: how many of their threads were started
 * @workers: worker N does the jobs whose number is N modulo @nr_workers
 */
struct crew {
	const struct pt_stream *stream;
	struct flow_options options;
	u64 nr_jobs;
	u64 job;
	struct worker *lent;
	unsigned int nr_workers;
	unsigned int nr_running;
	struct worker workers[];
};

/* A slot to fill, or NULL if the work is cancelled. */
static struct slot *claim_slot(struct worker *worker)
{
	struct slot *slot;

	pthread_mutex_lock(&worker->lock);
	while (worker->head - worker->tail == QUEUE_SIZE && !worker->cancelled)
		pthread_cond_wait(&worker->changed, &worker->lock);
	slot = worker->cancelled ? NULL : &worker->queue[worker->head % QUEUE_SIZE];
	pthread_mutex_unlock(&worker->lock);
	return slot;
}

/* Waking the other side costs as much as a batch, so each lets the queue half fill or drain. */
static void publish_slot(struct worker *worker, bool final)
{
	pthread_mutex_lock(&worker->lock);
	if (++worker->head - worker->tail == QUEUE_SIZE / 2 || final)
		pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

static void return_slot(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	if (worker->head - ++worker->tail == QUEUE_SIZE / 2)
		pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

static const struct slot *await_slot(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	while (worker->head == worker->tail)
		pthread_cond_wait(&worker->changed, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
	return &worker->queue[worker->tail % QUEUE_SIZE];
}

/* Decode the chunks that start in @job. @chunk is the start of one that is no later. */
static bool do_job(struct worker *worker, u64 job, u64 *chunk)
{
	const struct crew *crew = worker->crew;
	const struct flow_options *options = &crew->options;
	u64 begin = options->begin + job * JOB_SIZE;
	u64 end = min_t(u64, begin + JOB_SIZE, options->end);
	struct walk *walk = &worker->walk;
	bool ends_job;

	if (*chunk < begin)
		*chunk = chunk_after(crew->stream, begin - 1);
	do {
		struct slot *slot = claim_slot(worker);

		if (!slot)
			return false;
		if (walk->state == WALK_DONE && *chunk < end) {
			walk_start(walk, *chunk, options->resume || *chunk != options->begin);
			*chunk = walk->chunk_end;
		}
		slot->batch.nr = walk_run(walk, slot->batch.events, BATCH_EVENTS);
		slot->batch.offset = begin;
		ends_job = walk->state == WALK_DONE && *chunk >= end;
		slot->ends_job = ends_job;
		publish_slot(worker, ends_job && job + crew->nr_workers >= crew->nr_jobs);
	} while (!ends_job);
	return true;
}

static void *work(void *arg)
{
	struct worker *worker = arg;
	struct crew *crew = worker->crew;
	u64 chunk = crew->options.begin;

	for (u64 job = worker - crew->workers; job < crew->nr_jobs; job += crew->nr_workers)
		if (!do_job(worker, job, &chunk))
			break;
	return NULL;
}

static void worker_init(struct worker *worker, struct crew *crew, struct block_store *blocks)
{
	worker->crew = crew;
	walk_init(&worker->walk, block_cache_get(blocks), crew->stream, crew->options.level);
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->changed, NULL);
	for (int i = 0; i < QUEUE_SIZE; i++)
		worker->queue[i].batch.events = xmalloc(BATCH_EVENTS * sizeof(struct flow_event));
}

static void worker_free(struct worker *worker)
{
	for (int i = 0; i < QUEUE_SIZE; i++)
		free(worker->queue[i].batch.events);
	pthread_cond_destroy(&worker->changed);
	pthread_mutex_destroy(&worker->lock);
	block_cache_put(worker->walk.cache);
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
	crew->nr_workers = nr;
	for (unsigned int i = 0; i < nr; i++)
		worker_init(&crew->workers[i], crew, blocks);

	for (; crew->nr_running < nr; crew->nr_running++) {
		struct worker *worker = &crew->workers[crew->nr_running];

		if (pthread_create(&worker->thread, NULL, work, worker)) {
			crew_stop(crew, &(struct flow_totals){});
			return NULL;
		}
	}
	return crew;
}

bool crew_read(struct crew *crew, struct batch *batch)
{
	const struct slot *slot;

	if (crew->lent)
		return_slot(crew->lent);
	crew->lent = NULL;
	if (crew->job == crew->nr_jobs)
		return false;

	crew->lent = &crew->workers[crew->job % crew->nr_workers];
	slot = await_slot(crew->lent);
	crew->job += slot->ends_job;
	*batch = slot->batch;
	return true;
}

void crew_stop(struct crew *crew, struct flow_totals *totals)
{
	for (unsigned int i = 0; i < crew->nr_workers; i++) {
		struct worker *worker = &crew->workers[i];

		pthread_mutex_lock(&worker->lock);
		worker->cancelled = true;
		pthread_cond_signal(&worker->changed);
		pthread_mutex_unlock(&worker->lock);
		if (i < crew->nr_running)
			pthread_join(worker->thread, NULL);

		totals->insns += worker->walk.totals.insns;
		totals->calls += worker->walk.totals.calls;
		totals->returns += worker->walk.totals.returns;
		totals->interrupts += worker->walk.totals.interrupts;
		totals->unsure += worker->walk.totals.unsure;
		worker_free(worker);
	}
	free(crew);
}
