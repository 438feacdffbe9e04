// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include "lib/values/solve.h"
#include "lib/values/transfer.h"

/* A round is a sweep forwards and one backwards. They end early once little is gained. */
#define PROVING_ROUNDS	3
#define ASSUMING_ROUNDS	10
#define LITTLE(nodes)	((nodes) / 200)

/**
 * struct solver - the work on one graph
 * @trail: what has been deduced
 * @memory: its accesses
 * @nodes: its nodes
 * @nr: how many there are
 * @assumes: the proofs are over
 */
struct solver {
	struct trail *trail;
	struct memory *memory;
	struct node *nodes;
	u32 nr;
	bool assumes;
};

static inline void apply_fact(struct solver *solver, u32 index, struct node *node)
{
	if (node->flags & NODE_F_BANNED || (node->aux > TRUST_RECORD && !solver->assumes))
		return;
	trail_use(solver->trail, 2 * index, node->aux);
	learn(solver->trail, node->a, node->bits.value, node->bits.known);
	node->flags |= NODE_F_DONE;
}

static inline void apply_operation(struct solver *solver, u32 index, struct node *node)
{
	if (node->op == NODE_FACT)
		apply_fact(solver, index, node);
	else if (node->op == NODE_LEAF || transfer(solver->trail, index))
		node->flags |= NODE_F_DONE;
	else
		node->flags &= ~NODE_F_DONE;
}

static inline bool has_work(const u8 *marks, u32 index, const struct node *node)
{
	return !(node->flags & NODE_F_DONE) ||
	       (marks[index] | marks[node->a.node] | marks[node->b.node] | marks[node->c]) &
	       MARK_STALE;
}

static void sweep_forwards(struct solver *solver)
{
	const u8 *marks = solver->trail->marks;

	memory_begin_sweep(solver->memory);
	for (u32 i = 1; i < solver->nr; i++) {
		struct node *node = &solver->nodes[i];

		if (node->op < NODE_LOAD) {
			if (has_work(marks, i, node))
				apply_operation(solver, i, node);
		} else if (solver->assumes) {
			memory_forwards(solver->memory, i);
		} else if (node->op == NODE_LOAD) {
			memory_read_only(solver->memory, i);
		}
	}
}

static void sweep_backwards(struct solver *solver)
{
	for (u32 i = solver->nr; --i;) {
		struct node *node = &solver->nodes[i];

		if (node->flags & NODE_F_DONE)
			continue;
		if (node->op < NODE_LOAD)
			apply_operation(solver, i, node);
		else if (solver->assumes)
			memory_backwards(solver->memory, i);
	}
}

/* Give up the weakest assumption behind each conflict. Returns whether there was any. */
static bool blame(struct solver *solver)
{
	const struct trail *trail = solver->trail;
	bool any = false;

	for (size_t i = 0; i < trail->nr_conflicts; i++) {
		const struct deduction *conflict = &trail->conflicts[i];
		u32 doubt = conflict->node, culprit = rule_node(doubt);

		if (!doubt || conflict_is_void(trail, conflict))
			continue;
		any = true;
		if (doubt & RULE_LATER) {
			memory_distrust(solver->memory, culprit);
		} else {
			solver->nodes[culprit].flags |= NODE_F_BANNED;
			trail->marks[culprit] |= MARK_REVOKED;
		}
	}
	return any;
}

/* Returns how many deductions it has added or withdrawn. */
static size_t run_round(struct solver *solver)
{
	struct trail *trail = solver->trail;
	size_t before = trail->nr_steps, added, dropped = 0;

	sweep_forwards(solver);
	sweep_backwards(solver);
	added = trail->nr_steps - before;
	trail_clear_marks(trail, MARK_STALE);
	/* What better addresses have overtaken goes first, so that nothing else gets its blame. */
	if (solver->assumes)
		dropped = trail_retract(trail, memory_allows_later, solver->memory);
	size_t d1 = dropped;
	if (blame(solver))
		dropped += trail_retract(trail, memory_allows_later, solver->memory);
	if (getenv("VDEBUG")) fprintf(stderr, "nodes %u added %zu dropped %zu + %zu conflicts %zu lines %u %u\n", solver->nr, added, d1, dropped - d1, trail->nr_conflicts, solver->memory->placed.nr, solver->memory->relative.nr);
	trail_forget_conflicts(trail);
	trail_clear_marks(trail, MARK_REVOKED | MARK_DROPPED);
	return added + dropped;
}

static void run_rounds(struct solver *solver, unsigned int most)
{
	while (most-- && !is_cancelled() && run_round(solver) > LITTLE(solver->nr))
		;
}

static void keep_proofs(struct solver *solver)
{
	struct trail *trail = solver->trail;

	for (size_t i = 0; i < trail->nr_steps; i++) {
		struct node *node = &solver->nodes[trail->steps[i].node];

		node->doubt = 0;
		for (unsigned int byte = 0; byte < sizeof(u64); byte++)
			node->proven |= has_bits(node->bits, 0xffULL << 8 * byte) << byte;
	}
	trail->nr_steps = 0;
}

void solve(struct graph *graph, struct memory *memory)
{
	struct solver solver = { memory->trail, memory, graph->nodes, graph->nr, false };

	trail_reset(solver.trail, graph);
	memory_reset(memory);
	run_rounds(&solver, PROVING_ROUNDS);
	keep_proofs(&solver);

	/* The links go first, since they are stronger than the dump. */
	solver.assumes = true;
	run_round(&solver);
	memory->uses_later = true;
	run_rounds(&solver, ASSUMING_ROUNDS);
}
