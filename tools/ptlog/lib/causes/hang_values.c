// SPDX-License-Identifier: GPL-2.0
/*
 * Real values for the symbolic ones of routine.h. A frame's code says in which register or spill
 * it keeps a value, and the code of its callees says where they have saved that register.
 */
#include "lib/causes/hang_parts.h"

#define MAX_STEPS	8
#define ARGUMENTS	(1U << X86_RDI | 1U << X86_RSI | 1U << X86_RDX | 1U << X86_RCX | \
			 1U << X86_R8 | 1U << X86_R9)

const struct code_block *frame_block(struct hang *hang, const struct stack_frame *frame,
				     const struct form **insn)
{
	return frame->fn ? block_at(routine_decoded(&hang->routines, frame->fn),
				    frame->ip - !frame->interrupted, insn) : NULL;
}

unsigned int frame_states(struct hang *hang, const struct stack_frame *frame,
			  struct path_state states[MAX_VARIANTS])
{
	const struct form *insn;
	const struct code_block *block = frame_block(hang, frame, &insn);
	const struct routine *routine = block ? routine_followed(&hang->routines, frame->fn) : NULL;
	unsigned int nr = 0;

	if (!routine || !routine->complete)
		return 0;
	for (const struct variant *variant = block->variants; variant; variant = variant->next) {
		states[nr] = variant->state;
		state_advance(&hang->routines, routine, block, insn, &states[nr++]);
	}
	return nr;
}

static u64 entry_sp(const struct stack_frame *frame)
{
	return frame->caller_sp - sizeof(u64);
}

/* Looks for @term in the registers and the spills of @frame. */
static bool find_kept(struct hang *hang, const struct party *party, const struct stack_frame *frame,
		      const struct path_state *state, const struct term *term, u64 *value)
{
	enum x86_register reg;

	for_each_register(reg, frame->known) {
		if (state->regs[reg].base == term) {
			*value = frame->regs[reg] - state->regs[reg].offset;
			return true;
		}
	}
	for (const struct spill *spill = state->spills; spill < state->spills + state->nr_spills;
	     spill++) {
		if (spill->value.base == term && frame->caller_sp &&
		    party_read(hang, party, entry_sp(frame) + spill->offset, value)) {
			*value -= spill->value.offset;
			return true;
		}
	}
	return false;
}

static void recover_registers(struct hang *hang, struct party *party, size_t index)
{
	struct path_state states[MAX_VARIANTS];
	enum x86_register reg;

	for (; party->nr_recovered < index; party->nr_recovered++) {
		struct stack_frame *frame = &party->frames[party->nr_recovered];
		struct stack_frame *caller = frame + 1;

		if (caller->interrupted || !frame_states(hang, frame, states))
			continue;
		for_each_register(reg, CALLEE_SAVED & ~caller->known) {
			if (find_kept(hang, party, frame, states,
				      entry_value(&hang->routines, reg).base, &caller->regs[reg]))
				caller->known |= 1U << reg;
		}
	}
}

/**
 * struct evaluation - where an expression is evaluated
 * @hang: the analysis
 * @party: whose stack it is; NULL if only constants and memory are to be used
 * @index: of the frame
 * @state: the state of that
 * @steps: how many loads and calls have been followed
 */
struct evaluation {
	struct hang *hang;
	struct party *party;
	size_t index;
	const struct path_state *state;
	unsigned int steps;
};

static bool evaluate(struct evaluation at, struct expr sum, u64 *value);

/* A function that was reached by a tail call may have other arguments than its caller gave. */
static bool evaluate_argument(struct evaluation at, enum x86_register reg, u64 *value)
{
	const struct stack_frame *frame = &at.party->frames[at.index], *caller = frame + 1;
	struct path_state states[MAX_VARIANTS];
	const struct code_block *block;
	const struct form *insn;

	if (!(ARGUMENTS & 1U << reg) || ++at.index == at.party->nr_frames || caller->interrupted)
		return false;
	block = frame_block(at.hang, caller, &insn);
	if (!block || !same_function(block->callee, frame->fn) ||
	    !frame_states(at.hang, caller, states))
		return false;
	at.state = states;
	return evaluate(at, states->regs[reg], value);
}

static bool evaluate_term(struct evaluation at, const struct term *term, u64 *value)
{
	const struct stack_frame *frame = at.party ? &at.party->frames[at.index] : NULL;

	if (frame) {
		recover_registers(at.hang, at.party, at.index);
		if (find_kept(at.hang, at.party, frame, at.state, term, value))
			return true;
	}
	if (++at.steps > MAX_STEPS)
		return false;
	if (term->kind == TERM_LOAD)
		return evaluate(at, term->address, value) &&
		       party_read(at.hang, at.party, *value, value);
	if (!frame || term->kind != TERM_ENTRY)
		return false;
	*value = entry_sp(frame);
	return term->id == X86_RSP ? frame->caller_sp : evaluate_argument(at, term->id, value);
}

static bool evaluate(struct evaluation at, struct expr sum, u64 *value)
{
	*value = 0;
	if (sum.base && !evaluate_term(at, sum.base, value))
		return false;
	*value += sum.offset;
	return true;
}

u64 frame_value(struct hang *hang, struct party *party, size_t index,
		const struct path_state *state, struct expr expr)
{
	u64 value;

	return evaluate((struct evaluation){ hang, party, index, state, 0 }, expr, &value) &&
	       is_kernel_address(value) ? value : 0;
}

u64 frame_any_value(struct hang *hang, struct party *party, size_t index, struct expr expr)
{
	struct path_state states[MAX_VARIANTS];
	unsigned int nr = frame_states(hang, &party->frames[index], states);
	u64 value = 0;

	for (unsigned int i = 0; i < nr && !value; i++)
		value = frame_value(hang, party, index, &states[i], expr);
	return value;
}

/* The register through which a call goes, be it by a retpoline or by a thunk that has no name. */
static enum x86_register call_register(struct hang *hang, const struct form *call)
{
	u64 target = form_target(call);
	const struct function *thunk;
	u8 code[INSN_MAX];
	struct form jump;

	if (call->operands->type != OPERAND_RELATIVE)
		return call->operands->type == OPERAND_REGISTER ? call->operands->reg :
								  X86_NO_REGISTER;
	thunk = function_at(hang->routines.functions, 0, target, 0);
	if (role_of(thunk) == FN_RETPOLINE)
		return thunk_register(thunk);
	form_decode(&jump, code, code_peek(&hang->in->program, 0, target, code, sizeof(code)),
		    target, 64);
	return jump.op == FORM_JMP && jump.operands->type == OPERAND_REGISTER ?
	       jump.operands->reg : X86_NO_REGISTER;
}

const struct function *frame_callee(struct hang *hang, struct party *party, size_t index)
{
	struct path_state states[MAX_VARIANTS];
	const struct function *callee;
	const struct form *call;
	const struct code_block *block = frame_block(hang, &party->frames[index], &call);
	struct term load = { .kind = TERM_LOAD };
	enum x86_register reg;
	u64 target;

	if (!block || call->op != FORM_CALL)
		return NULL;
	if (block->callee || !frame_states(hang, &party->frames[index], states))
		return block->callee;
	reg = call_register(hang, call);
	if (reg == X86_NO_REGISTER && call->operands->type != OPERAND_MEMORY)
		return NULL;
	load.address = address_in(&hang->routines, states, call);
	target = frame_value(hang, party, index, states,
			     reg == X86_NO_REGISTER ? expr_of(&hang->routines, load) :
						      states->regs[reg]);
	callee = function_at(hang->routines.functions, 0, target, 0);
	return function_begins_at(callee, target) ? callee : NULL;
}

u64 fixed_value(struct hang *hang, struct expr expr)
{
	return frame_value(hang, NULL, 0, NULL, expr);
}
