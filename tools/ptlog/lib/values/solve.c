// SPDX-License-Identifier: GPL-2.0
#include "lib/values/solve.h"
#include "lib/values/transfer.h"

/*
 * A round is a sweep forwards and one backwards. A stage ends early once little is gained,
 * though one word can be the key to thousands. A thorough solver goes on for as long as it
 * gains anything, up to twice the rounds.
 */
#define PROVING_ROUNDS	3
#define LITTLE(nodes)	((nodes) / 200)

/* What each kind of assumption gives is settled before a weaker one can spoil it. */
static const struct stage {
	enum trust admitted;
	unsigned int rounds;
} stages[] = { { TRUST_PRIVATE, 1 }, { TRUST_LINK, 2 }, { TRUST_DUMP, 6 }, { TRUST_FINAL, 4 } };

/**
 * struct solver - the work on one graph
 * @trail: what has been deduced
 * @memory: its accesses
 * @nodes: its nodes
 * @nr: how many there are
 * @is_thorough: as given
 * @assumes: the proofs are over
 * @is_refuted: something that rests on no assumption has been contradicted
 */
struct solver {
	struct trail *trail;
	struct memory *memory;
	struct node *nodes;
	u32 nr;
	bool is_thorough;
	bool assumes;
	bool is_refuted;
};

/* Returns whether it is done with. */
static inline bool apply_fact(struct solver *solver, u32 index, const struct node *node)
{
	if (node->aux > TRUST_RECORD && !solver->assumes)
		return false;
	trail_use(solver->trail, 2 * index, node->aux);
	if (!(node->flags & NODE_F_BANNED))
		learn(solver->trail, node->a, node->bits.value, node->bits.known);
	return true;
}

static inline void apply_operation(struct solver *solver, u32 index, const struct node *node)
{
	u8 *marks = solver->trail->marks;
	bool is_done;

	if (node->op <= NODE_FACT)
		is_done = node->op == NODE_LEAF || apply_fact(solver, index, node);
	else if ((marks[index] | marks[node->a.node] | marks[node->b.node] | marks[node->c]) &
		 MARK_NEWS)
		is_done = transfer(solver->trail, index);
	else
		return;
	marks[index] = (marks[index] & ~MARK_DONE) | (is_done ? MARK_DONE : 0);
}

static void sweep_forwards(struct solver *solver)
{
	memory_begin_sweep(solver->memory);
	for (u32 i = 1; i < solver->nr; i++) {
		const struct node *node = &solver->nodes[i];

		if (node->op < NODE_LOAD)
			apply_operation(solver, i, node);
		else if (solver->assumes)
			memory_forwards(solver->memory, i);
		else if (node->op == NODE_LOAD)
			later_use_constant(solver->memory, i);
	}
	memory_end_sweep(solver->memory);
	later_use_final(solver->memory);
}

static void sweep_backwards(struct solver *solver)
{
	const u8 *marks = solver->trail->marks;

	for (u32 i = solver->nr; --i;) {
		const struct node *node = &solver->nodes[i];

		if (marks[i] & MARK_DONE)
			continue;
		if (node->op < NODE_LOAD)
			apply_operation(solver, i, node);
		else if (node->op == NODE_LOAD && solver->assumes && marks[i] & MARK_NEWS)
			link_backwards(solver->memory, i);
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
			later_use_blame(solver->memory, culprit, conflict->rule / 2);
		} else {
			solver->nodes[culprit].flags |= NODE_F_BANNED;
			trail->marks[culprit] |= MARK_REVOKED;
		}
	}
	if (any)
		later_use_check(solver->memory);
	return any;
}

/* Returns how many deductions it has added or withdrawn. */
static size_t run_round(struct solver *solver)
{
	struct trail *trail = solver->trail;
	size_t before = trail->nr_steps, added, dropped = 0;

	trail_begin_round(trail);
	sweep_forwards(solver);
	sweep_backwards(solver);
	added = trail->nr_steps - before;
	/* What better addresses have overtaken goes first, so that nothing else gets its blame. */
	later_use_check(solver->memory);
	if (solver->assumes)
		dropped = trail_retract(trail);
	if (blame(solver))
		dropped += trail_retract(trail);
	solver->is_refuted |= !solver->assumes && trail->nr_conflicts;
	trail_forget_conflicts(trail);
	trail_clear_marks(trail, MARK_REVOKED | MARK_OUTDATED | MARK_DROPPED);
	return added + dropped;
}

static void run_rounds(struct solver *solver, unsigned int most)
{
	size_t little = solver->is_thorough ? 0 : LITTLE(solver->nr);

	most <<= solver->is_thorough;
	while (most-- && !is_cancelled() && run_round(solver) > little)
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

void solve(struct graph *graph, struct memory *memory, bool is_thorough)
{
	struct solver solver = {
		memory->trail, memory, graph->nodes, graph->nr, .is_thorough = is_thorough
	};

	trail_reset(solver.trail, graph);
	memory_reset(memory);
	run_rounds(&solver, PROVING_ROUNDS);
	/* If the code, the registers or the notes are damaged, there is no telling how far. */
	if (!solver.is_refuted)
		keep_proofs(&solver);

	solver.assumes = true;
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		memory->admitted = stages[i].admitted;
		run_rounds(&solver, stages[i].rounds);
	}
}
