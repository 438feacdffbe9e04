// SPDX-License-Identifier: GPL-2.0
/* Calls, addresses and tasks in words. */
#include <stdio.h>

#include "cli/listing/describe.h"
#include "cli/output/terminal.h"
#include "lib/base/parse.h"
#include "lib/calls/site.h"

static void describe_stray(struct out *out, struct timeline *timeline, const struct call *call)
{
	out_colour(out, COLOUR_RED);
	out_str(out, "!! returns to ");
	describe_address(out, call->fn, call->to);
	out_str(out, ", not to ");
	describe_address(out,
			 function_at(timeline->functions, call->cr3, call->expected, call->tsc),
			 call->expected);
	out_colour(out, COLOUR_NONE);
}

void describe_borrower(struct out *out, const struct input *in, int cpu, u64 tsc)
{
	const struct ptlog_task *borrower = input_borrower(in, cpu, tsc);
	char label[TASK_LABEL_MAX];

	if (borrower)
		out_printf(out, ", for an event of %s", task_label(label, borrower));
}

static void describe_gap(struct out *out, const struct input *in, const struct call *call)
{
	out_colour(out, COLOUR_YELLOW);
	out_printf(out, "[gap: %s", gap_cause_text(call->gap.cause));
	if (gap_is_loan(call->gap.cause))
		describe_borrower(out, in, call->cpu, call->tsc);
	if (call->gap.cause == GAP_NO_CODE)
		out_printf(out, ", at 0x%" PRIx64, call->from);
	if (call->gap.ticks) {
		out_str(out, ", ");
		describe_span(out, in, call->gap.ticks);
	}
	out_char(out, ']');
	out_colour(out, COLOUR_NONE);
}

static void describe_target(struct out *out, struct timeline *timeline, const struct call *call)
{
	if (likely(function_begins_at(call->fn, call->to))) {
		describe_function(out, call->fn, call->to);
		return;
	}
	/* No function starts there, so where it came from matters. */
	if (call->flags & CALL_F_UNTRACED)
		out_str(out, "[code that is not traced]");
	else
		describe_address(out, call->fn, call->to);
	if (call->from) {
		out_str(out, call->kind == CALL_TAIL ? ", by a jump at " : ", called at ");
		describe_address(out, call_source(timeline, call), call->from);
	}
}

void describe_call(struct out *out, struct timeline *timeline, const struct call *call)
{
	char label[TASK_LABEL_MAX];

	switch (call->kind) {
	case CALL_INTERRUPT:
		out_colour(out, COLOUR_CYAN);
		out_char(out, '[');
		describe_interrupt(out, call);
		out_char(out, ']');
		out_colour(out, COLOUR_NONE);
		break;
	case CALL_SYSCALL:
		out_str(out, "[system call]");
		break;
	case CALL_STRAY:
		describe_stray(out, timeline, call);
		break;
	case CALL_RUNNING:
	case CALL_OUTER:
		out_str(out, call->kind == CALL_OUTER ? "(back in " : "(in ");
		describe_function(out, call->fn, call->to);
		out_char(out, ')');
		break;
	case CALL_SWITCH:
		out_colour(out, COLOUR_BLUE);
		out_printf(out, "[now running %s]", call->who ? task_label(label, call->who) :
								"an unknown task");
		out_colour(out, COLOUR_NONE);
		break;
	case CALL_GAP:
		describe_gap(out, timeline->in, call);
		break;
	default:
		describe_target(out, timeline, call);
	}
}

static void describe_line(struct out *out, const struct site *site, size_t index, bool inlined)
{
	out_str(out, basename(site->lines[index].file));
	out_char(out, ':');
	out_dec(out, site->lines[index].line, 0);
	if (!inlined)
		return;
	out_str(out, " (inlined ");
	out_str(out, site_function(site, index));
	out_char(out, ')');
}

void describe_source(struct out *out, struct input *in, const char *prefix,
		     const struct function *fn, u64 addr)
{
	const struct site *site = fn ? site_at(in, fn, addr) : NULL;

	if (!site || !site->nr_lines)
		return;
	out_str(out, prefix);
	/* A compiler may split a function, and inline the part again. */
	describe_line(out, site, 0, strcmp(site->lines[0].function, fn->symbol->name));
}

static void render_chain(struct out *out, const struct site *site)
{
	for (size_t i = 0; i < site->nr_lines; i++) {
		if (i)
			out_str(out, " from ");
		describe_line(out, site, i, i + 1 < site->nr_lines);
	}
}

void describe_source_chain(struct out *out, struct input *in, const char *prefix,
			   const struct function *fn, u64 addr)
{
	struct site *site = fn ? site_at(in, fn, addr) : NULL;

	if (!site || !site->nr_lines)
		return;
	out_str(out, prefix);
	site_print(out, site, &site->text, render_chain);
}

const char *time_heading(const struct input *in)
{
	return in->clock.tsc_khz ? "time us" : "ticks";
}

char *put_time(char *to, const struct input *in, u64 tsc, u64 origin)
{
	u64 value = tsc < origin ? origin - tsc : tsc - origin;
	char text[2 * TIME_MAX], *end = text + TIME_MAX, *digit = end;

	memset(text, ' ', sizeof(text));
	if (tsc && in->clock.tsc_khz) {
		double tenths = value * 1e4 / in->clock.tsc_khz + 0.5;

		value = min(tenths, NS_MAX / 100);
		*--digit = '0' + value % 10;
		*--digit = '.';
		value /= 10;
	}
	if (tsc)
		digit = put_digits_before(digit, value);
	if (!tsc || tsc < origin)
		*--digit = tsc ? '-' : '?';
	digit = min(digit, end - TIME_WIDTH);
	memcpy(to, digit, TIME_MAX);
	return to + (end - digit);
}

void describe_time(struct out *out, const struct input *in, u64 tsc, u64 origin)
{
	out->pos = put_time(out_reserve(out, TIME_MAX), in, tsc, origin);
}

void describe_span(struct out *out, const struct input *in, u64 ticks)
{
	char text[FORMAT_MAX];

	if (in->clock.tsc_khz)
		out_str(out, format_duration(text, input_ns(in, ticks)));
	else
		out_printf(out, "%" PRIu64 " ticks", ticks);
}
