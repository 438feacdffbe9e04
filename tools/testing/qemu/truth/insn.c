// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells the kind of an instruction whose length QEMU has found. */

#include <string.h>
#include "truth.h"

#define LONGEST_INSN 15

bool insn_is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = {
		0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3
	};

	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

static int modrm_reg(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

static enum insn_kind classify_0f(const uint8_t *opcode)
{
	switch (opcode[0]) {
	case 0x80 ... 0x8f:
		return INSN_CONDITIONAL;
	case 0x05:	/* SYSCALL */
	case 0x07:	/* SYSRET */
	case 0x34:	/* SYSENTER */
	case 0x35:	/* SYSEXIT */
	case 0xaa:	/* RSM */
		return INSN_FAR;
	case 0x30:
		return INSN_WRMSR;
	case 0x32:
		return INSN_RDMSR;
	case 0x01:
		return opcode[1] < 0xc0 && modrm_reg(opcode[1]) == 3 ? INSN_LIDT : INSN_OTHER;
	default:
		return INSN_OTHER;
	}
}

static enum insn_kind classify(const uint8_t *opcode)
{
	static const enum insn_kind group5[8] = {
		[2] = INSN_INDIRECT_CALL, [3] = INSN_FAR, [4] = INSN_INDIRECT_JUMP, [5] = INSN_FAR,
	};

	switch (opcode[0]) {
	case 0x0f:
		return classify_0f(opcode + 1);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return INSN_CONDITIONAL;
	case 0xe8:
		return INSN_CALL;
	case 0xe9:
	case 0xeb:
		return INSN_JUMP;
	case 0xc2 ... 0xc3:
		return INSN_RETURN;
	case 0x9a:
	case 0xca ... 0xcb:
	case 0xea:
		return INSN_FAR;
	case 0xcc ... 0xcd:
		return INSN_SOFT_INTERRUPT;
	case 0xcf:
		return INSN_IRET;
	case 0xff:
		return group5[modrm_reg(opcode[1])];
	default:
		return INSN_OTHER;
	}
}

/* @displacement is set for a direct branch only. */
enum insn_kind insn_classify(const uint8_t *bytes, size_t length, int64_t *displacement)
{
	uint8_t padded[LONGEST_INSN + 3] = {};
	enum insn_kind kind;
	size_t at = 0;

	memcpy(padded, bytes, MIN(length, LONGEST_INSN));
	while (insn_is_prefix(padded[at]))
		at++;
	kind = classify(padded + at);

	if (kind == INSN_CONDITIONAL || kind == INSN_JUMP || kind == INSN_CALL) {
		at += padded[at] == 0x0f ? 2 : 1;
		*displacement = (int8_t)padded[length - 1];
		for (size_t byte = length - 1; byte > at; byte--)
			*displacement = *displacement * 256 + padded[byte - 1];
	}
	return kind;
}
