/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs numbered jobs on several threads, and hands their results to one reader in
 * the order of the jobs. A job may have any number of results. Each worker has a
 * bounded queue of them, so memory does not grow with the work.
 *
 * The first worker has no thread: the reader does its work instead of waiting.
 * So N workers keep N CPUs busy, and none sleeps as long as reading is cheap.
 */
#ifndef PTLOG_BASE_PIPELINE_H
#define PTLOG_BASE_PIPELINE_H

#include <linux/types.h>

/*
 * Write the next result of @job to @result, and return whether it is the last.
 * One worker does all of a job, and takes its jobs in rising order.
 */
typedef bool produce_fn(void *ctx, unsigned int worker, u64 job, void *result);

/* Workers are numbered below @workers, or 1 if that is 0. A result has @result_size bytes. */
struct pipeline *pipeline_start(u64 nr_jobs, unsigned int workers, size_t result_size,
				produce_fn *produce, void *ctx);
/* The next result, which is the caller's until the next call; NULL after the last. */
void *pipeline_next(struct pipeline *pipeline);
/* End the threads, whether or not the jobs are done, and free @pipeline. */
void pipeline_stop(struct pipeline *pipeline);

#endif
