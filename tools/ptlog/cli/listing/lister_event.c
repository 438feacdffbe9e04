// SPDX-License-Identifier: GPL-2.0
/* An event of the flow as a line of a listing. */
#include "cli/listing/lister.h"
#include "cli/output/terminal.h"
#include "lib/linux/vectors.h"

#define KIND_WIDTH	11

static const struct {
	unsigned int flag;
	const char *name;
} marks[] = {
	{ FLOW_INDIRECT, "indirect" },
	{ FLOW_SOFTWARE, "software" },
	{ FLOW_ABORT, "abort" },
	{ FLOW_SPINNING, "spinning" },
	{ FLOW_UNSURE, "unsure" },
};

static bool has_details(const struct flow_event *event)
{
	return event->kind == FLOW_INTERRUPT || event->kind == FLOW_EVENT;
}

static bool value_is_hex(const struct flow_event *event)
{
	return event->kind == FLOW_PAGING || event->kind == FLOW_PTWRITE;
}

void json_tsc(struct json *json, const char *key, u64 tsc)
{
	if (tsc)
		json_uint(json, key, tsc);
	else
		json_null(json, key);
}

void json_gap(struct json *json, const struct flow_event *event)
{
	json_string(json, "cause", gap_cause_name(event->gap.cause));
	json_uint(json, "offset", event->gap.offset);
	json_uint(json, "bytes", event->gap.bytes);
	json_tsc(json, "begin_tsc", event->tsc);
	json_tsc(json, "end_tsc", event->gap.end_tsc);
	if (event->from)
		json_hex(json, "address", event->from);
	else
		json_null(json, "address");
}

static void json_end_point(struct lister *lister, struct json *json, const char *key, u64 cr3,
			   u64 addr, u64 tsc, bool known)
{
	if (known)
		json_place(json, key, lister->in, function_at(lister->functions, cr3, addr, tsc),
			   addr, false);
	else
		json_null(json, key);
}

static void json_details(struct json *json, const struct flow_event *event)
{
	json_string(json, "name", flow_event_name(event));
	if (event->event.type)
		json_uint(json, "cfe", event->event.type);
	if (event->flags & FLOW_VECTOR)
		json_uint(json, "vector", event->event.vector);
	if (event->flags & FLOW_EXIT_INFO)
		json_uint(json, "exit_reason", event->event.exit_reason);
	if (event->flags & FLOW_ADDRESS)
		json_hex(json, event->flags & FLOW_EXIT_INFO ? "qualification" : "fault_address",
			 event->event.address);
}

static void json_event(struct lister *lister, struct json *json, const struct flow_event *event,
		       u64 cr3)
{
	if (event->kind == FLOW_GAP) {
		json_gap(json, event);
		if (gap_is_loan(event->gap.cause))
			json_borrower(json, lister->in, lister->stream->pt.cpu, event->tsc);
		return;
	}
	json_end_point(lister, json, "from", cr3, event->from, event->tsc, flow_has_source(event));
	json_end_point(lister, json, "to", cr3, event->to, event->tsc, flow_has_target(event));
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (event->flags & marks[i].flag)
			json_bool(json, marks[i].name, true);
	if (has_details(event))
		json_details(json, event);
	else if (flow_has_value(event) && value_is_hex(event))
		json_hex(json, "value", event->value);
	else if (flow_has_value(event))
		json_uint(json, "value", event->value);
}

static void put_place(struct lister *lister, u64 cr3, u64 addr, u64 tsc)
{
	describe_address(lister->out, function_at(lister->functions, cr3, addr, tsc), addr);
}

static void put_gap(struct lister *lister, const struct flow_event *event, u64 cr3)
{
	struct out *out = lister->out;

	out_str(out, gap_cause_text(event->gap.cause));
	if (gap_is_loan(event->gap.cause))
		describe_borrower(out, lister->in, lister->stream->pt.cpu, event->tsc);
	if (event->from) {
		out_str(out, ", at ");
		put_place(lister, cr3, event->from, event->tsc);
	}
	out_printf(out, ": %" PRIu64 " bytes from offset 0x%" PRIx64, (u64)event->gap.bytes,
		   event->gap.offset);
	if (event->tsc && event->gap.end_tsc > event->tsc) {
		out_str(out, ", ");
		describe_span(out, lister->in, event->gap.end_tsc - event->tsc);
	}
}

static void put_details(struct out *out, const struct flow_event *event)
{
	if (flow_event_name(event))
		out_printf(out, " [%s", flow_event_name(event));
	else if (event->event.type)
		out_printf(out, " [event of type %u", event->event.type);
	else
		return;
	if (event->flags & FLOW_VECTOR)
		out_printf(out, ", vector %u", event->event.vector);
	if (event->flags & FLOW_EXIT_INFO)
		out_printf(out, ", reason %u", event->event.exit_reason);
	if (event->flags & FLOW_ADDRESS)
		out_printf(out, ", %s 0x%" PRIx64,
			   event->flags & FLOW_EXIT_INFO ? "qualification" : "address",
			   event->event.address);
	out_char(out, ']');
}

static void put_transfer(struct lister *lister, const struct flow_event *event, u64 cr3)
{
	struct out *out = lister->out;

	if (flow_has_value(event))
		out_printf(out, value_is_hex(event) ? "0x%" PRIx64 "%s" : "%" PRIu64 "%s",
			   event->value, event->from ? " at " : "");
	if (flow_has_source(event))
		put_place(lister, cr3, event->from, event->tsc);
	if (flow_has_target(event)) {
		out_str(out, flow_has_source(event) ? " -> " : "-> ");
		put_place(lister, cr3, event->to, event->tsc);
	}
	if (has_details(event))
		put_details(out, event);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (event->flags & marks[i].flag)
			out_printf(out, " (%s)", marks[i].name);
}

void lister_event(struct lister *lister, const struct flow_event *event, u64 cr3)
{
	const char *kind = flow_kind_name(event->kind);
	struct json *json = lister_begin_line(lister, kind, event->tsc);
	struct out *out = lister->out;

	if (json) {
		json_event(lister, json, event, cr3);
	} else {
		if (!flow_is_insn(event))
			out_colour(out, event->kind == FLOW_GAP ? COLOUR_YELLOW : COLOUR_CYAN);
		out_str(out, kind);
		out_spaces(out, KIND_WIDTH - strlen(kind));
		if (event->kind == FLOW_GAP)
			put_gap(lister, event, cr3);
		else
			put_transfer(lister, event, cr3);
		if (!flow_is_insn(event))
			out_colour(out, COLOUR_NONE);
	}
	lister_end_line(lister);
}
