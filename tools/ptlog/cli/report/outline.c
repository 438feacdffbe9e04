// SPDX-License-Identifier: GPL-2.0
/* The path to the fault, as indented text. */
#include "cli/output/terminal.h"
#include "cli/report/print.h"

#define MIN_LOOPS	8
#define MAX_INDENT	30

/**
 * struct extras - the parenthesis after a call
 * @out: where to
 * @any: it has been opened
 */
struct extras {
	struct out *out;
	bool any;
};

static struct out *next_extra(struct extras *extras)
{
	out_str(extras->out, extras->any ? ", " : "  (");
	extras->any = true;
	return extras->out;
}

static void print_extras(struct out *out, const struct report *report, const struct tree_node *node)
{
	const struct function *patched = patched_by(&report->tree, node);
	struct extras extras = { .out = out };

	if (patched) {
		out_str(next_extra(&extras), "live patch of ");
		describe_function(out, patched, 0);
	}
	if (node->call.cpu != report->focus->cpu)
		out_printf(next_extra(&extras), "on CPU %d", node->call.cpu);
	if (node->loops >= MIN_LOOPS)
		out_printf(next_extra(&extras), "loop x%" PRIu64, node->loops);
	if (node->recursion)
		out_printf(next_extra(&extras), "%u more frames within", node->recursion);
	if (!node->open && !node->expanded && node->calls) {
		out_printf(next_extra(&extras), "%" PRIu64 " call%s", node->calls,
			   node->calls == 1 ? "" : "s");
		if (node->call.kind == CALL_INTERRUPT && node->ticks)
			describe_span(next_extra(&extras), report->in, node->ticks);
	}
	if (node->period == 1)
		out_printf(next_extra(&extras), "%" PRIu64 " times", node->repeats + 1);
	else if (node->period)
		out_printf(next_extra(&extras), "with the %u before it, %" PRIu64 " times",
			   node->period - 1, node->repeats + 1);
	if (extras.any)
		out_char(out, ')');
}

static void print_pointer(struct out *out, const char *text)
{
	out_colour(out, COLOUR_YELLOW);
	out_printf(out, "  <- %s", text);
	out_colour(out, COLOUR_NONE);
}

static void print_indent(struct out *out, char mark, int depth)
{
	out_spaces(out, 2);
	out_char(out, mark);
	out_spaces(out, 1 + 2 * min(depth, MAX_INDENT));
}

static void print_node(struct out *out, const struct report *report, const struct tree_node *node,
		       int depth)
{
	const struct call *call = &node->call;
	u64 start = out_offset(out);

	describe_time(out, report->in, call->tsc, report->origin);
	print_indent(out, !node->open ? ' ' : is_doubtful(report, node) ? '?' : '*', depth);
	/* Where the wild branch came from has been said twice already. */
	if (node->open && call->kind <= CALL_TAIL && report->fault.target_known &&
	    call->from == report->fault.site && call->to == report->fault.target)
		describe_address(out, call->fn, call->to);
	else
		describe_call(out, report->timeline, call);
	print_extras(out, report, node);
	if (is_last_good(report, node))
		print_pointer(out, "last good call from this site");
	else if (is_first_run(report, node))
		print_pointer(out, "first run in this trace");
	if (call_opens(call) && call->from)
		print_source(out, report, start, call->from, call->tsc);
	out_char(out, '\n');
}

static void print_omission(struct out *out, const struct omission *omission)
{
	if (!omission->any)
		return;
	out_spaces(out, TIME_WIDTH);
	print_indent(out, ' ', omission->level);
	out_str(out, "...\n");
}

static bool shows_doubt(const struct report *report)
{
	const struct tree *tree = &report->tree;

	for (int i = tree->current; i != NO_NODE; i = tree->nodes[i].parent)
		if (tree->nodes[i].shown && is_doubtful(report, &tree->nodes[i]))
			return true;
	return false;
}

static void print_heading(struct out *out, const struct report *report)
{
	if (has_stack(report->focus)) {
		print_title(out, reaches_fault(report) ? "Path to the fault" : "Last calls");
		out_str(out,
			" (* = still on the stack; the rest had returned: no backtrace has them)");
	} else {
		print_title(out, "Last traced calls of this task");
		out_str(out, " (it ran on unseen)");
	}
	if (shows_doubt(report))
		out_str(out, "\n  (? = was on the stack before a gap, and may have ended)");
	out_printf(out, "\n%*s\n", TIME_WIDTH, time_heading(report->in));
}

static void print_stop_frame(struct out *out, const struct report *report, int depth)
{
	const struct call *call = &report->focus->stop_frame.call;

	describe_time(out, report->in, call->tsc, report->origin);
	print_indent(out, '*', depth);
	describe_call(out, report->timeline, call);
	out_char(out, '\n');
}

void print_path(struct out *out, const struct report *report)
{
	const struct tree *tree = &report->tree;
	int stack_depth = 0;

	if (!tree->nr)
		return;
	print_heading(out, report);
	for (const struct tree_node *node = tree->nodes; node < tree->nodes + tree->nr; node++) {
		if (!node->shown)
			continue;
		print_omission(out, &node->omitted);
		print_node(out, report, node, node->level);
		if (node->open)
			stack_depth = node->level + 1;
	}
	print_omission(out, &tree->omitted);
	if (report->focus->stopped)
		print_stop_frame(out, report, stack_depth);
}
