// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/data_names.h"
#include "lib/values/abi.h"
#include "lib/values/slice.h"
#include "lib/values/typing.h"

/* How many steps are looked at for one register, and through how many pointers. */
#define MAX_STEPS	20000
#define MAX_DEPTH	4

/**
 * struct pointer - a register that is being followed back
 * @values: the analysis
 * @step: it has the value before this step
 * @reg: which register
 * @offset: the access is this far from where it points
 * @size: the size of the access
 * @has_returned: it is RAX, and the steps before are those of the function that returned it
 */
struct pointer {
	struct values *values;
	const struct step *step;
	unsigned int reg;
	s64 offset;
	unsigned int size;
	bool has_returned;
};

static bool find_member(struct values *values, const struct step *step, unsigned int depth,
			struct member *member);

static bool has_member(const struct pointer *pointer, const struct type *type,
		       struct member *member)
{
	return pointer->offset >= 0 &&
	       type_member_at(type_pointee(type), pointer->offset, pointer->size, member);
}

static bool prototype_of(const struct pointer *pointer, const struct function *fn,
			 struct prototype *prototype)
{
	return type_prototype(type_of_function(&pointer->values->in->program, fn->whole->symbol),
			      prototype);
}

/* What the function of @pointer->step declares the register to be, as it begins or ends. */
static const struct type *declared_type(struct pointer *pointer)
{
	const struct window *window = pointer->values->window;
	const struct form *form = &step_insn(window, pointer->step)->form;
	const struct function *fn = function_at(pointer->values->functions, 0, form->ip,
						step_time(window, pointer->step));
	struct prototype prototype;

	pointer->has_returned |= pointer->reg == X86_RAX && form->op == FORM_RET;
	if (!fn || role_of(fn) == FN_THUNK || role_of(fn) == FN_RETPOLINE)
		return NULL;
	if (pointer->has_returned) {
		pointer->has_returned = false;
		return prototype_of(pointer, fn, &prototype) ? prototype.returns : NULL;
	}
	if (form->ip != fn->whole->addr || !prototype_of(pointer, fn, &prototype))
		return NULL;
	for (unsigned int i = 0; i < register_parameters(&prototype); i++)
		if (argument_registers[i] == pointer->reg)
			return prototype.parameters[i].type;
	return NULL;
}

/* Through a register or a stack's word. False if the value was made here, or is from elsewhere. */
static bool follow_copy(struct pointer *pointer, struct source source)
{
	const struct window *window = pointer->values->window;
	struct ref now = step_written(window, pointer->step, pointer->reg), before;
	u32 store;

	if (source.kind == SOURCE_LOAD && !source.computes &&
	    window->graph.nodes[source.node].flags & NODE_F_STACK) {
		store = linked_store(window, source.node);
		if (!store)
			return false;
		pointer->step = step_of_node(window, store);
		source = source_of_store(window, pointer->step, store);
	}
	if (source.kind != SOURCE_REGISTER || pointer->step->kind != STEP_INSN)
		return false;
	if (source.computes) {
		before = step_read(window, pointer->step, source.reg);
		if (before.node != now.node)
			return false;
		pointer->offset += (s64)now.offset - before.offset;
	}
	pointer->reg = source.reg;
	return true;
}

static bool follow(struct pointer *pointer, unsigned int depth, struct member *member)
{
	const struct window *window = pointer->values->window;

	for (unsigned int left = MAX_STEPS; left; left--) {
		const struct step *step = step_before(window, pointer->step, pointer->step->lane);
		struct member outer;
		struct source source;

		if (!step || step->kind == STEP_UNKNOWN)
			return false;
		pointer->step = step;
		if (step_writes(window, step) >> pointer->reg & 1) {
			source = source_of_register(window, step, pointer->reg);
			if (!follow_copy(pointer, source))
				return source.kind == SOURCE_LOAD && !source.computes &&
				       find_member(pointer->values, step, depth + 1, &outer) &&
				       has_member(pointer, outer.type, member);
		}
		if (pointer->step->kind == STEP_INSN &&
		    has_member(pointer, declared_type(pointer), member))
			return true;
	}
	return false;
}

/* A variable tells its own type. For one that is a pointer, only @member->type is set. */
static bool find_variable(struct values *values, const struct step *step, unsigned int size,
			  struct member *member)
{
	const struct window *window = values->window;
	u32 access = step_node(window, step, NODE_LOAD) ?: step_node(window, step, NODE_STORE);
	const struct type *type;
	struct data_name name;
	u64 address;

	if (!access || !window_value(window, window->graph.nodes[access].a, 8, &address) ||
	    !data_name_of(values->in, address, USED_AS_POINTER, step_time(window, step), &name))
		return false;
	type = data_name_type(values->in, &name);
	*member = (struct member){ .type = type };
	return (type_kind(type) == TYPE_POINTER && !name.offset) ||
	       type_member_at(type, name.offset, size, member);
}

static bool find_member(struct values *values, const struct step *step, unsigned int depth,
			struct member *member)
{
	const struct form *form = &step_insn(values->window, step)->form;
	const struct form_operand *operand =
		&form->operands[form->operands->type != OPERAND_MEMORY];
	const struct form_address *address = &form->address;
	struct pointer pointer = {
		values, step, address->base, address->displacement, operand->size, false
	};

	if (depth > MAX_DEPTH || operand->type != OPERAND_MEMORY)
		return false;
	if (address->base != X86_NO_REGISTER && address->base != X86_RSP &&
	    address->index == X86_NO_REGISTER && follow(&pointer, depth, member))
		return true;
	return find_variable(values, step, operand->size, member);
}

bool step_member(struct values *values, const struct step *step, struct member *member)
{
	return find_member(values, step, 0, member) && *member->text;
}
