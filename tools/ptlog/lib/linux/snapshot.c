// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/snapshot.h"

void snapshot_read(struct input *in, const struct input_stream *stream,
		   struct cpu_snapshot *snapshot, struct arena *arena)
{
	const struct ptlog_cpu *cpu;
	struct ptlog_cpu_state state;

	*snapshot = (struct cpu_snapshot){ };
	if (!in->image || (size_t)stream->pt.cpu >= in->nr_cpus)
		return;
	cpu = &in->cpus[stream->pt.cpu];
	if (!(cpu->flags & PTLOG_CPU_F_ANSWERED) || !cpu->state_phys ||
	    !image_get(in->image, cpu->state_phys, &state, sizeof(state)) || !state.tsc ||
	    state.stack_size > sizeof(state.stack))
		return;
	snapshot->has_regs = true;
	snapshot->regs = state.regs;
	snapshot->gs_base = state.gs_base;
	snapshot->pieces[PIECE_STACK] = (struct memory_piece){
		state.regs.sp, state.stack_size, arena_copy(arena, state.stack, state.stack_size)
	};
}

bool data_read(struct input *in, u64 addr, void *buf, size_t size)
{
	const struct address_space *space = &in->program.space;

	return space->image && is_kernel_address(addr) &&
	       read_virtual(space, addr, buf, size) == size;
}
