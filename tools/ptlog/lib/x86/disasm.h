/* SPDX-License-Identifier: GPL-2.0 */
/* One instruction in full: its text for people, and its operands for analyses. */
#ifndef PTLOG_X86_DISASM_H
#define PTLOG_X86_DISASM_H

#include "lib/x86/opcode.h"

#define INSN_MAX	15
#define DISASM_MAX	128

/* The 64-bit general registers, by the numbers that instructions give them. */
enum x86_register {
	X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
	X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
	X86_NO_REGISTER
};

/* Such as "rax". */
const char *x86_register_name(enum x86_register reg);

enum operand_type {
	OPERAND_NONE,
	OPERAND_REGISTER,
	OPERAND_MEMORY,
	OPERAND_IMMEDIATE,
	OPERAND_RELATIVE,	/* the target of a direct branch */
};

/**
 * struct disasm - one instruction
 * @target: where it branches to or what it addresses relative to RIP, or 0
 * @size: its length; 0 if the bytes are no instruction
 * @kind: an &enum branch_kind
 * @flags: OP_F_*
 * @operand: the &enum operand_type of its first operand
 * @reg: the &enum x86_register that this operand is, or X86_NO_REGISTER
 * @target_column: for OPERAND_RELATIVE, where @target begins in @text, which it ends
 * @text: in Intel's syntax; ".byte 0xd5, ..." if the disassembler does not know it,
 *	and "(bad)" if @size is 0
 */
struct disasm {
	u64 target;
	unsigned int size;
	u8 kind;
	u8 flags;
	u8 operand;
	u8 reg;
	u8 target_column;
	char text[DISASM_MAX];
};

/* The instruction in the @len bytes at @code, which lay at @addr. @bits is 16, 32 or 64. */
void disassemble(struct disasm *insn, const u8 *code, size_t len, u64 addr, unsigned int bits);

#endif
