// SPDX-License-Identifier: GPL-2.0
/* Instructions that compute, and the flags that they set. */
#include "lib/values/operand.h"

static unsigned int size_of(const struct lifting *l)
{
	return l->form->operands->size;
}

static void set_flags(struct lifting *l, enum flags_kind kind, struct ref a, struct ref b,
		      struct ref result)
{
	l->cpu->flags = (struct flags){ kind, size_of(l), a, b, result };
}

static void set_result(struct lifting *l, enum flags_kind kind, struct ref result)
{
	set_flags(l, kind, result, result, result);
}

static struct ref sum(struct lifting *l, struct ref a, struct ref b)
{
	if (size_of(l) == 8 && !b.node)
		return graph_plus(l->graph, a, b.offset);
	if (size_of(l) == 8 && !a.node)
		return graph_plus(l->graph, b, a.offset);
	return apply(l, NODE_ADD, size_of(l), a, b);
}

static struct ref difference(struct lifting *l, struct ref a, struct ref b)
{
	if (a.node == b.node)
		return graph_constant(l->graph, (s64)a.offset - b.offset);
	if (size_of(l) == 8 && !b.node)
		return graph_plus(l->graph, a, -(s64)b.offset);
	return apply(l, NODE_SUB, size_of(l), a, b);
}

static void lift_sum(struct lifting *l, struct ref b, enum flags_kind kind)
{
	struct ref a = get(l, 0), result = sum(l, a, b);

	set_flags(l, kind, a, b, result);
	put(l, 0, result);
}

static void lift_difference(struct lifting *l, struct ref a, struct ref b, enum flags_kind kind)
{
	set_flags(l, kind, a, b, a);
	if (l->form->op != FORM_CMP)
		put(l, 0, difference(l, a, b));
}

static void lift_subtraction(struct lifting *l)
{
	struct ref a = get(l, 0);

	lift_difference(l, a, form_has_twins(l->form) ? a : get(l, 1), FLAGS_SUB);
}

/* The carry that comes out is not modelled. */
static void lift_with_carry(struct lifting *l)
{
	struct ref carry = flags_test(l->graph, &l->cpu->flags, CC_BELOW);
	struct ref a = get(l, 0), b = form_has_twins(l->form) ? a : get(l, 1), result;

	if (l->form->op == FORM_ADC)
		result = sum(l, sum(l, a, b), carry);
	else
		result = difference(l, difference(l, a, b), carry);
	set_result(l, FLAGS_RESULT, result);
	put(l, 0, result);
}

static void lift_logic(struct lifting *l, enum node_op op)
{
	struct ref result = get(l, 0);

	if (!form_has_twins(l->form))
		result = apply(l, op, size_of(l), result, get(l, 1));
	else if (op == NODE_XOR)
		result = small(0);
	set_result(l, FLAGS_LOGIC, result);
	if (l->form->op != FORM_TEST)
		put(l, 0, result);
}

/* A count of 0 leaves the flags alone, and a rotation sets only the carry and the overflow. */
static void lift_shift(struct lifting *l, enum node_op op)
{
	struct ref a = get(l, 0), count = get(l, 1), result = apply(l, op, size_of(l), a, count);
	bool moves = !count.node && count.offset & (size_of(l) == 8 ? 63 : 31);

	set_result(l, moves && op <= NODE_SAR ? FLAGS_RESULT : FLAGS_UNKNOWN, result);
	put(l, 0, result);
}

static void lift_double_shift(struct lifting *l, enum node_op op, enum node_op opposite)
{
	unsigned int size = size_of(l), count = l->form->immediate & (8 * size - 1);
	struct ref result = get(l, 0);

	if (count)
		result = apply(l, NODE_OR, size, apply(l, op, size, result, small(count)),
			       apply(l, opposite, size, get(l, 1), small(8 * size - count)));
	put(l, 0, result);
}

static void lift_product(struct lifting *l)
{
	bool has_factor = l->form->operands[2].type == OPERAND_IMMEDIATE;
	struct ref a = get(l, 1), b = get(l, has_factor ? 2 : 0);

	put(l, 0, apply(l, NODE_MUL, size_of(l), a, b));
}

static void lift_wide_product(struct lifting *l)
{
	struct ref *regs = l->cpu->regs, a = regs[X86_RAX], b = get(l, 0);

	regs[X86_RAX] = apply(l, NODE_MUL, size_of(l), a, b);
	regs[X86_RDX] = graph_add(l->graph, NODE_MUL_HIGH, size_of(l), a, b,
				  l->form->op == FORM_IMUL_WIDE);
}

static void lift_division(struct lifting *l)
{
	struct ref *regs = l->cpu->regs, low = regs[X86_RAX], high = regs[X86_RDX], by = get(l, 0);
	unsigned int how = l->form->op == FORM_IDIV ? DIVIDE_SIGNED : 0;

	regs[X86_RAX] = with_third(l, NODE_DIVIDE, size_of(l), low, by, high, how);
	regs[X86_RDX] = with_third(l, NODE_DIVIDE, size_of(l), low, by, high,
				   how | DIVIDE_REMAINDER);
}

/* An old CPU runs TZCNT as BSF. They agree on the result unless the source is 0. */
static void lift_bit_scan(struct lifting *l, enum node_op op)
{
	struct ref source = get(l, 1);

	l->cpu->regs[l->form->operands->reg] = graph_add(l->graph, op, 8, source, small(0),
							 size_of(l));
	if (l->form->op != FORM_TZCNT)
		set_result(l, FLAGS_ZERO, source);
}

/* The mask of the bit that BT and its kin mean. A register can number one in another word. */
static struct ref select_bit(struct lifting *l)
{
	unsigned int size = size_of(l), log = __builtin_ctz(size);
	struct ref number = get(l, 1), words;

	if (l->form->operands[1].type == OPERAND_IMMEDIATE)
		return graph_constant(l->graph, 1ULL << (number.offset & (8 * size - 1)));
	if (l->form->operands->type == OPERAND_MEMORY) {
		words = graph_add(l->graph, NODE_SIGN_EXTEND, 8, number, small(0), size);
		words = apply(l, NODE_SAR, 8, words, small(log + 3));
		l->address = graph_add(l->graph, NODE_ADD, 8, l->address, words, log);
	}
	return apply(l, NODE_ROL, size, small(1), number);
}

static void lift_bit_test(struct lifting *l)
{
	struct ref bit = select_bit(l), word = get(l, 0);
	unsigned int size = size_of(l);

	set_result(l, FLAGS_CARRY, apply(l, NODE_AND, size, word, bit));
	if (l->form->op == FORM_BTS)
		put(l, 0, apply(l, NODE_OR, size, word, bit));
	else if (l->form->op == FORM_BTC)
		put(l, 0, apply(l, NODE_XOR, size, word, bit));
	else if (l->form->op == FORM_BTR)
		put(l, 0, apply(l, NODE_AND, size, word, apply(l, NODE_XOR, size, bit, small(-1))));
}

static void lift_exchange_add(struct lifting *l)
{
	struct ref a = get(l, 0), b = get(l, 1), result = sum(l, a, b);

	set_flags(l, FLAGS_ADD, a, b, result);
	put(l, 1, a);
	put(l, 0, result);
}

static struct ref choose(struct lifting *l, unsigned int size, struct ref condition, struct ref a,
			 struct ref b)
{
	return with_third(l, NODE_SELECT, size, a, b, condition, 0);
}

static void lift_compare_exchange(struct lifting *l)
{
	struct ref *rax = &l->cpu->regs[X86_RAX], old = get(l, 0), new = get(l, 1), equal;
	unsigned int size = size_of(l);

	equal = graph_compare(l->graph, NODE_EQUAL, size, *rax, old, false);
	/* So the branch that follows tells what was stored, even if the old value is unknown. */
	set_flags(l, FLAGS_EXCHANGE, *rax, old, equal);
	put(l, 0, choose(l, size, equal, new, old));
	/* On success, the upper half is kept. */
	*rax = size == 4 ? choose(l, 8, equal, *rax, old) : merged(l, *rax, old, size, false);
}

static void lift_compare_exchange_pair(struct lifting *l)
{
	struct ref *regs = l->cpu->regs, second = graph_plus(l->graph, l->address, 8);
	struct ref low = load(l, l->address, 8), high = load(l, second, 8);
	struct ref differ = graph_compare(l->graph, NODE_EQUAL, 8, regs[X86_RAX], low, true);

	differ = apply(l, NODE_OR, 1, differ,
		       graph_compare(l->graph, NODE_EQUAL, 8, regs[X86_RDX], high, true));
	l->cpu->flags = (struct flags){ FLAGS_ZERO, 1, differ, differ, differ };
	store(l, l->address, 8, choose(l, 8, differ, low, regs[X86_RBX]));
	store(l, second, 8, choose(l, 8, differ, high, regs[X86_RCX]));
	regs[X86_RAX] = low;
	regs[X86_RDX] = high;
}

/* Those whose flags are not modelled, or are set by the case itself. */
static void lift_rare(struct lifting *l)
{
	unsigned int size = size_of(l);

	if (l->form->sets_flags)
		l->cpu->flags.kind = FLAGS_UNKNOWN;
	switch (l->form->op) {
	case FORM_NOT:
		put(l, 0, apply(l, NODE_XOR, size, get(l, 0), small(-1)));
		break;
	case FORM_SHLD:
		lift_double_shift(l, NODE_SHL, NODE_SHR);
		break;
	case FORM_SHRD:
		lift_double_shift(l, NODE_SHR, NODE_SHL);
		break;
	case FORM_IMUL:
		lift_product(l);
		break;
	case FORM_MUL_WIDE:
	case FORM_IMUL_WIDE:
		lift_wide_product(l);
		break;
	case FORM_DIV:
	case FORM_IDIV:
		lift_division(l);
		break;
	case FORM_CQO:
		put(l, 0, apply(l, NODE_SAR, size, get(l, 1), small(8 * size - 1)));
		break;
	case FORM_BSWAP:
		put(l, 0, apply(l, NODE_BSWAP, size, get(l, 0), small(0)));
		break;
	case FORM_POPCNT:
		put(l, 0, apply(l, NODE_POPCNT, size, get(l, 1), small(0)));
		break;
	case FORM_BSF:
	case FORM_TZCNT:
		lift_bit_scan(l, NODE_BSF);
		break;
	case FORM_BSR:
		lift_bit_scan(l, NODE_BSR);
		break;
	case FORM_BT ... FORM_BTC:
		lift_bit_test(l);
		break;
	case FORM_XADD:
		lift_exchange_add(l);
		break;
	case FORM_CMPXCHG:
		lift_compare_exchange(l);
		break;
	default:
		lift_compare_exchange_pair(l);
	}
}

void lift_arithmetic(struct lifting *l)
{
	switch (l->form->op) {
	case FORM_ADD:
		lift_sum(l, get(l, 1), FLAGS_ADD);
		break;
	case FORM_INC:
		lift_sum(l, small(1), FLAGS_RESULT);
		break;
	case FORM_SUB:
	case FORM_CMP:
		lift_subtraction(l);
		break;
	case FORM_DEC:
		lift_difference(l, get(l, 0), small(1), FLAGS_DEC);
		break;
	case FORM_NEG:
		lift_difference(l, small(0), get(l, 0), FLAGS_SUB);
		break;
	case FORM_ADC:
	case FORM_SBB:
		lift_with_carry(l);
		break;
	case FORM_AND:
	case FORM_TEST:
		lift_logic(l, NODE_AND);
		break;
	case FORM_OR:
		lift_logic(l, NODE_OR);
		break;
	case FORM_XOR:
		lift_logic(l, NODE_XOR);
		break;
	case FORM_SHL ... FORM_ROR:
		lift_shift(l, NODE_SHL + (l->form->op - FORM_SHL));
		break;
	default:
		lift_rare(l);
	}
}
