// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/flow/parallel.h"
#include "lib/flow/walk.h"

#define FLOW_EVENTS	320

/**
 * struct decoder - what the flows through one body of code share
 * @history: the code and all its changes
 * @blocks: the blocks that have been decoded from it
 * @cache: the cache for the flows that have none of their own
 */
struct decoder {
	struct history history;
	struct block_store blocks;
	struct block_cache *cache;
};

/**
 * struct flow - a reader of a range of chunks
 * @options: a copy of the options, with @begin and @end within the stream
 * @parallel: the threads that decode, or NULL
 * @walk: decodes if there are no threads, and holds the totals in either case
 * @counter: the packets that @walk has counted, for @options.packets
 * @chunk: the offset of the next chunk for @walk
 * @batch: the events that are decoded, but not yet given to the reader
 * @gap: a gap that reached the end of a chunk, and may go on in the next
 * @has_gap: @gap holds such a gap
 * @events: the array that @walk writes to
 */
struct flow {
	struct flow_options options;
	struct parallel *parallel;
	struct walk walk;
	struct packet_counter counter;
	u64 chunk;
	struct batch batch;
	struct flow_event gap;
	bool has_gap;
	struct flow_event events[FLOW_EVENTS];
};

struct decoder *decoder_new(const struct code_source *code, leaves_fn *leaves, void *ctx)
{
	struct decoder *decoder = xmemalign(__alignof__(*decoder), sizeof(*decoder));

	history_init(&decoder->history, code, leaves, ctx);
	block_store_init(&decoder->blocks, &decoder->history);
	decoder->cache = block_cache_get(&decoder->blocks);
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	block_cache_put(decoder->cache);
	block_store_free(&decoder->blocks);
	history_free(&decoder->history);
	free(decoder);
}

static size_t read_version(struct decoder *decoder, u64 cr3, u32 version, u64 addr, u8 *buf,
			   size_t size)
{
	struct code_window code;
	size_t done = 0;

	do {
		size_t part;

		history_read(&decoder->history, cr3, addr + done, version, &code);
		part = min(code.size, size - done);
		memcpy(buf + done, code.bytes, part);
		done += part;
	} while (done < size && code.size == CODE_WINDOW);
	return done;
}

size_t decoder_read(struct decoder *decoder, const struct flow_event *event, u64 addr,
		    void *buf, size_t size)
{
	return read_version(decoder, event->run.cr3, event->run.version, addr, buf, size);
}

size_t decoder_read_at(struct decoder *decoder, u64 tsc, u64 addr, void *buf, size_t size)
{
	return read_version(decoder, 0, history_newest(&decoder->history, tsc ?: UINT64_MAX), addr,
			    buf, size);
}

struct flow *flow_open(struct decoder *decoder, const struct pt_stream *stream,
		       const struct flow_options *options)
{
	struct flow *flow = xcalloc(1, sizeof(*flow));
	struct block_cache *cache;

	flow->options = *options;
	if (!options->end || options->end > stream->size)
		flow->options.end = stream->size;
	flow->options.begin = min(options->begin, flow->options.end);
	flow->chunk = flow->options.begin;
	flow->batch.offset = UINT64_MAX;
	cache = options->own_cache ? block_cache_get(&decoder->blocks) : decoder->cache;
	walk_init(&flow->walk, cache, stream, options->level,
		  options->packets ? &flow->counter : NULL);
	flow->parallel = parallel_start(&decoder->blocks, stream, &flow->options);
	if (flow->parallel)
		flow->chunk = flow->options.end;
	return flow;
}

static void stop_threads(struct flow *flow)
{
	if (flow->parallel)
		parallel_stop(flow->parallel, &flow->walk.output.totals);
	flow->parallel = NULL;
}

static bool walk_batch(struct flow *flow)
{
	struct walk *walk = &flow->walk;

	if (walk->state == WALK_DONE) {
		if (flow->chunk >= flow->options.end)
			return false;
		walk_start(walk, flow->chunk,
			   flow->options.resume || flow->chunk != flow->options.begin);
		flow->batch.offset = flow->chunk;
		flow->chunk = walk->cursor.end;
	}
	flow->batch.events = flow->events;
	flow->batch.nr = walk_run(walk, flow->events, FLOW_EVENTS);
	return true;
}

/* Returns false at the end, which comes early if the work is cancelled. */
static bool read_batch(struct flow *flow)
{
	const struct flow_options *options = &flow->options;
	u64 offset = flow->batch.offset;

	if (is_cancelled() ||
	    !(flow->parallel ? parallel_read(flow->parallel, &flow->batch) : walk_batch(flow)))
		return false;
	if (options->progress && flow->batch.offset != offset)
		progress(options->progress, flow->batch.offset - options->begin,
			 options->end - options->begin);
	return true;
}

/* Make @flow->batch hold events. Returns false at the end. */
static bool refill(struct flow *flow)
{
	while (!flow->batch.nr) {
		if (!read_batch(flow)) {
			stop_threads(flow);
			if (flow->options.packets)
				counter_collect(&flow->counter, flow->options.packets);
			if (flow->options.progress)
				progress_end();
			return false;
		}
	}
	return true;
}

/* If @next is the rest of @gap, extend it to cover @gap too, and return true. */
static bool join_gaps(const struct flow_event *gap, struct flow_event *next)
{
	if (next->kind != FLOW_GAP || next->gap.cause != gap->gap.cause || next->insns)
		return false;
	next->from = gap->from;
	next->tsc = gap->tsc;
	next->insns = gap->insns;
	next->gap.bytes += next->gap.offset - gap->gap.offset;
	next->gap.offset = gap->gap.offset;
	return true;
}

size_t flow_read(struct flow *flow, const struct flow_event **events)
{
	struct batch *batch = &flow->batch;
	size_t nr = 0;

	while (!nr) {
		bool more = refill(flow);

		if (flow->has_gap) {
			flow->has_gap = false;
			if (!more || !join_gaps(&flow->gap, batch->events)) {
				if (more)
					flow->gap.flags &= ~FLOW_UNCLOSED;
				*events = &flow->gap;
				return 1;
			}
		}
		if (!more)
			return 0;
		nr = batch->nr;
		batch->nr = 0;
		flow->has_gap = batch->events[nr - 1].flags & FLOW_UNCLOSED;
		if (flow->has_gap)
			flow->gap = batch->events[--nr];
	}
	*events = batch->events;
	return nr;
}

u64 flow_offset(const struct flow *flow)
{
	return flow->batch.offset == UINT64_MAX ? flow->options.begin : flow->batch.offset;
}

const struct flow_totals *flow_totals(const struct flow *flow)
{
	return &flow->walk.output.totals;
}

void flow_close(struct flow *flow)
{
	if (!flow)
		return;
	stop_threads(flow);
	if (flow->options.progress)
		progress_end();
	if (flow->options.own_cache)
		block_cache_put(flow->walk.cache);
	free(flow);
}
