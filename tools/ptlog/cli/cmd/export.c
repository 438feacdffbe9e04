// SPDX-License-Identifier: GPL-2.0
/* ptlog export */
#include "cli/cmd/command.h"
#include "cli/export/export.h"
#include "cli/listing/select.h"

static const char *format, *output;
static struct selection selection;

static const struct command_option options[] = {
	{ 0, "format", OPTION_STRING, &format, "FORMAT", "perfetto or perf" },
	{ 'o', "output", OPTION_STRING, &output, "FILE", "where to write it" },
	{ 0, "since", OPTION_DURATION, &selection.since_ns, "TIME",
	  "from about TIME before the freeze, such as 2ms" },
	{ }
};

static int prepare(struct args *args)
{
	if (!format)
		return fail_usage("--format perfetto or --format perf is required");
	if (strcmp(format, "perfetto") && strcmp(format, "perf"))
		return fail_usage("--format takes perfetto or perf, not '%s'", format);
	if (!output)
		return fail_usage("-o FILE is required");
	if (args->json && !strcmp(output, "-"))
		return fail_usage("--json and '-o -' would both write to standard output");
	/* perf takes neither BTS beside PT, nor two traces of a CPU at one time. */
	args->input.without_idle = !strcmp(format, "perf");
	return check_output(output, &args->input);
}

static int run(struct input *in, const struct args *args)
{
	struct timeline *timeline = timeline_new(in);
	int err = select_begin(&selection, timeline);
	struct json json;

	if (!err && !strcmp(format, "perf"))
		err = export_perf(timeline, selection.since, output);
	else if (!err)
		err = export_perfetto(timeline, selection.since, output);
	select_end(&selection);
	timeline_free(timeline);

	if (!err && args->json) {
		json_document(&json, args->out);
		json_string(&json, "format", format);
		json_string(&json, "output", output);
		json_finish(&json);
	}
	return err;
}

const struct command cmd_export = {
	.name = "export",
	.summary = "write the trace for Perfetto or for perf",
	.description = "For perf, FILE is a folder like that of 'perf record --kcore':\n"
		       "read it with 'perf script -i FILE'.",
	.example = "ptlog export vmcore --format perfetto -o crash.pftrace",
	.flags = CMD_INPUT | CMD_JSON,
	.options = options,
	.prepare = prepare,
	.run = run,
};
