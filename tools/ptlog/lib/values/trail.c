// SPDX-License-Identifier: GPL-2.0
#include "lib/values/trail.h"

/* One unseen change would falsify a word's whole past, so TRUST_FINAL lasts for so many nodes. */
#define FINAL_REACH	20000

void trail_reset(struct trail *trail, const struct graph *graph)
{
	trail->nodes = graph->nodes;
	trail->nr_nodes = graph->nr;
	trail->nr_steps = 0;
	zfree(trail->marks);
	trail->marks = xcalloc(graph->nr + sizeof(u64), sizeof(*trail->marks));
	memset(trail->marks + 1, MARK_CHANGED, graph->nr - 1);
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
	size_t first;

	if (node->op != NODE_LOAD) {
		step.premises[1] = node->b.node;
		step.premises[2] = node->c;
	} else if (!(trail->rule & RULE_LATER)) {
		step.premises[1] = nodes[trail->source].a.node;
		step.premises[2] = access_data(nodes, trail->source).node;
	}
	if (trail->trust)
		step.node = max(step.node, trail->trust << TRUST_SHIFT | trail->rule);
	/* What comes through memory is doubted for the way through, and not for its address. */
	first = node->op == NODE_LOAD ? 2 : node->op > NODE_LOAD;
	for (size_t i = first; i < ARRAY_SIZE(step.premises); i++)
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
	step = &trail->steps[trail->nr_steps];
	*step = deduce(trail);
	if (step->node >> TRUST_SHIFT >= TRUST_FINAL &&
	    abs((int)(rule_node(step->node) - trail->rule / 2)) > FINAL_REACH)
		return;
	trail->nr_steps++;
	node->doubt = step->node;
	step->node = index;
	node->bits.value |= value;
	node->bits.known |= known;
	trail->marks[index] |= MARK_CHANGED;
}

static inline bool has_lost_premise(const u8 *marks, const struct deduction *step)
{
	u8 own = marks[step->rule / 2];

	return (own | marks[step->premises[0]] | marks[step->premises[1]] |
		marks[step->premises[2]]) & MARK_DROPPED ||
	       own & (step->rule & RULE_LATER ? MARK_OUTDATED : MARK_REVOKED);
}

static void drop(struct trail *trail, u32 index)
{
	struct node *node = &trail->nodes[index];
	u64 kept = bytes_to_bits(node->proven) | (node_compares(node) ? ~1ULL : 0);

	node->bits.value &= kept;
	node->bits.known = kept;
	node->doubt = 0;
	trail->marks[index] |= MARK_DROPPED | MARK_CHANGED;
}

/* Eight marks at a time. */
#define EACH(mark)	((mark) * (ALL_BITS / 0xff))

void trail_begin_round(struct trail *trail)
{
	u64 *marks = (u64 *)trail->marks;

	for (u32 i = 0, nr = DIV_ROUND_UP(trail->nr_nodes, sizeof(u64)); i < nr; i++)
		marks[i] = (marks[i] & ~EACH(MARK_NEWS)) |
			   (marks[i] & EACH(MARK_CHANGED)) * MARK_RECENT;
}

void trail_clear_marks(struct trail *trail, u8 cleared)
{
	u64 *marks = (u64 *)trail->marks;

	for (u32 i = 0, nr = DIV_ROUND_UP(trail->nr_nodes, sizeof(u64)); i < nr; i++)
		marks[i] &= ~EACH(cleared);
}

size_t trail_retract(struct trail *trail)
{
	struct deduction *kept = trail->steps, *end = kept + trail->nr_steps;

	trail_clear_marks(trail, MARK_DROPPED);
	while (kept < end && !has_lost_premise(trail->marks, kept))
		kept++;
	for (const struct deduction *step = kept; step < end; step++) {
		if (has_lost_premise(trail->marks, step))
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
