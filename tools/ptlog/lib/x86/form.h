/* SPDX-License-Identifier: GPL-2.0 */
/* One instruction of 64-bit code as an operation and its operands, for following its data. */
#ifndef PTLOG_X86_FORM_H
#define PTLOG_X86_FORM_H

#include "lib/x86/disasm.h"

#define NR_REGISTERS	16
#define ALL_REGISTERS	0xffff

enum form_op {
	FORM_OPAQUE,		/* it may write any register */
	FORM_OTHER,		/* all that is known is which registers and memory it writes */
	FORM_INPUT,		/* likewise, but it clears the upper halves, as CPUID does */
	FORM_RDTSC,		/* such an input, of the time stamp counter */
	FORM_NOP,

	FORM_MOV,		/* also MOVZX */
	FORM_MOVSX,		/* also CDQE and its kin */
	FORM_LEA,
	FORM_XCHG,
	FORM_PUSH,
	FORM_POP,
	FORM_LEAVE,
	FORM_PUSHF,
	FORM_POPF,
	FORM_CMOV,
	FORM_SET,
	FORM_STOS,
	FORM_MOVS,
	FORM_STD,
	FORM_CLD,

	FORM_ADD,
	FORM_SUB,
	FORM_ADC,
	FORM_SBB,
	FORM_CMP,
	FORM_INC,
	FORM_DEC,
	FORM_NEG,
	FORM_AND,
	FORM_OR,
	FORM_XOR,
	FORM_TEST,
	FORM_NOT,
	FORM_SHL,
	FORM_SHR,
	FORM_SAR,
	FORM_ROL,
	FORM_ROR,
	FORM_SHLD,
	FORM_SHRD,
	FORM_IMUL,		/* with two or three operands */
	FORM_MUL_WIDE,
	FORM_IMUL_WIDE,
	FORM_DIV,
	FORM_IDIV,
	FORM_CQO,		/* also CWD and CDQ */
	FORM_BSWAP,
	FORM_POPCNT,
	FORM_BSF,
	FORM_TZCNT,
	FORM_BSR,
	FORM_BT,
	FORM_BTS,
	FORM_BTR,
	FORM_BTC,
	FORM_XADD,
	FORM_CMPXCHG,
	FORM_CMPXCHG16B,

	FORM_JCC,
	FORM_JMP,
	FORM_CALL,
	FORM_RET,
	FORM_IRET,
};

/* The low four bits of the opcode of Jcc. Adding 1 gives the opposite. */
enum condition {
	CC_OVERFLOW = 0x0, CC_BELOW = 0x2, CC_EQUAL = 0x4, CC_BELOW_EQUAL = 0x6,
	CC_SIGN = 0x8, CC_PARITY = 0xa, CC_LESS = 0xc, CC_LESS_EQUAL = 0xe,
};

/* Which part of a register is meant: its size in bytes, or this for AH and its kin. */
#define PART_HIGH_BYTE	3

/**
 * struct form_operand - a general register, the memory at &form.address, or &form.immediate
 * @type: an &enum operand_type; OPERAND_NONE for any other register
 * @reg: an &enum x86_register
 * @size: in bytes
 * @high: it is AH, BH, CH or DH
 */
struct form_operand {
	u8 type;
	u8 reg;
	u8 size;
	bool high;
};

enum segment { SEGMENT_FLAT, SEGMENT_GS, SEGMENT_UNKNOWN };

/**
 * struct form_address - the memory operand that the instruction names
 * @displacement: with RIP added, if the address is relative to that
 * @base: an &enum x86_register, or X86_NO_REGISTER
 * @index: likewise
 * @scale: the base-2 logarithm of the index's factor
 * @segment: an &enum segment
 * @narrow: the sum is cut to 32 bits
 * @is_read: for FORM_OTHER: the instruction reads that memory
 * @is_sparse: for FORM_OTHER: it may leave any of the @written bytes alone, as XSAVEOPT does
 * @written: for FORM_OTHER: how many bytes it may write there
 */
struct form_address {
	s64 displacement;
	u8 base;
	u8 index;
	u8 scale;
	u8 segment;
	bool narrow;
	bool is_read;
	bool is_sparse;
	u16 written;
};

/**
 * struct form - an instruction
 * @ip: its address
 * @immediate: its immediate operand, extended as the instruction extends it
 * @address: its memory operand
 * @operands: in Intel's order, the destination first
 * @length: in bytes
 * @op: an &enum form_op
 * @condition: an &enum condition, or its opposite
 * @repeats: it is a string instruction with a REP prefix
 * @is_locked: it has a LOCK prefix, or what the kernel puts in its place on a single CPU
 * @sets_flags: it changes some arithmetic flag
 * @reads: a bit for each general register whose value matters to it
 * @writes: a bit for each that it may change
 * @read_part: for each of @reads, the part that is used
 * @written_part: for each of @writes, the part that is named
 */
struct form {
	u64 ip;
	s64 immediate;
	struct form_address address;
	struct form_operand operands[3];
	u8 length;
	u8 op;
	u8 condition;
	bool repeats;
	bool is_locked;
	bool sets_flags;
	u16 reads;
	u16 writes;
	u8 read_part[NR_REGISTERS];
	u8 written_part[NR_REGISTERS];
};

/* The instruction in the @len bytes at @code. Code of another width than 64 is FORM_OPAQUE. */
void form_decode(struct form *form, const u8 *code, size_t len, u64 ip, unsigned int bits);

/* Such as "eax". */
const char *x86_part_name(enum x86_register reg, unsigned int part);

/* Whether both operands are one register, as in "xor eax, eax". */
static inline bool form_has_twins(const struct form *form)
{
	const struct form_operand *a = form->operands, *b = a + 1;

	return a->type == OPERAND_REGISTER && b->type == OPERAND_REGISTER && a->reg == b->reg &&
	       a->high == b->high;
}

/* Where it jumps to or calls; 0 if it does neither, or does so indirectly. */
static inline u64 form_target(const struct form *form)
{
	return form->operands->type == OPERAND_RELATIVE ?
	       form->ip + form->length + form->immediate : 0;
}

/* Whether it is BT, or one of its kin that also change the bit. */
static inline bool form_tests_bit(const struct form *form)
{
	return form->op >= FORM_BT && form->op <= FORM_BTC;
}

/* Whether it is unknown which bytes the instruction stores to. */
static inline bool form_is_sparse(const struct form *form)
{
	return form->op == FORM_OTHER && form->address.is_sparse;
}

#define for_each_register(reg, mask) \
	for (u32 left_ = (mask); left_ && ((reg) = __builtin_ctz(left_), true); left_ &= left_ - 1)

#endif
