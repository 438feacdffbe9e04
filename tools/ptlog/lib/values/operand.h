/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and writing an instruction's operands, as nodes. For lift.c and arithmetic.c. */
#ifndef PTLOG_VALUES_OPERAND_H
#define PTLOG_VALUES_OPERAND_H

#include "lib/values/lift.h"

/**
 * struct lifting - one instruction on its way into the graph
 * @graph: where its nodes go
 * @cpu: the registers, which it changes
 * @form: the instruction
 * @address: that of its memory operand
 */
struct lifting {
	struct graph *graph;
	struct cpu *cpu;
	const struct form *form;
	struct ref address;
};

static inline struct ref apply(struct lifting *l, enum node_op op, unsigned int size, struct ref a,
			       struct ref b)
{
	return graph_add(l->graph, op, size, a, b, 0);
}

/* A node of its own for @ref, since &node.c has no offset. */
static inline u32 node_for(struct lifting *l, struct ref ref)
{
	return ref.offset ? apply(l, NODE_ADD, 8, ref, small(0)).node : ref.node;
}

static inline struct ref with_third(struct lifting *l, enum node_op op, unsigned int size,
				    struct ref a, struct ref b, struct ref c, unsigned int aux)
{
	u32 third = node_for(l, c);
	struct ref ref = graph_add(l->graph, op, size, a, b, aux);

	l->graph->nodes[ref.node].c = third;
	return ref;
}

/* The low @size bytes of @value, with zeros above. */
static inline struct ref zero_extend(struct lifting *l, struct ref value, unsigned int size)
{
	struct bits bits = l->graph->nodes[value.node].bits;
	u64 mask = size_mask(size);

	if (size == 8 || (!value.offset && has_bits(bits, ~mask) && !(bits.value & ~mask)))
		return value;
	if (!value.node)
		return graph_constant(l->graph, value.offset & mask);
	return graph_add(l->graph, NODE_EXTEND, size, value, small(0), size);
}

static inline struct ref access_memory(struct lifting *l, enum node_op op, struct ref address,
				       unsigned int size, struct ref data, u8 flags)
{
	struct ref ref = graph_add(l->graph, op, size, address, data, 0);

	l->graph->nodes[ref.node].flags = flags;
	return ref;
}

static inline struct ref access_operand(struct lifting *l, enum node_op op, struct ref address,
					unsigned int size, struct ref data)
{
	const struct form_address *named = &l->form->address;
	bool is_per_cpu = named->segment == SEGMENT_GS && address.node == l->cpu->regs[REG_GS].node;
	u8 flags = named->base == X86_RSP ? NODE_F_STACK : is_per_cpu ? NODE_F_PER_CPU : 0;

	return access_memory(l, op, address, size, data, flags);
}

static inline struct ref load(struct lifting *l, struct ref address, unsigned int size)
{
	return access_operand(l, NODE_LOAD, address, size, small(0));
}

static inline void store(struct lifting *l, struct ref address, unsigned int size, struct ref data)
{
	access_operand(l, NODE_STORE, address, size, data);
}

/* Only the operand's own bytes of the result mean anything. */
static inline struct ref get(struct lifting *l, unsigned int index)
{
	const struct form_operand *operand = &l->form->operands[index];

	if (operand->type == OPERAND_MEMORY)
		return load(l, l->address, operand->size);
	if (operand->type != OPERAND_REGISTER)
		return graph_constant(l->graph, l->form->immediate);
	if (unlikely(operand->high))
		return apply(l, NODE_SHR, 2, l->cpu->regs[operand->reg], small(8));
	return l->cpu->regs[operand->reg];
}

static inline struct ref merged(struct lifting *l, struct ref old, struct ref value,
				unsigned int size, bool high)
{
	if (size >= 4)
		return zero_extend(l, value, size);
	return graph_add(l->graph, NODE_INSERT, 8, old, value,
			 size == 2 ? INSERT_WORD : high ? INSERT_HIGH_BYTE : INSERT_BYTE);
}

static inline void put(struct lifting *l, unsigned int index, struct ref value)
{
	const struct form_operand *operand = &l->form->operands[index];
	struct ref *reg = &l->cpu->regs[operand->reg];

	if (operand->type == OPERAND_MEMORY)
		store(l, l->address, operand->size, value);
	else
		*reg = merged(l, *reg, value, operand->size, operand->high);
}

/* arithmetic.c: from FORM_ADD to FORM_CMPXCHG16B. */
void lift_arithmetic(struct lifting *l);

#endif
