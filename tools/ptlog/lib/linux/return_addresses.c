// SPDX-License-Identifier: GPL-2.0
/*
 * The return addresses on the stack of a stuck CPU, by which a report checks the
 * frames from before a gap. All else in a stack may be secret, and is not kept.
 */
#include "lib/input/store.h"

void stream_add_return(struct input_stream *stream, u64 addr)
{
	if (stream->nr_returns >= PTLOG_STACK_SIZE / sizeof(addr))
		return;
	*array_add(stream->origin->returns, stream->nr_returns) = addr;
	stream->returns = stream->origin->returns;
}

void returns_read(struct input *in, struct input_stream *stream, const struct ptlog_cpu *cpu)
{
	struct ptlog_cpu_state state;
	u64 word;

	if (!stream_stall_time(stream) || !(cpu->flags & PTLOG_CPU_F_ANSWERED) || !cpu->state_phys)
		return;
	if (!image_get(in->store->image, cpu->state_phys, &state, sizeof(state)) || !state.tsc ||
	    !state.stack_size || state.stack_size > sizeof(state.stack))
		return;
	stream->returns_ip = state.regs.ip;
	for (size_t at = 0; at + sizeof(word) <= state.stack_size; at += sizeof(word)) {
		memcpy(&word, state.stack + at, sizeof(word));
		if (word >= KERNEL_MAP)
			stream_add_return(stream, word);
	}
}

bool input_is_text(const struct input *in, u64 addr)
{
	const struct symbol *symbol;

	if ((addr >= in->kernel.text && addr < in->kernel.text_end) ||
	    (addr >= in->kernel.init_text && addr < in->kernel.init_text_end))
		return true;
	symbol = input_symbol(in, 0, addr, 0);
	return symbol && symbol->module;
}

void returns_sift(struct input *in, void *unused)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		struct input_stream *stream = &in->streams[i];
		size_t kept = 0;

		/* Those of a saved trace have been sifted. */
		if (stream->origin->load != ring_load)
			continue;
		for (size_t j = 0; j < stream->nr_returns; j++) {
			if (input_is_text(in, stream->returns[j]))
				stream->origin->returns[kept++] = stream->returns[j];
		}
		stream->nr_returns = kept;
	}
}
