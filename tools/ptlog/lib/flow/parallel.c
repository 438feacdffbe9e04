// SPDX-License-Identifier: GPL-2.0
/* The stream is cut into jobs of JOB_SIZE bytes. A job decodes the chunks that start in it. */
#include "lib/base/pipeline.h"
#include "lib/flow/parallel.h"
#include "lib/flow/walk.h"

#define JOB_SIZE	(2 * CHUNK_SIZE)
#define JOBS_MIN	8	/* a thread is worth starting only for so many jobs */
#define WORKERS_MAX	16
#define BATCH_EVENTS	2048

struct result {
	struct batch batch;
	struct flow_event events[BATCH_EVENTS];
};

/**
 * struct worker - what one thread decodes with
 * @walk: the thread's walk, which has a cache of its own
 * @counter: the packets that @walk has counted
 * @chunk: the offset of the chunk after the last one that the thread has started
 */
struct worker {
	struct walk walk;
	struct packet_counter counter;
	u64 chunk;
} __aligned(CACHE_LINE);

/**
 * struct parallel - the workers of one flow
 * @stream: the stream that they decode
 * @options: a copy of the flow's options
 * @pipeline: hands the jobs to the workers, and returns their results in order
 * @nr_workers: the number of workers
 * @workers: the state of each
 */
struct parallel {
	const struct pt_stream *stream;
	struct flow_options options;
	struct pipeline *pipeline;
	unsigned int nr_workers;
	struct worker workers[];
};

/* Decode the next batch of @job into @to. Returns whether the job is finished. */
static bool decode(void *ctx, unsigned int index, u64 job, void *to)
{
	struct parallel *parallel = ctx;
	const struct flow_options *options = &parallel->options;
	u64 begin = options->begin + job * JOB_SIZE;
	u64 end = min_t(u64, begin + JOB_SIZE, options->end);
	struct worker *worker = &parallel->workers[index];
	struct walk *walk = &worker->walk;
	struct result *result = to;

	if (worker->chunk < begin)
		worker->chunk = chunk_after(parallel->stream, begin - 1);
	if (walk->state == WALK_DONE && worker->chunk < end) {
		walk_start(walk, worker->chunk, options->resume || worker->chunk != options->begin);
		worker->chunk = walk->cursor.end;
	}
	result->batch.events = result->events;
	result->batch.nr = walk_run(walk, result->events, BATCH_EVENTS);
	result->batch.offset = begin;
	return walk->state == WALK_DONE && worker->chunk >= end;
}

struct parallel *parallel_start(struct block_store *blocks, const struct pt_stream *stream,
				const struct flow_options *options)
{
	u64 nr_jobs = (options->end - options->begin + JOB_SIZE - 1) / JOB_SIZE;
	unsigned int nr = min_t(u64, nr_jobs / JOBS_MIN, min_t(u64, options->threads, WORKERS_MAX));
	struct parallel *parallel;

	if (nr < 2)
		return NULL;
	parallel = xmemalign(CACHE_LINE, sizeof(*parallel) + nr * sizeof(*parallel->workers));
	*parallel = (struct parallel){ .stream = stream, .options = *options, .nr_workers = nr };
	for (struct worker *worker = parallel->workers; worker < parallel->workers + nr; worker++) {
		*worker = (struct worker){ .chunk = options->begin };
		walk_init(&worker->walk, block_cache_get(blocks), stream, options->level,
			  options->packets ? &worker->counter : NULL);
	}
	parallel->pipeline = pipeline_start(nr_jobs, nr, sizeof(struct result), decode, parallel);
	return parallel;
}

bool parallel_read(struct parallel *parallel, struct batch *batch)
{
	const struct result *result = pipeline_next(parallel->pipeline);

	if (result)
		*batch = result->batch;
	return result;
}

void parallel_stop(struct parallel *parallel, struct flow_totals *totals)
{
	pipeline_stop(parallel->pipeline);
	for (unsigned int i = 0; i < parallel->nr_workers; i++) {
		struct walk *walk = &parallel->workers[i].walk;

		totals->insns += walk->output.totals.insns;
		totals->calls += walk->output.totals.calls;
		totals->returns += walk->output.totals.returns;
		totals->interrupts += walk->output.totals.interrupts;
		totals->unsure += walk->output.totals.unsure;
		if (walk->counter)
			counter_collect(walk->counter, parallel->options.packets);
		block_cache_put(walk->cache);
	}
	free(parallel);
}
