// SPDX-License-Identifier: GPL-2.0
#include "cli/listing/blocks.h"
#include "cli/listing/describe.h"
#include "lib/base/thread.h"
#include "lib/flow/flow.h"

#define FIRST_SIZE	4096

/* Instructions that ran in a row, from @start up to @end. @tsc is of the first time. */
struct tally {
	u64 start;
	u64 end;
	u64 cr3;
	u64 insns;
	u64 count;
	u64 tsc;
};

/* A hash table, at most half full; a free place has no count. */
struct tallies {
	struct tally *at;
	size_t size;
	size_t nr;
};

static int compare(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_u64(a->end, b->end) ?:
	       compare_u64(a->insns, b->insns) ?: compare_u64(a->cr3, b->cr3);
}

static struct tally *place_of(const struct tallies *table, const struct tally *block)
{
	size_t i = (block->start * 31 + block->end) * 0x9e3779b97f4a7c15 >> 32;

	while (table->at[i &= table->size - 1].count && compare(&table->at[i], block))
		i++;
	return &table->at[i];
}

static void grow(struct tallies *table)
{
	struct tallies old = *table;

	table->size = old.size ? 2 * old.size : FIRST_SIZE;
	table->at = xcalloc(table->size, sizeof(*table->at));
	for (size_t i = 0; i < old.size; i++)
		if (old.at[i].count)
			*place_of(table, &old.at[i]) = old.at[i];
	free(old.at);
}

static void count(struct tallies *table, struct tally *block)
{
	struct tally *place;

	if (!block->insns)
		return;
	if (2 * table->nr >= table->size)
		grow(table);
	place = place_of(table, block);
	if (!place->count) {
		*place = *block;
		table->nr++;
	}
	place->count++;
	block->insns = 0;
}

/* The decoder cuts runs for reasons of its own, such as a PSB. Only the CPU's count here. */
static void add_event(struct tallies *table, struct tally *open, const struct flow_event *event)
{
	if (event->insns) {
		if (!open->insns)
			*open = (struct tally){ .start = event->run.start, .cr3 = event->run.cr3,
						.tsc = event->tsc };
		open->end = event->from + event->size;
		open->insns += event->insns;
	}
	if (event->kind != FLOW_RUN && event->kind <= FLOW_GAP)
		count(table, open);
}

static void add_stream(struct tallies *table, struct decoder *decoder,
		       const struct pt_stream *stream)
{
	struct flow *flow = flow_open(decoder, stream, &(struct flow_options){
		.level = FLOW_BLOCKS,
		.threads = default_threads(),
		.progress = "counting blocks",
	});
	const struct flow_event *events;
	struct tally open = {};
	size_t nr;

	while ((nr = flow_read(flow, &events)))
		for (size_t i = 0; i < nr; i++)
			add_event(table, &open, &events[i]);
	count(table, &open);
	flow_close(flow);
}

static void put_block(struct out *out, bool as_json, struct input *in, const struct function *fn,
		      const struct tally *block)
{
	struct json json;

	if (!as_json) {
		out_dec(out, block->count, 12);
		out_dec(out, block->insns, 7);
		out_spaces(out, 2);
		out_hex(out, block->start, 16);
		out_spaces(out, 2);
		describe_address(out, fn, block->start);
		out_char(out, '\n');
		return;
	}
	json_line(&json, out);
	json_string(&json, "type", "block");
	json_place(&json, "start", in, fn, block->start, false);
	json_uint(&json, "bytes", block->end - block->start);
	json_uint(&json, "instructions", block->insns);
	json_uint(&json, "count", block->count);
	json_finish(&json);
}

static void put_heading(struct out *out, bool as_json)
{
	struct json json;

	if (!as_json) {
		out_printf(out, "%12s%7s  %-16s  %s\n", "count", "insns", "address", "place");
		return;
	}
	json_document(&json, out);
	json_string(&json, "listing", "blocks");
	json_finish(&json);
}

void list_blocks(struct input *in, bool json, struct out *out)
{
	struct decoder *decoder = decoder_new(&in->program.code, NULL, NULL);
	struct functions *functions = functions_new(in);
	struct tallies table = {};
	size_t nr = 0;

	for (size_t i = 0; i < in->nr_streams; i++) {
		add_stream(&table, decoder, input_stream_get(in, &in->streams[i]));
		input_stream_put(in, &in->streams[i]);
	}
	for (size_t i = 0; i < table.size; i++)
		if (table.at[i].count)
			table.at[nr++] = table.at[i];
	array_sort(table.at, nr, sizeof(*table.at), compare);

	put_heading(out, json);
	for (size_t i = 0; i < nr; i++) {
		const struct tally *block = &table.at[i];
		const struct function *fn;

		fn = function_at(functions, block->cr3, block->start, block->tsc);
		put_block(out, json, in, fn, block);
	}
	free(table.at);
	functions_free(functions);
	decoder_free(decoder);
}
