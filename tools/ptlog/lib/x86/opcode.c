// SPDX-License-Identifier: GPL-2.0
/* Lengths come from the kernel's instruction decoder, which knows all that the kernel runs. */
#include "lib/base/base.h"
#include "lib/x86/opcode.h"

#include <asm/insn.h>

static void set(struct op *op, enum op_class class, enum branch_kind kind, unsigned int flags)
{
	op->class = class;
	op->kind = kind;
	op->flags = flags;
}

/* Opcode FF. */
static void classify_group5(struct op *op, const struct insn *insn)
{
	switch (X86_MODRM_REG(insn->modrm.bytes[0])) {
	case 2:
		return set(op, OP_INDIRECT_CALL, BRANCH_CALL, OP_F_INDIRECT);
	case 3:
		return set(op, OP_INDIRECT, BRANCH_FAR_CALL, OP_F_INDIRECT);
	case 4:
		return set(op, OP_INDIRECT, BRANCH_JUMP, OP_F_INDIRECT);
	case 5:
		return set(op, OP_INDIRECT, BRANCH_FAR_JUMP, OP_F_INDIRECT);
	}
}

/* Opcode 0F 01. */
static void classify_group7(struct op *op, struct insn *insn)
{
	switch (insn->modrm.bytes[0]) {
	case 0xc2:	/* VMLAUNCH */
	case 0xc3:	/* VMRESUME */
		return set(op, OP_INDIRECT, BRANCH_FAR_JUMP, 0);
	case 0xca:	/* ERETU and ERETS; CLAC without a prefix */
	case 0xec:	/* UIRET */
		if (insn_last_prefix_id(insn) >= INAT_PFX_REPE)
			set(op, OP_INDIRECT, BRANCH_IRET, 0);
	}
}

static void classify_0f(struct op *op, struct insn *insn)
{
	switch (insn->opcode.bytes[1]) {
	case 0x01:
		return classify_group7(op, insn);
	case 0x05:	/* SYSCALL */
	case 0x34:	/* SYSENTER */
		return set(op, OP_INDIRECT, BRANCH_FAR_CALL, 0);
	case 0x07:	/* SYSRET */
	case 0x35:	/* SYSEXIT */
	case 0xaa:	/* RSM */
		return set(op, OP_INDIRECT, BRANCH_FAR_RETURN, 0);
	case 0x0b:	/* UD2 */
	case 0xb9:	/* UD1 */
	case 0xff:	/* UD0 */
		return set(op, OP_INVALID, BRANCH_NONE, 0);
	case 0x22:
		if (X86_MODRM_REG(insn->modrm.bytes[0]) == 3)
			set(op, OP_MOV_CR3, BRANCH_NONE, 0);
		return;
	case 0x80 ... 0x8f:
		return set(op, OP_CONDITIONAL, BRANCH_CONDITIONAL, 0);
	}
}

static void classify(struct op *op, struct insn *insn)
{
	switch (insn->opcode.bytes[0]) {
	case 0x0f:
		return classify_0f(op, insn);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:	/* LOOPcc, JrCXZ */
		return set(op, OP_CONDITIONAL, BRANCH_CONDITIONAL, 0);
	case 0x9a:
		return set(op, OP_INDIRECT, BRANCH_FAR_CALL, 0);
	case 0xc2 ... 0xc3:
		return set(op, OP_RETURN, BRANCH_RETURN, 0);
	case 0xca ... 0xcb:
		return set(op, OP_INDIRECT, BRANCH_FAR_RETURN, 0);
	case 0xcc:
	case 0xf1:
		return set(op, OP_TRAP, BRANCH_NONE, OP_F_SOFTWARE);
	case 0xcd:
		return set(op, OP_INDIRECT, BRANCH_FAR_CALL, OP_F_SOFTWARE);
	case 0xcf:
		return set(op, OP_INDIRECT, BRANCH_IRET, 0);
	case 0xe8:
		/* A call of the next instruction only reads the IP, and the CPU knows it. */
		if (insn->immediate.value)
			return set(op, OP_CALL, BRANCH_CALL, 0);
		return set(op, OP_JUMP, BRANCH_JUMP, 0);
	case 0xe9:
	case 0xeb:
		return set(op, OP_JUMP, BRANCH_JUMP, 0);
	case 0xea:
		return set(op, OP_INDIRECT, BRANCH_FAR_JUMP, 0);
	case 0xff:
		return classify_group5(op, insn);
	}
}

/* REX2 names the opcode map itself, and leaves few branches. */
static void classify_rex2(struct op *op, const struct insn *insn)
{
	if (X86_REX2_M(insn->rex_prefix.bytes[1]))
		return;
	if (insn->opcode.bytes[0] == 0xff)
		classify_group5(op, insn);
	else if (insn->opcode.bytes[0] == 0xa1)		/* JMPABS, which writes a TIP */
		set(op, OP_INDIRECT, BRANCH_JUMP, OP_F_INDIRECT);
}

void op_decode(struct op *op, const u8 *code, size_t len, u64 addr, unsigned int bits)
{
	struct insn insn;

	*op = (struct op){ .class = OP_PLAIN, .kind = BRANCH_NONE };
	insn_init(&insn, code, min_t(size_t, len, MAX_INSN_SIZE), bits == 64);
	if (bits == 16) {
		insn.opnd_bytes = 2;
		insn.addr_bytes = 2;
	}
	if (!len || insn_get_length(&insn) || !insn.length) {
		op->class = len < MAX_INSN_SIZE ? OP_UNKNOWN : OP_INVALID;
		return;
	}
	op->size = insn.length;
	op->target = addr + insn.length;

	if (insn.rex_prefix.nbytes == 2)
		classify_rex2(op, &insn);
	else if (!insn.vex_prefix.nbytes)
		classify(op, &insn);

	if (op->class != OP_CONDITIONAL && op->class != OP_CALL && op->class != OP_JUMP)
		return;
	op->target += insn.immediate.value;
	if (bits == 64)
		return;
	/* The base of CS is not known, so a 16-bit offset is taken not to wrap around. */
	op->target = (u32)op->target;
}
