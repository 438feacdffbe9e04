// SPDX-License-Identifier: GPL-2.0
/*
 * What there is to recover at an instruction. These rules give the denominators:
 *
 * It reads a general register that is a source operand, named or implied, or the base or the
 * index of a memory operand. Each register counts once, and RSP does not count. A NOP reads
 * nothing, nor does XOR, SUB or SBB of a register with itself. A destination that may keep
 * its value, as that of CMOV, BSF or a move to AL, is not read for that reason.
 *
 * It stores through a register if it does store, to a memory operand with a general register
 * other than RSP as its base or its index. PUSH and CALL store through RSP.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <capstone/capstone.h>
#include "judge.h"

#define BUCKETS (1 << 16)

static const char * const names[REGISTERS][5] = {
	{ "rax", "eax", "ax", "al", "ah" }, { "rcx", "ecx", "cx", "cl", "ch" },
	{ "rdx", "edx", "dx", "dl", "dh" }, { "rbx", "ebx", "bx", "bl", "bh" },
	{ "rsp", "esp", "sp", "spl" }, { "rbp", "ebp", "bp", "bpl" },
	{ "rsi", "esi", "si", "sil" }, { "rdi", "edi", "di", "dil" },
	{ "r8", "r8d", "r8w", "r8b" }, { "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10d", "r10w", "r10b" }, { "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12d", "r12w", "r12b" }, { "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14d", "r14w", "r14b" }, { "r15", "r15d", "r15w", "r15b" },
};

static struct site *buckets[BUCKETS];
static csh capstone;

const char *register_name(int number)
{
	return names[number][0];
}

struct part part_named(const char *name, size_t length)
{
	static const uint8_t sizes[] = { 8, 4, 2, 1, 1 };

	for (size_t form = 0; length >= 2 && form < ARRAY_SIZE(sizes); form++) {
		for (int number = 0; number < REGISTERS; number++) {
			const char *known = names[number][form];

			if (known && known[1] == name[1] && !strncmp(known, name, length) &&
			    !known[length])
				return (struct part){ number, form == 4 ? 8 : 0, sizes[form] };
		}
	}
	return (struct part){ .number = NO_REGISTER };
}

struct site *site_at(uint64_t address)
{
	struct site **bucket = &buckets[(address ^ address >> 16) % BUCKETS], *site;

	for (site = *bucket; site; site = site->next) {
		if (site->address == address)
			return site;
	}
	site = calloc(1, sizeof(*site));
	if (!site)
		err(1, "site");
	site->address = address;
	site->next = *bucket;
	*bucket = site;
	return site;
}

void visit_sites(void (*call)(const struct site *site))
{
	for (size_t i = 0; i < BUCKETS; i++) {
		for (const struct site *site = buckets[i]; site; site = site->next)
			call(site);
	}
}

static struct part part_of(unsigned int reg)
{
	const char *name = cs_reg_name(capstone, reg) ?: "";

	return part_named(name, strlen(name));
}

static void add_read(struct site *site, unsigned int reg)
{
	struct part part = part_of(reg);

	if (part.number != NO_REGISTER && part.number != RSP)
		site->reads[part.number] |= part_mask(part);
}

static bool reads_nothing(const cs_insn *insn)
{
	const cs_x86_op *operands = insn->detail->x86.operands;

	if (insn->id == X86_INS_XOR || insn->id == X86_INS_SUB || insn->id == X86_INS_SBB)
		return operands[0].type == X86_OP_REG && operands[1].type == X86_OP_REG &&
		       operands[0].reg == operands[1].reg;
	return insn->id == X86_INS_NOP;
}

/* Capstone 4 has a few of these wrong, or counts a destination that is only kept. */
static bool is_source(const cs_insn *insn, int i)
{
	if (cs_insn_group(capstone, insn, X86_GRP_CMOV))
		return i == 1;
	switch (insn->id) {
	case X86_INS_CMPXCHG:
	case X86_INS_XADD:
	case X86_INS_XCHG:
	case X86_INS_TEST:
	case X86_INS_SHLD:
	case X86_INS_SHRD:
		return true;
	default:
		return insn->detail->x86.operands[i].access & CS_AC_READ;
	}
}

static void add_implied_reads(struct site *site, const cs_insn *insn)
{
	static const x86_reg accumulators[] = {
		[1] = X86_REG_AL, [2] = X86_REG_AX, [4] = X86_REG_EAX, [8] = X86_REG_RAX,
	};

	/* Capstone has these read RDX and RAX whole. */
	if (!strncmp(insn->mnemonic, "xsave", 5) || !strncmp(insn->mnemonic, "xrstor", 6)) {
		add_read(site, X86_REG_EAX);
		add_read(site, X86_REG_EDX);
		return;
	}
	for (int i = 0; i < insn->detail->regs_read_count; i++)
		add_read(site, insn->detail->regs_read[i]);
	if (insn->id == X86_INS_CMPXCHG)
		add_read(site, accumulators[insn->detail->x86.operands[0].size]);
}

static void add_memory_operand(struct site *site, const cs_insn *insn, const x86_op_mem *memory)
{
	site->base = part_of(memory->base).number;
	site->index = part_of(memory->index).number;
	site->scale = memory->scale;
	site->displacement = memory->disp;
	site->has_plain_operand = memory->segment != X86_REG_GS && memory->base != X86_REG_RIP &&
				  insn->detail->x86.addr_size == 8;
	add_read(site, memory->base);
	add_read(site, memory->index);

	if (insn->id != X86_INS_PUSH && insn->id != X86_INS_CALL)
		site->stores_through_register |= site->index != NO_REGISTER ||
						 (site->base != NO_REGISTER && site->base != RSP);
}

static void describe(struct site *site, const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;

	snprintf(site->text, sizeof(site->text), "%.18s %.60s", insn->mnemonic, insn->op_str);
	site->is_string = x86->opcode[0] >= 0xa4 && x86->opcode[0] <= 0xaf &&
			  insn->id != X86_INS_TEST;
	if (reads_nothing(insn))
		return;

	add_implied_reads(site, insn);
	for (int i = 0; i < x86->op_count; i++) {
		const cs_x86_op *operand = &x86->operands[i];

		if (operand->type == X86_OP_MEM)
			add_memory_operand(site, insn, &operand->mem);
		if (operand->type == X86_OP_REG && is_source(insn, i))
			add_read(site, operand->reg);
		if (operand->type == X86_OP_REG && insn->id == X86_INS_MOV)
			site->moved = part_of(operand->reg);
	}
	site->has_plain_operand &= insn->id == X86_INS_MOV;
}

/* The code at an address can be patched. */
void site_decode(struct site *site, const struct value_record *record)
{
	cs_insn *insn;

	if (site->length == record->length && !memcmp(site->code, record->code, record->length))
		return;
	if (!capstone && (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) ||
			  cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON)))
		errx(1, "Capstone does not start");

	site->length = record->length;
	memcpy(site->code, record->code, sizeof(site->code));
	memset(site->reads, 0, sizeof(site->reads));
	site->stores_through_register = false;
	site->has_plain_operand = false;
	site->moved.number = NO_REGISTER;
	site->decoded = cs_disasm(capstone, site->code, site->length, site->address, 1, &insn);
	if (site->decoded) {
		describe(site, insn);
		cs_free(insn, 1);
	}
}
