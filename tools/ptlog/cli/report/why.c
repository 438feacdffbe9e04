// SPDX-License-Identifier: GPL-2.0
#include "cli/listing/describe.h"
#include "cli/listing/operands.h"
#include "cli/output/terminal.h"
#include "cli/report/why.h"

#define TASK_WIDTH	16
#define KIND_WIDTH	9
#define INDENT		(TIME_WIDTH + 7 + TASK_WIDTH + KIND_WIDTH)

static const char * const kind_names[NR_WHY_KINDS] = {
	[WHY_USE] = "use", [WHY_LOAD] = "load", [WHY_STORE] = "store", [WHY_MOVE] = "move",
	[WHY_COMPUTE] = "compute", [WHY_COPY] = "copy",
};

static const struct ending {
	const char *reason;
	const char *cause;
	const char *text;
} endings[NR_WHY_ENDS + 1] = {
	[WHY_END_CONSTANT] = { "constant", NULL, "It is a constant." },
	[WHY_END_USER] = { "user_input", NULL, "It is user input." },
	[WHY_END_OLDER] = {
		"older_than_trace", NULL,
		"It is older than the trace, unless a store whose address is unknown wrote it."
	},
	[WHY_END_GAP] = { "unknown", "gap", "Its origin is unknown: the trace has a gap there." },
	[WHY_END_MACHINE] = {
		"unknown", "not_modelled",
		"Its origin is unknown: the CPU or a device gave it, in a way that is not modelled."
	},
	[WHY_END_FLAGS] = {
		"unknown", "comparison", "Its origin is unknown: a comparison made or chose it."
	},
	[WHY_END_NO_ADDRESS] = {
		"unknown", "no_address",
		"Its origin is unknown: it came from an address that was not recovered."
	},
	[WHY_END_UNSEEN] = {
		"unknown", "unseen_store",
		"Its origin is unknown: that memory had held another value, and the store that\n"
		"changed it was not found."
	},
	[WHY_END_STEPS] = { "limit", "steps", "There are more steps; --steps shows them." },
	[WHY_END_BUDGET] = {
		"limit", "saved",
		"The search ended here when the trace was saved; the vmcore lets it go on."
	},
	[NR_WHY_ENDS] = { "unknown", NULL, "Its origin is unknown." },
};

/**
 * struct printer - a history on its way out
 * @in: the input
 * @timeline: has its functions
 * @origin: the TSC that times count from
 * @out: where to
 */
struct printer {
	struct input *in;
	struct timeline *timeline;
	u64 origin;
	struct out *out;
};

static const char *kind_name(const struct why_step *step)
{
	return name_of(kind_names, ARRAY_SIZE(kind_names), step->kind);
}

static const struct ending *ending_of(const struct why *why)
{
	return &endings[min_t(u8, why->end, NR_WHY_ENDS)];
}

static const struct function *function_of_step(const struct printer *printer,
					       const struct why_step *step)
{
	return function_at(printer->timeline->functions, 0, step->ip, step->tsc);
}

static void describe_word(struct out *out, const struct why_word *word)
{
	if (word->is_withheld || !word->certainty) {
		out_str(out, word->is_withheld ? " withheld" : " unknown");
		return;
	}
	out_printf(out, " %c 0x%" PRIx64, certainty_mark(word->certainty), word->value);
	if (*word->name)
		out_printf(out, " (%s)", word->name);
}

static void describe_step(const struct printer *printer, const struct why_step *step)
{
	const struct function *fn = function_of_step(printer, step);
	struct out *out = printer->out;
	char label[TASK_LABEL_MAX];

	describe_time(out, printer->in, step->tsc, printer->origin);
	out_printf(out, "%c%4d  %-*s %-*s", step->is_tie ? '~' : ' ', step->cpu, TASK_WIDTH - 1,
		   task_label(label, step->has_task ? &step->task : NULL), KIND_WIDTH,
		   kind_name(step));
	out_colour(out, COLOUR_BOLD);
	describe_address(out, fn, step->ip);
	out_colour(out, COLOUR_NONE);
	describe_source_chain(out, printer->in, "  ", fn, step->ip);
	out_printf(out, "\n%*s%s\n%*s  value", INDENT, "", step->text, INDENT, "");
	describe_word(out, &step->value);
	out_char(out, '\n');
	if (!step->has_memory)
		return;
	out_printf(out, "%*s  %s%s%saddress", INDENT, "",
		   step->kind == WHY_STORE || step->kind == WHY_COPY ? "to " : "from ",
		   step->member, *step->member ? ", " : "");
	describe_word(out, &step->memory);
	out_char(out, '\n');
}

static void print_text(const struct printer *printer, const struct why *why)
{
	struct out *out = printer->out;

	out_printf(out, "The history of %s, newest first (= proven, ~ assumed)\n\n", why->subject);
	if (why->nr_steps)
		out_printf(out, "%*s  cpu  %-*s%-*splace\n", TIME_WIDTH, time_heading(printer->in),
			   TASK_WIDTH, "task", KIND_WIDTH, "step");
	for (size_t i = 0; i < why->nr_steps; i++)
		describe_step(printer, &why->steps[i]);
	out_printf(out, "%s%s\n", why->nr_steps ? "\n" : "", ending_of(why)->text);
	if (why->end != WHY_END_OLDER && why->end != WHY_END_BUDGET)
		return;
	out_printf(out, "%" PRIu64 " instructions were searched", why->insns);
	if (why->oldest_tsc && why->oldest_tsc < printer->origin) {
		out_str(out, ", over the last ");
		describe_span(out, printer->in, printer->origin - why->oldest_tsc);
	}
	out_str(out, ".\n");
}

static void json_word(struct json *json, const char *key, const struct why_word *word)
{
	if (word->certainty && !word->is_withheld)
		json_hex(json, key, word->value);
	else
		json_null(json, key);
	json_string(json, "certainty", certainty_name(word->certainty));
	json_string(json, "name", *word->name ? word->name : NULL);
	if (word->is_withheld)
		json_bool(json, "withheld", true);
}

static void json_step(const struct printer *printer, const struct why_step *step)
{
	const struct function *fn = function_of_step(printer, step);
	struct json line, *json = &line;

	json_line(json, printer->out);
	json_string(json, "type", "step");
	json_string(json, "kind", kind_name(step));
	json_int(json, "cpu", step->cpu);
	json_task(json, step->has_task ? &step->task : NULL);
	json_moment(json, printer->in, step->tsc, printer->origin);
	json_place_members(json, printer->in, fn, step->ip, true);
	json_string(json, "text", step->text);
	json_word(json, "value", &step->value);
	if (step->has_memory) {
		json_object(json, "memory");
		json_word(json, "address", &step->memory);
		json_string(json, "member", *step->member ? step->member : NULL);
		json_end(json);
	}
	if (step->is_tie)
		json_bool(json, "tie", true);
	json_finish(json);
}

static void print_json(const struct printer *printer, const struct why *why)
{
	struct json json;

	json_document(&json, printer->out);
	json_string(&json, "listing", "why");
	json_string(&json, "subject", why->subject);
	json_uint(&json, "origin_tsc", printer->origin);
	json_uint(&json, "tsc_khz", printer->in->clock.tsc_khz);
	json_finish(&json);
	for (size_t i = 0; i < why->nr_steps; i++)
		json_step(printer, &why->steps[i]);
	json_line(&json, printer->out);
	json_string(&json, "type", "end");
	json_string(&json, "reason", ending_of(why)->reason);
	json_string(&json, "cause", ending_of(why)->cause);
	json_uint(&json, "instructions", why->insns);
	json_moment(&json, printer->in, why->oldest_tsc, printer->origin);
	json_finish(&json);
}

void print_why(struct input *in, const struct why *why, bool json, struct out *out)
{
	struct printer printer = { .in = in, .timeline = timeline_new(in), .out = out };

	printer.origin = timeline_origin(printer.timeline);
	if (json)
		print_json(&printer, why);
	else
		print_text(&printer, why);
	timeline_free(printer.timeline);
}
