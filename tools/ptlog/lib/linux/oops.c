// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/oops.h"

char *taint_letters(char to[TAINT_MAX], u64 mask)
{
	static const char letters[] = "PFSRMBUDAWCIOELKXTNJ";
	char *end = to;

	for (size_t bit = 0; letters[bit]; bit++)
		if (mask >> bit & 1)
			*end++ = letters[bit];
	*end = '\0';
	return to;
}

const char *trap_name(u32 trap)
{
	static const char *const names[] = {
		[0] = "divide error", [1] = "debug trap", [3] = "int3", [4] = "overflow",
		[5] = "bounds", [6] = "invalid opcode", [7] = "device not available",
		[10] = "invalid TSS", [11] = "segment not present", [12] = "stack segment fault",
		[13] = "general protection fault", [14] = "page fault", [16] = "FPU error",
		[17] = "alignment check", [19] = "SIMD error", [21] = "control protection fault",
	};

	return trap < ARRAY_SIZE(names) ? names[trap] : NULL;
}

u64 register_value(const struct ptlog_regs *regs, enum x86_register reg)
{
	const u64 values[] = {
		regs->ax, regs->cx, regs->dx, regs->bx, regs->sp, regs->bp, regs->si, regs->di,
		regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13, regs->r14,
		regs->r15,
	};

	return values[reg];
}
