// SPDX-License-Identifier: GPL-2.0
/*
 * The return addresses on the stack of a stuck CPU, by which a report checks the
 * frames from before a gap. All else in a stack may be secret, and is not kept.
 */
#include "lib/linux/kernel_text.h"
#include "lib/linux/read.h"

void returns_read(struct input *in, struct input_stream *stream, const struct ptlog_cpu *cpu)
{
	struct ptlog_cpu_state state;
	u64 word;

	if (!stream_stall_time(stream) || !(cpu->flags & PTLOG_CPU_F_ANSWERED) || !cpu->state_phys)
		return;
	if (!image_get(in->image, cpu->state_phys, &state, offsetof(typeof(state), task_sp)) ||
	    !state.tsc || !state.stack_size || state.stack_size > sizeof(state.stack))
		return;
	stream->returns_ip = state.regs.ip;
	for (size_t at = 0; at + sizeof(word) <= state.stack_size; at += sizeof(word)) {
		memcpy(&word, state.stack + at, sizeof(word));
		if (word >= KERNEL_MAP)
			stream_add_return(stream, word);
	}
}

void returns_filter(struct input *in, void *unused)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		struct input_stream *stream = &in->streams[i];
		size_t kept = 0;

		/* Those of a saved trace have been sifted. */
		if (!stream->origin->from_image)
			continue;
		for (size_t j = 0; j < stream->nr_returns; j++) {
			if (input_is_text(in, stream->returns[j]))
				stream->origin->returns[kept++] = stream->returns[j];
		}
		stream->nr_returns = kept;
	}
}
