// SPDX-License-Identifier: GPL-2.0
/* The iterator over calls. */
#include "lib/api/api.h"
#include "lib/calls/label.h"

struct ptlog_thread api_thread(const struct ptlog_task *who)
{
	struct ptlog_thread thread = { .known = who };

	if (who) {
		thread.pid = who->pid;
		thread.tgid = who->tgid;
		memcpy(thread.comm, who->comm, sizeof(thread.comm));
	}
	return thread;
}

struct ptlog_call api_call(struct timeline *timeline, const struct call *call)
{
	static const u8 kinds[NR_CALL_KINDS] = {
		[CALL_NEAR]		= PTLOG_CALL_NEAR,
		[CALL_TAIL]		= PTLOG_CALL_TAIL,
		[CALL_INTERRUPT]	= PTLOG_CALL_INTERRUPT,
		[CALL_SYSCALL]		= PTLOG_CALL_SYSCALL,
		[CALL_STRAY]		= PTLOG_CALL_STRAY,
		[CALL_RUNNING]		= PTLOG_CALL_RUNNING,
		[CALL_OUTER]		= PTLOG_CALL_OUTER,
		[CALL_LEAVE]		= PTLOG_CALL_LEAVE,
		[CALL_SWITCH]		= PTLOG_CALL_SWITCH,
		[CALL_GAP]		= PTLOG_CALL_GAP,
	};

	return (struct ptlog_call){
		.kind = kinds[call->kind],
		.gap = call->kind == CALL_GAP ? gap_cause_name(call->gap.cause) : NULL,
		.tsc = call->tsc,
		.cpu = call->cpu,
		.depth = call->depth,
		.thread = api_thread(call->who),
		.from = api_location(call_source(timeline, call), call->from),
		.to = api_location(call->fn, call->to),
		.indirect = call->flags & CALL_F_INDIRECT,
		.unsure = call->flags & CALL_F_UNSURE,
	};
}

/**
 * struct ptlog_calls - a pass over all streams
 * @iterator: its head
 * @timeline: makes the calls, some at a time
 * @queue: those of its latest step
 * @nr_queued: the number of elements in @queue
 * @nr_taken: how many of them have been handed out
 * @item: the latest of those
 */
struct ptlog_calls {
	struct iterator iterator;
	struct timeline *timeline;
	struct call *queue;
	size_t nr_queued;
	size_t nr_taken;
	struct ptlog_call item;
};

static void enqueue(void *arg, const struct call *call)
{
	struct ptlog_calls *calls = arg;

	*array_add(calls->queue, calls->nr_queued) = *call;
}

static int start_calls(void *arg)
{
	struct ptlog_calls *calls = arg;

	calls->timeline = timeline_new(calls->iterator.input->in);
	timeline_start(calls->timeline, &(struct timeline_options){
		.visit = enqueue,
		.ctx = calls,
		.progress = "decoding",
	});
	return 0;
}

static int next_call(void *arg)
{
	struct ptlog_calls *calls = arg;

	while (calls->nr_taken == calls->nr_queued) {
		calls->nr_taken = 0;
		calls->nr_queued = 0;
		if (!timeline_advance(calls->timeline))
			return 0;
	}
	calls->item = api_call(calls->timeline, &calls->queue[calls->nr_taken++]);
	return 1;
}

static void stop_calls(void *arg)
{
	struct ptlog_calls *calls = arg;

	if (calls->timeline)
		timeline_free(calls->timeline);
	free(calls->queue);
}

static const struct iterator_type calls_type = {
	.size = sizeof(struct ptlog_calls),
	.start = start_calls,
	.next = next_call,
	.stop = stop_calls,
};

struct ptlog_calls *ptlog_calls_open(struct ptlog_input *input, struct ptlog_error *error)
{
	return iterator_open(input, &calls_type, 0, error);
}

int ptlog_calls_next(struct ptlog_calls *calls, const struct ptlog_call **call,
		     struct ptlog_error *error)
{
	*call = &calls->item;
	return iterator_next(&calls->iterator, error);
}

void ptlog_calls_close(struct ptlog_calls *calls)
{
	iterator_close((struct iterator *)calls);
}
