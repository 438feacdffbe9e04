/* SPDX-License-Identifier: GPL-2.0 */
/* What an instruction means to the flow. */
#ifndef PTLOG_X86_OPCODE_H
#define PTLOG_X86_OPCODE_H

#include <linux/types.h>

/* What running an instruction does to the flow. */
enum branch_kind {
	BRANCH_NONE,
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_CALL,
	BRANCH_RETURN,
	BRANCH_FAR_CALL,	/* also SYSCALL, SYSENTER and INT */
	BRANCH_FAR_RETURN,	/* also SYSRET, SYSEXIT and RSM */
	BRANCH_IRET,
	BRANCH_FAR_JUMP,	/* also VMLAUNCH and VMRESUME */
};

#define OP_F_INDIRECT	0x1	/* the target comes from a register or from memory */
#define OP_F_SOFTWARE	0x2	/* it raises an interrupt */

/* By what it takes to go on from the instruction. */
enum op_class {
	OP_CONDITIONAL,		/* a TNT bit */
	OP_RETURN,		/* a TNT bit or a TIP */
	OP_INDIRECT_CALL,	/* a TIP */
	OP_INDIRECT,		/* a TIP, too: other near and far transfers */
	OP_CALL,		/* nothing */
	OP_JUMP,
	OP_PLAIN,
	OP_MOV_CR3,
	OP_SITE,		/* a plain instruction at which the CPU patches code */
	OP_TRAP,		/* a FUP: INT3 and INT1 */
	OP_INVALID,		/* a FUP, and it does not count as run: UD2, or no instruction */
	OP_UNKNOWN,		/* code that we do not have */
};

/**
 * struct op - one instruction
 * @target: of a direct branch
 * @size: its length
 * @class: an &enum op_class
 * @kind: an &enum branch_kind
 * @flags: OP_F_*
 */
struct op {
	u64 target;
	u8 size;
	u8 class;
	u8 kind;
	u8 flags;
};

/* The instruction in the @len bytes at @code, which lay at @addr. @bits is 16, 32 or 64. */
void op_decode(struct op *op, const u8 *code, size_t len, u64 addr, unsigned int bits);

static inline bool op_is_direct(enum op_class class)
{
	return class >= OP_CALL && class <= OP_SITE;
}

#endif
