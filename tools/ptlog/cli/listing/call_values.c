// SPDX-License-Identifier: GPL-2.0
#include "cli/listing/call_values.h"
#include "cli/listing/operands.h"
#include "lib/linux/data_names.h"
#include "lib/values/abi.h"

/* Just after so many instructions of a track; nowhere if that is 0. */
struct position {
	u64 insns : 48;
	u64 track : 16;
};

/**
 * struct call_values - where the calls of a pass lie
 * @timeline: makes the pass
 * @log: the registers after each branch
 * @insns: for each track, how many instructions it has had
 * @event: the latest event
 * @now: where that ends
 * @calls: by number: where each was entered, and where it returned
 * @nr_calls: the number of elements in @calls
 */
struct call_values {
	struct timeline *timeline;
	struct value_log *log;
	u64 *insns;
	struct flow_event event;
	struct position now;
	struct {
		struct position entry;
		struct position exit;
	} *calls;
	size_t nr_calls;
};

/**
 * struct argument - or a result
 * @name: the parameter's, or ""
 * @reg: its &enum x86_register
 * @type: NULL if it is unknown
 * @value: cut to the size of @type
 * @certainty: of @value
 * @meaning: what @value is or points to, or ""
 */
struct argument {
	const char *name;
	u8 reg;
	const struct type *type;
	u64 value;
	enum certainty certainty;
	char meaning[DATA_TEXT_MAX];
};

/**
 * struct invocation - the values of one call
 * @arguments: all that its prototype puts in registers; without one, the registers that are known
 * @nr: the number of elements in @arguments
 * @has_more: its prototype has more than those
 * @result: unknown too if there is none
 */
struct invocation {
	struct argument arguments[NR_ARGUMENT_REGISTERS];
	size_t nr;
	bool has_more;
	struct argument result;
};

struct call_values *call_values_new(struct timeline *timeline)
{
	struct call_values *values = xcalloc(1, sizeof(*values));

	values->timeline = timeline;
	values->log = value_log_new(timeline->in, LOG_CALLS, 0);
	values->insns = xcalloc(timeline->in->nr_streams, sizeof(*values->insns));
	return values;
}

void call_values_free(struct call_values *values)
{
	value_log_free(values->log);
	free(values->insns);
	free(values->calls);
	free(values);
}

static void step(void *ctx, const struct track *track, const struct flow_event *event)
{
	struct call_values *values = ctx;
	size_t index = track - values->timeline->tracks;

	values->insns[index] += event->insns;
	values->event = *event;
	values->now = (struct position){ values->insns[index], index };
}

static void visit(void *ctx, const struct call *call)
{
	struct call_values *values = ctx;
	const struct flow_event *event = &values->event;
	struct frame *frame = task_top(call->task);

	if (call_opens(call)) {
		frame->mark = values->nr_calls;
		array_add(values->calls, values->nr_calls);
		if (call->kind <= CALL_TAIL && flow_is_insn(event) && event->to == call->to)
			values->calls[frame->mark].entry = values->now;
	} else if (call->kind == CALL_LEAVE && event->kind == FLOW_RETURN && !frame->stale &&
		   (frame->ret == event->to || frame->call.kind == CALL_TAIL) &&
		   frame->mark < values->nr_calls && values->calls[frame->mark].entry.insns) {
		values->calls[frame->mark].exit = values->now;
	}
}

void call_values_locate(struct call_values *values, const struct timeline_options *pass)
{
	struct timeline_options options = *pass;

	options.visit = visit;
	options.step = step;
	options.ctx = values;
	options.no_leaves = false;
	memset(values->insns, 0, values->timeline->in->nr_streams * sizeof(*values->insns));
	zfree(values->calls);
	values->nr_calls = 0;
	timeline_run(values->timeline, &options);
}

static size_t registers_at(struct call_values *values, struct position position,
			   struct log_item *items)
{
	if (!position.insns)
		return 0;
	return value_log_get(values->log, position.track,
			     values->insns[position.track] - position.insns, items);
}

static void take_value(struct argument *argument, struct input *in, u64 tsc,
		       const struct log_item *items, size_t nr)
{
	unsigned int size = argument->type ? type_size(argument->type) : sizeof(u64);
	bool is_pointer = type_kind(argument->type) == TYPE_POINTER;
	struct data_name name;

	while (nr && (items->reg != argument->reg || items->size < size))
		items++, nr--;
	if (!nr)
		return;
	argument->value = items->value & size_mask(size);
	argument->certainty = items->certainty;
	if ((is_pointer || size == sizeof(u64)) && argument->value &&
	    data_name_of(in, argument->value, is_pointer ? USED_AS_POINTER : USED_AS_NUMBER, tsc,
			 &name))
		data_name_text(&name, argument->meaning);
}

static bool prototype_of(struct input *in, const struct call *call, struct prototype *prototype)
{
	return function_begins_at(call->fn, call->to) &&
	       type_prototype(type_of_function(&in->program, call->fn->symbol), prototype);
}

/* False if the call is none of a function, or the trace does not have its beginning. */
static bool gather(struct invocation *to, struct call_values *values, const struct call *call,
		   u64 number)
{
	struct input *in = values->timeline->in;
	struct log_item items[MAX_ITEMS];
	struct prototype prototype;
	size_t nr, wanted;
	bool typed;

	if (!call_opens(call) || number >= values->nr_calls || !values->calls[number].entry.insns)
		return false;
	typed = prototype_of(in, call, &prototype);
	wanted = typed ? register_parameters(&prototype) : NR_ARGUMENT_REGISTERS;
	to->nr = 0;
	to->has_more = typed && (prototype.variadic || prototype.nr > wanted);
	nr = registers_at(values, values->calls[number].entry, items);
	for (size_t i = 0; i < wanted; i++) {
		struct argument *argument = &to->arguments[to->nr];

		*argument = (struct argument){
			.name = typed ? prototype.parameters[i].name : "",
			.reg = argument_registers[i],
			.type = typed ? prototype.parameters[i].type : NULL,
		};
		take_value(argument, in, call->tsc, items, nr);
		to->nr += typed || argument->certainty;
	}
	to->result = (struct argument){ "", X86_RAX, .type = typed ? prototype.returns : NULL };
	if (!typed || fits_register(prototype.returns))
		take_value(&to->result, in, call->tsc, items,
			   registers_at(values, values->calls[number].exit, items));
	return true;
}

static void describe_value(struct out *out, const struct argument *argument)
{
	unsigned int spare = 64 - 8 * type_size(argument->type);

	if (type_is_signed(argument->type) && type_kind(argument->type) == TYPE_INTEGER)
		out_printf(out, "%" PRId64, (s64)(argument->value << spare) >> spare);
	else
		out_printf(out, argument->value < 10 ? "%" PRIu64 : "0x%" PRIx64, argument->value);
	if (*argument->meaning)
		out_printf(out, " <%s>", argument->meaning);
}

void describe_call_values(struct out *out, struct call_values *values, const struct call *call,
			  u64 number)
{
	struct invocation found;

	if (!gather(&found, values, call, number))
		return;
	out_str(out, " (");
	for (size_t i = 0; i < found.nr; i++) {
		const struct argument *argument = &found.arguments[i];

		out_str(out, i ? ", " : "");
		out_str(out, *argument->name ? argument->name : x86_register_name(argument->reg));
		if (!argument->certainty) {
			out_str(out, " ?");
			continue;
		}
		out_char(out, certainty_mark(argument->certainty));
		describe_value(out, argument);
	}
	out_str(out, !found.has_more ? ")" : found.nr ? ", ...)" : "...)");
	if (!found.result.certainty)
		return;
	out_str(out, found.result.type ? " " : " rax");
	out_char(out, certainty_mark(found.result.certainty));
	out_str(out, found.result.type ? " " : "");
	describe_value(out, &found.result);
}

static void json_argument(struct json *json, const char *key, const struct argument *argument)
{
	char type[TYPE_TEXT_MAX];

	json_object(json, key);
	json_string(json, "register", x86_register_name(argument->reg));
	if (*argument->name)
		json_string(json, "parameter", argument->name);
	if (argument->type)
		json_string(json, "type", type_text(argument->type, type));
	if (argument->certainty) {
		json_hex(json, "value", argument->value);
		json_string(json, "certainty", certainty_name(argument->certainty));
	}
	if (*argument->meaning)
		json_string(json, "name", argument->meaning);
	json_end(json);
}

void json_call_values(struct json *json, struct call_values *values, const struct call *call,
		      u64 number)
{
	struct invocation found;

	if (!gather(&found, values, call, number))
		return;
	json_array(json, "arguments");
	for (size_t i = 0; i < found.nr; i++)
		json_argument(json, NULL, &found.arguments[i]);
	json_end(json);
	if (found.result.certainty)
		json_argument(json, "returns", &found.result);
}
