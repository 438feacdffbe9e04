// SPDX-License-Identifier: GPL-2.0
/* ptlog save: one small file that every command reads. */
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/command.h"
#include "input/live.h"
#include "util/parse.h"

static const char *output;
static bool rearm;
static bool wait_for_freeze;

static const struct command_option options[] = {
	{ 'o', "output", OPTION_STRING, &output, "FILE", "where to; '-' is standard output" },
	{ 0, "wait", OPTION_FLAG, &wait_for_freeze, NULL, "first wait until the recorder freezes" },
	{ 0, "rearm", OPTION_FLAG, &rearm, NULL, "once it is saved, start the recorder again" },
	{ }
};

static int prepare(struct args *args)
{
	const struct input_spec *spec = &args->input;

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
		json_bool(&json, "rearmed", rearm);
		json_finish(&json);
		return;
	}
	out_text(args->out, output);
	out_printf(args->out, ": %s%s\n", format_size(size, st.st_size),
		   rearm ? "; the recorder is running again" : "");
}

/* The recorder goes on while its trace is written, and may since have frozen at a failure. */
static int rearm_recorder(const struct input *in)
{
	char *state = control_read("state");
	bool froze;

	if (!state)
		return -1;
	froze = !strcmp(state, "frozen") && in->status.state != PTLOG_STATE_FROZEN;
	free(state);
	if (!froze)
		return control_set_state("arm");
	fail("busy", "the recorder froze meanwhile, and is left so");
	return remedy("save again, to keep that trace too");
}

static int run(struct input *in, const struct args *args)
{
	bool quiet = is_stdout(output);

	if (input_save(in, output))
		return -1;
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
	.description = "The file has the trace, the code that it ran through, the symbols and the\n"
		       "oops text, and no other memory.",
	.example = "ptlog save /proc/vmcore -o crash.ptlog",
	.flags = CMD_INPUT | CMD_JSON,
	.options = options,
	.prepare = prepare,
	.run = run,
};
