/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The data flow of a stretch of trace, in static single assignment form. A node is
 * one operation on earlier nodes, and holds the bits of its result that are known.
 * Copying a register makes no node, and neither does adding a constant.
 */
#ifndef PTLOG_VALUES_GRAPH_H
#define PTLOG_VALUES_GRAPH_H

#include "lib/base/base.h"

#define ALL_BITS	(~0ULL)
/* The kernel's half of the largest address space, less the top, where nothing is mapped. */
#define KERNEL_SPACE	(ALL_BITS << 56)
#define KERNEL_END	(-(2ULL << 20))

/* The result of @node plus @offset. Node 0 is zero, so a small constant is only an offset. */
struct ref {
	u32 node;
	s32 offset;
};

/* A word of which only the bits in @known are; the others are 0 in @value. */
struct bits {
	u64 value;
	u64 known;
};

/* The result has &node.size bytes, and zeros above them. */
enum node_op {
	NODE_LEAF,	/* a constant, or an unknown from the &enum origin in aux */
	NODE_FACT,	/* a has the bits of this node, with the &enum trust in aux */

	NODE_ADD,	/* a + (b << aux) */
	NODE_SUB,
	NODE_AND,
	NODE_OR,
	NODE_XOR,
	NODE_SHL,	/* the count, b, is masked as the CPU does */
	NODE_SHR,
	NODE_SAR,
	NODE_ROL,
	NODE_ROR,
	NODE_MUL,
	NODE_MUL_HIGH,	/* signed if aux is set */
	NODE_DIVIDE,	/* c:a by b; aux has DIVIDE_* */
	NODE_EXTEND,	/* the low aux bytes of a, with zeros */
	NODE_SIGN_EXTEND,
	NODE_INSERT,	/* a with bytes of b put in, as INSERT_* in aux says */
	NODE_BSWAP,
	NODE_POPCNT,
	NODE_BSF,	/* of the low aux bytes of a; unknown if they are 0 */
	NODE_BSR,
	NODE_SELECT,	/* c ? a : b */

	/* These compare operands of &node.size bytes, and give 1 or 0; the opposite with aux. */
	NODE_EQUAL,
	NODE_BELOW,
	NODE_LESS,

	/* Memory at the address a */
	NODE_LOAD,	/* c is the access before it that has its bytes, from byte aux on; or 0 */
	NODE_STORE,	/* of b */
	NODE_FILL,	/* b bytes, with copies of c; with anything if aux is set */
	NODE_COPY,	/* b bytes, from the address c */
	NODE_GAP,	/* a CPU ran unseen */
};

#define DIVIDE_SIGNED		0x1
#define DIVIDE_REMAINDER	0x2

enum { INSERT_BYTE, INSERT_HIGH_BYTE, INSERT_WORD };

/* Where a value comes from that no node computes. */
enum origin {
	ORIGIN_CONSTANT,
	ORIGIN_OLDER,		/* before this stretch of the trace */
	ORIGIN_USER,
	ORIGIN_GAP,
	ORIGIN_MACHINE,		/* an instruction that is not modelled, such as RDTSC */
};

/*
 * What a derivation rests on, from the strongest to the weakest. From TRUST_LINK on, the
 * logarithm of the number of nodes that an assumption spans may be added.
 */
enum trust {
	TRUST_CODE,		/* instructions and branches */
	TRUST_RECORD,		/* registers and notes that the kernel saved; read-only memory */
	TRUST_PRIVATE,		/* a word of a stack or of one CPU did not change unseen */
	TRUST_LINK,		/* any other word did not */
	TRUST_POINTER = 13,	/* a pointer that the trace never writes is as the dump has it */
	TRUST_CARRIED = 20,	/* a newer window has assumed it */
	TRUST_DUMP = 36,	/* any other word did not change until the dump was taken */
	TRUST_FINAL = 60,	/* nor after the last store that was found */
};

#define NODE_F_BANNED	0x01	/* a fact or link that was found false; a store not to link to */
#define NODE_F_USED	0x02	/* something may have been derived by its links */
#define NODE_F_PIECED	0x04	/* a load with several links, from &memory.pieces[b.offset] on */
#define NODE_F_STACK	0x08	/* it accesses memory through the stack pointer */
#define NODE_F_PER_CPU	0x10	/* it names a per-CPU variable */
#define NODE_F_PRIVATE	(NODE_F_STACK | NODE_F_PER_CPU)
#define NODE_F_POP	0x20	/* it is a load that frees a word of the stack */

/**
 * struct node - an operation, and what is known of its result
 * @bits: the result
 * @a: the first operand
 * @b: the second. For a load, the oldest value that its links say it is a copy of.
 * @c: a third, which has no offset
 * @links: for a load, a hash of the accesses that it is linked to; 0 for none
 * @doubt: the weakest assumption behind @bits: its &enum trust above the number of its node
 * @site: the &insn.number of the instruction that it is part of
 * @lane: the stream that ran it
 * @op: an &enum node_op
 * @size: of its operands and its result, in bytes
 * @aux: as @op says
 * @flags: NODE_F_*
 * @proven: a bit for each byte of @bits that rests on no assumption
 */
struct node {
	struct bits bits;
	struct ref a;
	struct ref b;
	u32 c;
	u32 links;
	u32 doubt;
	u32 site;
	u16 lane;
	u8 op;
	u8 size;
	u8 aux;
	u8 flags;
	u8 proven;
};

/**
 * struct graph - nodes in order of time
 * @nodes: the first is the constant zero
 * @nr: how many there are
 * @room: how many fit
 * @site: for the next nodes
 * @lane: likewise
 */
struct graph {
	struct node *nodes;
	u32 nr;
	u32 room;
	u32 site;
	u16 lane;
};

static inline bool is_kernel_pointer(u64 value)
{
	return value >= KERNEL_SPACE && value < KERNEL_END;
}

static inline u64 size_mask(unsigned int size)
{
	return ALL_BITS >> (64 - 8 * size);
}

/* All the bits of those bytes that have a bit in @bytes. */
static inline u64 bytes_to_bits(u8 bytes)
{
	u64 bits = 0;

	for (unsigned int i = 0; i < sizeof(bits); i++)
		bits |= (bytes >> i & 1) * (0xffULL << 8 * i);
	return bits;
}

/* The ones of @mask below its lowest zero: the bits that no unknown carry can reach. */
static inline u64 low_run(u64 mask)
{
	return mask & ~(mask + 1);
}

static inline struct bits bits_of(const struct node *nodes, struct ref ref)
{
	struct bits bits = nodes[ref.node].bits;

	if (ref.offset) {
		bits.known = low_run(bits.known);
		bits.value = (bits.value + ref.offset) & bits.known;
	}
	return bits;
}

static inline bool has_bits(struct bits bits, u64 mask)
{
	return (bits.known & mask) == mask;
}

/* Whether the low @size bytes are known, and are all alike. */
static inline bool is_uniform(struct bits bits, unsigned int size)
{
	u64 pattern = (bits.value & 0xff) * (ALL_BITS / 0xff);

	return has_bits(bits, size_mask(size)) && !((bits.value ^ pattern) & size_mask(size));
}

static inline struct ref ref_to(u32 node)
{
	return (struct ref){ node, 0 };
}

static inline struct ref small(s32 value)
{
	return (struct ref){ 0, value };
}

static inline bool node_compares(const struct node *node)
{
	return node->op >= NODE_EQUAL && node->op <= NODE_LESS;
}

static inline bool node_writes(const struct node *node)
{
	return node->op >= NODE_STORE && node->op <= NODE_COPY;
}

/* What a load or a store, number @index, has moved. */
static inline struct ref access_data(const struct node *nodes, u32 index)
{
	return nodes[index].op == NODE_LOAD ? ref_to(index) :
	       nodes[index].op == NODE_STORE ? nodes[index].b : ref_to(nodes[index].c);
}

/* The oldest value that @ref is known to be a copy of, with an offset. */
static inline struct ref root_of(const struct node *nodes, struct ref ref)
{
	const struct node *node = &nodes[ref.node];

	if (node->op != NODE_LOAD || !node->b.node)
		return ref;
	return (struct ref){ node->b.node, (u32)node->b.offset + ref.offset };
}

/* The caller has made room. */
static inline struct ref graph_add(struct graph *graph, enum node_op op, unsigned int size,
				   struct ref a, struct ref b, unsigned int aux)
{
	graph->nodes[graph->nr] = (struct node){
		.bits.known = ~size_mask(size),
		.a = a,
		.b = b,
		.site = graph->site,
		.lane = graph->lane,
		.op = op,
		.size = size,
		.aux = aux,
		.proven = 0xff << size,
	};
	return ref_to(graph->nr++);
}

static inline struct ref graph_unknown(struct graph *graph, unsigned int size, enum origin origin)
{
	return graph_add(graph, NODE_LEAF, size, small(0), small(0), origin);
}

/* The trace itself shows that the new node at @ref has @value. */
static inline void graph_settle(struct graph *graph, struct ref ref, u64 value)
{
	graph->nodes[ref.node].bits = (struct bits){ value, ALL_BITS };
	graph->nodes[ref.node].proven = 0xff;
}

static inline struct ref graph_constant(struct graph *graph, s64 value)
{
	struct ref ref = small(value);

	if (ref.offset != value) {
		ref = graph_unknown(graph, 8, ORIGIN_CONSTANT);
		graph_settle(graph, ref, value);
	}
	return ref;
}

static inline struct ref graph_plus(struct graph *graph, struct ref ref, s64 value)
{
	s32 offset;

	if (__builtin_add_overflow(ref.offset, value, &offset))
		return graph_add(graph, NODE_ADD, 8, ref, graph_constant(graph, value), 0);
	return (struct ref){ ref.node, offset };
}

/* Returns the node of the fact, whose bits may still be changed. */
static inline u32 graph_fact(struct graph *graph, struct ref about, struct bits bits,
			     enum trust trust)
{
	u32 index = graph_add(graph, NODE_FACT, 8, about, small(0), trust).node;

	graph->nodes[index].bits = (struct bits){ bits.value & bits.known, bits.known };
	return index;
}

/* No instruction or event makes more nodes than this. */
#define NODES_PER_STEP	64

static inline void graph_make_room(struct graph *graph)
{
	if (unlikely(graph->room - graph->nr < NODES_PER_STEP)) {
		graph->room += graph->room / 2 + 4 * NODES_PER_STEP;
		graph->nodes = xrealloc(graph->nodes, graph->room, sizeof(*graph->nodes));
	}
}

#endif
