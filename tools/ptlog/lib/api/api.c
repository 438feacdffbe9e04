// SPDX-License-Identifier: GPL-2.0
/* The way into the library: scopes, errors, and the life of an iterator. */
#include <stdio.h>

#include "lib/api/api.h"
#include "lib/base/escape.h"

const char *ptlog_version(void)
{
	return LIBPTLOG_VERSION;
}

static void export_error(struct ptlog_error *to, const struct error *error)
{
	snprintf(to->code, sizeof(to->code), "%s", error->code);
	snprintf(to->message, sizeof(to->message), "%s", error->message);
	snprintf(to->remedy, sizeof(to->remedy), "%s", error->remedy);
	/* They quote names from the input. */
	sanitize(to->message);
	sanitize(to->remedy);
}

static int refuse_input(void *unused)
{
	return fail("no_memory", "memory ran out in an earlier call, so close this input");
}

int api_run(struct ptlog_input *input, int (*work)(void *arg), void *arg,
	    struct ptlog_error *error)
{
	struct scope scope;
	int result;

	/* This runs for each item of an iterator, so the large members are not cleared. */
	scope.progress = input->progress;
	scope.progress_ctx = input->progress_ctx;
	result = scope_run(&scope, input->out_of_memory ? refuse_input : work, arg);
	input->out_of_memory |= scope.out_of_memory;
	if (result < 0 && error)
		export_error(error, &scope.error);
	return result;
}

void api_close(int (*work)(void *arg), void *arg)
{
	struct scope scope = { };

	scope_run(&scope, work, arg);
}

/* An iterator that is being opened: @first is copied to the start of @made. */
struct opening {
	struct iterator first;
	struct iterator *made;
};

static int start_iterator(void *arg)
{
	struct opening *opening = arg;

	opening->made = xcalloc(1, opening->first.type->size);
	*opening->made = opening->first;
	return opening->first.type->start(opening->made);
}

void *iterator_open(struct ptlog_input *input, const struct iterator_type *type, size_t index,
		    struct ptlog_error *error)
{
	struct opening opening = { .first = { .input = input, .type = type, .index = index } };

	if (!api_run(input, start_iterator, &opening, error))
		return opening.made;
	iterator_close(opening.made);
	return NULL;
}

const struct pt_stream *iterator_get_stream(struct iterator *iterator)
{
	struct input *in = iterator->input->in;
	const struct pt_stream *pt;

	if (iterator->index >= in->nr_streams) {
		fail_usage("there is no stream %zu; the input has %zu", iterator->index,
			   in->nr_streams);
		return NULL;
	}
	pt = input_stream_get(in, &in->streams[iterator->index]);
	iterator->stream = &in->streams[iterator->index];
	return pt;
}

static int refuse_iterator(void *unused)
{
	return fail("cancelled", "an earlier call was cancelled, so close this iterator");
}

int iterator_next(struct iterator *iterator, struct ptlog_error *error)
{
	int result = api_run(iterator->input,
			     iterator->failed ? refuse_iterator : iterator->type->next, iterator,
			     error);

	iterator->failed = result < 0;
	return result;
}

static int stop_iterator(void *arg)
{
	struct iterator *iterator = arg;

	if (iterator->type->stop)
		iterator->type->stop(iterator);
	if (iterator->stream)
		input_stream_put(iterator->input->in, iterator->stream);
	free(iterator);
	return 0;
}

void iterator_close(struct iterator *iterator)
{
	if (iterator)
		api_close(stop_iterator, iterator);
}
