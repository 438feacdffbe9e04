/* SPDX-License-Identifier: GPL-2.0 */
/* What the functions of <libptlog.h> share. */
#ifndef PTLOG_API_API_H
#define PTLOG_API_API_H

#include "include/libptlog.h"
#include "lib/calls/timeline.h"

/**
 * struct ptlog_input - the handle of an input
 * @in: the input
 * @progress: the caller's callback, or NULL
 * @progress_ctx: its first argument
 * @out_of_memory: a call was abandoned half done, so nothing but closing is safe
 * @cpus_chosen: &ptlog_options.cpus, or NULL
 * @functions: names for addresses
 * @decoder: for the iterators over one stream; NULL until one needs it
 * @info: for ptlog_info()
 * @cpus: for ptlog_cpu_at()
 * @nr_cpus: the number of elements in @cpus
 * @streams: for ptlog_stream_at(); one for each of @in's
 * @failures: for ptlog_failure_at()
 * @nr_failures: the number of elements in @failures
 */
struct ptlog_input {
	struct input *in;
	progress_fn *progress;
	void *progress_ctx;
	bool out_of_memory;
	const char *cpus_chosen;
	struct functions *functions;
	struct decoder *decoder;
	struct ptlog_info info;
	struct ptlog_cpu_info *cpus;
	size_t nr_cpus;
	struct ptlog_stream *streams;
	struct ptlog_failure *failures;
	size_t nr_failures;
};

/* Run @work in a scope, and return its result. If that is negative, @error says why. */
int api_run(struct ptlog_input *input, int (*work)(void *arg), void *arg,
	    struct ptlog_error *error);
/* Run @work, which frees something and allocates nothing, whatever has failed before. */
void api_close(int (*work)(void *arg), void *arg);

/**
 * struct iterator - what each iterator begins with
 * @input: its input
 * @type: its kind
 * @index: of its stream, if it has one
 * @stream: that stream, once its bytes are held
 * @failed: it has failed, so its place is lost
 */
struct iterator {
	struct ptlog_input *input;
	const struct iterator_type *type;
	size_t index;
	struct input_stream *stream;
	bool failed;
};

/**
 * struct iterator_type - a kind of iterator. Each function gets the whole iterator.
 * @size: of the whole iterator, which starts as zeros
 * @start: returns 0, or -1 after fail()
 * @next: returns 1 if it has made another item, or 0
 * @stop: frees what @start has made, even if that did not finish; may be NULL
 */
struct iterator_type {
	size_t size;
	int (*start)(void *iterator);
	int (*next)(void *iterator);
	void (*stop)(void *iterator);
};

void *iterator_open(struct ptlog_input *input, const struct iterator_type *type, size_t index,
		    struct ptlog_error *error);
int iterator_next(struct iterator *iterator, struct ptlog_error *error);
void iterator_close(struct iterator *iterator);
/* For @start: the bytes of the iterator's stream, which stay until it is closed; or NULL. */
const struct pt_stream *iterator_get_stream(struct iterator *iterator);

/* From the library's own structures to those of the header. @fn and @who may be NULL. */
struct ptlog_location api_location(const struct function *fn, u64 addr);
struct ptlog_thread api_thread(const struct ptlog_task *who);
struct ptlog_call api_call(struct timeline *timeline, const struct call *call);

#endif
