// SPDX-License-Identifier: GPL-2.0
/* Moves, the stack, strings and branches. */
#include "lib/values/operand.h"

#define WORD		8
#define POPPED		(NODE_F_STACK | NODE_F_POP)
/* Code that sets the direction flag clears it again within so many bytes. */
#define STD_REACH	256
/* In an interrupt's frame, it lies above RIP, CS and RFLAGS. */
#define FRAME_RSP	(3 * WORD)

void lift_unknown(struct graph *graph, struct cpu *cpu, unsigned int mask, enum origin origin)
{
	unsigned int reg;

	for_each_register(reg, mask)
		cpu->regs[reg] = graph_unknown(graph, WORD, origin);
	cpu->flags.kind = FLAGS_UNKNOWN;
}

/* @a + (@b << @scale), with the constant parts left in the offset. */
static struct ref scaled_sum(struct lifting *l, struct ref a, struct ref b, unsigned int scale)
{
	s64 constant = a.offset + b.offset * (1LL << scale);
	struct ref sum = ref_to(a.node);

	if (b.node && !a.node && !scale)
		sum = ref_to(b.node);
	else if (b.node)
		sum = graph_add(l->graph, NODE_ADD, WORD, sum, ref_to(b.node), scale);
	return graph_plus(l->graph, sum, constant);
}

static struct ref effective_address(struct lifting *l)
{
	const struct form_address *address = &l->form->address;
	const struct ref *regs = l->cpu->regs;
	struct ref sum = address->base == X86_NO_REGISTER ? small(0) : regs[address->base];

	if (address->index != X86_NO_REGISTER)
		sum = scaled_sum(l, sum, regs[address->index], address->scale);
	sum = graph_plus(l->graph, sum, address->displacement);
	if (unlikely(address->narrow))
		sum = zero_extend(l, sum, 4);
	if (address->segment == SEGMENT_GS)
		return scaled_sum(l, regs[REG_GS], sum, 0);
	if (unlikely(address->segment == SEGMENT_UNKNOWN))
		return graph_unknown(l->graph, WORD, ORIGIN_MACHINE);
	return sum;
}

static void push(struct lifting *l, struct ref value)
{
	struct ref *sp = &l->cpu->regs[X86_RSP];

	*sp = graph_plus(l->graph, *sp, -WORD);
	access_memory(l, NODE_STORE, *sp, WORD, value, NODE_F_STACK);
}

static struct ref pop(struct lifting *l)
{
	struct ref *sp = &l->cpu->regs[X86_RSP];
	struct ref value = access_memory(l, NODE_LOAD, *sp, WORD, small(0), POPPED);

	*sp = graph_plus(l->graph, *sp, WORD);
	return value;
}

/* Memory that is written with something unknown. */
static void spoil(struct lifting *l, struct ref address, unsigned int size)
{
	struct ref data = graph_unknown(l->graph, WORD, ORIGIN_MACHINE);

	if (size <= WORD)
		store(l, address, size, data);
	else
		with_third(l, NODE_FILL, WORD, address, small(size), data, true);
}

static void lift_other(struct lifting *l)
{
	const struct form *form = l->form;
	unsigned int reg;

	if (form->address.written)
		spoil(l, l->address, form->address.written);
	for_each_register(reg, form->writes) {
		unsigned int part = form->written_part[reg];
		struct ref *to = &l->cpu->regs[reg];

		/* Of a wider one, even a bit scan that finds nothing may keep the upper half. */
		if (form->op == FORM_INPUT || form->op == FORM_RDTSC)
			*to = graph_unknown(l->graph, 4, ORIGIN_MACHINE);
		else if (part == 1 && !form->repeats)
			*to = merged(l, *to, graph_unknown(l->graph, 1, ORIGIN_MACHINE), 1, false);
		else
			*to = graph_unknown(l->graph, WORD, ORIGIN_MACHINE);
	}
	if (form->sets_flags)
		l->cpu->flags.kind = FLAGS_UNKNOWN;
}

static void string_range(struct lifting *l, struct ref bytes)
{
	const struct ref *regs = l->cpu->regs;
	bool fills = l->form->op == FORM_STOS;

	with_third(l, fills ? NODE_FILL : NODE_COPY, l->form->operands->size, regs[X86_RDI], bytes,
		   regs[fills ? X86_RAX : X86_RSI], 0);
}

static bool goes_backwards(const struct lifting *l)
{
	return l->cpu->std_ip && l->form->ip - l->cpu->std_ip < STD_REACH;
}

static void spoil_backwards(struct lifting *l)
{
	unsigned int size = l->form->operands->size;
	struct ref *regs = l->cpu->regs, bytes, lowest;

	if (!l->form->repeats) {
		spoil(l, regs[X86_RDI], size);
		return;
	}
	bytes = scaled_sum(l, small(0), regs[X86_RCX], __builtin_ctz(size));
	lowest = graph_plus(l->graph, apply(l, NODE_SUB, WORD, regs[X86_RDI], bytes), size);
	with_third(l, NODE_FILL, size, lowest, bytes, graph_unknown(l->graph, WORD, ORIGIN_MACHINE),
		   true);
}

static void lift_string(struct lifting *l)
{
	unsigned int size = l->form->operands->size;
	bool moves = l->form->op == FORM_MOVS;
	struct ref *regs = l->cpu->regs, bytes = small(size);

	if (goes_backwards(l)) {
		spoil_backwards(l);
		lift_other(l);
		return;
	}
	if (l->form->repeats) {
		bytes = scaled_sum(l, small(0), regs[X86_RCX], __builtin_ctz(size));
		string_range(l, bytes);
		regs[X86_RCX] = small(0);
	} else {
		store(l, regs[X86_RDI], size, moves ? load(l, regs[X86_RSI], size) : regs[X86_RAX]);
	}
	regs[X86_RDI] = scaled_sum(l, regs[X86_RDI], bytes, 0);
	if (moves)
		regs[X86_RSI] = scaled_sum(l, regs[X86_RSI], bytes, 0);
}

void lift_unfinished(struct graph *graph, struct cpu *cpu, const struct form *form)
{
	struct lifting l = { graph, cpu, form, small(0) };
	struct ref *regs = cpu->regs, rounds, bytes;

	if ((form->op != FORM_STOS && form->op != FORM_MOVS) || goes_backwards(&l)) {
		lift_unknown(graph, cpu, form->writes, ORIGIN_MACHINE);
		return;
	}
	rounds = graph_unknown(graph, WORD, ORIGIN_MACHINE);
	bytes = scaled_sum(&l, small(0), rounds, __builtin_ctz(form->operands->size));
	string_range(&l, bytes);
	regs[X86_RCX] = apply(&l, NODE_SUB, WORD, regs[X86_RCX], rounds);
	regs[X86_RDI] = scaled_sum(&l, regs[X86_RDI], bytes, 0);
	if (form->op == FORM_MOVS)
		regs[X86_RSI] = scaled_sum(&l, regs[X86_RSI], bytes, 0);
}

void lift_interrupt(struct graph *graph, struct cpu *cpu, enum frame_kind frame, u64 resume)
{
	struct lifting l = { graph, cpu, NULL, small(0) };
	struct ref *sp = &cpu->regs[X86_RSP], old = *sp;

	cpu->flags.kind = FLAGS_UNKNOWN;
	if (frame == FRAME_ELSEWHERE) {
		*sp = graph_unknown(graph, WORD, ORIGIN_MACHINE);
		return;
	}
	*sp = apply(&l, NODE_AND, WORD, old, small(-16));
	push(&l, graph_unknown(graph, WORD, ORIGIN_MACHINE));
	push(&l, old);
	push(&l, graph_unknown(graph, WORD, ORIGIN_MACHINE));
	push(&l, graph_unknown(graph, WORD, ORIGIN_MACHINE));
	push(&l, graph_constant(graph, resume));
	if (frame == FRAME_ERROR_CODE)
		push(&l, graph_unknown(graph, WORD, ORIGIN_MACHINE));
}

/* The branch went to the address at @target. */
static void arrive(struct lifting *l, struct ref target, const struct outcome *outcome)
{
	const struct node *newest = &l->graph->nodes[l->graph->nr - 1];

	if (!outcome->is_known)
		return;
	if (newest == &l->graph->nodes[target.node] && !target.offset && newest->op == NODE_LOAD &&
	    newest->site == l->graph->site)
		graph_settle(l->graph, target, outcome->target);
	else
		graph_fact(l->graph, target, (struct bits){ outcome->target, ALL_BITS },
			   TRUST_CODE);
}

static void lift_branch(struct lifting *l, const struct outcome *outcome)
{
	const struct form *form = l->form;
	struct ref *sp = &l->cpu->regs[X86_RSP];

	switch (form->op) {
	case FORM_JCC:
		if (outcome->is_known && form->immediate && l->cpu->flags.kind)
			graph_settle(l->graph,
				     flags_test(l->graph, &l->cpu->flags, form->condition),
				     outcome->taken);
		break;
	case FORM_RET:
		arrive(l, pop(l), outcome);
		*sp = graph_plus(l->graph, *sp, form->immediate);
		break;
	case FORM_IRET:
		arrive(l, access_memory(l, NODE_LOAD, *sp, WORD, small(0), POPPED), outcome);
		*sp = access_memory(l, NODE_LOAD, graph_plus(l->graph, *sp, FRAME_RSP), WORD,
				    small(0), POPPED);
		l->cpu->flags.kind = FLAGS_UNKNOWN;
		break;
	default:
		if (form->operands->type != OPERAND_RELATIVE)
			arrive(l, get(l, 0), outcome);
		if (form->op == FORM_CALL)
			push(l, graph_constant(l->graph, form->ip + form->length));
	}
}

static void lift_exchange(struct lifting *l)
{
	struct ref first = get(l, 0), second = get(l, 1);

	put(l, 0, second);
	put(l, 1, first);
}

static void lift_conditional_move(struct lifting *l)
{
	struct ref source = get(l, 1);
	struct ref holds = flags_test(l->graph, &l->cpu->flags, l->form->condition);

	put(l, 0, with_third(l, NODE_SELECT, l->form->operands->size, source, get(l, 0), holds, 0));
}

/* The address is that of the stack pointer after the pop. */
static void lift_pop(struct lifting *l)
{
	struct ref value = pop(l);

	if (l->form->operands->type == OPERAND_MEMORY)
		l->address = effective_address(l);
	put(l, 0, value);
}

static bool has_memory_operand(const struct form *form)
{
	return form->operands[0].type == OPERAND_MEMORY ||
	       form->operands[1].type == OPERAND_MEMORY || form->address.written;
}

void lift_instruction(struct graph *graph, struct cpu *cpu, const struct form *form,
		      const struct outcome *outcome)
{
	const struct form_operand *operands = form->operands;
	struct lifting lifting = { graph, cpu, form, small(0) }, *l = &lifting;

	if (form->op == FORM_NOP)
		return;
	if (has_memory_operand(form))
		l->address = effective_address(l);

	switch (form->op) {
	case FORM_MOV:
		if (operands[1].type != OPERAND_IMMEDIATE && operands[1].size < operands[0].size)
			put(l, 0, zero_extend(l, get(l, 1), operands[1].size));
		else
			put(l, 0, get(l, 1));
		break;
	case FORM_MOVSX:
		put(l, 0, graph_add(graph, NODE_SIGN_EXTEND, operands[0].size, get(l, 1), small(0),
				    operands[1].size));
		break;
	case FORM_LEA:
		put(l, 0, l->address);
		break;
	case FORM_XCHG:
		lift_exchange(l);
		break;
	case FORM_PUSH:
		push(l, get(l, 0));
		break;
	case FORM_POP:
		lift_pop(l);
		break;
	case FORM_LEAVE:
		cpu->regs[X86_RSP] = cpu->regs[X86_RBP];
		cpu->regs[X86_RBP] = pop(l);
		break;
	case FORM_PUSHF:
		push(l, graph_unknown(graph, 4, ORIGIN_MACHINE));
		break;
	case FORM_POPF:
		pop(l);
		cpu->flags.kind = FLAGS_UNKNOWN;
		break;
	case FORM_CMOV:
		lift_conditional_move(l);
		break;
	case FORM_SET:
		put(l, 0, flags_test(graph, &cpu->flags, form->condition));
		break;
	case FORM_STOS:
	case FORM_MOVS:
		lift_string(l);
		break;
	case FORM_STD:
		cpu->std_ip = form->ip;
		break;
	case FORM_CLD:
		/* An interrupt's handler has one too, but its return sets the flag again. */
		if (goes_backwards(l))
			cpu->std_ip = 0;
		break;
	case FORM_ADD ... FORM_CMPXCHG16B:
		lift_arithmetic(l);
		break;
	case FORM_JCC ... FORM_IRET:
		lift_branch(l, outcome);
		break;
	default:
		lift_other(l);
	}
}
