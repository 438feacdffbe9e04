// SPDX-License-Identifier: GPL-2.0
/* ptlog why */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cmd/command.h"
#include "cli/report/why.h"
#include "lib/causes/why.h"
#include "lib/linux/control.h"

static struct why_options search;

static const struct command_option options[] = {
	{ 0, "steps", OPTION_COUNT, &search.steps, "N", "at most N steps (default: 100)" },
	{ }
};

static bool is_file(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISREG(st.st_mode);
}

/* An input may be several files, such as the parts of a split dump; or none. */
static bool ends_with_what(const struct args *args)
{
	const char *last = args->operands[args->nr_operands - 1];

	if (is_file(last) || strchr(last, '/') || !strcmp(last, "-"))
		return false;
	return args->nr_operands > 1 || args->input.streams.nr ||
	       (access(last, F_OK) && !access(CONTROL_DIR, F_OK));
}

static int prepare(struct args *args)
{
	take_input(args, args->nr_operands - (args->nr_operands && ends_with_what(args)));
	search.what = args->nr_operands ? *args->operands : NULL;
	return 0;
}

static int print_saved(struct input *in, const struct args *args)
{
	const struct saved_history *history = in->failure->history;
	u64 steps = search.steps ?: WHY_STEPS;
	struct why why = history->why;

	if (history->error.code) {
		*error_last() = history->error;
		return -1;
	}
	if (why.nr_steps > steps) {
		why.nr_steps = steps;
		why.end = WHY_END_STEPS;
	} else if (why.nr_steps < steps && why.end == WHY_END_STEPS) {
		why.end = WHY_END_BUDGET;
	}
	print_why(in, &why, args->json, args->out);
	return 0;
}

static int run(struct input *in, const struct args *args)
{
	struct why why;
	int err;

	if (!search.what && in->failure->history && !in->has_values)
		return print_saved(in, args);
	mention_no_values(in);
	err = why_find(in, &search, &why);
	if (!err)
		print_why(in, &why, args->json, args->out);
	free(why.steps);
	return err;
}

const struct command cmd_why = {
	.name = "why",
	.summary = "follow a value back to where it was made",
	.usage = "[INPUT] [WHAT]",
	.description = "WHAT is a register at the fault, an address or a variable. Without it,\n"
		       "it is the value that caused the fault. The newest step comes first.\n"
		       "'=' marks a value that is proven, and '~' one that is assumed.",
	.example = "ptlog why vmcore rdi",
	.flags = CMD_INPUT | CMD_OPERANDS | CMD_JSON | CMD_PAGER,
	.options = options,
	.prepare = prepare,
	.run = run,
};
