/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records each step by which bits become known, in order. When an assumption turns
 * out to be false, one pass over that trail withdraws all that was derived from it.
 */
#ifndef PTLOG_VALUES_TRAIL_H
#define PTLOG_VALUES_TRAIL_H

#include "lib/values/graph.h"

/* A rule is a node's number, doubled; plus this if it is the node's use of later memory. */
#define RULE_LATER	1
#define TRUST_SHIFT	29
#define MAX_NODES	(1U << (TRUST_SHIFT - 1))

/**
 * struct deduction - @node has gained bits
 * @node: which
 * @rule: by what
 */
struct deduction {
	u32 node;
	u32 rule;
};

/**
 * struct conflict - two derivations disagree
 * @rule: the one that has noticed
 * @doubt: the weakest assumption behind either, as &node.doubt
 */
struct conflict {
	u32 rule;
	u32 doubt;
};

/**
 * struct trail - the deductions that stand
 * @nodes: the graph's
 * @rule: the one that is being applied
 * @trust: what that rests on by itself, an &enum trust
 * @steps: oldest first
 * @nr_steps: the number of elements in @steps
 * @room: how many fit
 * @conflicts: those since the last retraction
 * @nr_conflicts: the number of elements in @conflicts
 * @dropped: the nodes that have NODE_F_DROPPED
 * @nr_dropped: the number of elements in @dropped
 */
struct trail {
	struct node *nodes;
	u32 rule;
	u32 trust;
	struct deduction *steps;
	size_t nr_steps;
	size_t room;
	struct conflict *conflicts;
	size_t nr_conflicts;
	u32 *dropped;
	size_t nr_dropped;
};

static inline u32 rule_node(u32 rule)
{
	return (rule & ((1U << TRUST_SHIFT) - 1)) / 2;
}

static inline void trail_use(struct trail *trail, u32 rule, enum trust trust)
{
	trail->rule = rule;
	trail->trust = trust;
}

void trail_add(struct trail *trail, u32 node, u64 value, u64 known);

/* By the rule in use, the bits of @ref in @known are those of @value. */
static inline void learn(struct trail *trail, struct ref ref, u64 value, u64 known)
{
	struct bits old = trail->nodes[ref.node].bits;

	if (ref.offset) {
		known = low_run(known);
		value -= ref.offset;
	}
	if (known & (~old.known | (old.value ^ value)))
		trail_add(trail, ref.node, value & known, known);
}

/* The rule in use cannot hold, with the bits that are known. */
void trail_conflict(struct trail *trail);

/* Whether the use of later memory by the access @node is still allowed. */
typedef bool allowed_fn(void *ctx, u32 node);

/*
 * Withdraw what came by a rule that is revoked or no longer allowed, and all that came
 * from that. Returns how many nodes have lost their bits.
 */
size_t trail_retract(struct trail *trail, allowed_fn *allowed, void *ctx);
/* Whether @conflict came from something that has just been withdrawn. */
bool conflict_is_void(const struct trail *trail, const struct conflict *conflict);
/* After the retractions of a round. */
void trail_end_round(struct trail *trail);
void trail_free(struct trail *trail);

#endif
