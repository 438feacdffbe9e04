// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <Zydis/Zydis.h>

#include "lib/base/base.h"
#include "lib/x86/disasm.h"

const char *x86_register_name(enum x86_register reg)
{
	return ZydisRegisterGetString(ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, reg));
}

static void init_formatter(ZydisFormatter *intel)
{
	ZydisFormatterInit(intel, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(intel, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(intel, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(intel, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(intel, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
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

static void describe_operand(struct disasm *insn, const ZydisFormatter *formatter,
			     const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *op,
			     u64 addr)
{
	char text[DISASM_MAX];

	if (op->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		insn->operand = OPERAND_REGISTER;
		if (ZydisRegisterGetClass(op->reg.value) == ZYDIS_REGCLASS_GPR64)
			insn->reg = ZydisRegisterGetId(op->reg.value);
	} else if (op->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		insn->operand = OPERAND_MEMORY;
	} else if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && op->imm.is_relative &&
		   ZYAN_SUCCESS(ZydisFormatterFormatOperand(formatter, decoded, op, text,
							    sizeof(text), addr, NULL))) {
		insn->operand = OPERAND_RELATIVE;
		insn->target_column = strlen(insn->text) - strlen(text);
	} else {
		insn->operand = OPERAND_IMMEDIATE;
	}
}

/* False if Zydis does not know the instruction. */
static bool describe(struct disasm *insn, const u8 *code, u64 addr, unsigned int bits)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	init_decoder(&decoder, bits);
	init_formatter(&formatter);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, insn->size, &decoded, operands)) ||
	    decoded.length != insn->size ||
	    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
							  decoded.operand_count_visible, insn->text,
							  sizeof(insn->text), addr, NULL)))
		return false;
	insn->target = target_of(&decoded, operands, addr);
	if (decoded.operand_count_visible)
		describe_operand(insn, &formatter, &decoded, operands, addr);
	return true;
}

void disassemble(struct disasm *insn, const u8 *code, size_t len, u64 addr, unsigned int bits)
{
	struct op op;

	/* The length is op_decode()'s, since Zydis lacks the newest instructions. */
	op_decode(&op, code, len, addr, bits);
	*insn = (struct disasm){
		.size = op.size, .kind = op.kind, .flags = op.flags, .reg = X86_NO_REGISTER,
	};
	if (!op.size)
		strcpy(insn->text, "(bad)");
	else if (!describe(insn, code, addr, bits))
		show_bytes(insn, code);
}
