// SPDX-License-Identifier: GPL-2.0
#include "lib/values/transfer.h"

/**
 * struct operation - a node as it was found, with all cut to its size
 * @trail: takes what is learnt
 * @node: the node
 * @result: a reference to it
 * @mask: the bits of its size
 * @a: its first operand
 * @b: its second
 * @r: its result
 */
struct operation {
	struct trail *trail;
	const struct node *node;
	struct ref result;
	u64 mask;
	struct bits a;
	struct bits b;
	struct bits r;
};

static inline void give(const struct operation *o, struct ref to, u64 value, u64 known)
{
	learn(o->trail, to, value, known & o->mask);
}

static inline void give_r(const struct operation *o, u64 value, u64 known)
{
	give(o, o->result, value, known);
}

static inline void give_a(const struct operation *o, u64 value, u64 known)
{
	give(o, o->node->a, value, known);
}

static inline void give_b(const struct operation *o, u64 value, u64 known)
{
	give(o, o->node->b, value, known);
}

static inline u64 zeros(struct bits bits)
{
	return bits.known & ~bits.value;
}

static inline s64 as_signed(u64 value, unsigned int size)
{
	return (s64)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline u64 sign_bit(unsigned int size)
{
	return 1ULL << (8 * size - 1);
}

static inline void transfer_add(const struct operation *o)
{
	unsigned int scale = o->node->aux;
	u64 b = o->b.value << scale, b_known = ~(~o->b.known << scale);

	give_r(o, o->a.value + b, low_run(o->a.known & b_known));
	give_a(o, o->r.value - b, low_run(o->r.known & b_known));
	give_b(o, (o->r.value - o->a.value) >> scale, low_run(o->r.known & o->a.known) >> scale);
}

static inline void transfer_sub(const struct operation *o)
{
	give_r(o, o->a.value - o->b.value, low_run(o->a.known & o->b.known));
	give_a(o, o->r.value + o->b.value, low_run(o->r.known & o->b.known));
	give_b(o, o->a.value - o->r.value, low_run(o->r.known & o->a.known));
}

static inline void transfer_and(const struct operation *o)
{
	u64 both = o->a.value & o->b.value;

	give_r(o, both, both | zeros(o->a) | zeros(o->b));
	give_a(o, o->r.value, o->r.value | (zeros(o->r) & o->b.value));
	give_b(o, o->r.value, o->r.value | (zeros(o->r) & o->a.value));
}

static inline void transfer_or(const struct operation *o)
{
	u64 either = o->a.value | o->b.value;

	give_r(o, either, either | (zeros(o->a) & zeros(o->b)));
	give_a(o, o->r.value, zeros(o->r) | (o->r.value & zeros(o->b)));
	give_b(o, o->r.value, zeros(o->r) | (o->r.value & zeros(o->a)));
}

static inline void transfer_xor(const struct operation *o)
{
	give_r(o, o->a.value ^ o->b.value, o->a.known & o->b.known);
	give_a(o, o->r.value ^ o->b.value, o->r.known & o->b.known);
	give_b(o, o->r.value ^ o->a.value, o->r.known & o->a.known);
}

static u64 rotate_left(u64 value, unsigned int count, unsigned int width)
{
	return count ? value << count | value >> (width - count) : value;
}

static bool transfer_shift(const struct operation *o)
{
	unsigned int size = o->node->size, width = 8 * size, count_mask = size == 8 ? 63 : 31;
	unsigned int count = o->b.value & count_mask;
	struct bits a = o->a, r = o->r;

	if (!has_bits(o->b, count_mask))
		return false;
	switch (o->node->op) {
	case NODE_SHL:
		give_r(o, a.value << count, ~(~a.known << count));
		give_a(o, r.value >> count, r.known >> count);
		break;
	case NODE_SHR:
		give_r(o, a.value >> count, ~((~a.known & o->mask) >> count));
		give_a(o, r.value << count, r.known << count);
		break;
	case NODE_SAR:
		give_r(o, as_signed(a.value, size) >> count, as_signed(a.known, size) >> count);
		give_a(o, r.value << count, r.known << count);
		break;
	default:
		count = (o->node->op == NODE_ROL ? count : -count) % width;
		give_r(o, rotate_left(a.value, count, width), rotate_left(a.known, count, width));
		count = -count % width;
		give_a(o, rotate_left(r.value, count, width), rotate_left(r.known, count, width));
	}
	return has_bits(a, o->mask);
}

/* Modulo 2^64, by Newton's method. */
static u64 inverse(u64 odd)
{
	u64 result = odd;

	for (int correct_bits = 3; correct_bits < 64; correct_bits *= 2)
		result *= 2 - odd * result;
	return result;
}

static void divide_out(const struct operation *o, struct ref other, struct bits factor)
{
	unsigned int shift;

	if (!has_bits(factor, o->mask))
		return;
	if (!factor.value) {
		give_r(o, 0, ALL_BITS);
		return;
	}
	shift = __builtin_ctzll(factor.value);
	give(o, other, (o->r.value >> shift) * inverse(factor.value >> shift),
	     low_run(o->r.known) >> shift);
}

static void transfer_mul(const struct operation *o)
{
	give_r(o, o->a.value * o->b.value, low_run(o->a.known & o->b.known));
	if (has_bits(o->a, o->mask) != has_bits(o->b, o->mask)) {
		divide_out(o, o->node->a, o->b);
		divide_out(o, o->node->b, o->a);
	}
}

static void transfer_mul_high(const struct operation *o)
{
	unsigned int size = o->node->size;
	__uint128_t product = (__uint128_t)o->a.value * o->b.value;

	if (o->node->aux)
		product = (__int128_t)as_signed(o->a.value, size) * as_signed(o->b.value, size);
	if (has_bits(o->a, o->mask) && has_bits(o->b, o->mask))
		give_r(o, product >> 8 * size, ALL_BITS);
}

/* A signed division is one of magnitudes, so that no operands can overflow it. */
static bool transfer_divide(const struct operation *o)
{
	struct bits high = o->trail->nodes[o->node->c].bits;
	unsigned int size = o->node->size;
	__uint128_t dividend, divisor = o->b.value;
	bool negative = false, negative_divisor = false;
	u64 result;

	if (!has_bits(o->a, o->mask) || !has_bits(o->b, o->mask) || !has_bits(high, o->mask))
		return false;
	if (!divisor) {
		trail_conflict(o->trail);
		return true;
	}
	high.value &= o->mask;
	dividend = (__uint128_t)high.value << 8 * size | o->a.value;
	if (o->node->aux & DIVIDE_SIGNED) {
		negative = high.value & sign_bit(size);
		negative_divisor = divisor & sign_bit(size);
		if (negative)
			dividend = size == 8 ? -dividend : (u64)-dividend;
		if (negative_divisor)
			divisor = -divisor & o->mask;
	}
	if (o->node->aux & DIVIDE_REMAINDER) {
		result = dividend % divisor;
	} else {
		result = dividend / divisor;
		negative ^= negative_divisor;
	}
	give_r(o, negative ? -result : result, ALL_BITS);
	return true;
}

static inline bool transfer_extend(const struct operation *o)
{
	unsigned int from = o->node->aux;

	if (o->node->op == NODE_EXTEND)
		give_r(o, o->a.value, o->a.known);
	else
		give_r(o, as_signed(o->a.value, from), as_signed(o->a.known, from));
	give_a(o, o->r.value, o->r.known & size_mask(from));
	return has_bits(o->a, size_mask(from));
}

static bool transfer_insert(const struct operation *o)
{
	unsigned int shift = o->node->aux == INSERT_HIGH_BYTE ? 8 : 0;
	u64 field = (o->node->aux == INSERT_WORD ? 0xffffULL : 0xffULL) << shift;
	u64 known = (o->a.known & ~field) | (o->b.known << shift & field);

	give_r(o, (o->a.value & ~field) | (o->b.value << shift & field), known);
	give_a(o, o->r.value, o->r.known & ~field);
	give_b(o, o->r.value >> shift, (o->r.known & field) >> shift);
	return known == ALL_BITS;
}

static void transfer_bswap(const struct operation *o)
{
	unsigned int spare = 64 - 8 * o->node->size;

	give_r(o, __builtin_bswap64(o->a.value) >> spare, __builtin_bswap64(o->a.known) >> spare);
	give_a(o, __builtin_bswap64(o->r.value) >> spare, __builtin_bswap64(o->r.known) >> spare);
}

static bool transfer_bit_scan(const struct operation *o)
{
	u64 mask = size_mask(o->node->aux), ones = o->a.value & mask, passed;
	unsigned int found;

	if (!ones)
		return false;
	found = o->node->op == NODE_BSF ? __builtin_ctzll(ones) : 63 - __builtin_clzll(ones);
	passed = o->node->op == NODE_BSF ? (1ULL << found) - 1 : ALL_BITS << found & mask;
	if (has_bits(o->a, passed))
		give_r(o, found, ALL_BITS);
	return has_bits(o->a, passed);
}

static inline bool differ(struct bits x, struct bits y)
{
	return (x.value ^ y.value) & x.known & y.known;
}

static bool transfer_select(const struct operation *o)
{
	struct ref condition = ref_to(o->node->c);
	struct bits holds = o->trail->nodes[condition.node].bits;
	struct bits chosen = holds.value & 1 ? o->a : o->b;

	if (holds.known & 1) {
		give_r(o, chosen.value, chosen.known);
		give(o, holds.value & 1 ? o->node->a : o->node->b, o->r.value, o->r.known);
		return has_bits(chosen, o->mask);
	}
	give_r(o, o->a.value, o->a.known & o->b.known & ~(o->a.value ^ o->b.value));
	if (differ(o->r, o->a))
		learn(o->trail, condition, 0, 1);
	else if (differ(o->r, o->b))
		learn(o->trail, condition, 1, 1);
	return false;
}

static inline void conclude(const struct operation *o, bool holds)
{
	give_r(o, holds ^ o->node->aux, 1);
}

static inline void transfer_equal(const struct operation *o)
{
	u64 open = ~(o->a.known & o->b.known) & o->mask;

	if (differ(o->a, o->b) || !open) {
		conclude(o, !differ(o->a, o->b));
	} else if (o->r.known & 1 && (o->r.value & 1) != o->node->aux) {
		give_a(o, o->b.value, o->b.known);
		give_b(o, o->a.value, o->a.known);
	} else if (o->r.known & 1 && !(open & (open - 1))) {
		give_a(o, ~o->b.value, o->b.known & open);
		give_b(o, ~o->a.value, o->a.known & open);
	}
}

/* All numbers from @low to @high begin with the same bits. */
static inline void give_range(const struct operation *o, struct ref to, u64 low, u64 high,
			      u64 bias)
{
	u64 varies = low == high ? 0 : ALL_BITS >> __builtin_clzll(low ^ high);

	give(o, to, low ^ bias, ~varies);
}

/* With the sign bit flipped, a signed comparison is an unsigned one. */
static inline void transfer_order(const struct operation *o)
{
	u64 bias = o->node->op == NODE_LESS ? sign_bit(o->node->size) : 0;
	u64 a_min = (o->a.value ^ bias) & o->a.known, a_max = a_min | (~o->a.known & o->mask);
	u64 b_min = (o->b.value ^ bias) & o->b.known, b_max = b_min | (~o->b.known & o->mask);

	if (a_max < b_min || a_min >= b_max) {
		conclude(o, a_max < b_min);
	} else if (o->r.known & 1 && (o->r.value & 1) != o->node->aux) {
		give_range(o, o->node->a, a_min, min(a_max, b_max - 1), bias);
		give_range(o, o->node->b, max(b_min, a_min + 1), b_max, bias);
	} else if (o->r.known & 1) {
		give_range(o, o->node->a, max(a_min, b_min), a_max, bias);
		give_range(o, o->node->b, b_min, min(b_max, a_max), bias);
	}
}

static inline struct bits cut(struct bits word, u64 mask)
{
	return (struct bits){ word.value & mask, word.known & mask };
}

bool transfer(struct trail *trail, u32 index)
{
	const struct node *node = &trail->nodes[index];
	u64 mask = size_mask(node->size);
	const struct operation o = {
		trail, node, ref_to(index), mask, cut(bits_of(trail->nodes, node->a), mask),
		cut(bits_of(trail->nodes, node->b), mask), cut(node->bits, mask),
	};

	trail_use(trail, 2 * index, TRUST_CODE);
	switch (node->op) {
	case NODE_ADD:
		transfer_add(&o);
		break;
	case NODE_SUB:
		transfer_sub(&o);
		break;
	case NODE_AND:
		transfer_and(&o);
		break;
	case NODE_OR:
		transfer_or(&o);
		break;
	case NODE_XOR:
		transfer_xor(&o);
		break;
	case NODE_SHL ... NODE_ROR:
		return transfer_shift(&o);
	case NODE_MUL:
		transfer_mul(&o);
		break;
	case NODE_MUL_HIGH:
		transfer_mul_high(&o);
		break;
	case NODE_DIVIDE:
		return transfer_divide(&o);
	case NODE_EXTEND:
	case NODE_SIGN_EXTEND:
		return transfer_extend(&o);
	case NODE_INSERT:
		return transfer_insert(&o);
	case NODE_BSWAP:
		transfer_bswap(&o);
		break;
	case NODE_POPCNT:
		if (has_bits(o.a, mask))
			give_r(&o, __builtin_popcountll(o.a.value), ALL_BITS);
		break;
	case NODE_BSF:
	case NODE_BSR:
		return transfer_bit_scan(&o);
	case NODE_SELECT:
		return transfer_select(&o);
	case NODE_EQUAL:
		transfer_equal(&o);
		break;
	default:
		transfer_order(&o);
	}
	return (o.a.known & o.b.known) == mask;
}
