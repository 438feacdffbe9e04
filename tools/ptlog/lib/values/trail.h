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
#define TRUST_SHIFT	25
#define MAX_NODES	(1U << (TRUST_SHIFT - 1))

#define NR_PREMISES	4

/* A byte for each node lets a sweep pass over those that have no work. */
#define MARK_CHANGED	0x01	/* its bits have changed in this round */
#define MARK_RECENT	0x02	/* they have in the round before */
#define MARK_NEWS	(MARK_CHANGED | MARK_RECENT)
#define MARK_DONE	0x04	/* in a sweep backwards, nothing more can be learnt from it */
#define MARK_REVOKED	0x08	/* what was derived by its links or its fact is to be withdrawn */
#define MARK_OUTDATED	0x10	/* likewise, what it has taken from later memory */
#define MARK_DROPPED	0x20	/* the latest retraction has withdrawn its bits */
#define MARK_RELATIVE	0x40	/* this sweep has known addresses only as offsets from it */

/**
 * struct deduction - a node has gained bits, or two derivations of them disagree
 * @node: which; for a conflict, the weakest assumption behind either, as &node.doubt
 * @rule: by what
 * @premises: the nodes whose bits the rule has looked at, beside its own; or 0
 */
struct deduction {
	u32 node;
	u32 rule;
	u32 premises[NR_PREMISES - 1];
};

/**
 * struct trail - the deductions that stand
 * @nodes: the graph's
 * @rule: the one that is being applied
 * @trust: what that rests on by itself, an &enum trust
 * @source: if it is a link, the access that it leads to
 * @steps: oldest first
 * @nr_steps: the number of elements in @steps
 * @room: how many fit
 * @conflicts: those since the last retraction
 * @nr_conflicts: the number of elements in @conflicts
 * @marks: MARK_* for each node
 * @nr_nodes: the number of elements in @marks
 */
struct trail {
	struct node *nodes;
	u32 rule;
	u32 trust;
	u32 source;
	struct deduction *steps;
	size_t nr_steps;
	size_t room;
	struct deduction *conflicts;
	size_t nr_conflicts;
	u8 *marks;
	u32 nr_nodes;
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

/* For a new graph. */
void trail_reset(struct trail *trail, const struct graph *graph);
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

/*
 * Withdraw what came by a rule that is revoked or outdated, and all that came from that.
 * Returns how many deductions those were.
 */
size_t trail_retract(struct trail *trail);
/* Whether @conflict came from something that has just been withdrawn. */
bool conflict_is_void(const struct trail *trail, const struct deduction *conflict);
void trail_begin_round(struct trail *trail);
void trail_clear_marks(struct trail *trail, u8 marks);
void trail_forget_conflicts(struct trail *trail);
void trail_free(struct trail *trail);

/* The weakest assumption behind the bits of @ref. */
static inline enum trust trust_in(const struct node *nodes, struct ref ref)
{
	return nodes[ref.node].doubt >> TRUST_SHIFT;
}

#endif
