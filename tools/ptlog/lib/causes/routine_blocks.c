// SPDX-License-Identifier: GPL-2.0
/* The instructions of a function, and the blocks that they form. */
#include "lib/causes/routine.h"

/* Decoding an instruction takes as long as following so many. */
#define DECODE_COST	4
#define NO_INSN		SIZE_MAX
/* The call of a tracer comes first, or after an ENDBR64. */
#define FENTRY_OFFSET	4

/**
 * struct draft - a routine that is being decoded
 * @routines: all of them
 * @fn: its function
 * @insns: so far
 * @traps: for each of @insns, whether it is an INT3 or a UD2
 * @nr: the number of elements in both
 * @nr_hot: how many of them are not in the cold part
 */
struct draft {
	struct routines *routines;
	const struct function *fn;
	struct form *insns;
	bool *traps;
	size_t nr;
	size_t nr_hot;
};

static bool is_jump(const struct form *insn)
{
	return insn->op == FORM_JMP || insn->op == FORM_JCC;
}

static const struct function *function_there(const struct draft *draft, u64 addr)
{
	return addr ? function_at(draft->routines->functions, 0, addr, 0) : NULL;
}

static void add_part(struct draft *draft, const struct function *part)
{
	size_t nr_traps = draft->nr;
	u8 *code;
	size_t size = function_code(draft->routines, part, &code);

	for (size_t at = 0; at < size;) {
		struct form insn;
		struct op op;

		op_decode(&op, code + at, size - at, part->addr + at, 64);
		if (!op.size)
			break;
		form_decode(&insn, code + at, size - at, part->addr + at, 64);
		if (insn.op == FORM_CALL && part == draft->fn && at <= FENTRY_OFFSET &&
		    role_of(function_there(draft, op.target)))
			insn = (struct form){ .ip = insn.ip, .length = op.size, .op = FORM_NOP };
		*array_add(draft->insns, draft->nr) = insn;
		*array_add(draft->traps, nr_traps) = op.class == OP_TRAP || op.class == OP_INVALID;
		at += op.size;
	}
	free(code);
}

static void add_cold_part(struct draft *draft)
{
	for (size_t i = 0; i < draft->nr_hot; i++) {
		u64 target = is_jump(&draft->insns[i]) ? form_target(&draft->insns[i]) : 0;
		const struct function *part = function_there(draft, target);

		if (part && part != draft->fn && part->whole == draft->fn)
			return add_part(draft, part);
	}
}

static size_t find_in(const struct form *insns, size_t from, size_t to, u64 addr)
{
	size_t at = from + partition_point(i, to - from, insns[from + i].ip < addr);

	return at < to && insns[at].ip == addr ? at : NO_INSN;
}

/* The instruction of the same routine that @insn jumps to. */
static size_t jump_index(const struct draft *draft, const struct form *insn)
{
	u64 target = is_jump(insn) ? form_target(insn) : 0;

	return min(find_in(draft->insns, 0, draft->nr_hot, target),
		   find_in(draft->insns, draft->nr_hot, draft->nr, target));
}

static bool ends_block(const struct draft *draft, size_t index)
{
	return draft->insns[index].op >= FORM_JCC || draft->traps[index] ||
	       index + 1 == draft->nr_hot || index + 1 == draft->nr;
}

/* A jump out of the routine is a return, or a call after which it returns. */
static void link_exit(const struct draft *draft, struct code_block *block, const struct form *last)
{
	const struct function *callee = function_there(draft, form_target(last));

	block->returns = last->op != FORM_CALL;
	block->calls = role_of(callee) != FN_THUNK || last->op == FORM_CALL;
	block->callee = role_of(callee) ? NULL : callee;
}

/* @block_of has the block of each instruction, and @targets whether a jump leads to it. */
static void link_block(const struct draft *draft, struct code_block *block, const u32 *block_of,
		       const bool *targets)
{
	size_t end = block->first + block->nr;
	const struct form *last = &draft->insns[end - 1];
	size_t jump = jump_index(draft, last);

	block->taken = jump == NO_INSN ? NO_BLOCK : block_of[jump];
	block->returns = last->op == FORM_RET;
	/* An indirect jump with an index is that of a switch, whose cases are not followed. */
	if (last->op == FORM_CALL ||
	    (is_jump(last) && jump == NO_INSN && last->address.index == X86_NO_REGISTER))
		link_exit(draft, block, last);

	/* After a WARN() the code goes on. What follows a BUG() is reached in another way. */
	if (end == draft->nr || end == draft->nr_hot || last->op == FORM_JMP ||
	    last->op >= FORM_RET || (draft->traps[end - 1] && targets[end]) ||
	    (last->op == FORM_CALL && function_is(block->callee, FN_NO_RETURN)))
		block->next = NO_BLOCK;
	else
		block->next = block_of[end];
}

static void make_blocks(const struct draft *draft, struct routine *routine)
{
	bool *targets = xcalloc(draft->nr + 1, sizeof(*targets));
	u32 *block_of = xcalloc(draft->nr, sizeof(*block_of));
	size_t nr = 0;

	for (size_t i = 0; i < draft->nr; i++)
		targets[min(jump_index(draft, &draft->insns[i]), draft->nr)] = true;
	for (size_t i = 0; i < draft->nr; i++) {
		nr += !i || targets[i] || ends_block(draft, i - 1);
		block_of[i] = nr - 1;
	}
	routine->nr_blocks = nr;
	routine->blocks = arena_alloc(&draft->routines->arena, nr * sizeof(*routine->blocks));
	for (size_t i = draft->nr; i--;) {
		routine->blocks[block_of[i]].first = i;
		routine->blocks[block_of[i]].nr++;
	}
	for (size_t i = 0; i < nr; i++)
		link_block(draft, &routine->blocks[i], block_of, targets);
	free(block_of);
	free(targets);
}

struct routine *routine_decoded(struct routines *routines, const struct function *fn)
{
	struct routine *routine = routine_of(routines, fn);
	struct draft draft = { .routines = routines, .fn = routine->fn };

	if (routine->decoded || routines->spent > MAX_ROUTINE_WORK)
		return routine;
	routine->decoded = true;
	add_part(&draft, draft.fn);
	draft.nr_hot = draft.nr;
	add_cold_part(&draft);
	routines->spent += DECODE_COST * draft.nr;
	if (draft.nr) {
		make_blocks(&draft, routine);
		routine->nr_insns = draft.nr;
		routine->insns = arena_copy(&routines->arena, draft.insns,
					    draft.nr * sizeof(*draft.insns));
	}
	free(draft.insns);
	free(draft.traps);
	return routine;
}

const struct code_block *block_at(const struct routine *routine, u64 addr, const struct form **insn)
{
	for (size_t i = 0; i < routine->nr_blocks; i++) {
		const struct code_block *block = &routine->blocks[i];
		const struct form *last = block_last(routine, block);

		*insn = &routine->insns[block->first];
		if (addr < (*insn)->ip || addr >= last->ip + last->length)
			continue;
		while (addr >= (*insn)->ip + (*insn)->length)
			++*insn;
		return block;
	}
	return NULL;
}

bool block_leads_to(const struct routine *routine, const struct code_block *from,
		    const struct code_block *to, const struct code_block *avoided)
{
	u32 *pending = xcalloc(routine->nr_blocks + 1, sizeof(*pending));
	bool *seen = xcalloc(routine->nr_blocks, sizeof(*seen));
	bool found = false;
	size_t nr = 0;

	for (pending[nr++] = from - routine->blocks; nr && !found;) {
		const struct code_block *block = &routine->blocks[pending[--nr]];
		const u32 successors[] = { block->next, block->taken };

		if (block == avoided)
			continue;
		found = !to && block->returns;
		for (size_t i = 0; i < ARRAY_SIZE(successors); i++) {
			if (successors[i] == NO_BLOCK || seen[successors[i]])
				continue;
			seen[successors[i]] = true;
			pending[nr++] = successors[i];
			found |= &routine->blocks[successors[i]] == to;
		}
	}
	free(seen);
	free(pending);
	return found;
}
