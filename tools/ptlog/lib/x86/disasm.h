/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions as text, for people. */
#ifndef PTLOG_X86_DISASM_H
#define PTLOG_X86_DISASM_H

#include <linux/types.h>

#define INSN_MAX	15
#define DISASM_MAX	128

/**
 * struct disasm - one instruction
 * @size: its length; 0 if the bytes are no instruction
 * @target: where it branches to or what it addresses relative to RIP, or 0
 * @text: in Intel's syntax; ".byte 0xd5, ..." if the disassembler does not know it,
 *	and "(bad)" if @size is 0
 */
struct disasm {
	unsigned int size;
	u64 target;
	char text[DISASM_MAX];
};

/* The instruction in the @len bytes at @code, which lay at @addr. @bits is 16, 32 or 64. */
void disassemble(struct disasm *insn, const u8 *code, size_t len, u64 addr, unsigned int bits);

#endif
