// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <Zydis/Zydis.h>

#include "lib/base/base.h"
#include "lib/x86/disasm.h"
#include "lib/x86/opcode.h"

static const ZydisFormatter *formatter(void)
{
	static __thread ZydisFormatter intel;
	static __thread bool ready;

	if (!ready) {
		ZydisFormatterInit(&intel, ZYDIS_FORMATTER_STYLE_INTEL);
		ZydisFormatterSetProperty(&intel, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
		ZydisFormatterSetProperty(&intel, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
					  ZYDIS_PADDING_DISABLED);
		ZydisFormatterSetProperty(&intel, ZYDIS_FORMATTER_PROP_DISP_PADDING,
					  ZYDIS_PADDING_DISABLED);
		ZydisFormatterSetProperty(&intel, ZYDIS_FORMATTER_PROP_IMM_PADDING,
					  ZYDIS_PADDING_DISABLED);
		ready = true;
	}
	return &intel;
}

static void init_decoder(ZydisDecoder *decoder, unsigned int bits)
{
	if (bits == 64)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (bits == 32)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
}

static u64 target_of(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
		     u64 addr)
{
	for (unsigned int i = 0; i < insn->operand_count_visible; i++) {
		const ZydisDecodedOperand *op = &operands[i];
		ZyanU64 target;

		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && op->mem.base != ZYDIS_REGISTER_RIP)
			continue;
		if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(insn, op, addr, &target)))
			return target;
	}
	return 0;
}

/* As an assembler would take them. */
static void show_bytes(struct disasm *insn, const u8 *code)
{
	char *end = stpcpy(insn->text, ".byte");

	for (unsigned int i = 0; i < insn->size; i++)
		end += sprintf(end, "%s 0x%02x", i ? "," : "", code[i]);
}

void disassemble(struct disasm *insn, const u8 *code, size_t len, u64 addr, unsigned int bits)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	struct op op;

	/* The length is the walk's, since Zydis lacks the newest instructions. */
	op_decode(&op, code, len, addr, bits);
	insn->size = op.size;
	insn->target = 0;
	init_decoder(&decoder, bits);
	if (op.size &&
	    ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, op.size, &decoded, operands)) &&
	    decoded.length == op.size &&
	    ZYAN_SUCCESS(ZydisFormatterFormatInstruction(formatter(), &decoded, operands,
							 decoded.operand_count_visible, insn->text,
							 sizeof(insn->text), addr, NULL)))
		insn->target = target_of(&decoded, operands, addr);
	else if (op.size)
		show_bytes(insn, code);
	else
		strcpy(insn->text, "(bad)");
}
