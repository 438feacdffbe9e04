// SPDX-License-Identifier: GPL-2.0
/* Calls in simple-pt's layout: 24 columns of time, "[+instructions]", "caller+offset -> callee". */
#include "cli/listing/describe.h"
#include "cli/listing/holdback.h"
#include "cli/spt/spt.h"
#include "lib/calls/site.h"
#include "lib/x86/disasm.h"

#define TIME_COLUMNS	24
#define COUNT_COLUMNS	8
#define BYTES_COLUMNS	35
#define LEVEL		4
#define MAX_DEPTH	256

/**
 * struct printer - the state of the output
 * @options: the user's
 * @timeline: the source of calls
 * @holdback: through which they pass, unless they have to keep step with instructions
 * @out: where to
 * @first_tsc: what counts as time 0
 * @last_tsc: the time that was printed last
 */
struct printer {
	const struct spt_options *options;
	struct timeline *timeline;
	struct holdback *holdback;
	struct out *out;
	u64 first_tsc;
	u64 last_tsc;
};

/* The time is shown only where it changes. */
static void print_time(struct printer *printer, u64 tsc)
{
	const struct input *in = printer->timeline->in;
	struct out *out = printer->out;
	u64 end = out_offset(out) + TIME_COLUMNS;

	if (tsc && tsc != printer->last_tsc) {
		s64 step = printer->last_tsc ? tsc - printer->last_tsc : 0;

		if (!printer->last_tsc && !printer->options->absolute)
			printer->first_tsc = tsc;
		printer->last_tsc = tsc;
		tsc -= printer->first_tsc;
		if (printer->options->tsc || !in->clock.tsc_khz)
			out_printf(out, "%-9" PRId64 " [%+" PRId64 "]", (s64)tsc, step);
		else
			out_printf(out, "%-9.3f [%+.3f]", input_ns(in, tsc) / 1e3,
				   input_ns(in, step) / 1e3);
	}
	if (out_offset(out) < end)
		out_spaces(out, end - out_offset(out));
}

static void print_place(struct out *out, const struct function *fn, u64 addr)
{
	if (!fn) {
		out_hex(out, addr, 0);
		return;
	}
	out_bytes(out, fn->name, fn->name_len);
	if (addr > fn->symbol->addr) {
		out_char(out, '+');
		out_dec(out, addr - fn->symbol->addr, 0);
	}
}

static void print_call(struct printer *printer, const struct call *call)
{
	const struct function *caller = call_source(printer->timeline, call);
	struct out *out = printer->out;

	if (call->kind == CALL_INTERRUPT && call->from) {
		out_str(out, "interrupted ");
		print_place(out, caller, call->from);
		out_char(out, '\n');
	}
	print_time(printer, call->tsc);
	out_str(out, "[+");
	out_dec(out, call->own_insns, 4);
	out_char(out, ']');
	/* The line is the caller's, who is one level further out than what it calls. */
	out_spaces(out, 1 + LEVEL * min(max(call->depth - !!call->from, 0), MAX_DEPTH));
	if (call->from) {
		print_place(out, caller, call->from);
		out_str(out, " -> ");
	}
	print_place(out, call->fn, call->to);
	if (printer->options->source)
		describe_source_chain(out, printer->timeline->in, " at ", caller, call->from);
	out_char(out, '\n');
}

static void print_line(void *ctx, const struct line *line)
{
	struct printer *printer = ctx;
	const struct call *call = &line->call;
	struct out *out = printer->out;

	if (line->repeats) {
		out_spaces(out, TIME_COLUMNS + COUNT_COLUMNS +
				LEVEL * min(max(call->depth - 1, 0), MAX_DEPTH));
		out_printf(out, "loop of %u, %" PRIu64 " more iterations\n", line->period,
			   line->repeats);
	} else if (call_opens(call)) {
		print_call(printer, call);
	} else {
		describe_call(out, printer->timeline, call);
		out_char(out, '\n');
	}
}

static void visit(void *ctx, const struct call *call)
{
	struct printer *printer = ctx;
	struct line line;

	if (call->kind == CALL_LEAVE || call->kind == CALL_SWITCH)
		return;
	if (printer->holdback) {
		holdback_add(printer->holdback, call, 0, false);
		return;
	}
	line = (struct line){ .call = *call };
	line.call.depth -= call->task->floor;
	print_line(printer, &line);
}

static const char *insn_class(const struct flow_event *event, u64 addr)
{
	static const char *const names[] = {
		[FLOW_RUN]	  = "other",
		[FLOW_NOT_TAKEN]  = "cjump",
		[FLOW_TAKEN]	  = "cjump",
		[FLOW_JUMP]	  = "jump",
		[FLOW_CALL]	  = "call",
		[FLOW_RETURN]	  = "ret",
		[FLOW_FAR_CALL]	  = "fcall",
		[FLOW_FAR_RETURN] = "fret",
		[FLOW_IRET]	  = "fret",
		[FLOW_FAR_JUMP]	  = "fjump",
	};

	return names[addr == event->from ? event->kind : FLOW_RUN];
}

static unsigned int print_insn(struct printer *printer, const struct track *track,
			       const struct flow_event *event, u64 addr)
{
	unsigned int bits = event->flags & FLOW_CODE16 ? 16 : event->flags & FLOW_CODE32 ? 32 : 64;
	struct out *out = printer->out;
	struct disasm insn;
	u8 code[INSN_MAX];
	size_t len = decoder_read(printer->timeline->decoder, event, addr, code, sizeof(code));

	disassemble(&insn, code, len, addr, bits);
	out_printf(out, "%" PRIx64 " %" PRIu64 " %5s insn: ", addr, event->tsc,
		   insn_class(event, addr));
	for (unsigned int i = 0; i < insn.size; i++) {
		out_hex(out, code[i], 2);
		out_char(out, ' ');
	}
	if (3 * insn.size < BYTES_COLUMNS)
		out_spaces(out, BYTES_COLUMNS - 3 * insn.size);
	out_str(out, insn.text);
	if (printer->options->source)
		describe_source_chain(out, printer->timeline->in, " at ",
				      track_function(track, addr), addr);
	out_char(out, '\n');
	return insn.size;
}

static void step(void *ctx, const struct track *track, const struct flow_event *event)
{
	u64 addr = event->run.start;

	for (u32 i = 0; flow_is_insn(event) && i < event->insns; i++)
		addr += print_insn(ctx, track, event, addr);
}

void spt_print(struct input *in, const struct spt_options *options, struct out *out)
{
	struct printer printer = { .options = options, .timeline = timeline_new(in), .out = out };

	if (!options->insns)
		printer.holdback = holdback_new(in, options->fold, print_line, &printer);
	out_printf(out, "%-9s %-5s %13s   %s\n", "TIME", "DELTA", "INSNs", "OPERATION");
	timeline_run(printer.timeline, &(struct timeline_options){
		.visit = visit,
		.step = options->insns ? step : NULL,
		.ctx = &printer,
		.blocks = options->insns ? ~0ULL : 0,
	});
	if (printer.holdback)
		holdback_finish(printer.holdback);
	if (options->source)
		sites_explain(in, printer.timeline->functions);
	timeline_free(printer.timeline);
}
