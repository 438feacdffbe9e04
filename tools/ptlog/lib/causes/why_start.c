// SPDX-License-Identifier: GPL-2.0
/* Which value a history is of: the one that the user names, or the one that caused the fault. */
#include <ctype.h>
#include <stdio.h>

#include "lib/causes/report.h"
#include "lib/causes/why_search.h"
#include "lib/linux/data.h"
#include "lib/linux/data_names.h"

/* How many steps lie between a failed check and the failure, at most: it may print a lot. */
/* Those of the count of preemption that tell of a softirq, an interrupt or an NMI. */
#define CONTEXT_BITS	0xffff00
#define CHECK_REACH	(1U << 20)
#define ARRAY_BYTES_MAX	(16U << 20)

static void __printf(2, 3) set_subject(struct why_search *search, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(search->why->subject, sizeof(search->why->subject), fmt, args);
	va_end(args);
}

/* The lane that failed, or else the only one; -1 if it has no registers. */
static int failed_lane(const struct why_search *search)
{
	const struct input *in = search->in;

	for (size_t i = 0; i < in->nr_streams; i++) {
		if (search->values->lanes[i].snapshot.has_regs &&
		    (in->streams[i].pt.cpu == culprit_cpu(in) || in->nr_streams == 1))
			return i;
	}
	return -1;
}

const struct step *search_snapshot(struct why_search *search)
{
	int lane = failed_lane(search);

	while (lane >= 0 && search->values->lanes[lane].search && search_older(search)) {
		const struct step *step = search->place.step;

		while ((step = step_before(search->window, step, lane)))
			if (step->kind == STEP_SNAPSHOT)
				return step;
	}
	return NULL;
}

static int fail_no_registers(void)
{
	fail("no_fault", "the trace does not reach a fault whose registers are known");
	return remedy("name an address or a variable, as in 'ptlog why INPUT jiffies'");
}

void search_use(struct why_search *search, const struct step *step, struct source source,
		unsigned int size)
{
	const struct window *window = search->window;

	search->use = &step_insn(window, step)->form;
	if (source.kind == SOURCE_REGISTER)
		why_add_step(search, WHY_USE, step, step_read(window, step, source.reg), size, 0);
	else if (source.kind == SOURCE_LOAD)
		why_add_step(search, WHY_USE, step, ref_to(source.node), size, source.node);
	search_source(search, step, source);
}

static void start_register(struct why_search *search, const struct step *step, unsigned int reg,
			   unsigned int size)
{
	search_use(search, step, from_register(reg), size);
}

static const struct function *function_of_step(struct why_search *search, const struct step *step)
{
	return function_at(search->values->functions, 0, step_insn(search->window, step)->form.ip,
			   step_time(search->window, step));
}

static const struct step *insn_before(const struct why_search *search, const struct step *step)
{
	do
		step = step_before(search->window, step, step->lane);
	while (step && step->kind != STEP_INSN && step->kind != STEP_UNKNOWN);
	return step && step->kind == STEP_INSN ? step : NULL;
}

/*
 * The target of a branch through a retpoline is in the thunk's register, and the user knows it
 * as that of the branch into the thunk. @step has run, unless it is the snapshot.
 */
static bool start_retpoline(struct why_search *search, const struct step *step)
{
	const struct step *entry = step, *saver = NULL;
	const struct function *fn;
	struct source source;

	while (entry && (fn = function_of_step(search, entry)) &&
	       (role_of(fn) == FN_THUNK || role_of(fn) == FN_RETPOLINE)) {
		if (role_of(fn) == FN_RETPOLINE && entry->kind == STEP_INSN &&
		    step_reads(search->window, entry) & ~(1U << X86_RSP))
			saver = entry;
		entry = insn_before(search, entry);
	}
	if (!entry || !saver)
		return false;
	source = from_register(__builtin_ctz(step_reads(search->window, saver) & ~(1U << X86_RSP)));
	set_subject(search, "the target of the branch, in %s", x86_register_name(source.reg));
	why_add_step(search, WHY_USE, entry, step_read(search->window, saver, source.reg), 8, 0);
	search_source(search, entry, source);
	return true;
}

/* The CPU has gone where there is no code. */
static int start_target(struct why_search *search, const struct step *snapshot)
{
	const struct step *branch = insn_before(search, snapshot);
	const struct form *form = branch ? &step_insn(search->window, branch)->form : NULL;
	struct source source;

	search->is_pointer = true;
	if (!form || form->op < FORM_JCC)
		return fail("no_fault", "the trace does not show the branch that led to the fault");
	if (start_retpoline(search, branch))
		return 0;
	if (form->op >= FORM_RET) {
		set_subject(search, "the return address");
		source = (struct source){ .kind = SOURCE_LOAD };
		source.node = step_node(search->window, branch, NODE_LOAD);
	} else {
		set_subject(search, "the target of the branch");
		source = source_of_operand(search->window, branch, 0);
	}
	search_use(search, branch, source, sizeof(u64));
	return 0;
}

static u64 value_at_fault(const struct why_search *search, const struct step *snapshot,
			  unsigned int reg)
{
	const struct lane *lane = &search->values->lanes[snapshot->lane];

	return reg == X86_NO_REGISTER ? 0 : register_value(&lane->snapshot.regs, reg);
}

u64 operand_address(const struct why_search *search, const struct step *snapshot)
{
	const struct form_address *address = &step_insn(search->window, snapshot)->form.address;

	return value_at_fault(search, snapshot, address->base) + address->displacement +
	       (value_at_fault(search, snapshot, address->index) << address->scale) +
	       (address->segment == SEGMENT_GS ?
		search->values->lanes[snapshot->lane].snapshot.gs_base : 0);
}

/* The instruction did not run, so its first step has no value: only memory has that. */
static void start_in_memory(struct why_search *search, const struct step *snapshot, u64 address,
			    unsigned int size)
{
	why_add_step(search, WHY_USE, snapshot, small(0), size, 0)->value = (struct why_word){ };
	search_memory(search, snapshot, address, size);
}

static void start_operand(struct why_search *search, const struct step *snapshot, const char *role)
{
	const struct form_operand *operand = step_insn(search->window, snapshot)->form.operands;

	set_subject(search, "%s", role);
	if (operand->type == OPERAND_REGISTER)
		start_register(search, snapshot, operand->reg, operand->size);
	else if (operand->type != OPERAND_MEMORY)
		search_end(search, WHY_END_CONSTANT);
	else
		start_in_memory(search, snapshot, operand_address(search, snapshot), operand->size);
}

/* The register that has the bad address of a string instruction, or of any other. */
static enum x86_register bad_pointer(const struct why_search *search, const struct step *snapshot)
{
	const struct form *form = &step_insn(search->window, snapshot)->form;
	const struct ptlog_freeze *cause = search->in->cause;
	u64 source = value_at_fault(search, snapshot, X86_RSI);
	u64 base = value_at_fault(search, snapshot, form->address.base);

	if (form->op == FORM_MOVS &&
	    (cause->trap == TRAP_PF ? !(cause->error_code & PF_WRITE) :
				      !data_is_canonical(search->in, source)))
		return X86_RSI;
	if (form->op == FORM_MOVS || form->op == FORM_STOS)
		return X86_RDI;
	if (form->operands[0].type != OPERAND_MEMORY && form->operands[1].type != OPERAND_MEMORY)
		return form->reads >> X86_RSP & 1 ? X86_RSP : X86_NO_REGISTER;
	/* No modest index is to blame for a pointer to memory that has gone. */
	if (is_kernel_pointer(base) && data_is_unmapped(search->in, base) &&
	    operand_address(search, snapshot) - base < ARRAY_BYTES_MAX)
		return form->address.base;
	return address_register(search->window, snapshot, &form->address);
}

/* A CPU refuses a branch to an address that is not canonical before it takes it. */
static bool start_refused_branch(struct why_search *search, const struct step *snapshot)
{
	const struct form *form = &step_insn(search->window, snapshot)->form;

	if (search->in->cause->trap != TRAP_GP || form->op < FORM_JMP || form->op > FORM_RET ||
	    (form->operands->type == OPERAND_MEMORY &&
	     !data_is_canonical(search->in, operand_address(search, snapshot))))
		return false;
	if (start_retpoline(search, snapshot))
		return true;
	if (form->op != FORM_RET) {
		start_operand(search, snapshot, "the target of the branch");
		return true;
	}
	set_subject(search, "the return address");
	start_in_memory(search, snapshot, value_at_fault(search, snapshot, X86_RSP), sizeof(u64));
	return true;
}

/* BT and its kin reach as far from their operand as the number of the bit says. */
static bool has_wild_bit(const struct why_search *search, const struct step *snapshot)
{
	const struct form *form = &step_insn(search->window, snapshot)->form;
	u64 bitmap = operand_address(search, snapshot);

	return form_tests_bit(form) && form->operands[1].type == OPERAND_REGISTER &&
	       is_kernel_pointer(bitmap) && !data_is_unmapped(search->in, bitmap) &&
	       value_at_fault(search, snapshot, form->operands[1].reg) >= 8 * PAGE_BYTES;
}

static int start_access(struct why_search *search, const struct step *snapshot)
{
	const struct form *form = &step_insn(search->window, snapshot)->form;
	enum x86_register reg = bad_pointer(search, snapshot);

	search->is_pointer = true;
	if (start_refused_branch(search, snapshot))
		return 0;
	if (has_wild_bit(search, snapshot)) {
		search->is_pointer = false;
		set_subject(search, "the number of the bit, in %s",
			    x86_register_name(form->operands[1].reg));
		start_register(search, snapshot, form->operands[1].reg, form->operands[1].size);
		return 0;
	}
	if (reg == X86_NO_REGISTER && (form->address.is_read || form->address.written)) {
		set_subject(search, "the address of the access");
		why_add_step(search, WHY_USE, snapshot, small(0), sizeof(u64), 0)->value =
			(struct why_word){ .value = operand_address(search, snapshot),
					   .certainty = VALUE_PROVEN };
		search_end(search, WHY_END_CONSTANT);
		return 0;
	}
	if (reg == X86_NO_REGISTER) {
		fail("no_fault", "no register holds an address for the instruction that failed");
		return remedy("name a register, an address or a variable after the input");
	}
	set_subject(search, "the address of the access, in %s", x86_register_name(reg));
	start_register(search, snapshot, reg, sizeof(u64));
	return 0;
}

/* The function that has found something wrong or, if another CPU noticed, that was running. */
static const struct function *failing_function(struct why_search *search,
					       const struct step *snapshot)
{
	const struct ptlog_freeze *cause = search->in->cause;

	if (cause->cpu != (u32)search->in->streams[snapshot->lane].pt.cpu)
		return function_of_step(search, snapshot);
	/* Without registers, the address is one to return to. */
	return function_at(search->values->functions, 0,
			   cause->ip - !(cause->flags & PTLOG_FREEZE_F_REGS), cause->tsc);
}

/* Whether @form sets the flags by the value of its first operand. */
static bool is_test(const struct form *form)
{
	const struct form_operand *first = form->operands;

	return form->sets_flags && form->op >= FORM_ADD && first->size <= sizeof(u64) &&
	       (first->type == OPERAND_MEMORY ||
		(first->type == OPERAND_REGISTER && form->reads >> first->reg & 1));
}

static u64 absolute_address(const struct form *form)
{
	return form->address.base == X86_NO_REGISTER ? form->address.displacement : 0;
}

static bool tests_context(const struct why_search *search, const struct step *step)
{
	const struct form *form = &step_insn(search->window, step)->form;
	const struct step *load = form->operands->type != OPERAND_REGISTER ? step :
		writer_before(search->window, step, step->lane, form->operands->reg);
	u32 node = load ? step_node(search->window, load, NODE_LOAD) : 0;

	return form->op == FORM_TEST && form->operands[1].type == OPERAND_IMMEDIATE && node &&
	       !(form->immediate & ~CONTEXT_BITS) &&
	       search->window->graph.nodes[node].flags & NODE_F_PER_CPU;
}

const struct step *search_last_test(struct why_search *search, const struct step *step,
				    const struct function *fn)
{
	unsigned int lane = step->lane;
	bool has_branched = false;
	u64 once = 0;

	for (u32 left = CHECK_REACH; fn && left; left--) {
		const struct function *own;
		const struct form *form;

		step = step_before(search->window, step, lane);
		if (!step && !search_older(search))
			break;
		step = step ?: search->place.step;
		own = step->kind == STEP_INSN ? function_of_step(search, step) : NULL;
		if (!own || own->whole->symbol != fn->whole->symbol)
			continue;
		form = &step_insn(search->window, step)->form;
		has_branched |= form->op == FORM_JCC;
		/* WARN_ONCE() tests a flag of its own last, and sets that. */
		if (!has_branched && form->address.written == 1)
			once = absolute_address(form);
		if (once && has_branched && once == absolute_address(form))
			has_branched = false;
		/* Whether it is in an interrupt only tells how to complain. */
		if (has_branched && tests_context(search, step))
			has_branched = false;
		if (has_branched && is_test(form))
			return step;
		if (form->ip == fn->whole->addr)
			break;
	}
	return NULL;
}

/* Whether the second operand of @test is a sum of two values, and so the first its limit. */
static bool tests_sum(const struct window *window, const struct step *test)
{
	const struct form *form = &step_insn(window, test)->form;
	const struct node *nodes = window->graph.nodes, *node;

	if (form->op != FORM_CMP || form->operands[1].type != OPERAND_REGISTER ||
	    form_has_twins(form))
		return false;
	node = &nodes[step_read(window, test, form->operands[1].reg).node];
	if (node->op == NODE_EXTEND)
		node = &nodes[node->a.node];
	return node->op == NODE_ADD && node->a.node && node->b.node;
}

/* The last value on which that function has branched. */
static int start_check(struct why_search *search, const struct step *snapshot)
{
	const struct step *test = search_last_test(search, snapshot, search->checker ?:
						   failing_function(search, snapshot));

	if (!test) {
		fail("no_fault", "no one value has led to this failure");
		return remedy("name a register, an address or a variable after the input");
	}
	set_subject(search, "the value that was tested last");
	search_use(search, test,
		   source_of_operand(search->window, test, tests_sum(search->window, test)),
		   step_insn(search->window, test)->form.operands->size);
	return 0;
}

static int start_fault(struct why_search *search)
{
	const struct ptlog_freeze *cause = search->in->cause;
	const struct step *snapshot = cause ? search_snapshot(search) : NULL;
	const struct form *form;

	if (!snapshot)
		return fail_no_registers();
	form = &step_insn(search->window, snapshot)->form;
	if (is_guarded_access(cause))
		return start_access(search, snapshot);
	if (cause->reason != PTLOG_FREEZE_OOPS || !(cause->flags & PTLOG_FREEZE_F_TRAP))
		return start_check(search, snapshot);
	if (cause->trap == TRAP_CP || (cause->trap == TRAP_PF && cause->error_code & PF_FETCH) ||
	    !form->length)
		return start_target(search, snapshot);
	if (cause->trap == TRAP_PF || cause->trap == TRAP_GP || cause->trap == TRAP_SS)
		return start_access(search, snapshot);
	if (form->op != FORM_DIV && form->op != FORM_IDIV)
		return start_check(search, snapshot);
	start_operand(search, snapshot, "the divisor");
	return 0;
}

/* As an oops, gdb or an assembler writes it. */
static bool parse_register(const char *text, unsigned int *reg, unsigned int *size)
{
	char oops_name[4];

	text += *text == '%' || *text == '$';
	for (*reg = 0; *reg < NR_REGISTERS; ++*reg) {
		snprintf(oops_name, sizeof(oops_name), "r%02u", *reg % NR_REGISTERS);
		for (*size = sizeof(u64); *size; *size /= 2)
			if (!strcasecmp(text, x86_part_name(*reg, *size)) ||
			    (*reg >= X86_R8 && !strcasecmp(text, oops_name)))
				return true;
	}
	return false;
}

/* In hexadecimal; an oops leaves out the "0x" of its sixteen digits. */
static bool parse_address(const char *text, u64 *address)
{
	const char *digits = strncasecmp(text, "0x", 2) ? text : text + 2;
	size_t nr = strspn(digits, "0123456789abcdefABCDEF");

	*address = strtoull(digits, NULL, 16);
	return !digits[nr] && (digits == text ? nr == 16 : nr && nr <= 16);
}

/* NAME or NAME+OFFSET. Returns 0, or -1 after fail(). */
static int parse_variable(struct input *in, const char *text, u64 *address, u64 *size)
{
	const char *plus = strchrnul(text, '+');
	char *symbol = xasprintf("%.*s", (int)(plus - text), text), *end = NULL;
	u64 offset = *plus ? strtoull(plus + 1, &end, 0) : 0;
	struct data_name name;
	int err;

	if (isdigit((u8)*text) || (end && (*end || !isdigit((u8)plus[1]))))
		err = fail_usage("'%s' is no register, address (0x...) or variable", text);
	else
		err = data_find(in, symbol, max(culprit_cpu(in), 0), &name);
	free(symbol);
	if (err)
		return -1;
	*address = name.base + offset;
	*size = name.size > offset ? name.size - offset : sizeof(u64);
	return 0;
}

static int start_named(struct why_search *search, const char *what)
{
	bool is_rip = !strcasecmp(what + (*what == '%' || *what == '$'), "rip");
	u64 address, room = sizeof(u64);
	const struct step *snapshot;
	unsigned int reg, size;

	if (is_rip || parse_register(what, &reg, &size)) {
		snapshot = search_snapshot(search);
		if (!snapshot)
			return fail_no_registers();
		if (is_rip)
			return start_target(search, snapshot);
		set_subject(search, "%s at the fault", x86_part_name(reg, size));
		start_register(search, snapshot, reg, size);
		return 0;
	}
	if (!parse_address(what, &address) && parse_variable(search->in, what, &address, &room))
		return -1;
	size = min_t(u64, room, sizeof(u64) - address % sizeof(u64));
	set_subject(search, "the %u byte%s at 0x%" PRIx64, size, size == 1 ? "" : "s", address);
	if (search_older(search))
		search_memory(search, search->place.step, address, size);
	return 0;
}

int search_start(struct why_search *search)
{
	return search->options->what ? start_named(search, search->options->what) :
				       start_fault(search);
}
