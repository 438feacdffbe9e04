// SPDX-License-Identifier: GPL-2.0
/* ptlog save: one small file that every command reads. */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cmd/command.h"
#include "cli/output/message.h"
#include "lib/base/parse.h"
#include "lib/linux/control.h"
#include "lib/session/live.h"

static const char *output;
static bool rearm;
static bool values;
static bool wait_for_freeze;

static const struct command_option options[] = {
	{ 'o', "output", OPTION_STRING, &output, "FILE", "the file, or '-' for standard output" },
	{ 0, "values", OPTION_FLAG, &values, NULL, "also registers and memory, secrets too" },
	{ 0, "wait", OPTION_FLAG, &wait_for_freeze, NULL, "first wait until the recorder freezes" },
	{ 0, "rearm", OPTION_FLAG, &rearm, NULL, "once it is saved, start the recorder again" },
	{ }
};

static int prepare(struct args *args)
{
	struct input_spec *spec = &args->input;

	spec->with_failures = true;
	spec->with_rings = true;
	if (!output)
		return fail_usage("say where to save, with -o FILE");
	if (is_stdout(output) && (args->json || isatty(STDOUT_FILENO)))
		return fail_usage("a saved trace is binary, and needs a file or pipe of its own");
	if ((rearm || wait_for_freeze) && (spec->path || spec->streams.nr || spec->previous_boot))
		return fail_usage("--wait and --rearm are for the running kernel's own trace");
	if (check_output(output, spec))
		return -1;
	return wait_for_freeze ? control_await_freeze() : 0;
}

static size_t count_failures(const struct input *in)
{
	size_t nr = 0;

	while (input_failure(in, nr + 1))
		nr++;
	return nr;
}

static void print_result(const struct input *in, const struct args *args)
{
	char size[FORMAT_MAX];
	struct json json;
	struct stat st;

	if (stat(output, &st))
		st.st_size = 0;
	if (args->json) {
		json_document(&json, args->out);
		json_string(&json, "file", output);
		json_uint(&json, "bytes", st.st_size);
		json_uint(&json, "streams", in->nr_streams);
		json_uint(&json, "failures", count_failures(in));
		json_bool(&json, "values", values);
		json_bool(&json, "rearmed", rearm);
		json_finish(&json);
		return;
	}
	out_text(args->out, output);
	out_printf(args->out, ": %s", format_size(size, st.st_size));
	if (count_failures(in) > 1)
		out_printf(args->out, ", with %zu failures", count_failures(in));
	out_str(args->out, rearm ? "; the recorder is running again\n" : "\n");
}

/* The recorder goes on while its trace is written, and may since have met another failure. */
static int rearm_recorder(struct input *in)
{
	enum live_news news = live_news(in);

	if (!news)
		return control_set_state("arm");
	/* Whoever waits for failures will be back for this one, and nothing has stopped. */
	if (news == NEWS_HELD && wait_for_freeze) {
		notice("another failure came during this save, and is held until the next");
		rearm = false;
		return 0;
	}
	fail("busy", "the recorder froze during the save, and stays frozen");
	return remedy("save again, to keep that trace too");
}

static int run(struct input *in, const struct args *args)
{
	bool quiet = is_stdout(output);

	if (values && !in->image && !in->has_values) {
		fail("no_values", "the input has no registers or memory to save");
		return remedy("give the dump, or leave out --values");
	}
	if (save_input(in, output, values))
		return -1;
	if (values)
		notice("the file has registers and memory, which may hold secrets, as a dump does");
	if (rearm && rearm_recorder(in)) {
		notice("the trace was saved to %s", output);
		return -1;
	}
	if (!quiet)
		print_result(in, args);
	return 0;
}

const struct command cmd_save = {
	.name = "save",
	.summary = "write the trace to one small file that every command reads",
	.usage = "[INPUT] -o FILE",
	.description = "The file has the trace of each failure, the code that it ran through, the\n"
		       "symbols, the oops text and what 'ptlog why' finds, and no other memory.",
	.example = "ptlog save /proc/vmcore -o crash.ptlog",
	.flags = CMD_INPUT | CMD_JSON,
	.options = options,
	.prepare = prepare,
	.run = run,
};
