// SPDX-License-Identifier: GPL-2.0
/* The decoder's main loop. Each step hands the next packet to the file that deals with it. */
#include "lib/flow/walk.h"

/* A chunk that had to be decoded twice is often followed by more of its kind. */
#define UNTIMED_BACKOFF	16

void walk_init(struct walk *walk, struct block_cache *cache, const struct pt_stream *stream,
	       enum flow_level level, struct packet_counter *counter)
{
	*walk = (struct walk){
		.state = WALK_DONE,
		.cursor.stream = stream,
		.output.level = level,
		.counter = counter,
		.cache = cache,
		.history = cache->store->history,
	};
}

/* Nothing that affects the events carries over, so any thread gets the same from a chunk. */
void walk_start(struct walk *walk, u64 begin, bool resume)
{
	const struct pt_stream *stream = walk->cursor.stream;
	u64 ctl = stream->config.ctl;

	*walk = (struct walk){
		.state = WALK_NEW,
		.no_tnt = (ctl & PT_CTL_NO_TNT) || (ctl && !(ctl & PT_CTL_BRANCH)),
		.output = walk->output,
		.timed_chunks = walk->timed_chunks,
		.counter = walk->counter,
		.cache = walk->cache,
		.history = walk->history,
	};
	cursor_init(&walk->cursor, stream, begin, resume);
	clock_init(&walk->clock, &stream->config);
	tnt_cache_clear(&walk->tnt);
	cpu_state_init(&walk->cpu);
	version_window_init(&walk->versions, walk->history, stream->cpu);
	event_output_reset(&walk->output);
	walk_jump(walk, 0);
	if (walk->counter)
		counter_start(walk->counter, stream, begin, walk->cursor.end);
}

static void step_packet(struct walk *walk)
{
	struct packet_reader *in = &walk->cursor.in;
	struct packet packet;

	if (!packet_peek(in, &packet)) {
		/* The CPU's output can stop in the middle of a packet, and that is no damage. */
		if (packet.type != PACKET_CUT || !cursor_output_ends(&walk->cursor))
			walk_open_gap(walk, GAP_CORRUPT);
		in->pos = in->end;
	} else if (packet.type < PACKET_TNT8 || packet.type > PACKET_FUP) {
		status_packet(walk, &packet);
		packet_skip(in, &packet);
	} else if (branch_packet(walk, &packet)) {
		packet_skip(in, &packet);
	}
}

void walk_step(struct walk *walk)
{
	bool is_bts = walk->cursor.stream->format == STREAM_BTS;

	if (walk->state == WALK_NEW) {
		walk->state = WALK_OFF;
		if (is_bts)
			bts_begin(walk);
		else
			segment_begin_chunk(walk);
	} else if (is_bts) {
		bts_step(walk);
	} else if (!tnt_cache_is_empty(&walk->tnt)) {
		branch_use_tnt_bit(walk);
	} else if (walk->cursor.in.pos >= walk->cursor.in.end) {
		segment_cross(walk);
	} else {
		step_packet(walk);
	}
}

/* Decode a whole chunk without the time. If that fails, leave @walk at the start of the chunk. */
static void try_untimed(struct walk *walk)
{
	const struct flow_event *first = walk->output.next;
	struct outcomes outcomes;
	struct walk copy;

	if (walk->timed_chunks) {
		walk->timed_chunks--;
		return;
	}
	outcomes_init(&outcomes);
	copy = *walk;
	while (copy.state != WALK_DONE) {
		bool usable = untimed_run(&copy, &outcomes);

		if (usable) {
			fast_path_run(&copy, NULL);
			walk_step(&copy);
		}
		if (!usable || untimed_has_failed(&copy) || copy.output.next != first) {
			walk->timed_chunks = UNTIMED_BACKOFF;
			return;
		}
	}
	*walk = copy;
}

size_t walk_run(struct walk *walk, struct flow_event *events, size_t room)
{
	const struct flow_event *full = events + room - STEP_EVENTS;

	event_output_set_buffer(&walk->output, events);
	if (walk->state == WALK_DONE)
		return 0;
	if (walk->state == WALK_NEW && untimed_is_possible(walk))
		try_untimed(walk);
	while (walk->state != WALK_DONE && walk->output.next < full) {
		if (walk->cursor.stream->format == STREAM_PT)
			fast_path_run(walk, full);
		walk_step(walk);
	}
	if (walk->state == WALK_DONE && walk->counter)
		counter_finish(walk->counter);
	return walk->output.next - events;
}
