// SPDX-License-Identifier: GPL-2.0
#include "client.h"

static const char *text(const char *string)
{
	return string ?: "";
}

static void put_location(FILE *out, const struct ptlog_location *at)
{
	fprintf(out, "\t0x%lx\t%s\t%s\t%lu", at->address, text(at->function), text(at->module),
		at->offset);
}

static void put_call(FILE *out, const char *title, const struct ptlog_call *call)
{
	fprintf(out, "%s\t%d\t%s\t%lu\t%d\t%s\t%d", title, call->kind, text(call->gap), call->tsc,
		call->cpu, call->thread.comm, call->depth);
	put_location(out, &call->from);
	put_location(out, &call->to);
	fputc('\n', out);
}

static int list_overview(struct use *use, struct ptlog_input *input)
{
	const struct ptlog_info *info = ptlog_info(input);
	const struct ptlog_failure *failure;
	const struct ptlog_cpu_info *cpu;
	const struct ptlog_stream *stream;
	const struct ptlog_note *note;

	fprintf(use->out, "info\t%s\t%s\t%lu\t%u\n", info->format, text(info->release),
		info->tsc_khz, info->failure);
	for (size_t i = 0; (cpu = ptlog_cpu_at(input, i)); i++)
		fprintf(use->out, "cpu\t%d\t%zu\t%zu\n", cpu->cpu, cpu->first_stream,
			cpu->nr_streams);
	for (size_t i = 0; (stream = ptlog_stream_at(input, i)); i++)
		fprintf(use->out, "stream\t%d\t%s\n", stream->cpu, stream->buffer);
	for (size_t i = 0; (failure = ptlog_failure_at(input, i)); i++)
		fprintf(use->out, "failure\t%u\t%s\t%d\n", failure->number, failure->reason,
			failure->fatal);
	for (size_t i = 0; (note = ptlog_note_at(input, i)); i++)
		fprintf(use->out, "note\t%s\t%s\n", note->code, note->text);
	return 0;
}

static bool wants_more(const struct use *use, unsigned long *taken)
{
	return !use->limit || (*taken)++ < use->limit;
}

static int list_packets(struct use *use, struct ptlog_input *input, size_t stream)
{
	struct ptlog_packets *all = ptlog_packets_open(input, stream, &use->error);
	const struct ptlog_packet *each;
	unsigned long taken = 0;
	int more = all ? 1 : -1;

	while (all && wants_more(use, &taken) &&
	       (more = ptlog_packets_next(all, &each, &use->error)) > 0)
		fprintf(use->out, "packet\t%s\t%s\t%lu\t%lu\t%lu\t0x%lx\n", each->name,
			text(each->gap), each->tsc, each->offset, each->size, each->payload);
	ptlog_packets_close(all);
	return more;
}

static int list_branches(struct use *use, struct ptlog_input *input, size_t stream)
{
	struct ptlog_branches *all = ptlog_branches_open(input, stream, &use->error);
	const struct ptlog_branch *each;
	unsigned long taken = 0;
	int more = all ? 1 : -1;

	while (all && wants_more(use, &taken) &&
	       (more = ptlog_branches_next(all, &each, &use->error)) > 0) {
		fprintf(use->out, "branch\t%d\t%s\t%s\t%lu\t%d", each->kind, each->name,
			text(each->gap), each->tsc, each->indirect);
		put_location(use->out, &each->from);
		put_location(use->out, &each->to);
		fputc('\n', use->out);
	}
	ptlog_branches_close(all);
	return more;
}

static int list_insns(struct use *use, struct ptlog_input *input, size_t stream)
{
	struct ptlog_insns *all = ptlog_insns_open(input, stream, &use->error);
	const struct ptlog_insn *each;
	unsigned long taken = 0;
	int more = all ? 1 : -1;

	while (all && wants_more(use, &taken) &&
	       (more = ptlog_insns_next(all, &each, &use->error)) > 0) {
		fprintf(use->out, "insn\t%s\t%lu\t%s\t", text(each->gap), each->tsc,
			text(each->text));
		for (size_t i = 0; i < each->size; i++)
			fprintf(use->out, "%02x", each->bytes[i]);
		put_location(use->out, &each->at);
		fputc('\n', use->out);
	}
	ptlog_insns_close(all);
	return more;
}

static int list_calls(struct use *use, struct ptlog_input *input)
{
	struct ptlog_calls *all = ptlog_calls_open(input, &use->error);
	const struct ptlog_call *each;
	unsigned long taken = 0;
	int more = all ? 1 : -1;

	while (all && wants_more(use, &taken) &&
	       (more = ptlog_calls_next(all, &each, &use->error)) > 0)
		put_call(use->out, "call", each);
	ptlog_calls_close(all);
	return more;
}

static int list_report(struct use *use, struct ptlog_input *input)
{
	struct ptlog_report *report = ptlog_report_new(input, 0, &use->error);
	FILE *out = use->out;

	if (!report)
		return -1;
	fprintf(out, "report\t%s\t%s\n", report->headline, report->signature);
	if (report->fault) {
		fprintf(out, "fault\t%s\t%d\t%s\t%d", report->fault->kind, report->fault->cpu,
			report->fault->thread.comm, report->fault->in_trace);
		put_location(out, &report->fault->site);
		fputc('\n', out);
	}
	for (const struct ptlog_path_line *const *line = report->path; *line; line++)
		put_call(out, (*line)->on_stack ? "on_stack" : "returned", (*line)->call);
	for (const struct ptlog_candidate *const *each = report->candidates; *each; each++)
		put_call(out, "candidate", (*each)->call);
	for (const struct ptlog_cpu_end *const *cpu = report->cpus; *cpu; cpu++) {
		fprintf(out, "end\t%d\t%s\t%d", (*cpu)->cpu, (*cpu)->trace_end, (*cpu)->idle);
		for (const struct ptlog_call *const *frame = (*cpu)->stack; *frame; frame++)
			fprintf(out, "\t%s", text((*frame)->to.function));
		fputc('\n', out);
	}
	for (const struct ptlog_gap_total *const *gap = report->gaps; *gap; gap++)
		fprintf(out, "gaps\t%s\t%lu\n", (*gap)->latest->gap, (*gap)->count);
	ptlog_report_free(report);
	return 0;
}

/* The function "outer" by its name, its second byte by its address, and the source of each byte. */
static int list_symbols(struct use *use, struct ptlog_input *input)
{
	struct ptlog_location named, at;
	struct ptlog_source_line lines[8];
	int found = ptlog_symbol_named(input, "outer", &named, &use->error);

	if (found <= 0)
		return found;
	if (ptlog_symbol_at(input, named.address + 1, 0, &at, &use->error) < 0)
		return -1;
	fputs("symbol", use->out);
	put_location(use->out, &named);
	put_location(use->out, &at);
	fputc('\n', use->out);
	for (uint64_t offset = 0; offset < named.size; offset++) {
		found = ptlog_source_at(input, named.address + offset, 0, lines, 8, &use->error);
		if (found < 0)
			return -1;
		fputs("source", use->out);
		for (int i = 0; i < found; i++)
			fprintf(use->out, "\t%s:%u", lines[i].function, lines[i].line);
		fputc('\n', use->out);
	}
	return 0;
}

static int each_stream(struct use *use, struct ptlog_input *input,
		       int (*list)(struct use *use, struct ptlog_input *input, size_t stream))
{
	for (size_t i = 0; ptlog_stream_at(input, i); i++) {
		if (list(use, input, i) < 0)
			return -1;
	}
	return 0;
}

static int list_part(struct use *use, struct ptlog_input *input, char part)
{
	switch (part) {
	case 'O':
		return list_overview(use, input);
	case 'P':
		return each_stream(use, input, list_packets);
	case 'B':
		return each_stream(use, input, list_branches);
	case 'I':
		return each_stream(use, input, list_insns);
	case 'C':
		return list_calls(use, input);
	case 'R':
		return list_report(use, input);
	case 'S':
		return list_symbols(use, input);
	default:
		/* A stream that no input has. */
		return list_packets(use, input, 1 << 20);
	}
}

int list_parts(struct use *use, struct ptlog_input *input)
{
	for (const char *part = use->parts; *part; part++) {
		if (list_part(use, input, *part) < 0)
			return -1;
	}
	return 0;
}

int use_library(struct use *use)
{
	struct ptlog_input *input = ptlog_open(use->path, &use->options, &use->error);
	int result = input ? list_parts(use, input) : -1;

	ptlog_close(input);
	return result;
}
