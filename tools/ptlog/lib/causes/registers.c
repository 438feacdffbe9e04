// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/causes/registers.h"
#include "lib/linux/data.h"
#include "lib/linux/oops_log.h"
#include "lib/memory/paging.h"
#include "lib/x86/form.h"

const struct ptlog_regs *fault_registers(const struct report *report)
{
	const struct ptlog_freeze *cause = report->in->cause;

	if (!cause || !(cause->flags & PTLOG_FREEZE_F_REGS) || !report->focus ||
	    report->focus->cpu != (int)cause->cpu || report->fault.kind == FAULT_ELSEWHERE)
		return NULL;
	return &cause->regs;
}

static size_t read_code(const struct report *report, u64 addr, u8 code[INSN_MAX])
{
	return decoder_read_at(report->timeline->decoder, report->focus->tsc, addr, code, INSN_MAX);
}

static void decode_at(const struct report *report, u64 addr, struct form *form)
{
	u8 code[INSN_MAX];

	form_decode(form, code, read_code(report, addr, code), addr, 64);
}

/* Whether the registers are those of the moment after all but the last of &report.insns. */
static bool is_at_site(const struct report *report)
{
	return report->fault.kind || report->fault.site == report->in->cause->ip;
}

bool fault_inner_insn(const struct report *report, struct shown_insn *shown)
{
	u8 code[INSN_MAX];

	if (!fault_registers(report) || is_hang(report->fault.reason) || is_at_site(report))
		return false;
	shown->addr = report->in->cause->ip;
	disassemble(&shown->insn, code, read_code(report, shown->addr, code), shown->addr, 64);
	return shown->insn.size;
}

static void add_reads(struct used_registers *used, const struct form *form, u16 changed)
{
	u16 reads = form->reads & ~changed & ~(1 << X86_RSP);

	if (form->op == FORM_NOP || form->op == FORM_OPAQUE)
		return;
	used->all |= reads;
	if (form->op == FORM_MOVS || form->op == FORM_STOS)
		used->pointers |= reads & (1 << X86_RSI | 1 << X86_RDI);
	else if (form->address.is_read || form->address.written)
		used->pointers |= reads & 1 << form->address.base;
}

/* X86_NO_REGISTER, which has no bit in a u16, unless the site branches to a retpoline. */
static enum x86_register register_of_thunk(const struct report *report)
{
	u64 target = report->nr_insns ? report->insns[report->nr_insns - 1].insn.target : 0;

	return thunk_register(function_at(report->timeline->functions, 0, target,
					  report->focus->tsc));
}

struct used_registers fault_used_registers(const struct report *report)
{
	struct used_registers used = { };
	struct form form;
	u16 changed = 0;

	if (!fault_registers(report))
		return used;
	decode_at(report, is_at_site(report) ? report->fault.site : report->in->cause->ip, &form);
	add_reads(&used, &form, 0);
	for (size_t i = report->nr_insns; is_at_site(report) && i--;) {
		if (report->insns[i].addr == report->fault.site)
			continue;
		decode_at(report, report->insns[i].addr, &form);
		changed |= form.op == FORM_OPAQUE ? ALL_REGISTERS : form.writes;
		if (form.address.is_read || form.address.written ||
		    (form.sets_flags && !form.writes))
			add_reads(&used, &form, changed);
	}
	if (report->fault.thunked && report->fault.target_known)
		used.all |= 1 << register_of_thunk(report);
	return used;
}

char *register_name_text(const struct report *report, const struct used_registers *used,
			 enum x86_register reg, char text[DATA_TEXT_MAX])
{
	const char *saved = report->in->failure->register_names[reg];
	const struct ptlog_freeze *cause = report->in->cause;
	struct data_name name;

	if (saved) {
		snprintf(text, DATA_TEXT_MAX, "%s", saved);
		sanitize_field(text, DATA_TEXT_MAX);
		return text;
	}
	data_name_of(report->in, register_value(&cause->regs, reg),
		     used->pointers >> reg & 1 ? USED_AS_POINTER : USED_AS_NUMBER, cause->tsc,
		     &name);
	return data_name_text(&name, text);
}

static u64 operand_address(const struct ptlog_regs *regs, const struct form_address *operand)
{
	u64 address = operand->displacement;

	if (operand->base != X86_NO_REGISTER)
		address += register_value(regs, operand->base);
	if (operand->index != X86_NO_REGISTER)
		address += register_value(regs, operand->index) << operand->scale;
	return operand->narrow ? (u32)address : address;
}

const char *refused_access(const struct report *report, u64 *address)
{
	const struct ptlog_regs *regs = fault_registers(report);
	const struct input *in = report->in;
	struct oops_text oops;
	struct form form;

	if (!regs || report->fault.kind || !(in->cause->flags & PTLOG_FREEZE_F_TRAP) ||
	    (in->cause->trap != TRAP_GP && in->cause->trap != TRAP_SS))
		return NULL;
	decode_at(report, in->cause->ip, &form);
	if (form.op == FORM_MOVS || form.op == FORM_STOS) {
		bool is_source = form.op == FORM_MOVS && !data_is_canonical(in, regs->si);

		*address = is_source ? regs->si : regs->di;
		return data_is_canonical(in, *address) ? NULL : is_source ? "reading" : "writing";
	}
	/* Only the kernel knew the base of GS, and the code may not be in the input. */
	oops_text_read(&oops, in);
	*address = oops.address;
	if (!form.address.is_read && !form.address.written)
		return oops.address ? "accessing" : NULL;
	if (form.address.segment == SEGMENT_FLAT)
		*address = operand_address(regs, &form.address);
	if (data_is_canonical(in, *address))
		return NULL;
	return form.address.written ? "writing" : "reading";
}
