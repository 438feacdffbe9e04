// SPDX-License-Identifier: GPL-2.0
/* Which code to save: the pages that a decoder asks for, and so nothing else of the memory. */
#include "lib/flow/flow.h"
#include "lib/linux/kernel_text.h"
#include "lib/session/saved.h"

#define AROUND_FAULT	64

struct collector {
	struct input *in;
	struct code_range *ranges;
	size_t nr;
};

static void collect(struct collector *collector, u64 cr3, u64 start, u64 size)
{
	struct code_range range = { .cr3 = cr3, .start = round_down(start, PAGE_BYTES) };

	range.size = round_up(start + size, PAGE_BYTES) - range.start;
	if (size && (!collector->nr ||
		     memcmp(&range, &collector->ranges[collector->nr - 1], sizeof(range))))
		*array_add(collector->ranges, collector->nr) = range;
}

static void collect_kernel(void *ctx, u64 start, u64 size)
{
	collect(ctx, 0, start, size);
}

static size_t watch_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	struct collector *collector = ctx;

	size = code_read(&collector->in->program, cr3, addr, buf, size);
	collect(collector, cr3, addr, size);
	return size;
}

static void decode_stream(struct decoder *decoder, struct input *in, struct input_stream *stream)
{
	struct flow_options options = { .level = FLOW_GAPS, .progress = "saving" };
	struct flow *flow = flow_open(decoder, input_stream_get(in, stream), &options);
	const struct flow_event *events;

	while (flow_read(flow, &events))
		;
	flow_close(flow);
	input_stream_put(in, stream);
}

static void collect_decoded(struct collector *collector)
{
	struct input *in = collector->in;
	const struct failure *shown = in->failure, *failure;
	struct code_source code = in->program.code;
	struct decoder *decoder;

	code.read = watch_read;
	code.ctx = collector;
	decoder = decoder_new(&code, NULL, NULL);
	for_each_failure(failure, in) {
		input_select(in, failure);
		for (size_t i = 0; i < in->nr_streams; i++)
			decode_stream(decoder, in, &in->streams[i]);
	}
	input_select(in, shown);
	decoder_free(decoder);
}

/* The instruction that faulted never ran. Where that was in data, it is no code to save. */
static void collect_fault(struct collector *collector, u64 ip)
{
	const struct input *in = collector->in;
	const struct symbol *symbol = input_symbol(in, 0, ip, 0);

	if (symbol && (symbol->module ||
		       (ip >= in->kernel.text && ip < in->kernel.text_end) ||
		       (ip >= in->kernel.init_text && ip < in->kernel.init_text_end)))
		collect(collector, 0, ip - AROUND_FAULT, 2 * AROUND_FAULT);
}

static void collect_faults(struct input *in, void *collector)
{
	for (size_t i = 0; i < in->failure->nr_freezes; i++)
		collect_fault(collector, in->failure->freezes[i]->ip);
	for (size_t i = 0; i < in->nr_cpus; i++)
		collect_fault(collector, in->cpus[i].freeze_ip);
}

static int by_place(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return compare_u64(a->cr3, b->cr3) ?: compare_u64(a->start, b->start);
}

static size_t merge(struct code_range *ranges, size_t nr)
{
	size_t kept = 0;

	array_sort(ranges, nr, sizeof(*ranges), by_place);
	for (size_t i = 0; i < nr; i++) {
		struct code_range *last = kept ? &ranges[kept - 1] : NULL;

		if (last && last->cr3 == ranges[i].cr3 &&
		    ranges[i].start - last->start <= last->size)
			last->size =
				max(last->size, ranges[i].start - last->start + ranges[i].size);
		else
			ranges[kept++] = ranges[i];
	}
	return kept;
}

size_t code_to_save(struct input *in, bool whole, struct code_range **ranges)
{
	struct collector collector = { .in = in };

	whole = whole && in->program.space.image;
	if (whole)
		kernel_text_ranges(in, collect_kernel, &collector);
	if (!whole || in->program.traces_user)
		collect_decoded(&collector);
	failures_visit(in, collect_faults, &collector);
	if (in->process.death)
		collect_fault(&collector, in->process.death->signal.ip);

	*ranges = collector.ranges;
	return merge(collector.ranges, collector.nr);
}
