// SPDX-License-Identifier: GPL-2.0
#include "lib/values/trail.h"

void trail_reset(struct trail *trail, const struct graph *graph)
{
	trail->nodes = graph->nodes;
	trail->nr_nodes = graph->nr;
	trail->nr_steps = 0;
	zfree(trail->marks);
	trail->marks = xcalloc(graph->nr, sizeof(*trail->marks));
	if (trail->room < graph->nr) {
		zfree(trail->steps);
		trail->room = graph->nr;
		trail->steps = xmalloc_huge(trail->room, sizeof(*trail->steps));
	}
}

/* The use of the rule, with the weakest assumption behind it in place of a node. */
static inline struct deduction deduce(const struct trail *trail)
{
	const struct node *nodes = trail->nodes, *node = &nodes[trail->rule / 2];
	struct deduction step = { node->doubt, trail->rule, { node->a.node } };

	if (node->op != NODE_LOAD) {
		step.premises[1] = node->b.node;
		step.premises[2] = node->c;
	} else if (!(trail->rule & RULE_LATER) && node->c) {
		step.premises[1] = nodes[node->c].a.node;
		step.premises[2] = access_data(nodes, node->c).node;
	}
	if (trail->trust)
		step.node = max(step.node, trail->trust << TRUST_SHIFT | trail->rule);
	for (size_t i = 0; i < ARRAY_SIZE(step.premises); i++)
		step.node = max(step.node, nodes[step.premises[i]].doubt);
	return step;
}

void trail_conflict(struct trail *trail)
{
	struct deduction conflict = deduce(trail);

	*array_add(trail->conflicts, trail->nr_conflicts) = conflict;
}

void trail_add(struct trail *trail, u32 index, u64 value, u64 known)
{
	struct node *node = &trail->nodes[index];
	struct deduction *step;

	if (unlikely((node->bits.value ^ value) & node->bits.known & known)) {
		trail_conflict(trail);
		return;
	}
	if (unlikely(trail->nr_steps == trail->room)) {
		trail->room += trail->room / 2 + 1;
		trail->steps = xrealloc(trail->steps, trail->room, sizeof(*trail->steps));
	}
	step = &trail->steps[trail->nr_steps++];
	*step = deduce(trail);
	node->doubt = step->node;
	step->node = index;
	node->bits.value |= value;
	node->bits.known |= known;
}

static inline bool has_lost_premise(const u8 *marks, const struct deduction *step)
{
	u8 own = marks[step->rule / 2];

	return (own | marks[step->premises[0]] | marks[step->premises[1]] |
		marks[step->premises[2]]) & MARK_DROPPED ||
	       (own & MARK_REVOKED && !(step->rule & RULE_LATER));
}

static void drop(struct trail *trail, u32 index)
{
	struct node *node = &trail->nodes[index];
	u64 kept = bytes_to_bits(node->proven) | (node_compares(node) ? ~1ULL : 0);

	node->bits.value &= kept;
	node->bits.known = kept;
	node->doubt = 0;
	trail->marks[index] |= MARK_DROPPED | MARK_STALE;
}

void trail_clear_marks(struct trail *trail, u8 marks)
{
	u8 *all = trail->marks;

	for (u32 i = 0, nr = trail->nr_nodes; i < nr; i++)
		all[i] &= ~marks;
}

size_t trail_retract(struct trail *trail, allowed_fn *allowed, void *ctx)
{
	struct deduction *kept = trail->steps, *end = kept + trail->nr_steps;

	trail_clear_marks(trail, MARK_DROPPED);
	for (const struct deduction *step = trail->steps; step < end; step++) {
		if (has_lost_premise(trail->marks, step) ||
		    (step->rule & RULE_LATER && !allowed(ctx, step->rule / 2)))
			drop(trail, step->node);
		else
			*kept++ = *step;
	}
	trail->nr_steps = kept - trail->steps;
	return end - kept;
}

bool conflict_is_void(const struct trail *trail, const struct deduction *conflict)
{
	return has_lost_premise(trail->marks, conflict);
}

void trail_forget_conflicts(struct trail *trail)
{
	zfree(trail->conflicts);
	trail->nr_conflicts = 0;
}

void trail_free(struct trail *trail)
{
	free(trail->conflicts);
	free(trail->marks);
	free(trail->steps);
}
