// SPDX-License-Identifier: GPL-2.0
#include "lib/base/hash_table.h"
#include "lib/values/numbering.h"

/* Equal for two operands only if their values are: a root and an offset, or 0 and the value. */
struct identity {
	u64 root;
	u64 offset;
};

struct expression {
	u64 operation;
	struct identity operands[3];
};

static struct identity identity_of(const struct node *nodes, struct ref ref)
{
	struct bits bits = bits_of(nodes, ref);

	if (bits.known == ALL_BITS)
		return (struct identity){ 0, bits.value };
	ref = root_of(nodes, ref);
	return (struct identity){ ref.node, ref.offset };
}

static struct expression expression_of(const struct node *nodes, const struct node *node)
{
	return (struct expression){
		node->op | node->size << 8 | node->aux << 16,
		{
			identity_of(nodes, node->a),
			identity_of(nodes, node->b),
			identity_of(nodes, ref_to(node->c)),
		},
	};
}

/* A scan that finds no bit leaves its destination as it was, and that is no operand. */
static bool is_pure(const struct node *node)
{
	return node->op > NODE_FACT && node->op != NODE_BSF && node->op != NODE_BSR;
}

void number_node(struct numbering *numbering, struct node *nodes, u32 index)
{
	struct node *node = &nodes[index];
	struct expression own, other;
	u32 *leader;
	u64 hash;

	node->links = 0;
	if (!is_pure(node) || node->bits.known == ALL_BITS)
		return;
	own = expression_of(nodes, node);
	hash = own.operation;
	for (size_t i = 0; i < ARRAY_SIZE(own.operands); i++)
		hash = (hash * GOLDEN_RATIO + own.operands[i].root) * GOLDEN_RATIO +
		       own.operands[i].offset;
	leader = &numbering->leaders[hash_u64(hash, NUMBERING_BITS)];
	other = expression_of(nodes, &nodes[*leader]);
	if (!memcmp(&own, &other, sizeof(own)))
		node->links = *leader;
	else
		*leader = index;
}
