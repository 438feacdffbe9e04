// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/data.h"
#include "lib/values/slice.h"

u32 step_node(const struct window *window, const struct step *step, enum node_op op)
{
	for (u32 i = step->node; i < step[1].node; i++)
		if (window->graph.nodes[i].op == op)
			return i;
	return 0;
}

u32 linked_store(const struct window *window, u32 load)
{
	const struct node *nodes = window->graph.nodes;

	while (load && nodes[load].op == NODE_LOAD)
		load = nodes[load].flags & NODE_F_BANNED ? 0 : nodes[load].c;
	return load;
}

static struct source from(enum source_kind kind)
{
	return (struct source){ .kind = kind };
}

static struct source from_load(const struct window *window, const struct step *step)
{
	return (struct source){ .kind = SOURCE_LOAD, .node = step_node(window, step, NODE_LOAD) };
}

static struct source computed(struct source source)
{
	source.computes = true;
	return source;
}

struct source source_of_operand(const struct window *window, const struct step *step,
				unsigned int index)
{
	const struct form_operand *operand = &step_insn(window, step)->form.operands[index];

	if (operand->type == OPERAND_MEMORY)
		return from_load(window, step);
	return operand->type == OPERAND_REGISTER ? from_register(operand->reg) :
						   from(SOURCE_CONSTANT);
}

static bool source_value(const struct window *window, const struct step *step,
			 struct source source, u64 *value)
{
	if (source.kind == SOURCE_LOAD)
		return window_value(window, ref_to(source.node), sizeof(*value), value);
	return source.kind == SOURCE_REGISTER && step_reads(window, step) >> source.reg & 1 &&
	       window_value(window, step_read(window, step, source.reg), sizeof(*value), value);
}

static bool is_pointer(const struct window *window, const struct step *step, struct source source)
{
	u64 value;

	return source_value(window, step, source, &value) && is_kernel_pointer(value);
}

static bool is_zero(const struct window *window, const struct step *step, struct source source)
{
	u64 value;

	return source_value(window, step, source, &value) && !value;
}

/* Whether it was made as an index is: narrow, scaled or divided. */
static bool is_offset(const struct window *window, const struct step *step, struct source source)
{
	const struct node *nodes = window->graph.nodes, *node;

	if (source.kind == SOURCE_LOAD)
		return nodes[source.node].size < sizeof(u64);
	if (source.kind != SOURCE_REGISTER || !(step_reads(window, step) >> source.reg & 1))
		return true;
	node = &nodes[step_read(window, step, source.reg).node];
	return node->size < sizeof(u64) || node->op == NODE_EXTEND ||
	       node->op == NODE_SIGN_EXTEND || node->op == NODE_SHL || node->op == NODE_MUL ||
	       node->op == NODE_DIVIDE;
}

/* Of two terms that are no pointers, whether it is @b that was meant for one. */
static bool is_meant(const struct window *window, const struct step *step, struct source a,
		     struct source b)
{
	return is_offset(window, step, a) && !is_offset(window, step, b);
}

enum x86_register address_register(const struct window *window, const struct step *step,
				   const struct form_address *address)
{
	if (address->base == X86_NO_REGISTER ||
	    (address->index != X86_NO_REGISTER &&
	     (is_pointer(window, step, from_register(address->base)) ||
	      (!address->scale && !is_pointer(window, step, from_register(address->index)) &&
	       is_meant(window, step, from_register(address->base),
			from_register(address->index))))))
		return address->index;
	return address->base;
}

/* Whether it is from a variable that changes only during the boot, such as the base of a map. */
static bool is_settled(const struct window *window, const struct step *step, struct source source)
{
	u32 load = source.kind == SOURCE_LOAD ? source.node : 0;
	u64 address;

	if (source.kind == SOURCE_REGISTER) {
		step = writer_before(window, step, step->lane, source.reg);
		if (step && step->kind == STEP_INSN && step_insn(window, step)->form.op == FORM_MOV)
			load = step_node(window, step, NODE_LOAD);
	}
	return load &&
	       window_value(window, window->graph.nodes[load].a, sizeof(address), &address) &&
	       later_is_settled(&window->later, address) &&
	       !later_is_read_only(&window->later, address);
}

/* Whether it is a number that the code has put in a register. */
static bool is_number(const struct window *window, const struct step *step, struct source source)
{
	const struct step *writer = source.kind == SOURCE_REGISTER ?
				    writer_before(window, step, step->lane, source.reg) : NULL;
	const struct form *form = writer && writer->kind == STEP_INSN ?
				  &step_insn(window, writer)->form : NULL;

	return form && form->op == FORM_MOV && form->operands[1].type == OPERAND_IMMEDIATE &&
	       (form->operands->size < sizeof(u64) || !is_kernel_pointer(form->immediate));
}

/* Whether @sum is where nothing is mapped, although @pointer is not. */
static bool leaves_map(const struct window *window, const struct step *step, struct source pointer,
		       u64 sum)
{
	struct input *in = window->later.in;
	u64 base;

	return in && source_value(window, step, pointer, &base) && data_is_unmapped(in, sum) &&
	       !data_is_unmapped(in, base);
}

/* A sum that is a pointer comes from the pointer in it. If it is none, the other part is why. */
static struct source of_sum(const struct window *window, const struct step *step, struct source a,
			    struct source b, struct ref sum)
{
	bool a_points = is_pointer(window, step, a), b_points = is_pointer(window, step, b);
	bool a_is_settled = is_settled(window, step, a);
	u64 value;

	if (b.kind != SOURCE_CONSTANT && a_is_settled != is_settled(window, step, b))
		return a_is_settled ? b : a;
	if (b.kind != SOURCE_CONSTANT && is_number(window, step, a))
		return b;
	if (!a_points && !b_points && step_insn(window, step)->form.operands->size == sizeof(u64) &&
	    !step_insn(window, step)->form.address.scale && is_meant(window, step, a, b))
		return b;
	/* A count that began at zero has all that it is from the other term. */
	if (step_insn(window, step)->form.operands->size < sizeof(u64) &&
	    b.kind != SOURCE_CONSTANT && is_zero(window, step, a) && !is_zero(window, step, b))
		return b;
	if (b.kind == SOURCE_CONSTANT || a_points == b_points ||
	    !window_value(window, sum, sizeof(value), &value))
		return a;
	return (is_kernel_pointer(value) && !leaves_map(window, step, a_points ? a : b, value)) ==
	       a_points ? a : b;
}

static struct source of_address(const struct window *window, const struct step *step,
				struct ref sum)
{
	const struct form_address *address = &step_insn(window, step)->form.address;

	if (address->base == X86_NO_REGISTER)
		return address->index == X86_NO_REGISTER ? from(SOURCE_CONSTANT) :
							   computed(from_register(address->index));
	if (address->index == X86_NO_REGISTER)
		return computed(from_register(address->base));
	return computed(of_sum(window, step, from_register(address->base),
			       from_register(address->index), sum));
}

int choice_of(const struct window *window, const struct step *step)
{
	const struct node *nodes = window->graph.nodes;
	struct bits holds = nodes[nodes[step_node(window, step, NODE_SELECT)].c].bits;

	return holds.known & 1 ? (int)(holds.value & 1) : -1;
}

/* For an instruction whose destination is its first operand, and has become @result. */
static struct source of_destination(const struct window *window, const struct step *step,
				    struct ref result)
{
	const struct form *form = &step_insn(window, step)->form;
	struct source a = source_of_operand(window, step, 0);
	struct source b = source_of_operand(window, step, 1);

	switch (form->op) {
	case FORM_MOV:
	case FORM_MOVSX:
	case FORM_XCHG:
		return b;
	case FORM_LEA:
		return of_address(window, step, result);
	case FORM_POP:
		return from_load(window, step);
	case FORM_CMOV:
	case FORM_CMPXCHG:
		return choice_of(window, step) < 0 ? from(SOURCE_FLAGS) :
		       choice_of(window, step) ? b : a;
	case FORM_SET:
		return from(SOURCE_FLAGS);
	case FORM_SUB:
	case FORM_XOR:
	case FORM_SBB:
		if (form_has_twins(form))
			return from(form->op == FORM_SBB ? SOURCE_FLAGS : SOURCE_CONSTANT);
		return computed(a);
	case FORM_ADD:
	case FORM_XADD:
		return computed(of_sum(window, step, a, b, result));
	case FORM_IMUL:
		if (form->operands[2].type == OPERAND_IMMEDIATE)
			return computed(b);
		fallthrough;
	case FORM_AND:
		return computed(is_zero(window, step, b) ? b : a);
	case FORM_OR:
		return computed(is_zero(window, step, a) ? b : a);
	case FORM_CQO:
	case FORM_POPCNT ... FORM_BSR:
		return computed(b);
	default:
		return computed(a);
	}
}

struct source source_of_register(const struct window *window, const struct step *step,
				 unsigned int reg)
{
	const struct form *form = &step_insn(window, step)->form;
	struct source source = from_load(window, step);

	/* An interrupt that has only made a new stack pointer has changed stacks. */
	if (step->kind == STEP_INTERRUPT && !step_node(window, step, NODE_STORE))
		return from(SOURCE_MACHINE);
	if (step->kind != STEP_INSN)
		return computed(from_register(reg));
	switch (form->op) {
	case FORM_OPAQUE ... FORM_RDTSC:
		return from(SOURCE_MACHINE);
	case FORM_XCHG:
	case FORM_XADD:
		if (form->operands[1].reg == reg)
			return source_of_operand(window, step, 0);
		break;
	case FORM_LEAVE:
		return reg == X86_RBP ? source : computed(from_register(X86_RBP));
	case FORM_CMPXCHG16B:
		source.node += reg == X86_RDX;
		return source;
	case FORM_CMPXCHG:
		return source;
	case FORM_MUL_WIDE ... FORM_IDIV:
		return computed(from_register(X86_RAX));
	case FORM_POP:
		if (form->operands->type == OPERAND_REGISTER && form->operands->reg == reg)
			break;
		fallthrough;
	case FORM_PUSH:
	case FORM_PUSHF:
	case FORM_POPF:
	case FORM_STOS:
	case FORM_MOVS:
	case FORM_JCC ... FORM_IRET:
		return computed(from_register(reg));
	}
	return of_destination(window, step, step_written(window, step, reg));
}

struct source source_of_move(const struct window *window, const struct step *step,
			     struct source source)
{
	const struct form *form = &step_insn(window, step)->form;
	struct source amount = source_of_operand(window, step, 1);

	return (form->op == FORM_ADD || form->op == FORM_SUB) && amount.kind != SOURCE_CONSTANT &&
	       is_pointer(window, step, source) && is_offset(window, step, amount) ?
	       computed(amount) : source;
}

struct source source_of_store(const struct window *window, const struct step *step, u32 store)
{
	const struct node *node = &window->graph.nodes[store];
	const struct form *form = &step_insn(window, step)->form;

	if (step->kind == STEP_INTERRUPT)
		return from(SOURCE_MACHINE);
	switch (form->op) {
	case FORM_OPAQUE ... FORM_RDTSC:
	case FORM_PUSHF:
		return from(SOURCE_MACHINE);
	case FORM_PUSH:
		return source_of_operand(window, step, 0);
	case FORM_CALL:
		return from(SOURCE_CONSTANT);
	case FORM_STOS:
		return from_register(X86_RAX);
	case FORM_MOVS:
		if (node->op == NODE_STORE && step_node(window, step, NODE_LOAD))
			return from_load(window, step);
		return from(node->op == NODE_COPY ? SOURCE_COPY : SOURCE_MACHINE);
	case FORM_CMPXCHG16B:
		/* Its condition is that the two differ. */
		if (choice_of(window, step))
			return from(SOURCE_FLAGS);
		return from_register(store == step_node(window, step, NODE_STORE) ? X86_RBX :
										    X86_RCX);
	default:
		return of_destination(window, step, node->b);
	}
}

const struct step *writer_before(const struct window *window, const struct step *step,
				 unsigned int lane, unsigned int reg)
{
	while ((step = step_before(window, step, lane)) && !(step_writes(window, step) >> reg & 1))
		;
	return step;
}

bool register_before(const struct window *window, const struct step *step, unsigned int reg,
		     u64 *value)
{
	step = writer_before(window, step, step->lane, reg);
	return step && window_value(window, step_written(window, step, reg), sizeof(*value), value);
}

enum trust trust_before(const struct window *window, const struct step *step, unsigned int reg)
{
	step = reg == X86_NO_REGISTER ? NULL : writer_before(window, step, step->lane, reg);
	return step ? trust_in(window->graph.nodes, step_written(window, step, reg)) : TRUST_CODE;
}

const struct step *register_load(const struct window *window, const struct step *step,
				 unsigned int reg)
{
	while ((step = writer_before(window, step, step->lane, reg)) && step->kind == STEP_INSN) {
		struct source source = source_of_register(window, step, reg);

		if (source.kind == SOURCE_LOAD) {
			u32 store = linked_store(window, source.node);

			if (!(window->graph.nodes[source.node].flags & NODE_F_STACK))
				return step;
			if (!store)
				break;
			step = step_of_node(window, store);
			source = source_of_store(window, step, store);
		}
		if (source.kind != SOURCE_REGISTER || source.reg == X86_RSP)
			break;
		reg = source.reg;
	}
	return NULL;
}

const struct step *pointer_load(const struct window *window, const struct step *step)
{
	const struct form_address *address = &step_insn(window, step)->form.address;

	if (!address->is_read || address->base == X86_NO_REGISTER || address->base == X86_RSP)
		return NULL;
	return register_load(window, step, address->base);
}

/* Of the two registers that @step adds to @constant, one has the index and the other the array. */
static bool split_sum(const struct window *window, const struct step *step, unsigned int a,
		      unsigned int b, u64 constant, struct element *element)
{
	if (a != X86_NO_REGISTER && source_value(window, step, from_register(a), &element->array) &&
	    is_kernel_pointer(element->array + constant))
		element->array += constant;
	else if (is_kernel_pointer(constant) && (a == X86_NO_REGISTER || b == X86_NO_REGISTER))
		*element = (struct element){ step, b == X86_NO_REGISTER ? a : b, constant };
	else
		return false;
	if (element->array != constant)
		element->index = b;
	element->step = step;
	return element->index != X86_NO_REGISTER;
}

static bool split_address(const struct window *window, const struct step *step, s64 offset,
			  struct element *element)
{
	const struct form_address *address = &step_insn(window, step)->form.address;
	u64 constant = address->displacement + offset;

	return address->segment == SEGMENT_FLAT &&
	       (split_sum(window, step, address->base, address->index, constant, element) ||
		(!address->scale &&
		 split_sum(window, step, address->index, address->base, constant, element)));
}

bool find_element(const struct window *window, const struct step *step, struct element *element)
{
	const struct form_address *address = &step_insn(window, step)->form.address;
	const struct step *sum;
	const struct form *form;

	if (split_address(window, step, 0, element))
		return true;
	sum = address->base == X86_NO_REGISTER ? NULL :
	      writer_before(window, step, step->lane, address->base);
	if (!sum || sum->kind != STEP_INSN)
		return false;
	form = &step_insn(window, sum)->form;
	if (form->op == FORM_LEA)
		return split_address(window, sum, address->displacement, element);
	if (form->op != FORM_ADD || form->operands[1].type == OPERAND_MEMORY)
		return false;
	if (form->operands[1].type == OPERAND_IMMEDIATE)
		return split_sum(window, sum, X86_NO_REGISTER, form->operands->reg,
				 form->immediate + address->displacement, element);
	return split_sum(window, sum, form->operands[0].reg, form->operands[1].reg,
			 address->displacement, element) ||
	       split_sum(window, sum, form->operands[1].reg, form->operands[0].reg,
			 address->displacement, element);
}
