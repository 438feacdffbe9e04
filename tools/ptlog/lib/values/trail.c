// SPDX-License-Identifier: GPL-2.0
#include "lib/values/trail.h"

#define NR_PREMISES	4

/* The nodes whose bits a rule looks at. Node 0 fills the rest. */
static inline void premises_of(const struct node *nodes, u32 rule, u32 premises[NR_PREMISES])
{
	u32 index = rule / 2;
	const struct node *node = &nodes[index];

	premises[0] = index;
	premises[1] = node->a.node;
	if (node->op != NODE_LOAD) {
		premises[2] = node->b.node;
		premises[3] = node->c;
	} else if (rule & RULE_LATER || !node->c) {
		premises[2] = 0;
		premises[3] = 0;
	} else {
		premises[2] = nodes[node->c].a.node;
		premises[3] = access_data(nodes, node->c).node;
	}
}

static inline u32 doubt_of_rule(const struct trail *trail)
{
	u32 doubt = trail->trust ? trail->trust << TRUST_SHIFT | trail->rule : 0;
	u32 premises[NR_PREMISES];

	premises_of(trail->nodes, trail->rule, premises);
	for (size_t i = 0; i < NR_PREMISES; i++)
		doubt = max(doubt, trail->nodes[premises[i]].doubt);
	return doubt;
}

void trail_conflict(struct trail *trail)
{
	u32 doubt = doubt_of_rule(trail);

	*array_add(trail->conflicts, trail->nr_conflicts) = (struct conflict){ trail->rule, doubt };
}

void trail_add(struct trail *trail, u32 index, u64 value, u64 known)
{
	struct node *node = &trail->nodes[index];

	if (unlikely((node->bits.value ^ value) & node->bits.known & known)) {
		trail_conflict(trail);
		return;
	}
	node->doubt = doubt_of_rule(trail);
	node->bits.value |= value;
	node->bits.known |= known;
	if (unlikely(trail->nr_steps == trail->room)) {
		trail->room = 2 * trail->room + 4096;
		trail->steps = xrealloc(trail->steps, trail->room, sizeof(*trail->steps));
	}
	trail->steps[trail->nr_steps++] = (struct deduction){ index, trail->rule };
}

static inline bool has_lost_premise(const struct node *nodes, u32 rule)
{
	u32 premises[NR_PREMISES];
	u8 flags = 0;

	premises_of(nodes, rule, premises);
	for (size_t i = 0; i < NR_PREMISES; i++)
		flags |= nodes[premises[i]].flags;
	return flags & NODE_F_DROPPED ||
	       (!(rule & RULE_LATER) && nodes[rule / 2].flags & NODE_F_REVOKED);
}

static void drop(struct trail *trail, u32 index)
{
	struct node *node = &trail->nodes[index];
	u64 kept = bytes_to_bits(node->proven) | (node_compares(node) ? ~1ULL : 0);

	if (node->flags & NODE_F_DROPPED)
		return;
	node->bits.value &= kept;
	node->bits.known = kept;
	node->doubt = 0;
	node->flags |= NODE_F_DROPPED;
	*array_add(trail->dropped, trail->nr_dropped) = index;
}

static void forget_dropped(struct trail *trail)
{
	for (size_t i = 0; i < trail->nr_dropped; i++)
		trail->nodes[trail->dropped[i]].flags &= ~NODE_F_DROPPED;
	zfree(trail->dropped);
	trail->nr_dropped = 0;
}

size_t trail_retract(struct trail *trail, allowed_fn *allowed, void *ctx)
{
	size_t kept = 0;

	forget_dropped(trail);
	for (size_t i = 0; i < trail->nr_steps; i++) {
		struct deduction step = trail->steps[i];

		if (has_lost_premise(trail->nodes, step.rule) ||
		    (step.rule & RULE_LATER && !allowed(ctx, step.rule / 2)))
			drop(trail, step.node);
		else
			trail->steps[kept++] = step;
	}
	trail->nr_steps = kept;
	return trail->nr_dropped;
}

bool conflict_is_void(const struct trail *trail, const struct conflict *conflict)
{
	return has_lost_premise(trail->nodes, conflict->rule);
}

void trail_end_round(struct trail *trail)
{
	forget_dropped(trail);
	zfree(trail->conflicts);
	trail->nr_conflicts = 0;
}

void trail_free(struct trail *trail)
{
	trail_end_round(trail);
	free(trail->steps);
}
