// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/kernel_text.h"

#define MODULES_END	0xffffffffff000000ULL

static void walk_executable(struct input *in, u64 start, u64 end, range_fn *fn, void *ctx)
{
	struct translation where;

	for (u64 addr = start; addr >= start && addr < end; addr += where.size) {
		if (translate(&in->program.space, addr, &where) && where.executable)
			fn(ctx, addr, min(where.size, end - addr));
	}
}

void kernel_text_ranges(struct input *in, range_fn *fn, void *ctx)
{
	const struct ptlog_rec_kernel *kernel = &in->kernel;
	struct translation where;

	if (!in->program.space.image)
		return;
	fn(ctx, kernel->text, kernel->text_end - kernel->text);

	/* Once the init text is freed, its pages hold anybody's data. */
	if (translate(&in->program.space, kernel->text, &where))
		walk_executable(in, kernel->init_text, kernel->init_text_end, fn, ctx);
	else
		fn(ctx, kernel->init_text, kernel->init_text_end - kernel->init_text);
	walk_executable(in, round_up(kernel->end, 2 << 20), MODULES_END, fn, ctx);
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
