// SPDX-License-Identifier: GPL-2.0
/*
 * A program's code is read through the page tables that the trace names. But a
 * process that has ended leaves its top table to the next, so the dump may have
 * another program there. The packets soon contradict such code. It is not used
 * for anything that ran in that address space up to the last contradiction.
 */
#include "lib/flow/flow.h"
#include "lib/session/kinds.h"

struct finder {
	struct decoder *decoder;
	struct stale_space *spaces;
	size_t nr;
};

static size_t peek(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	return code_peek(ctx, cr3, addr, buf, size);
}

static void note_mismatch(struct finder *finder, u64 cr3, u64 tsc)
{
	struct stale_space *last = finder->nr ? &finder->spaces[finder->nr - 1] : NULL;

	if (!last || last->root != page_table_root(cr3)) {
		last = array_add(finder->spaces, finder->nr);
		last->root = page_table_root(cr3);
	}
	last->until = max_t(u64, last->until, tsc ?: UINT64_MAX);
}

static void search_stream(struct finder *finder, struct input *in, struct input_stream *stream)
{
	struct flow *flow = flow_open(finder->decoder, input_stream_get(in, stream),
				      &(struct flow_options){
		.level = FLOW_CALLS,
		.threads = in->threads,
		.progress = "checking programs",
	});
	const struct flow_event *event;
	u64 cr3 = 0;
	size_t nr;

	while ((nr = flow_read(flow, &event))) {
		for (; nr--; event++) {
			if (event->kind == FLOW_PAGING)
				cr3 = event->value;
			else if (event->kind == FLOW_GAP && event->gap.cause == GAP_MISMATCH &&
				 code_is_of_process(&in->program, cr3, event->from))
				note_mismatch(finder, cr3, event->tsc);
		}
	}
	flow_close(flow);
	input_stream_put(in, stream);
}

static void search_failure(struct input *in, void *finder)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		if (in->streams[i].pt.config.ctl & PT_CTL_USER)
			search_stream(finder, in, &in->streams[i]);
	}
}

static int by_root_and_latest(const void *left, const void *right)
{
	const struct stale_space *a = left, *b = right;

	return compare_u64(a->root, b->root) ?: compare_u64(b->until, a->until);
}

void stale_spaces_find(struct input *in)
{
	struct code_source code = in->program.code;
	struct finder finder = { };

	if (!in->program.space.image || !in->program.traces_user)
		return;
	code.read = peek;
	finder.decoder = decoder_new(&code, NULL, NULL);
	failures_visit(in, search_failure, &finder);
	decoder_free(finder.decoder);

	array_sort(finder.spaces, finder.nr, sizeof(*finder.spaces), by_root_and_latest);
	for (size_t i = 0; i < finder.nr; i++)
		code_add_stale_space(&in->program, &finder.spaces[i]);
	free(finder.spaces);
}
