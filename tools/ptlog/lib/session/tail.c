// SPDX-License-Identifier: GPL-2.0
/*
 * The end of a wrapped ring that never stopped. Its timing packets only bracket
 * the head (see ring_head.c), yet the cause of a triple fault lies just there. Old
 * packets soon contradict the code, so the trace is followed until they do.
 */
#include "lib/base/parse.h"
#include "lib/flow/flow.h"
#include "lib/session/kinds.h"

/* The offset of the first gap that reaches beyond @sure, or the stream's size. */
static u64 first_contradiction(struct decoder *decoder, const struct pt_stream *pt, u64 sure)
{
	struct flow_options options = { .level = FLOW_GAPS, .begin = chunk_before(pt, sure) };
	struct flow *flow = flow_open(decoder, pt, &options);
	const struct flow_event *gaps;
	u64 end = pt->size;
	size_t nr;

	while ((nr = flow_read(flow, &gaps))) {
		for (size_t i = 0; i < nr; i++) {
			if (gaps[i].gap.offset + gaps[i].gap.bytes >= sure)
				end = min(end, max(gaps[i].gap.offset, sure));
		}
	}
	flow_close(flow);
	return end;
}

static void settle(struct input *in, struct decoder *decoder, struct input_stream *stream)
{
	const struct pt_stream *pt = input_stream_get(in, stream);
	struct stream_origin *origin = stream->origin;
	u64 sure = pt->size - origin->unsure;
	char size[FORMAT_MAX];

	if (origin->unsure) {
		origin->overrun = pt->size - first_contradiction(decoder, pt, sure);
		stream->pt.size -= origin->overrun;
		input_note(in, "not_frozen",
			   "CPU %d was never stopped, so the end of its trace is inferred: the last branches, within its last %s, may not have run",
			   pt->cpu, format_size(size, pt->size - sure));
	}
	origin->settled = true;
	input_stream_put(in, stream);
}

void tails_settle(struct input *in)
{
	struct decoder *decoder = NULL;

	for (size_t i = 0; i < in->nr_streams; i++) {
		struct input_stream *stream = &in->streams[i];

		if (!stream->origin->from_image || stream->origin->settled ||
		    stream->buffer.flags & PTLOG_BUFFER_F_STOPPED)
			continue;
		decoder = decoder ?: decoder_new(&in->program.code, NULL, NULL);
		settle(in, decoder, stream);
	}
	if (decoder)
		decoder_free(decoder);
}
